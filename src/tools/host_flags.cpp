#include "ptxres/tools/host_flags.h"

#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"
#include "ptxres/tools/command_line.h"

#include <algorithm>
#include <utility>

namespace ptxres {
namespace {

bool writes_a_file(std::string_view argument) {
  return starts_with_any(argument, {"-M", "-save-temps", "-fopt-info", "-fdump-", "-ftime-trace",
                                    "-foptimization-record-file", "-Wa,-a"}) ||
         is_one_of(argument, {"--write-dependencies", "--write-user-dependencies", "--save-temps",
                              "--serialize-diagnostics"});
}

bool precedes_file_name(std::string_view argument) {
  return is_one_of(argument, {"-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics"});
}

/// One argument as it must stand in a list, so that both nvcc and its shell leave it whole.
std::string list_item(const std::string& argument) {
  if (argument.find_first_of(", \t'\"\\()*?") == std::string::npos) {
    return argument;
  }
  return '"' + replace_all(replace_all(argument, "\\", R"(\\\\)"), "\"", R"(\\\")") + '"';
}

} // namespace

/// nvcc takes one level of backslashes off, and turns each comma
/// that is neither escaped nor in double quotes into a space. A shell then splits the result.
std::vector<std::string> arguments_in(std::string_view list) {
  std::string command;
  bool is_quoted = false;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i] == '\\' && starts_with_any(list.substr(i + 1), {",", "\"", "\\"})) {
      command += list[++i];
    } else {
      is_quoted ^= list[i] == '"';
      command += list[i] == ',' && !is_quoted ? ' ' : list[i];
    }
  }
  return split_command(command);
}

std::string list_of(std::vector<std::string> arguments) {
  std::ranges::transform(arguments, arguments.begin(), list_item);
  return join(arguments, ",");
}

bool OutputFilter::keeps_for_preprocessor(std::string_view argument) {
  // Unlike the compiler's, the preprocessor's -MD and -MMD take the file's name.
  const bool takes_value = precedes_file_name(argument) || is_one_of(argument, {"-MD", "-MMD"});
  return !std::exchange(drops_next_for_preprocessor_, takes_value) && !writes_a_file(argument);
}

std::vector<std::string> OutputFilter::keep_of(const std::string& argument) {
  std::vector<std::string> kept;
  if (std::exchange(next_is_for_preprocessor_, false)) {
    if (keeps_for_preprocessor(argument)) {
      kept = {"-Xpreprocessor", argument};
    }
  } else if (std::exchange(drops_next_, precedes_file_name(argument)) || writes_a_file(argument)) {
    return kept;
  } else if (argument == "-Xpreprocessor") {
    next_is_for_preprocessor_ = true;
  } else if (argument.starts_with("-Wp,")) {
    std::string rest;
    for (const std::string_view part : split(after(argument, ","), ',')) {
      if (keeps_for_preprocessor(part)) {
        rest.append(",").append(part);
      }
    }
    if (!rest.empty()) {
      kept = {"-Wp" + rest};
    }
  } else {
    kept = {argument};
  }
  return kept;
}

std::string OutputFilter::keep_of_list(const std::string& list) {
  const std::vector<std::string> arguments = arguments_in(list);
  std::vector<std::string> kept;
  for (const std::string& argument : arguments) {
    append_moving(kept, keep_of(argument));
  }
  return kept == arguments ? list : list_of(std::move(kept));
}

} // namespace ptxres
