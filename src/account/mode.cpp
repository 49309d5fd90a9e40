#include "ptxres/account/mode.h"

#include "ptxres/support/text.h"

namespace ptxres {

LayoutMode mode_of(std::span<const std::string> ptxas_options) {
  LayoutMode mode;
  for (std::size_t i = 0; i < ptxas_options.size(); ++i) {
    const std::string_view name = before(ptxas_options[i], "=");
    std::string_view value = after(ptxas_options[i], "=");
    if (value.empty() && i + 1 < ptxas_options.size()) {
      value = ptxas_options[i + 1];
    }
    mode.debug |= is_one_of(name, {"-g", "--device-debug"});
    mode.sorted |= mode.debug || is_one_of(name, {"-sanitize", "--sanitize"}) ||
                   (is_one_of(name, {"-Ofc", "--Ofast-compile"}) && value != "0");
    mode.relocatable |= is_one_of(name, {"-c", "--compile-only"});
    mode.extensible |= is_one_of(name, {"-ewp", "--extensible-whole-program"});
  }
  return mode;
}

} // namespace ptxres
