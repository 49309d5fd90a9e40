#include "ptxres/cli/help.h"
#include "ptxres/cli/options.h"
#include "ptxres/support/platform/file.h"
#include "ptxres/support/platform/host.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <filesystem>
#include <map>

namespace ptxres {
namespace {

std::string_view long_name(const OptionInfo& option) { return split(option.names, ',').back(); }

const OptionInfo* find_option(std::string_view word) {
  const std::span<const OptionInfo> table = option_table();
  const auto found = std::ranges::find_if(table, [&](const OptionInfo& option) {
    return std::ranges::count(split(option.names, ','), before(word, "=")) != 0;
  });
  return found == table.end() ? nullptr : &*found;
}

Error unknown_option(const VerbInfo& verb, std::string_view word) {
  if (const OptionInfo* const other = find_option(word)) {
    return Error(formatted("{} does not apply to {}", long_name(*other),
                           verb.name.empty() ? "the report" : verb.name));
  }
  std::vector<std::string_view> names;
  for (const OptionInfo& option : option_table()) {
    if (option.belongs_to(verb.verb)) {
      names.push_back(long_name(option));
    }
  }
  const std::string_view name = before(word, "=");
  const std::string guess = suggestion(name, names);
  return Error(formatted("unknown option '{}'{}", name,
                         guess.empty() ? "; --help lists the options" : guess));
}

/// Takes the command out of `words`. It is the first that is neither an option nor an option's
/// value.
const VerbInfo& take_verb(std::vector<std::string>& words) {
  auto word = words.begin();
  for (; word != words.end() && word->starts_with('-'); ++word) {
    const OptionInfo* const option = find_option(*word);
    if (option != nullptr && !option->value.empty() && !contains(*word, "=") &&
        word + 1 != words.end()) {
      ++word;
    }
  }
  for (const VerbInfo& verb : verb_table().subspan(1)) {
    if (word != words.end() && *word == verb.name) {
      words.erase(word);
      return verb;
    }
  }
  return verb_table().front();
}

void apply(const OptionInfo& option, const std::string& value, Options& options) {
  const std::string_view name = long_name(option);
  // An unset shell variable leaves an empty value, or makes the next option the value.
  const bool is_option =
      find_option(value) != nullptr || (value.starts_with("--") && name != "--ptxas-option");
  if (!option.value.empty() && (value.empty() || is_option)) {
    throw Error(formatted("{} needs a value: {}{}", name, option.value,
                          is_option ? formatted(", not the option {}", value) : ""));
  }
  try {
    option.apply(options, value);
  } catch (const Error& error) {
    throw Error(formatted("{}: {}", name, error.what()));
  }
}

/// CLI11 knows only this command's options, and how often each may come. Returns the operands.
std::vector<std::string> apply_options(std::vector<std::string> words, const VerbInfo& verb,
                                       Options& options) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::map<const CLI::Option*, const OptionInfo*> infos;
  for (const OptionInfo& info : option_table()) {
    if (info.belongs_to(verb.verb)) {
      const std::string names(info.names);
      CLI::Option* const option =
          info.value.empty()
              ? app.add_flag(names)->disable_flag_override()
              : app.add_option(names, CLI::callback_t([](const CLI::results_t&) { return true; }));
      infos[info.repeatable || info.value.empty() ? option->take_all() : option] = &info;
    }
  }
  const OptionInfo* const last = words.empty() ? nullptr : find_option(words.back());
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    throw Error(contains(error.what(), "At Most")
                    ? formatted("{} is given more than once", before(error.what(), ":"))
                : last != nullptr && !last->value.empty()
                    ? formatted("{} needs a value: {}", long_name(*last), last->value)
                    : error.what());
  }
  for (const std::string& word : app.remaining()) {
    if (word.size() > 1 && word.starts_with('-')) {
      throw unknown_option(verb, word);
    }
  }
  std::map<const CLI::Option*, std::size_t> taken;
  for (const CLI::Option* option : app.parse_order()) {
    const OptionInfo& info = *infos.at(option);
    apply(info, info.value.empty() ? "" : option->results().at(taken[option]++), options);
  }
  return app.remaining();
}

void check_operands(const Options& options, const VerbInfo& verb) {
  const std::size_t count = options.inputs.size();
  const bool count_fits =
      verb.operands.starts_with('[') ||
      (verb.operands.ends_with("...") ? count != 0 : count == split(verb.operands, ' ').size());
  if (!count_fits) {
    throw Error(formatted("{} was given {}, and takes {}", verb.name.empty() ? "ptxres" : verb.name,
                          counted(count, "input"), verb.operands.empty() ? "none" : verb.operands));
  }
  for (const std::string& flag : options.nvcc_flags) {
    if (flag.starts_with("--") && find_option(flag) != nullptr && before(flag, "=") != "--static") {
      throw Error(
          formatted("{} is an option of ptxres, so it must come before --", before(flag, "=")));
    }
  }
  if (options.verb != Verb::occupancy) {
    return;
  }
  const std::vector<Arch>& archs = options.gather.selection.archs;
  if (count != 0 && options.described != Figures()) {
    throw Error("--regs, --smem and --barriers describe a kernel instead of an input");
  }
  if (count == 0 && archs.empty()) {
    throw Error("occupancy needs --arch, or an input: ptxres occupancy --arch a100 --regs 64 "
                "--smem 16K --block 256");
  }
  if (count == 0 && !std::ranges::all_of(archs, models_occupancy)) {
    throw Error("occupancy is modelled from sm_30 on");
  }
}

/// The files that the inputs lead to are checked once they are known.
void check_files(const Options& options) {
  std::vector<std::string> read = options.inputs;
  read.insert(read.end(), {options.budget_path, options.gather.log_path});
  const auto refuse = [&](const std::string& written) {
    if (written != "-" && std::ranges::any_of(read, [&](const std::string& path) {
          return is_same_file(written, path);
        })) {
      throw Error("this is an input, and writing to it would destroy it", {.file = written});
    }
  };
  refuse(options.new_baseline_path);
  read.push_back(options.baseline_path);
  refuse(options.output_path);
  if (options.output_path != "-" && is_same_file(options.output_path, options.new_baseline_path)) {
    throw Error("-o and --write-baseline name the same file", {.file = options.output_path});
  }
  if (std::ranges::count(read, "-") > 1) {
    throw Error("standard input can be read only once");
  }
}

void check_combination(const Options& options, const VerbInfo& verb) {
  if (options.gather.tools.forbidden && options.gather.tools.require_ptxas) {
    throw Error("--static and --require-ptxas contradict each other");
  }
  if (!options.tolerances.empty() && options.baseline_path.empty() && options.verb != Verb::diff) {
    throw Error("--tolerance needs --baseline");
  }
  if (const Selection& selection = options.gather.selection;
      selection.driver && selection.gpus.empty() && options.verb != Verb::gpus) {
    throw Error("--driver needs a GPU's name, such as --arch h100");
  }
  const std::vector<std::string> formats = formats_of(options.verb);
  if (const auto format = static_cast<std::size_t>(options.format);
      std::ranges::count(formats, format_names.at(format)) == 0) {
    throw Error(formatted("{} has no {} format, only {}", verb.name, format_names.at(format),
                          join(formats, ", ")));
  }
  if (const Arrangement& order = options.arrangement;
      options.extent == Extent::summary &&
      (order.group || order.top || order.sort || order.sort_by_occupancy)) {
    throw Error("--summary shows no rows, so --sort, --top and --group do not apply");
  }
  if (options.extent == Extent::summary && options.format != Format::text &&
      options.format != Format::markdown) {
    throw Error("--summary is written as text or markdown; leave it out to get this format");
  }
}

/// An input that does not exist, but is nearly a command, was meant as one.
void check_first_word(const Options& options) {
  std::vector<std::string_view> names;
  for (const VerbInfo& verb : verb_table().subspan(1)) {
    names.push_back(verb.name);
  }
  const std::string& word = options.inputs.front();
  std::error_code failure;
  if (std::ranges::all_of(word, is_letter) && !std::filesystem::exists(word, failure) &&
      !suggestion(word, names).empty()) {
    throw Error(formatted("there is no command or file '{}'{}", word, suggestion(word, names)));
  }
}

/// What each command needs of the gathering.
GatherOptions gathering_for(Verb verb) {
  return {.tools = {.require_ptxas = verb == Verb::tune, .jobs = available_processors()},
          .lint = verb == Verb::lint,
          .line_info = verb == Verb::lint || verb == Verb::sass,
          .keep_artifacts = verb == Verb::tune || verb == Verb::sass};
}

} // namespace

Options parse_arguments(std::span<const std::string> arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  std::vector<std::string> words(arguments.begin(), dashes);
  for (std::string& word : words) {
    if (word.starts_with("-Xptxas")) { // CLI11 has no long names with one dash.
      word = "--ptxas-option" + std::string(after(word, "-Xptxas"));
    } else if (word.starts_with("--") && word.find('=') + 1 == word.size()) {
      // CLI11 would take the next word.
      throw Error(formatted("{} needs a value", before(word, "=")));
    }
  }
  const VerbInfo& verb = take_verb(words);
  const auto asks_for = [&](std::string_view option) {
    const auto word = std::ranges::find(words, option);
    return word != words.end() && (word == words.begin() || word[-1] != "--ptxas-option");
  };
  if (asks_for("--version")) {
    return {.reply = "ptxres " PTXRES_VERSION "\n"};
  }
  if (asks_for("--help") || asks_for("-h")) {
    return {.reply = help_text(verb)};
  }

  Options options{.verb = verb.verb, .gather = gathering_for(verb.verb)};
  options.inputs = apply_options(std::move(words), verb, options);
  // With no input before it, `--` only ends the options.
  (options.inputs.empty() ? options.inputs : options.nvcc_flags)
      .assign(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
  for (const std::string& word : std::exchange(options.inputs, {})) {
    append_moving(options.inputs, paths_named_by(word));
  }
  check_operands(options, verb);
  if (verb.verb == Verb::report) {
    check_first_word(options);
  }
  options.gather.source_lines = verb.verb == Verb::explain && options.format == Format::text;
  check_files(options);
  check_combination(options, verb);
  return options;
}

} // namespace ptxres
