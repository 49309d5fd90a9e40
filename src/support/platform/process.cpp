#include "ptxres/support/platform/process.h"

#include "ptxres/support/format.h"

namespace ptxres {

std::string describe(const Completion& completion) {
  switch (completion.ending) {
  case Ending::signalled:
    return "crashed with " + describe_crash(completion.code);
  case Ending::timed_out:
    return "timed out and was stopped; --timeout sets the limit";
  case Ending::flooded:
    return "printed too much and was stopped";
  case Ending::exited:
    break;
  }
  return formatted("exited with code {}", completion.code);
}

} // namespace ptxres
