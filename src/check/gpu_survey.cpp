#include "ptxres/check/gpus.h"
#include "ptxres/check/rules.h"
#include "ptxres/join/launch.h"
#include "ptxres/support/format.h"
#include "ptxres/support/parallel.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>

namespace ptxres {
namespace {

/// The row that was read from this code, if the report has it.
std::optional<std::size_t> row_of_code(const Report& report, const CatalogueEntry& kernel,
                                       const GpuCode& code, Arch gpu) {
  std::optional<std::size_t> found;
  for (const std::size_t row : kernel.rows) {
    const Kernel& build = report.kernels[row];
    if (code.is_ptx && selects({gpu.number}, build.arch.value())) {
      return row;
    }
    if (!code.needs_link &&
        (build.arch == code.arch || (code.is_ptx && build.target == code.arch))) {
      found = row;
    }
  }
  return found;
}

struct LaunchOnGpu {
  /// `open` if the launch is not known.
  Outcome outcome = Outcome::open;
  std::string obstacle;
};

/// PTX gets other registers on each GPU, so of another architecture's row only the shared memory
/// counts.
LaunchOnGpu launch_on(const Kernel& row, const GpuCode& code, const Gpu& gpu) {
  const std::uint64_t room = traits_of(gpu.arch).shared_per_block;
  const Bound shared = bound_of(row, Metric::total_shared_bytes);
  const Outcome outcome = outcome_of(shared, room);
  if (outcome >= Outcome::likely_over) {
    return {outcome,
            formatted("{} bytes of shared memory is over the {} of a block",
                      outcome == Outcome::over ? shared.least : shared.likely.value_or(0), room)};
  }
  const bool is_own = row.arch.value().number == gpu.arch.number;
  // One driver compiled PTX with more static memory than ptxas allows. Others may not.
  const std::uint64_t static_limit = static_shared_limit(code.arch, std::nullopt);
  if (code.is_ptx && bound_of(row, Metric::shared_bytes).least > static_limit) {
    return {};
  }
  if (code.is_ptx && !is_own) {
    return {outcome};
  }
  // The row's own launch holds, unless the GPU's size or its other limits could matter.
  const bool needs_plan = !is_own || bound_of(row, Metric::stack_bytes).least != 0;
  const std::optional<Launch> planned =
      needs_plan ? worst_launch_on(row, &gpu).launch : std::nullopt;
  const std::optional<Launch>& launch = needs_plan ? planned : row.launch;
  if (launch && !launch->launches()) {
    return {Outcome::over, join(launch->obstacles, "; ")};
  }
  return {launch ? outcome : Outcome::open};
}

/// `file_of` gives each kernel's index in `row.files`.
std::vector<Finding> fill_row(GpuRow& row, const Report& report,
                              std::span<const CatalogueEntry> kernels,
                              std::span<const std::size_t> file_of) {
  std::vector<Finding> findings;
  std::vector<bool> lacks_version(row.files.size());
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    FileOnGpu& file = row.files[file_of[i]];
    const GpuCode* const anywhere = code_in_any_file(row.gpu.arch, kernels[i]);
    row.lacks_cubin |= anywhere == nullptr || anywhere->is_ptx;
    const GpuCode* const code = code_on(row.gpu.arch, kernels[i].stored);
    if (code == nullptr) {
      ++file.no_code;
      continue;
    }
    ++(code->is_ptx ? file.jit : file.native);
    lacks_version[file_of[i]] = lacks_version[file_of[i]] || !code->needs_cuda;
    file.needs_cuda =
        lacks_version[file_of[i]] ? std::nullopt : std::max(file.needs_cuda, code->needs_cuda);
    const std::optional<std::size_t> build = row_of_code(report, kernels[i], *code, row.gpu.arch);
    const LaunchOnGpu launch =
        build ? launch_on(report.kernels[*build], *code, row.gpu) : LaunchOnGpu();
    const bool is_over = launch.outcome == Outcome::over;
    std::optional<Finding> refusal =
        build && !is_over ? missing_opt_in(report, *build) : std::nullopt;
    const bool fails = is_over || refusal;
    file.cannot_launch += fails ? 1 : 0;
    file.unknown += fails || launch.outcome == Outcome::within ? 0 : 1;
    if (refusal) {
      refusal->message.insert(0, formatted("cannot launch on {}: ", row.gpu.label));
      findings.push_back(std::move(*refusal));
    } else if (build && launch.outcome >= Outcome::likely_over) {
      findings.push_back(finding_at(report, *build,
                                    fails ? Rule::launch : Rule::likely_cannot_launch,
                                    formatted("{}cannot launch on {}: {}", fails ? "" : "likely ",
                                              row.gpu.label, launch.obstacle)));
    }
  }
  return findings;
}

/// One for each file, architecture and kind.
std::vector<StoredBytes> totals_of(std::span<const StoredBytes> entries) {
  std::map<std::tuple<std::string_view, unsigned, char, std::string_view>, StoredBytes> sums;
  for (const StoredBytes& entry : entries) {
    const auto [sum, is_new] =
        sums.try_emplace({entry.path, entry.arch.number, entry.arch.suffix, entry.kind}, entry);
    if (!is_new) {
      sum->second.entries += entry.entries;
      sum->second.bytes += entry.bytes;
      sum->second.inflated_bytes += entry.inflated_bytes;
    }
  }
  std::vector<StoredBytes> totals;
  totals.reserve(sums.size());
  for (auto& [key, sum] : sums) {
    totals.push_back(std::move(sum));
  }
  return totals;
}

} // namespace

GpuSurvey survey_gpus(const Report& report, std::span<const Gpu> gpus, unsigned jobs) {
  const std::vector<CatalogueEntry> kernels = catalogue_of(report);
  GpuSurvey survey{.matrix = {.stored = totals_of(report.stored_bytes)}};
  GpuMatrix& matrix = survey.matrix;
  std::map<std::string_view, std::size_t> files;
  std::vector<std::size_t> file_of;
  for (const CatalogueEntry& kernel : kernels) {
    const auto [file, is_new] = files.try_emplace(kernel.path, files.size());
    if (is_new) {
      matrix.paths.push_back(kernel.path);
    }
    file_of.push_back(file->second);
  }
  for (const Gpu& gpu : gpus) {
    matrix.gpus.push_back({gpu, std::vector<FileOnGpu>(files.size())});
  }
  std::vector<std::vector<Finding>> findings(gpus.size());
  parallel_for(gpus.size(), jobs, [&](std::size_t gpu) {
    findings[gpu] = fill_row(matrix.gpus[gpu], report, kernels, file_of);
  });
  for (std::vector<Finding>& of_gpu : findings) {
    append_moving(survey.findings, std::move(of_gpu));
  }
  return survey;
}

} // namespace ptxres
