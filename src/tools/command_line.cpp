#include "ptxres/tools/command_line.h"

#include "ptxres/support/format.h"
#include "ptxres/support/io/source_text.h"
#include "ptxres/support/path.h"
#include "ptxres/support/platform/file.h"
#include "ptxres/support/platform/host.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"
#include "ptxres/tools/host_flags.h"

#include <algorithm>
#include <deque>
#include <filesystem>

namespace ptxres {
namespace {

using Flags = std::deque<std::string>;

/// Empty if there is none.
std::string take_next(Flags& pending) {
  if (pending.empty()) {
    return {};
  }
  std::string next = std::move(pending.front());
  pending.pop_front();
  return next;
}

/// What follows the flag's `=`, or else the next word.
std::string take_value(std::string_view flag, Flags& pending) {
  return contains(flag, "=") ? std::string(after(flag, "=")) : take_next(pending);
}

bool is_dropped_switch(std::string_view name) {
  return is_listed(
      name,
      "-c --compile -ptx --ptx -cubin --cubin -fatbin --fatbin -cuda --cuda -E --preprocess -link "
      "--link -lib --lib -shared --shared -dw --device-w -run --run -dryrun --dryrun -M -MM -MD "
      "-MMD -MP --generate-dependencies --generate-dependencies-with-compile "
      "--generate-nonsystem-dependencies-with-compile --generate-dependency-targets -keep --keep "
      "-save-temps --save-temps -clean --clean-targets -v --verbose -objtemp --objdir-as-tempdir");
}

bool is_dropped_option(std::string_view name) {
  return is_listed(
      name, "-o --output-file -odir --output-directory -MF --dependency-output -MT -MQ "
            "--dependency-target-name -keep-dir --keep-dir -t --threads -time --time -run-args "
            "--run-args -fdevice-time-trace --fdevice-time-trace -Xlinker --linker-options");
}

/// nvcc builds shell commands from its arguments. It double-quotes paths and macros, and passes on
/// unknown flags and the values of the `-X` options as they are.
void refuse_shell_syntax(const std::string& argument, bool unquoted) {
  if (contains_any(argument, {"`", "$", "\n"}) ||
      (conventions().has_backslash_paths && contains_any(argument, {"%", "^"})) ||
      (unquoted && argument.find_first_of(";|&<>") != std::string::npos) ||
      (contains(argument, "\"") && argument.find_first_of(";|&") != std::string::npos)) {
    throw Error(formatted("nvcc would hand '{}' to a shell, which would run or expand part of it",
                          argument));
  }
}

bool is_quoted_by_nvcc(std::string_view argument) {
  return !argument.starts_with('-') ||
         starts_with_any(argument, {"-D", "-U", "-I", "-L", "-isystem=", "-include="}) ||
         is_listed(before(argument, "="),
                   "--define-macro --include-path --system-include --pre-include");
}

/// Whether a backslash escapes the first character of `rest`. On Windows, only a run of them that
/// ends at a quote escapes anything.
bool escapes_start_of(std::string_view rest, char quote) {
  if (conventions().has_backslash_paths) {
    return rest.substr(std::min(rest.find_first_not_of('\\'), rest.size())).starts_with('"');
  }
  return !rest.empty() && (quote == 0 || (quote == '"' && contains("\"\\$`", rest.substr(0, 1))));
}

constexpr std::string_view flag_variables = "NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS";
constexpr std::string_view include_variables = "CPATH CPLUS_INCLUDE_PATH INCLUDE";

bool is_assignment(std::string_view word) {
  const std::string_view name = before(word, "=");
  return name != word && !name.empty() && std::ranges::all_of(name, is_word);
}

/// How many of these words name a launcher; 0 if they start with anything else.
std::size_t launcher_words(std::span<const std::string> words) {
  const std::string program(program_name(words.front()));
  if (program == "cmake" && words.size() > 2 && words[1] == "-E" && words[2] == "env") {
    return 3;
  }
  return is_listed(program, "ccache sccache distcc icecc env") ? 1 : 0;
}

/// Applies the option of `env` or `cmake -E env` that starts these words, and says how many it
/// takes; 0 if it is unknown.
std::size_t apply_launcher_option(std::span<const std::string> words, Assignments& assignments) {
  std::string_view option = words.front();
  if (is_one_of(option, {"-u", "--unset"}) && words.size() > 1) {
    assignments[words[1]].clear();
    return 2;
  }
  if (consume(option, "--unset=") || consume(option, "-u")) {
    assignments[std::string(option)].clear();
    return 1;
  }
  if (is_one_of(option, {"-", "-i", "--ignore-environment"})) {
    assignments.clear();
    for (const std::string_view names : {flag_variables, include_variables}) {
      for (const std::string_view name : split(names, ' ')) {
        assignments.emplace(name, "");
      }
    }
    return 1;
  }
  return option == "--" ? 1 : 0;
}

bool is_for_host(std::string_view option) {
  return is_one_of(option, {"-Xcompiler", "--compiler-options"});
}

/// Also adds the file to those of `expanded`.
std::vector<std::string> words_in_file(std::string_view file, const std::string& directory,
                                       ExpandedFlags& expanded) {
  constexpr std::size_t most_options_files = 100;
  if (expanded.options_files.size() == most_options_files) {
    throw Error("options files include each other without end");
  }
  const std::string& path = expanded.options_files.emplace_back(
      (std::filesystem::path(directory) / file).generic_string());
  return split_command(SourceText(path, read_file(path)).text());
}

/// The value of an `-Xcompiler`, with each `@file` replaced by the host compiler's flags in it.
std::string with_response_files(std::string_view list, const std::string& directory,
                                ExpandedFlags& expanded) {
  const std::vector<std::string> given = arguments_in(list);
  std::vector<std::string> arguments;
  for (Flags pending(given.begin(), given.end()); !pending.empty();) {
    if (std::string argument = take_next(pending); argument.starts_with('@')) {
      const std::vector<std::string> words = words_in_file(argument.substr(1), directory, expanded);
      pending.insert(pending.begin(), words.begin(), words.end());
    } else {
      arguments.push_back(std::move(argument));
    }
  }
  return list_of(std::move(arguments));
}

} // namespace

std::vector<std::string> split_command(std::string_view command) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const char c = command[i];
    if (quote == 0 && is_space(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) {
      words.emplace_back();
    }
    if (c == '\\' && escapes_start_of(command.substr(i + 1), quote)) {
      words.back() += command[++i];
    } else if (quote == 0 ? c == '"' || (c == '\'' && !conventions().has_backslash_paths)
                          : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  return words;
}

CompilerCall compiler_call(std::span<const std::string> arguments) {
  Assignments assignments;
  std::span<const std::string> launcher = arguments;
  while (!arguments.empty()) {
    const std::string& word = arguments.front();
    std::size_t taken = 1;
    if (is_assignment(word)) {
      assignments[std::string(before(word, "="))] = after(word, "=");
    } else if (word.starts_with('-')) {
      taken = apply_launcher_option(arguments, assignments);
    } else {
      launcher = arguments;
      taken = launcher_words(arguments);
    }
    if (taken == 0) {
      return {launcher, std::move(assignments)};
    }
    arguments = arguments.subspan(taken);
  }
  return {};
}

std::vector<std::string> nvcc_environment(const Assignments& assignments) {
  std::vector<std::string> kept;
  for (const auto& [name, value] : assignments) {
    // nvcc.profile's variables, which nvcc pastes into the commands that it runs.
    if (!value.empty() && is_listed(name, "INCLUDES SYSTEM_INCLUDES CUDAFE_FLAGS NVVM_FLAGS "
                                          "OCG_FLAGS PTXAS_FLAGS")) {
      throw Error(formatted("its command sets {}, which ptxres does not pass to nvcc; give its "
                            "object file instead",
                            name));
    }
    if (is_listed(name, include_variables) || (name == "NVCC_CCBIN" && !value.empty())) {
      refuse_shell_syntax(value, false);
      kept.push_back(formatted("{}={}", name, value));
    }
  }
  return kept;
}

ExpandedFlags expand_options_files(std::span<const std::string> flags,
                                   const std::string& directory) {
  ExpandedFlags expanded;
  for (Flags pending(flags.begin(), flags.end()); !pending.empty();) {
    std::string flag = take_next(pending);
    const std::string_view name = before(flag, "=");
    if (is_for_host(name) &&
        contains(name == flag && !pending.empty() ? pending.front() : flag, "@")) {
      expanded.flags.emplace_back(name);
      expanded.flags.push_back(with_response_files(take_value(flag, pending), directory, expanded));
    } else if (flag.starts_with('@') || is_one_of(name, {"--options-file", "-optf"})) {
      const std::string list = flag.starts_with('@') ? flag.substr(1) : take_value(flag, pending);
      std::vector<std::string> words;
      for (const std::string_view file : split(list, ',')) {
        append_moving(words, words_in_file(file, directory, expanded));
      }
      pending.insert(pending.begin(), words.begin(), words.end());
    } else {
      expanded.flags.push_back(std::move(flag));
    }
  }
  return expanded;
}

ExpandedFlags expand_nvcc_flags(std::span<const std::string> flags, const std::string& directory,
                                const Assignments& assignments) {
  const auto flags_in = [&](const char* variable) {
    const auto assigned = assignments.find(variable);
    return split_command(assigned == assignments.end() ? environment(variable) : assigned->second);
  };
  std::vector<std::string> all = flags_in("NVCC_PREPEND_FLAGS");
  all.insert(all.end(), flags.begin(), flags.end());
  append_moving(all, flags_in("NVCC_APPEND_FLAGS"));
  return expand_options_files(all, directory);
}

std::vector<std::string> code_shaping_options(std::span<const std::string> options) {
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < options.size(); ++i) {
    const std::string_view name = before(options[i], "=");
    const bool takes_value = is_one_of(name, {"-O",
                                              "--opt-level",
                                              "-maxrregcount",
                                              "--maxrregcount",
                                              "-fmad",
                                              "--fmad",
                                              "-dlcm",
                                              "--def-load-cache",
                                              "-dscm",
                                              "--def-store-cache",
                                              "-Ofc",
                                              "--Ofast-compile",
                                              "-regUsageLevel",
                                              "--register-usage-level",
                                              "--allow-expensive-optimizations",
                                              "-maxntid",
                                              "--maxntid",
                                              "-minnctapersm",
                                              "--minnctapersm",
                                              "-func-maxrregcount",
                                              "--device-function-maxrregcount"});
    if (takes_value && name == options[i] && i + 1 < options.size()) {
      kept.push_back(options[i] + '=' + options[i + 1]);
      ++i;
    } else if (takes_value ||
               is_one_of(name,
                         {"-O0", "-O1", "-O2", "-O3", "-g", "--device-debug", "-c",
                          "--compile-only", "-ewp", "--extensible-whole-program", "-lineinfo",
                          "--generate-line-info", "--dont-merge-basicblocks", "--return-at-end",
                          "-override-directive-values", "--override-directive-values"})) {
      kept.push_back(options[i]);
    }
  }
  return kept;
}

std::vector<std::string> device_flags(std::span<const std::string> flags) {
  std::vector<std::string> kept;
  // nvcc gives the host compiler the values of all -Xcompiler options, and then the unknown flags.
  OutputFilter passed_filter;
  OutputFilter unknown_filter;
  for (Flags pending(flags.begin(), flags.end()); !pending.empty();) {
    const std::string flag = take_next(pending);
    const std::string_view name = before(flag, "=");
    const auto value = [&] { return take_value(flag, pending); };
    const auto keep_unknown = [&](const std::string& argument) {
      for (std::string& word : unknown_filter.keep_of(argument)) {
        refuse_shell_syntax(word, !is_quoted_by_nvcc(word));
        kept.push_back(std::move(word));
      }
    };
    if (flag == "-Xpreprocessor") {
      keep_unknown(flag);
      keep_unknown(take_next(pending));
    } else if (is_one_of(name, {"-dc", "--device-c"})) {
      kept.emplace_back("-rdc=true");
    } else if (is_one_of(name, {"-rdc", "--relocatable-device-code"})) {
      kept.emplace_back(value() == "true" ? "-rdc=true" : "-rdc=false");
    } else if (is_dropped_option(name)) {
      value();
    } else if (name.starts_with("-X") || name.ends_with("-options")) {
      const std::string passed = value();
      refuse_shell_syntax(flag + ' ' + passed, true);
      const std::string rest = is_for_host(name) ? passed_filter.keep_of_list(passed) : passed;
      if (!rest.empty()) {
        kept.insert(kept.end(), {std::string(name), rest});
      }
    } else if (!is_dropped_switch(name) &&
               !(flag.starts_with("-t") && parse_number(flag.substr(2)))) {
      keep_unknown(flag);
    }
  }
  return kept;
}

} // namespace ptxres
