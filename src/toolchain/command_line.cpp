#include "ptxres/toolchain/command_line.h"

#include "ptxres/support/format.h"
#include "ptxres/support/path.h"
#include "ptxres/support/platform/file.h"
#include "ptxres/support/platform/host.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/source_text.h"
#include "ptxres/support/text.h"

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

/// The host compiler would write its dependency file into the user's tree.
std::string without_dependency_flags(const std::string& passed) {
  if (!contains(passed, "-M")) {
    return passed;
  }
  std::vector<std::string> kept;
  bool is_value = false;
  for (const std::string& word : split_command(replace_all(passed, ",", " "))) {
    if (!std::exchange(is_value, is_one_of(word, {"-MF", "-MT", "-MQ"})) &&
        !word.starts_with("-M") && word != "-Wp") {
      kept.push_back(word);
    }
  }
  return join(kept, ",");
}

/// nvcc builds shell commands from its arguments. It double-quotes most, and passes on those of the
/// `-X` options as they are.
void refuse_shell_syntax(const std::string& argument, bool unquoted) {
  if (contains_any(argument, {"`", "$", "\n"}) ||
      (conventions().has_backslash_paths && contains_any(argument, {"%", "^"})) ||
      (unquoted && argument.find_first_of(";|&<>") != std::string::npos) ||
      (contains(argument, "\"") && argument.find_first_of(";|&") != std::string::npos)) {
    throw Error(formatted("nvcc would hand '{}' to a shell, which would run or expand part of it",
                          argument));
  }
}

/// Whether a backslash escapes the first character of `rest`. On Windows, only a run of them that
/// ends at a quote escapes anything.
bool escapes_start_of(std::string_view rest, char quote) {
  if (conventions().has_backslash_paths) {
    return rest.substr(std::min(rest.find_first_not_of('\\'), rest.size())).starts_with('"');
  }
  return !rest.empty() && (quote == 0 || (quote == '"' && contains("\"\\$`", rest.substr(0, 1))));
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

std::span<const std::string> without_launchers(std::span<const std::string> arguments) {
  while (!arguments.empty() && (is_one_of(program_name(arguments.front()),
                                          {"ccache", "sccache", "distcc", "icecc", "env"}) ||
                                contains(before(arguments.front(), "/"), "="))) {
    arguments = arguments.subspan(1);
  }
  return arguments;
}

ExpandedFlags expand_options_files(std::span<const std::string> flags,
                                   const std::string& directory) {
  constexpr std::size_t most_options_files = 100;
  ExpandedFlags expanded;
  for (Flags pending(flags.begin(), flags.end()); !pending.empty();) {
    std::string flag = take_next(pending);
    if (!flag.starts_with('@') && !is_one_of(before(flag, "="), {"--options-file", "-optf"})) {
      expanded.flags.push_back(std::move(flag));
      continue;
    }
    const std::string list = flag.starts_with('@') ? flag.substr(1) : take_value(flag, pending);
    std::vector<std::string> words;
    for (const std::string_view file : split(list, ',')) {
      if (expanded.options_files.size() == most_options_files) {
        throw Error("options files include each other without end");
      }
      const std::string& path = expanded.options_files.emplace_back(
          (std::filesystem::path(directory) / file).generic_string());
      append_moving(words, split_command(SourceText(path, read_file(path)).text()));
    }
    pending.insert(pending.begin(), words.begin(), words.end());
  }
  return expanded;
}

ExpandedFlags expand_nvcc_flags(std::span<const std::string> flags, const std::string& directory) {
  std::vector<std::string> all = split_command(environment("NVCC_PREPEND_FLAGS"));
  all.insert(all.end(), flags.begin(), flags.end());
  append_moving(all, split_command(environment("NVCC_APPEND_FLAGS")));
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
  for (Flags pending(flags.begin(), flags.end()); !pending.empty();) {
    const std::string flag = take_next(pending);
    const std::string_view name = before(flag, "=");
    const auto value = [&] { return take_value(flag, pending); };
    if (is_one_of(name, {"-dc", "--device-c"})) {
      kept.emplace_back("-rdc=true");
    } else if (is_one_of(name, {"-rdc", "--relocatable-device-code"})) {
      kept.emplace_back(value() == "true" ? "-rdc=true" : "-rdc=false");
    } else if (is_dropped_option(name)) {
      value();
    } else if (name.starts_with("-X") || name.ends_with("-options")) {
      const std::string passed = value();
      refuse_shell_syntax(flag + ' ' + passed, true);
      if (const std::string rest = without_dependency_flags(passed); !rest.empty()) {
        kept.insert(kept.end(), {std::string(name), rest});
      }
    } else if (!is_dropped_switch(name) &&
               !(flag.starts_with("-t") && parse_number(flag.substr(2)))) {
      refuse_shell_syntax(flag, false);
      kept.push_back(flag);
    }
  }
  return kept;
}

} // namespace ptxres
