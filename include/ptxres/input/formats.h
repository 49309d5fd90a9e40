#pragma once

#include "ptxres/input/member.h"

/// The functions of the recognisers' table.
namespace ptxres {

Opened open_directory(const Candidate& candidate, const OpenOptions& options);

Opened open_archive(const Candidate& candidate, const OpenOptions& options);
Opened open_thin_archive(const Candidate& candidate, const OpenOptions& options);
Opened open_cubin(const Candidate& candidate, const OpenOptions& options);
Opened open_fatbin(const Candidate& candidate, const OpenOptions& options);
Opened open_host_file(const Candidate& candidate, const OpenOptions& options);
Opened open_cupy_entry(const Candidate& candidate, const OpenOptions& options);
Opened open_container(const Candidate& candidate, const OpenOptions& options);
Opened open_other_container(const Candidate& candidate, const OpenOptions& options);

Opened open_ptx(const Candidate& candidate, const OpenOptions& options);
Opened open_cuda_source(const Candidate& candidate, const OpenOptions& options);
Opened open_compile_database(const Candidate& candidate, const OpenOptions& options);
/// A saved report, or Triton's metadata.
Opened open_json_object(const Candidate& candidate, const OpenOptions& options);
Opened open_paste(const Candidate& candidate, const OpenOptions& options);
Opened open_autotuner_results(const Candidate& candidate, const OpenOptions& options);
Opened open_profile(const Candidate& candidate, const OpenOptions& options);
Opened open_log(const Candidate& candidate, const OpenOptions& options);
Opened open_unknown(const Candidate& candidate, const OpenOptions& options);

/// Whether a file of this name is a program's source, or part of its build system.
bool names_source(std::string_view path);
/// Whether a file of this name is expected to hold compiled code.
bool names_compiled_code(std::string_view path);
/// Whether it is expected to hold device code and nothing else.
bool names_device_code(std::string_view path);

} // namespace ptxres
