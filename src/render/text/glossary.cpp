#include "ptxres/render/text/glossary.h"

#include "ptxres/names/demangle.h"
#include "ptxres/render/row_names.h"
#include "ptxres/render/text/dynamic.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

/// What is true of any kernel, and so is said once.
namespace general {
constexpr std::string_view sm_1x =
    "On sm_1x, the parameters and 16 system bytes are part of shared memory.";
constexpr std::string_view reserve = "cuobjdump and nvlink show 1024 bytes more: the driver's "
                                     "reserve, which is not the kernel's to use.";
constexpr std::string_view banks =
    "From sm_90 on, ptxas -v prints no cmem; the banks are still there, in the cubin.";
constexpr std::string_view unknown_registers =
    "The physical count is unknown: ptxas allocates registers, and PTX cannot show the result.";
constexpr std::string_view allocated =
    "ptxas allocates registers for addresses and temporaries as well as variables.";
constexpr std::string_view virtual_registers =
    "Virtual registers are only names, unlimited in number; values that are not live together "
    "share a physical one.";
constexpr std::string_view spills =
    "These count instructions in the code, not traffic at run time; ptxres sass shows their lines.";
constexpr std::string_view barrier = "__syncthreads is barrier 0.";
constexpr std::string_view estimate =
    "This is an estimate: ptxas can keep locals in registers, and spills add to the frame.";
} // namespace general

constexpr auto library_routines = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"__internal_trig_reduction_slowpathd",
     "the CUDA math library's Payne-Hanek argument reduction for double-precision sin, cos, sincos "
     "and tan. It runs only for very large arguments, and is a subroutine to keep code small"},
    {"__internal_trig_reduction_slowpath*",
     "the CUDA math library's argument reduction for single-precision trigonometry. It runs only "
     "for very large arguments"},
    {"__internal_accurate_pow*", "the core of the math library's double-precision pow"},
    {"__internal_lgamma*", "the core of the math library's lgamma"},
    {"*__cuda_sm*_div_*",
     "ptxas's routine for a division that the hardware has no instruction for"},
    {"*__cuda_sm*_rem_*", "ptxas's routine for an integer remainder"},
    {"*__cuda_sm*rcp_*", "ptxas's routine for a correctly rounded reciprocal"},
    {"*__cuda_sm*sqrt_*", "ptxas's routine for a correctly rounded square root"},
    {"*__cuda_sm70_*", "ptxas's routine for a warp operation whose threads may have diverged"},
    {"vprintf",
     "the driver's side of printf. Each call builds its arguments on the caller's stack"},
    {"malloc", "the driver's allocator for the device heap"},
    {"free", "the driver's allocator for the device heap"},
    {"__assertfail", "the driver's handler for a failed assert"},
    {"*cudaLaunchDevice*", "the device runtime's launch of a child kernel"},
});

std::string bank_meaning(const Kernel& kernel, unsigned bank) {
  // A log that names no architecture is from sm_1x's time if it splits shared memory into terms.
  const bool old_log = kernel.measured && kernel.measured->smem_terms;
  const MemoryModel& memory = traits_of(kernel.arch.value_or(Arch{old_log ? 10U : 30U})).memory;
  if (bank == memory.user_const_bank) {
    return "the module's __constant__ variables, used by this kernel or not";
  }
  if (bank == 0) {
    return kernel.arch ? formatted("the kernel's parameters, after at least {} bytes that the "
                                   "driver fills with launch data",
                                   memory.param_base)
                       : "the kernel's parameters, after the driver's launch data";
  }
  if (bank == 4 || bank == 14) {
    return "the addresses of global variables and of library calls";
  }
  if (bank == 1 || bank == 2 || bank == 16) {
    return "literals and tables that the compiler made for this kernel; no declaration decides "
           "them";
  }
  return "data that the toolchain keeps for itself";
}

std::string explain_terms(const Kernel& kernel, std::uint64_t first, std::uint64_t second) {
  const std::string printed = formatted("The log prints {}+{} bytes smem.", first, second);
  if (second == 0) {
    return printed + " The second number is system bytes, of which this architecture has none.";
  }
  if (kernel.usage[Metric::shared_bytes] != first) {
    return formatted("{} The {} are the declared variables and the parameters, and the {} are "
                     "system bytes; their sum counts against the limit.",
                     printed, first, second);
  }
  const std::string total =
      formatted("{} The {} is the total, and the {} is not added to it.", printed, first, second);
  if (kernel.predicted && !kernel.predicted->shared.empty() &&
      kernel.predicted->shared.back().offset == second) {
    return formatted("{} It appears to be the offset of the last variable, {}, which starts at {}. "
                     "That is an inference from such logs; nothing documents it.",
                     total, bare_name(kernel.predicted->shared.back().name), second);
  }
  return total + " It appears to be the offset of the last variable, which is an inference from "
                 "such logs; nothing documents it.";
}

std::string whose_stack(const Kernel& kernel, const Callee& callee) {
  const std::uint64_t own = kernel.usage[Metric::frame_bytes].value_or(0);
  if (const std::uint64_t frame = callee.frame_bytes.value_or(0); frame != 0) {
    return formatted(" Its {}-byte stack frame is its own, not part of the kernel's {}; it goes on "
                     "top of that in each thread's stack while it runs, making {}.",
                     frame, own, own + frame);
  }
  if (const std::uint64_t locals = callee.local_bytes.value_or(0); locals != 0) {
    return formatted(" Its {} bytes of locals are on this kernel's stack: ptxas folds a direct "
                     "callee's frame into the kernel's and prints 0 for the callee.",
                     locals);
  }
  return {};
}

} // namespace

std::vector<std::string> explain_shared(const Kernel& kernel) {
  std::vector<std::string> notes;
  if (kernel.measured && kernel.measured->smem_terms) {
    notes.push_back(explain_terms(kernel, kernel.measured->smem_terms->first,
                                  kernel.measured->smem_terms->second));
  }
  if (kernel.arch && traits_of(*kernel.arch).memory.params_in_shared) {
    notes.emplace_back(general::sm_1x);
  } else if (kernel.arch && traits_of(*kernel.arch).memory.recorded_reserve != 0 &&
             kernel.usage[Metric::shared_bytes] > 0) {
    notes.emplace_back(general::reserve);
  }
  for (const std::string& array :
       kernel.predicted ? kernel.predicted->dynamic_arrays : std::vector<std::string>()) {
    const std::optional<std::uint64_t> size = kernel.usage[Metric::dynamic_shared_bytes];
    notes.push_back(formatted("The dynamic array {} follows, and is sized at launch{}.",
                              bare_name(array), size ? formatted(": {} bytes", *size) : ""));
  }
  if (const Inference* const inference = inference_of(kernel);
      inference != nullptr && !inference->opcode.empty()) {
    notes.push_back(
        formatted("The access that reaches furthest into dynamic memory is the {} at {}.",
                  inference->opcode, to_string(inference->furthest)));
  }
  for (const LaunchRecord& record : kernel.launches) {
    notes.push_back(formatted("It is launched {}.", describe(record)));
  }
  if (kernel.predicted && kernel.predicted->reorder_saving != 0) {
    notes.push_back(
        formatted("Declaring the variables in order of falling alignment would save {}.",
                  counted(kernel.predicted->reorder_saving, "byte")));
  }
  return notes;
}

std::vector<std::string> explain_banks(const Kernel& kernel) {
  std::map<unsigned, std::uint64_t> banks =
      kernel.measured ? kernel.measured->banks : std::map<unsigned, std::uint64_t>();
  if (kernel.predicted && kernel.arch) {
    banks.emplace(0, kernel.usage[Metric::cmem0_bytes].value_or(0));
    banks.emplace(traits_of(*kernel.arch).memory.user_const_bank,
                  kernel.usage[Metric::const_bytes].value_or(0));
  }
  std::vector<std::string> notes;
  for (const auto& [bank, size] : banks) {
    if (size != 0) {
      notes.push_back(formatted("cmem[{}], {} bytes: {}.", bank, size, bank_meaning(kernel, bank)));
    }
  }
  if (!notes.empty() && kernel.arch && traits_of(*kernel.arch).memory.recorded_reserve != 0) {
    notes.emplace_back(general::banks);
  }
  return notes;
}

std::vector<std::string> explain_registers(const Kernel& kernel) {
  std::vector<std::string> notes;
  if (const std::optional<std::uint64_t> registers = kernel.usage[Metric::registers]) {
    notes.push_back(formatted("Each thread has {1}. {0}", general::allocated,
                              counted(*registers, "physical register")));
  } else {
    notes.emplace_back(general::unknown_registers);
  }
  if (kernel.predicted) {
    notes.push_back(formatted("The PTX declares {1} of 32 bits. {0}", general::virtual_registers,
                              counted(kernel.predicted->virtual_registers, "virtual register")));
  }
  if (kernel.usage[Metric::spill_store_bytes] > 0 || kernel.usage[Metric::spill_load_bytes] > 0) {
    notes.push_back(formatted(
        "What did not fit is spilled to the stack, by {1} bytes of stores and {2} of loads. {0}",
        general::spills, kernel.usage[Metric::spill_store_bytes].value_or(0),
        kernel.usage[Metric::spill_load_bytes].value_or(0)));
  }
  if (const std::uint64_t barriers = kernel.usage[Metric::barriers].value_or(0); barriers != 0) {
    notes.push_back(formatted(
        "It also takes {1}{2}. {0}", general::barrier,
        bound_of(kernel, Metric::barriers).reason == Reason::estimate ? "an estimated " : "",
        counted(barriers, "named barrier")));
  }
  return notes;
}

std::vector<std::string> explain_stack(const Kernel& kernel) {
  std::vector<std::string> notes;
  if (kernel.predicted && !kernel.predicted->unbounded_stack.empty()) {
    notes.push_back(
        formatted("The stack has no bound, because {}. ptxas silently reports only the part that "
                  "it can count, often 0. Reserve enough with cudaLimitStackSize.",
                  kernel.predicted->unbounded_stack));
  } else if (kernel.measured && kernel.measured->unbounded_stack) {
    notes.emplace_back("The toolchain found no bound, because of recursion or indirect calls, and "
                       "reports only the part that it can count.");
  } else if (bound_of(kernel, Metric::stack_bytes).reason == Reason::estimate &&
             kernel.usage[Metric::stack_bytes] > 0) {
    notes.emplace_back(general::estimate);
  }
  if (kernel.measured && kernel.measured->lmem_bytes > 0) {
    notes.push_back(formatted(
        "The {} bytes of lmem are each thread's local memory, where there is no ABI stack.",
        kernel.measured->lmem_bytes.value_or(0)));
  }
  return notes;
}

std::vector<std::string> explain_callees(const Kernel& kernel) {
  std::vector<std::string> notes;
  for (const Callee& callee : kernel.callees) {
    const auto* const routine = std::ranges::find_if(
        library_routines, [&](const auto& row) { return matches_glob(row.first, callee.name); });
    if (routine != library_routines.end()) {
      notes.push_back(formatted("{} is {}.{}", short_name(callee.name), routine->second,
                                whose_stack(kernel, callee)));
    }
  }
  return notes;
}

bool is_general(std::string_view sentence) {
  using namespace general;
  return is_one_of(sentence, {sm_1x, reserve, banks, unknown_registers, allocated,
                              virtual_registers, spills, barrier, estimate});
}

} // namespace ptxres
