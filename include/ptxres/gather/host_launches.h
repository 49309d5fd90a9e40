#pragma once

#include "ptxres/gather/readers.h"

/// Where the launches in host code meet the kernels of its fatbins.
namespace ptxres {

/// The host code as one fatbin sees it.
struct HostView {
  /// Null if there is none, or if it is to be left unread.
  HostCode* code = nullptr;
  /// Nothing to take a kernel's launches from whichever fatbin registers it.
  std::optional<std::uint64_t> fatbin_offset;
  /// Whether its code is still to be linked, so that any other file's device code may launch it.
  bool is_relocatable = false;
};

HostView host_view_of(const BinaryUnit& unit, const Context& context);

/// Gives the kernel a record for each site, and says whether those are all.
void add_host_launches(KernelFacts& kernel, const HostView& view);
Evidence with_host_launches(Evidence evidence, const HostView& view);

} // namespace ptxres
