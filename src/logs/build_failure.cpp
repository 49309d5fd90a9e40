#include "ptxres/logs/build_failure.h"

#include "ptxres/support/text.h"

namespace ptxres {

bool reports_failed_build(std::string_view line) {
  if (!contains_any(line, {"rror", "***", "FAILED", "stopped", "terminated", "ERROR", "fatal"})) {
    return false;
  }
  const bool is_from_make = contains(line, ": *** ") && !contains(line, "*** Warning") &&
                            contains_any(before(line, ": *** "), {"make", "scons"});
  const bool is_from_compiler =
      contains_any(line, {"): error: ", "): error #", "): catastrophic error",
                          "Catastrophic error:", ": fatal error", "compilation terminated.",
                          "nvcc error", "nvcc fatal"}) ||
      (contains(line, ": error: ") && contains_any(before(line, ": error: "), {".cu:", ".cuh:"})) ||
      (contains_any(line,
                    {" detected in the compilation of", "error generated", "errors generated"}) &&
       !trim(line).starts_with("0 ") && !contains(line, " 0 errors"));
  return is_from_make || is_from_compiler ||
         contains_any(line, {"ninja: build stopped", "Build FAILED", "error MSB",
                             "Build did NOT complete", "subprocess-exited-with-error",
                             "Error building extension", "error: could not compile",
                             "error: command '", "##[error]Process completed"}) ||
         (contains(line, "FAILED: ") && contains_any(line, {".o", ".ptx", ".cubin", ".fatbin"}));
}

} // namespace ptxres
