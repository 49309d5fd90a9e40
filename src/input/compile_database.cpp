#include "ptxres/input/formats.h"
#include "ptxres/policy/selection.h"
#include "ptxres/support/format.h"
#include "ptxres/support/io/json.h"
#include "ptxres/support/path.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"
#include "ptxres/tools/command_line.h"

#include <algorithm>
#include <filesystem>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

/// The language that `-x` gives; empty without one.
std::string_view language_of(std::span<const std::string> flags) {
  std::string_view language;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    std::string_view flag = flags[i];
    if (is_one_of(flag, {"-x", "--x"}) && i + 1 < flags.size()) {
      language = flags[++i];
    } else if (consume(flag, "-x=") || consume(flag, "--x=") || consume(flag, "-x")) {
      language = flag;
    }
  }
  return language;
}

bool asks_for_device_code(std::string_view flag) {
  return is_one_of(before(flag, "="), {"-cuda", "-Mcuda", "-acc", "-fopenacc", "-stdpar", "-gpu",
                                       "-ta", "-gencode", "--generate-code", "--cuda-gpu-arch"}) ||
         starts_with_any(flag, {"-arch=sm_", "-arch=compute_", "--offload-arch=sm_", "-mp=gpu"}) ||
         (flag.starts_with("-f") && contains(flag, "nvptx"));
}

/// Whether this compiler makes no device code unless a flag asks for it. Cross compilers put a
/// target before the name, and versions follow it.
bool is_host_compiler(std::string_view program) {
  constexpr std::string_view names =
      "cc c++ gcc g++ clang clang++ armclang armclang++ cl icc icpc icx icpx nvc nvc++ xlc xlc++ "
      "nvfortran gfortran f flang ftn ifort ifx mpicc mpicxx mpic++ mpif mpifort mpiicc mpiicpc "
      "mpiicx mpiicpx mpiifort h5cc h5c++ h5pcc as nasm yasm ml rc windres ispc";
  // As in x86_64-linux-gnu-gcc-14, gcc14 and mpicxx.openmpi.
  const std::string name = lower_case(file_name(program));
  return std::ranges::any_of(split(name, '-'), [&](std::string_view part) {
    part = before(part, ".");
    return is_listed(part.substr(0, part.find_last_not_of("0123456789") + 1), names);
  });
}

Opened open_entry(const CompilerCall& call, const std::string& path, const std::string& directory,
                  const OpenOptions& options) {
  const std::string& compiler = call.command.front();
  const bool is_nvcc = program_name(compiler) == "nvcc";
  std::vector<std::string> flags(call.command.begin() + 1, call.command.end());
  if (is_nvcc) {
    flags.insert(flags.end(), options.nvcc_flags.begin(), options.nvcc_flags.end());
    ExpandedFlags expanded = expand_nvcc_flags(flags, directory, call.assignments);
    flags = std::move(expanded.flags);
    if (has_extension(path, ".cu") || language_of(flags) == "cu") {
      expanded.options_files.push_back(path);
      return {.units = {CompileCommand{path, compiler, std::move(flags), directory,
                                       nvcc_environment(call.assignments)}},
              .files = std::move(expanded.options_files)};
    }
  } else {
    // A host compiler's options file, such as a module map, may not exist until the build.
    std::erase_if(flags, [&](const std::string& flag) {
      std::error_code failure;
      return flag.starts_with('@') && !fs::exists(fs::path(directory) / flag.substr(1), failure);
    });
    flags = expand_options_files(flags, directory).flags;
  }
  const bool is_device_file =
      has_extension(path, ".cu") || has_extension(path, ".cuf") || names_device_code(path);
  if (!is_device_file &&
      (is_nvcc || (is_host_compiler(compiler) && !language_of(flags).starts_with("cu") &&
                   std::ranges::none_of(flags, asks_for_device_code)))) {
    return {};
  }
  return {.units = {Omission{
              .reason = formatted("ptxres runs only nvcc on CUDA source, and cannot tell what {} "
                                  "makes of this file; give its object file instead",
                                  file_name(compiler)),
              .location = {.file = path}}}};
}

} // namespace

Opened open_compile_database(const Candidate& candidate, const OpenOptions& options) {
  const SourceText source(candidate.member.origin.path, candidate.file->read_all());
  Opened opened;
  const auto add_entry = [&](const JsonNode& entry) {
    const std::vector<std::string> words =
        entry["arguments"] ? entry["arguments"].texts() : split_command(entry["command"].text());
    const CompilerCall call = compiler_call(words);
    if (call.command.empty() || !entry["file"]) {
      throw entry.fault("a compile command, with a file and a command or arguments");
    }
    const fs::path directory =
        fs::absolute(source.name()).parent_path() / entry["directory"].text();
    const std::string path = (directory / entry["file"].text()).lexically_normal().generic_string();
    const auto matches = [&](const std::string& glob) {
      return matches_source(glob, {path}, folder_of(path));
    };
    if (!options.source_globs.empty() && std::ranges::none_of(options.source_globs, matches)) {
      return;
    }
    try {
      Opened part = open_entry(call, path, directory.string(), options);
      append_moving(opened.units, std::move(part.units));
      append_moving(opened.files, std::move(part.files));
    } catch (const Error& error) {
      opened.units.emplace_back(finding_of(error, path));
    }
  };
  read_json(source, {.root = [&](const JsonNode& root) { root.each(add_entry); }});
  return opened;
}

} // namespace ptxres
