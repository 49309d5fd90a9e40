#include "ptxres/check/rules.h"
#include "ptxres/support/format.h"

#include <algorithm>

/// What to tell a user whose check is neither within its limit nor over it.
namespace ptxres {
namespace {

constexpr std::string_view run_ptxas = "run without --static, and with --require-ptxas";

std::string why_unrecorded(const Kernel& kernel, Metric metric) {
  if (metric == Metric::dynamic_shared_bytes) {
    return "it is given at launch; give --dynamic-smem or --launches";
  }
  if (metric == Metric::tensor_memory_columns) {
    return kernel.predicted ? "the PTX does not show how many it allocates"
                            : "only PTX or Triton's metadata shows it";
  }
  if (is_inferred(metric)) {
    return "the kernel's addresses do not show it";
  }
  if (kernel.name.empty()) {
    return "give --regs";
  }
  if (is_from_baseline(kernel)) {
    return "this baseline does not record it; give the files that it was made from";
  }
  if (!kernel.measured) {
    return formatted("only ptxas knows it, and ptxas did not measure this kernel; {}", run_ptxas);
  }
  if (kernel.measured->source == Source::cubin) {
    return "this cubin does not record it; give its PTX or its build log";
  }
  return formatted("this {} does not record it; give the PTX or the binary",
                   kernel.measured->source == Source::profile ? "profile" : "log");
}

std::string why_of_other_build(const Kernel& kernel) {
  if (std::ranges::any_of(kernel.launches, &LaunchRecord::is_of_other_build)) {
    return "the trace is of another build, so its total does not give the dynamic size; record it "
           "again, or give --dynamic-smem";
  }
  return formatted("the {} may be of another build, since the PTX suggests other figures; rebuild "
                   "it, or check each file alone",
                   kernel.measured && kernel.measured->source == Source::cubin ? "cubin" : "log");
}

/// Why the host code did not settle it, as a clause. Empty for an input that has none.
std::string_view what_host_code_lacks(const Kernel& kernel) {
  constexpr auto clauses = std::to_array<std::string_view>(
      {", since a launch does not show a constant, as it may with nvcc -O2",
       ", since no launch of it is in this file",
       ", since host code that may launch it could not be followed",
       ", since its address is kept, and may be launched elsewhere",
       ", since other files can launch it until the program is linked",
       ", since device code can launch it",
       ", since launches are read only from x86-64 ELF files"});
  return kernel.host ? clauses.at(static_cast<std::size_t>(kernel.host->gap)) : "";
}

/// The cause, and the one step that would settle it. With no metric, the figure is occupancy.
std::string why_open(const Kernel& kernel, std::optional<Metric> metric, Reason reason) {
  switch (reason) {
  case Reason::block_size:
    return formatted("its block size is not known{}; give --block or --launches",
                     what_host_code_lacks(kernel));
  case Reason::not_modelled:
    return "ptxres has not checked the rules of such a launch on this architecture; budget its "
           "registers and shared memory instead";
  case Reason::limiter:
    return "this input does not show how many barriers or columns of tensor memory it takes; give "
           "the PTX";
  case Reason::allocations:
    return "a block may hold several allocations of tensor memory at once; make them one";
  case Reason::listing:
    return "a listing of unlinked code counts 1024 bytes too few; give the binary itself";
  case Reason::callees:
    return "this input leaves out part of what its callees take; give the PTX";
  case Reason::dynamic_size:
    return formatted(
        "the size of its dynamic shared memory is not known{}; give --dynamic-smem or --launches",
        what_host_code_lacks(kernel));
  case Reason::dynamic_unseen:
    return formatted("this input does not show dynamic shared memory; {}give --dynamic-smem",
                     metric == Metric::total_shared_bytes ? "use --max-static-smem, or " : "");
  case Reason::device_link:
    return "the device link can add to it; check the linked binary";
  case Reason::old_baseline:
    return "a baseline of release 1 does not say which figures are exact; write it again";
  case Reason::rounded:
    return "ncu rounded the size; export with --print-units base";
  case Reason::other_build:
    return why_of_other_build(kernel);
  case Reason::unbounded:
    return "the stack has no bound; remove the recursion or the alloca";
  case Reason::estimate:
    return formatted("ptxas did not measure it, so it is only an estimate; {}", run_ptxas);
  case Reason::none:
  case Reason::unrecorded:
    break;
  }
  if (metric) {
    return why_unrecorded(kernel, *metric);
  }
  if (!kernel.launch) {
    return kernel.arch ? "it is modelled from sm_30 on"
                       : "the input names no architecture; give --arch";
  }
  const Metric lacking = kernel.usage[Metric::registers] ? Metric::shared_bytes : Metric::registers;
  return formatted("it depends on {}: {}", info_of(lacking).label, why_unrecorded(kernel, lacking));
}

std::string range_of(const Bound& figure) {
  return figure.most ? formatted("from {} to {}", figure.least, *figure.most)
                     : formatted("at least {}", figure.least);
}

std::string occupancy_range(const Bound& occupancy) {
  const double most = occupancy_fraction(occupancy.most.value_or(full_occupancy)) * 100;
  return occupancy.least == 0 ? formatted("at most {:.4g}%", most)
                              : formatted("from {:.4g}% to {:.4g}%",
                                          occupancy_fraction(occupancy.least) * 100, most);
}

} // namespace

Finding open_finding(const Report& report, std::size_t row, std::optional<Metric> metric,
                     const Bound& figure, std::string_view limit) {
  const Kernel& kernel = report.kernels[row];
  const std::string_view name = metric ? info_of(*metric).label : "occupancy";
  std::string why = why_open(kernel, metric, figure.reason);
  if (!metric && figure.reason != Reason::block_size && kernel.launch &&
      kernel.launch->block_is_best) {
    why += "; give --block too";
  }
  Finding finding =
      figure.is_lower_bound()
          ? finding_at(report, row, Rule::lower_bound,
                       formatted("{} is {}, and may not meet {}: {}", name,
                                 metric ? range_of(figure) : occupancy_range(figure), limit, why))
          : finding_at(report, row, Rule::unknown_figure,
                       formatted("cannot check {} against {}: {}", name, limit, why));
  finding.metric = metric;
  finding.reason = figure.reason;
  return finding;
}

std::string furthest_access(const Kernel& kernel) {
  const Inference* const inference = inference_of(kernel);
  return inference == nullptr || inference->opcode.empty()
             ? ""
             : formatted("; {} at {} reaches furthest", inference->opcode,
                         to_string(inference->furthest));
}

} // namespace ptxres
