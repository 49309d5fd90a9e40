#include "ptxres/support/platform/descriptor.h"

#include <cerrno>
#include <system_error>
#include <unistd.h>

namespace ptxres {

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    close(number_);
  }
}

bool write_fully(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), call_size(bytes.size()));
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

Error system_failure(const std::string& action, const std::string& path) {
  const std::string cause = std::generic_category().message(errno);
  return Error(action + ": " + cause, {.file = path});
}

} // namespace ptxres
