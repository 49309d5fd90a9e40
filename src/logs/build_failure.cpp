#include "ptxres/logs/build_failure.h"

#include "ptxres/support/text.h"

namespace ptxres {
namespace {

/// GCC and Clang show a line of source as `  12 | text`, and that text can say anything.
bool quotes_source(std::string_view line) {
  const std::string_view margin = before(line, " | ");
  const std::size_t space = margin.rfind(' ');
  return margin != line && space != std::string_view::npos && space != 0 &&
         margin[space - 1] == ' ' && parse_number(margin.substr(space + 1));
}

/// `k.h:3:1: error: `.
bool has_located_error(std::string_view line) {
  const std::string_view place = before(line, ": error: ");
  return place != line && contains_any(place, {".cu:", ".cuh:", ".h:", ".hpp:", ".cpp:", ".cc:"});
}

bool is_from_compiler(std::string_view line) {
  return has_located_error(line) ||
         contains_any(line,
                      {"): error: ", "): error #", "): error C", "): catastrophic error",
                       "Catastrophic error:", ": fatal error", "compilation terminated.",
                       "nvcc error", "nvcc fatal", "nvcc: not found", "nvcc: command not found"}) ||
         (contains_any(
              line, {" detected in the compilation of", "error generated", "errors generated"}) &&
          !trim(line).starts_with("0 ") && !contains(line, " 0 errors"));
}

bool is_from_build_tool(std::string_view line) {
  const bool is_from_make = contains(line, ": *** ") && !contains(line, "*** Warning") &&
                            contains_any(before(line, ": *** "), {"make", "scons"});
  return is_from_make ||
         contains_any(line, {"ninja: build stopped", "ninja: error: ", "Build FAILED", "error MSB",
                             "Build did NOT complete", "subprocess-exited-with-error",
                             "Error building extension", "error: could not compile",
                             "error: command '"}) ||
         (contains(line, "FAILED: ") && contains_any(line, {".o", ".ptx", ".cubin", ".fatbin"}));
}

/// GitHub, GitLab, Jenkins, Docker and Slurm.
bool is_from_job_runner(std::string_view line) {
  return contains_any(line, {"##[error]Process completed", "ERROR: Job failed", "Finished: FAILURE",
                             "ERROR: failed to solve", "slurmstepd: error: *** "});
}

} // namespace

bool reports_failed_build(std::string_view line) {
  return contains_any(line, {"rror", "***", "FAIL", "stopped", "terminated", "ERROR", "fatal",
                             "not found"}) &&
         !quotes_source(line) &&
         (is_from_compiler(line) || is_from_build_tool(line) || is_from_job_runner(line));
}

} // namespace ptxres
