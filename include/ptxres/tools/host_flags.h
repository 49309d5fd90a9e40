#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

/// The host compiler's arguments in the value of an `-Xcompiler`, and the value that gives them.
std::vector<std::string> arguments_in(std::string_view list);
std::string list_of(std::vector<std::string> arguments);

/// Takes out the flags that make the host compiler write a dependency file, a listing or a report,
/// which would be in the user's tree. It must see each argument in order, since a flag's value can
/// come in a later one.
class OutputFilter {
public:
  /// What stays of one of the host compiler's arguments.
  std::vector<std::string> keep_of(const std::string& argument);
  /// The same for the value of an `-Xcompiler`, which is a list of them.
  std::string keep_of_list(const std::string& list);

private:
  bool keeps_for_preprocessor(std::string_view argument);

  bool drops_next_ = false;
  bool next_is_for_preprocessor_ = false;
  bool drops_next_for_preprocessor_ = false;
};

} // namespace ptxres
