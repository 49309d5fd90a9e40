#include "ptxres/model/stored.h"

#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {

const GpuCode* code_on(Arch gpu, const StoredCode& stored) {
  const GpuCode* const code = code_for(gpu, stored.code);
  const auto is_missing = [&](const std::vector<GpuCode>& object) {
    return code_for(gpu, object) == nullptr;
  };
  return code != nullptr && code->needs_link && std::ranges::any_of(stored.linked_with, is_missing)
             ? nullptr
             : code;
}

std::string code_names(const StoredCode& stored) {
  std::vector<std::string> names;
  for (const GpuCode& code : stored.code) {
    if (!code.lacks_kernel && std::ranges::count(names, to_string(code)) == 0) {
      names.push_back(to_string(code));
    }
  }
  return join(names, ", ");
}

void add_code(StoredCode& stored, const StoredCode& more) {
  for (const GpuCode& code : more.code) {
    if (std::ranges::count(stored.code, code) == 0) {
      stored.code.push_back(code);
    }
  }
  for (const std::vector<GpuCode>& object : more.linked_with) {
    if (std::ranges::count(stored.linked_with, object) == 0) {
      stored.linked_with.push_back(object);
    }
  }
}

} // namespace ptxres
