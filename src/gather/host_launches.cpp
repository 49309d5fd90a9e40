#include "ptxres/gather/host_launches.h"

#include "ptxres/names/demangle.h"

#include <algorithm>

namespace ptxres {
namespace {

LaunchRecord record_of(const host::Site& site) {
  return {.source = Recorder::host,
          .block = site.block,
          .dynamic_shared_bytes = site.dynamic_shared_bytes,
          .cluster = site.cluster > 0 ? site.cluster : std::nullopt,
          .site = LaunchSite{demangle(site.function.value_or("")), site.address}};
}

} // namespace

HostView host_view_of(const BinaryUnit& unit, const Context& context) {
  return {context.options->infer ? unit.host.get() : nullptr, unit.fatbin.whole.origin(),
          unit.fatbin.relocatable};
}

void add_host_launches(KernelFacts& kernel, const HostView& view) {
  if (view.code == nullptr) {
    return;
  }
  std::vector<const host::KernelLaunches*> registered = view.code->registrations_of(kernel.name);
  std::erase_if(registered, [&](const host::KernelLaunches* one) {
    return one->fatbin_offset && view.fatbin_offset && one->fatbin_offset != view.fatbin_offset;
  });
  if (registered.empty()) {
    const host::Reading reading = view.code->reading();
    kernel.host = {.gap = reading == host::Reading::read           ? LaunchGap::no_site
                          : reading == host::Reading::not_followed ? LaunchGap::code_not_followed
                                                                   : LaunchGap::other_machine};
    return;
  }
  HostLaunches all{.gap = LaunchGap::none, .opt_in_bytes = 0, .default_limit_may_apply = false};
  for (const host::KernelLaunches* one : registered) {
    std::ranges::transform(one->sites, std::back_inserter(kernel.launches), record_of);
    all.gap = std::max(all.gap, one->gap);
    all.opt_in_bytes = all.opt_in_bytes && one->opt_in_bytes
                           ? std::max(all.opt_in_bytes, one->opt_in_bytes)
                           : std::nullopt;
    all.default_limit_may_apply |= one->default_limit_may_apply;
  }
  if (kernel.has_other_launches || (view.is_relocatable && !kernel.internal)) {
    all.gap = all.gap == LaunchGap::exported ? all.gap : LaunchGap::device;
    all.opt_in_bytes.reset();
  }
  kernel.host = all;
}

Evidence with_host_launches(Evidence evidence, const HostView& view) {
  for (KernelFacts& kernel : evidence.kernels) {
    add_host_launches(kernel, view);
  }
  return evidence;
}

} // namespace ptxres
