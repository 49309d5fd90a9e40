#include "ptxres/logs/build_failure.h"

#include "ptxres/support/text.h"

namespace ptxres {

bool reports_failed_build(std::string_view line) {
  if (!contains_any(line, {"rror", "***", "FAILED", "stopped", "terminated", "ERROR", "fatal"})) {
    return false;
  }
  const bool is_from_make = contains(before(line, ": *** "), "make") && contains(line, ": *** ");
  return is_from_make ||
         contains_any(line, {" detected in the compilation of", "compilation terminated.",
                             "Compilation terminated.", "error generated when compiling",
                             "errors generated when compiling", "nvcc error", "nvcc fatal",
                             "ninja: build stopped", "Build FAILED", "error MSB",
                             "Build did NOT complete", "subprocess-exited-with-error",
                             "Error building extension", "error: could not compile"}) ||
         (contains(line, "FAILED: ") && contains_any(line, {".o", ".ptx", ".cubin", ".fatbin"}));
}

} // namespace ptxres
