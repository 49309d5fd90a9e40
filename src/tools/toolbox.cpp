#include "ptxres/tools/toolbox.h"

namespace ptxres {

const Ptxas* Toolbox::ptxas() {
  std::call_once(located_, [&] {
    if (std::optional<Tool> tool =
            options_->forbidden ? std::nullopt : locate_tool("ptxas", options_->ptxas)) {
      ptxas_.emplace(std::move(*tool), options_->time_limit, cache_);
    }
  });
  return ptxas_ ? &*ptxas_ : nullptr;
}

} // namespace ptxres
