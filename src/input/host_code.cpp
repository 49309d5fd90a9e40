#include "ptxres/input/host_code.h"

#include "ptxres/support/platform/file.h"

#include <algorithm>

namespace ptxres {

void HostCode::read_once() {
  std::call_once(is_read_, [&] {
    launches_ = host::read_launches(bytes_, file_);
    release_pages(file_.part(bytes_.bytes()));
    for (const host::KernelLaunches& kernel : launches_.kernels) {
      by_name_.emplace(kernel.name, &kernel);
    }
  });
}

host::Reading HostCode::reading() {
  read_once();
  return launches_.reading;
}

std::vector<const host::KernelLaunches*> HostCode::registrations_of(std::string_view name) {
  read_once();
  std::vector<const host::KernelLaunches*> found;
  for (auto [entry, end] = by_name_.equal_range(name); entry != end; ++entry) {
    found.push_back(entry->second);
  }
  std::ranges::sort(found);
  return found;
}

} // namespace ptxres
