#pragma once

#include "ptxres/analysis/analyse.h"
#include "ptxres/input/unit.h"
#include "ptxres/ptx/module.h"
#include "ptxres/toolchain/ptxas.h"

#include <mutex>
#include <optional>
#include <unordered_map>

/// How each kind of unit becomes rows. Each function adds to `out`, and may throw after adding
/// some.
namespace ptxres {

/// The tools of one run, found on first use. Threads share it.
class Toolbox {
public:
  explicit Toolbox(const ToolOptions& options)
      : options_(&options), cache_(options.use_cache ? Cache::default_folder() : "") {}

  /// Null if there is none, or none may run.
  const Ptxas* ptxas();
  /// Call once the run's tools have finished.
  void finish() { cache_.trim(); }

private:
  const ToolOptions* options_;
  Cache cache_;
  std::once_flag located_;
  std::optional<Ptxas> ptxas_;
};

struct UnitContext {
  const AnalysisOptions* options;
  Toolbox* tools;
  /// The rows of `--log`, by name.
  std::optional<std::unordered_multimap<std::string_view, const Kernel*>> logged;
};

void analyse_unit(const PtxUnit& unit, const UnitContext& context, Analysis& out);
void analyse_unit(const BinaryUnit& unit, const UnitContext& context, Analysis& out);
void analyse_unit(const CompileCommand& unit, const UnitContext& context, Analysis& out);
void analyse_unit(const LogUnit& unit, const UnitContext& context, Analysis& out);
void analyse_unit(const SavedReportUnit& unit, const UnitContext& context, Analysis& out);
void analyse_unit(const Finding& unit, const UnitContext& context, Analysis& out);

/// Adds the rows of a log that has been read.
void add_log(Log log, const std::string& path, const UnitContext& context, Analysis& out);

bool selects_arch(const AnalysisOptions& options, Arch arch);
bool selects_kernel(const AnalysisOptions& options, std::string_view name,
                    std::string_view demangled);

/// PTX, parsed. The module's names point into the source's buffer.
struct ParsedPtx {
  ParsedPtx(std::string name, const Buffer& bytes, const AnalysisOptions& options);

  SourceText source;
  ptx::Module module;
};

/// Everything known of one module for one architecture. Either half may be missing.
struct ModuleFacts {
  ModuleInfo info;
  const ParsedPtx* ptx = nullptr;
  std::vector<std::string> ptxas_options;
  Log measured;
  Buffer cubin;
  std::optional<TritonLaunch> triton;
};

/// Fills in the measured half by running ptxas, or adds the finding that says why not.
void measure_with_ptxas(ModuleFacts& facts, const UnitContext& context, Analysis& out);
/// Takes the measured half from a run of ptxas, whoever started it.
void take_assembly(ModuleFacts& facts, Assembly assembly, const UnitContext& context,
                   Analysis& out);
void take_cubin(ModuleFacts& facts, const Buffer& cubin, std::uint64_t file_offset = 0);

/// Joins the halves into a module and its selected rows.
void add_module(ModuleFacts facts, const UnitContext& context, Analysis& out);

} // namespace ptxres
