#include "ptxres/account/dynamic.h"

#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {

bool is_dynamic_array(const ptx::Variable& variable) {
  // Mosaic GPU declares one ordinary byte, and addresses past it.
  return variable.space == ptx::Space::shared &&
         (variable.unsized || variable.name.starts_with("__dynamic_shmem"));
}

DynamicUsers::DynamicUsers(const ptx::Module& module, const SourceText& source)
    : module_(&module), source_(&source), uses_(module.functions.size()) {}

bool DynamicUsers::includes(const Reach& reach) {
  bool has_static = false;
  for (const Reach::Use use : reach.variables) {
    if (is_dynamic_array(module_->variables[use.variable])) {
      return true;
    }
    has_static |= module_->variables[use.variable].space == ptx::Space::shared;
  }
  // Halide declares nothing, and addresses it by number. Other code that has no variable to access
  // is for generic pointers, in case they are to shared memory, or for the driver's reserved bytes.
  SharedUse use = SharedUse::none;
  for (std::size_t step = 0; step < reach.steps.size() && !has_static; ++step) {
    use = std::max(use, shared_use_of(reach.steps[step].function));
  }
  return use == SharedUse::direct;
}

DynamicUsers::SharedUse DynamicUsers::shared_use_of(ptx::FunctionId id) {
  const ptx::Function& function = module_->functions[id];
  if (uses_[id] || !function.is_defined()) {
    return uses_[id].value_or(SharedUse::none);
  }
  // The text is searched, since most runs parse no instruction. Few other words have an `h`.
  constexpr std::size_t longest_lead = 200;
  const std::string_view body =
      source_->text().substr(function.body, function.body_end - function.body);
  SharedUse use = SharedUse::none;
  for (std::size_t at = body.find("hared"); at != std::string_view::npos;
       at = body.find("hared", at + 1)) {
    std::string_view lead =
        body.substr(at - std::min(at, longest_lead), std::min(at, longest_lead));
    lead.remove_prefix(lead.rfind('\n') + 1);
    const std::string_view opcode = lead.substr(lead.find_last_of(" \t;{") + 1);
    if (opcode.ends_with(".s") && !contains(lead, "//")) {
      use = std::max(
          use, starts_with_any(opcode, {"cvta.to.", "isspacep."}) ? SharedUse::other_memory
               : starts_with_any(opcode, {"ld", "st", "atom.", "red.", "cp.", "mbarrier.", "cvta."})
                   ? SharedUse::direct
                   : SharedUse::none);
    }
  }
  if (use == SharedUse::direct && contains(body, "%reserved_smem_offset")) {
    use = SharedUse::other_memory;
  }
  return uses_[id].emplace(use);
}

flow::DynamicMemory memory_of(const ptx::Module& module, const SourceText& source,
                              const KernelAccount& kernel, Arch arch) {
  flow::DynamicMemory memory{.static_bytes = size_of(kernel.ledger.shared),
                             .is_placed = !kernel.ledger.estimates.has(Metric::shared_bytes)};
  // From sm_90 on, the driver's reserved bytes come first.
  memory.placement.start = traits_of(arch).memory.recorded_reserve;
  std::map<std::pair<std::string_view, std::uint32_t>, std::uint64_t> offsets;
  for (const Slot& slot : kernel.ledger.shared) {
    offsets[{slot.name, slot.line}] = slot.offset;
  }
  for (const Reach::Use use : kernel.reach.variables) {
    const ptx::Variable& variable = module.variables[use.variable];
    if (variable.space == ptx::Space::shared) {
      const auto slot = offsets.find({variable.name, source.line_of(variable.offset)});
      memory.placement.offsets[use.variable] =
          slot != offsets.end() ? slot->second : memory.static_bytes;
    }
    if (is_dynamic_array(variable)) {
      memory.arrays.insert(use.variable);
    }
  }
  return memory;
}

} // namespace ptxres
