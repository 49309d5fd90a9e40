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

/// Any word with one dash may hold a short option.
bool may_name(std::string_view word, const OptionInfo& option) {
  return word.starts_with("--") ? word.starts_with(long_name(option)) : word.starts_with('-');
}

/// The words before `--`, as CLI11 sorts them.
struct Words {
  /// In their order. A switch has an empty value.
  std::vector<std::pair<const OptionInfo*, std::string>> options;
  /// Operands, and what only looks like an option.
  std::vector<std::string> rest;
};

Words sort_words(std::span<const std::string> arguments) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::map<const CLI::Option*, const OptionInfo*> infos;
  for (const OptionInfo& info : option_table()) {
    // Declaring them all would take as long as reading a small kernel.
    if (std::ranges::none_of(arguments,
                             [&](const std::string& word) { return may_name(word, info); })) {
      continue;
    }
    CLI::Option* const option = info.value.empty()
                                    ? app.add_flag(std::string(info.names))->disable_flag_override()
                                    : app.add_option(std::string(info.names));
    infos[option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)] = &info;
  }
  std::vector<std::string> reversed(arguments.rbegin(), arguments.rend());
  for (std::string& word : reversed) {
    if (word.starts_with("-Xptxas")) { // CLI11 has no long names with one dash.
      word = "--ptxas-option" + std::string(after(word, "-Xptxas"));
    } else if (word.starts_with("--") && word.find('=') + 1 == word.size()) {
      throw Error(
          formatted("{} needs a value", before(word, "="))); // CLI11 would take the next word.
    }
  }
  try {
    app.parse(reversed);
  } catch (const CLI::ParseError& error) {
    const OptionInfo* const last = find_option(arguments.back());
    throw Error(last != nullptr && !last->value.empty()
                    ? formatted("{} needs a value: {}", arguments.back(), last->value)
                    : error.what());
  }
  Words words{.rest = app.remaining()};
  std::map<const CLI::Option*, std::size_t> taken;
  for (const CLI::Option* option : app.parse_order()) {
    const OptionInfo* const info = infos.at(option);
    words.options.emplace_back(info,
                               info->value.empty() ? "" : option->results().at(taken[option]++));
  }
  return words;
}

Error unknown_option(const VerbInfo& verb, std::string_view word) {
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

void apply_options(const Words& words, const VerbInfo& verb, Options& options) {
  std::map<const OptionInfo*, int> uses;
  for (const auto& [info, value] : words.options) {
    const std::string_view name = long_name(*info);
    if (!info->belongs_to(verb.verb)) {
      throw Error(
          formatted("{} does not apply to {}", name, verb.name.empty() ? "the report" : verb.name));
    }
    // An unset shell variable leaves an empty value, or makes the next option the value.
    const bool is_option =
        find_option(value) != nullptr || (value.starts_with("--") && name != "--ptxas-option");
    if (!info->value.empty() && (value.empty() || is_option)) {
      throw Error(formatted("{} needs a value: {}{}", name, info->value,
                            is_option ? formatted(", not the option {}", value) : ""));
    }
    if (++uses[info] > 1 && !info->repeatable && !info->value.empty()) {
      throw Error(formatted("{} is given more than once", name));
    }
    try {
      info->apply(options, value);
    } catch (const Error& error) {
      throw Error(formatted("{}: {}", name, error.what()));
    }
  }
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
  Words words = sort_words({arguments.begin(), dashes});
  const auto operand = std::ranges::find_if(
      words.rest, [](const std::string& word) { return !word.starts_with('-'); });
  const std::span<const VerbInfo> verbs = verb_table().subspan(1);
  const auto named = operand == words.rest.end()
                         ? verbs.end()
                         : std::ranges::find(verbs, *operand, &VerbInfo::name);
  const VerbInfo& verb = named == verbs.end() ? verb_table().front() : *named;
  if (named != verbs.end()) {
    words.rest.erase(operand);
  }
  if (std::ranges::count(words.rest, "--version") != 0) {
    return {.reply = "ptxres " PTXRES_VERSION "\n"};
  }
  if (std::ranges::count(words.rest, "--help") + std::ranges::count(words.rest, "-h") != 0) {
    return {.reply = help_text(verb)};
  }
  for (const std::string& word : words.rest) {
    if (word.size() > 1 && word.starts_with('-')) {
      throw unknown_option(verb, word);
    }
  }

  Options options{.verb = verb.verb, .inputs = words.rest, .gather = gathering_for(verb.verb)};
  apply_options(words, verb, options);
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
