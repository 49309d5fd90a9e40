#include "ptxres/cli/help.h"
#include "ptxres/cli/options.h"
#include "ptxres/support/file.h"
#include "ptxres/support/parallel.h"
#include "ptxres/support/text.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

namespace ptxres {
namespace {

const OptionInfo* find_option(std::string_view name) {
  const std::span<const OptionInfo> table = option_table();
  const auto found = std::ranges::find_if(table, [&](const OptionInfo& option) {
    return name == before(option.names, ",") || (!name.empty() && name == after(option.names, ","));
  });
  return found == table.end() ? nullptr : &*found;
}

/// The command line, ready for CLI11.
struct Words {
  const VerbInfo* verb = verb_table().data();
  std::vector<std::string> rest;
  std::vector<std::string> after_dashes;
};

/// Takes out the verb, which is the first operand if it is one, and joins each option to its value,
/// so that a value may start with a dash. `-Xptxas` becomes `--ptxas-option`.
Words sort_words(std::span<const std::string> arguments) {
  Words words;
  bool seen_operand = false;
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    if (*argument == "--") {
      words.after_dashes.assign(argument + 1, arguments.end());
      break;
    }
    const std::string word =
        argument->starts_with("-Xptxas")
            ? "--ptxas-option" + argument->substr(std::string_view("-Xptxas").size())
            : *argument;
    const OptionInfo* const option = find_option(word);
    const auto verb = std::ranges::find(verb_table(), word, &VerbInfo::name);
    if (option != nullptr && !option->value.empty()) {
      ++argument;
      if (argument == arguments.end() || argument->empty()) {
        throw Error(formatted("{} needs a value: {}", word, option->value));
      }
      words.rest.push_back(formatted("{}={}", split(option->names, ',').back(), *argument));
    } else if (word.starts_with("--") && word.find('=') + 1 == word.size()) {
      throw Error(formatted("{} needs a value", before(word, "=")));
    } else if (!word.starts_with('-') && !std::exchange(seen_operand, true) && !word.empty() &&
               verb != verb_table().end()) {
      words.verb = &*verb;
    } else {
      words.rest.push_back(word);
    }
  }
  return words;
}

bool is_mentioned(const OptionInfo& option, std::span<const std::string> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return word.starts_with('-') &&
           contains(option.names, word.starts_with("--") ? before(word, "=") : word.substr(0, 2));
  });
}

Error unknown_option(const VerbInfo& verb, std::string_view word) {
  const std::string_view name = before(word, "=");
  if (find_option(name) != nullptr) {
    return Error(
        formatted("{} does not apply to {}", name, verb.name.empty() ? "the report" : verb.name));
  }
  std::vector<std::string_view> names;
  for (const OptionInfo& option : option_table()) {
    if (option.belongs_to(verb.verb)) {
      names.push_back(split(option.names, ',').back());
    }
  }
  return Error(formatted("unknown option '{}'{}", name, suggestion(name, names)));
}

void check_combination(const Options& options, const VerbInfo& verb) {
  const std::size_t count = options.inputs.size();
  const bool count_fits =
      verb.operands.starts_with('[') ||
      (verb.operands.ends_with("...") ? count != 0 : count == split(verb.operands, ' ').size());
  if (!count_fits) {
    throw Error(formatted("{} takes {}", verb.name.empty() ? "ptxres" : verb.name,
                          verb.operands.empty() ? "no input" : verb.operands));
  }
  if (options.analysis.tools.forbidden && options.analysis.tools.require_ptxas) {
    throw Error("--static and --require-ptxas contradict each other");
  }
  if (std::ranges::count(options.inputs, "-") + (options.analysis.log_path == "-" ? 1 : 0) > 1) {
    throw Error("standard input can be read only once");
  }
  std::vector<std::string> read = options.inputs;
  read.insert(read.end(), {options.budget_path, options.analysis.log_path});
  for (const std::string& written : {options.output_path, options.new_baseline_path}) {
    if (std::ranges::any_of(read,
                            [&](const std::string& path) { return is_same_file(written, path); })) {
      throw Error("this is an input, and writing to it would destroy it", {.file = written});
    }
  }
  if (!options.tolerances.empty() && options.baseline_path.empty() && options.verb != Verb::diff) {
    throw Error("--tolerance needs --baseline");
  }
  const bool all_formats =
      options.verb == Verb::report || options.verb == Verb::lint || options.verb == Verb::explain;
  if (options.format > Format::json && !all_formats &&
      (options.verb != Verb::diff || options.format == Format::html)) {
    throw Error(formatted("{} has no {} format", verb.name,
                          format_names.at(static_cast<std::size_t>(options.format))));
  }
}

} // namespace

Options parse_arguments(std::span<const std::string> arguments) {
  Words words = sort_words(arguments);
  Options options{.verb = words.verb->verb,
                  .analysis = {.tools = {.jobs = available_processors()}}};
  if (std::ranges::count(words.rest, "--version") != 0) {
    return {.reply = "ptxres " PTXRES_VERSION "\n"};
  }
  if (std::ranges::any_of(
          words.rest, [](const std::string& word) { return word == "--help" || word == "-h"; })) {
    return {.reply = help_text(*words.verb)};
  }

  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<std::pair<const OptionInfo*, CLI::Option*>> given;
  for (const OptionInfo& info : option_table()) {
    // Describing every option to CLI11 would take a tenth of a small kernel's run.
    if (info.belongs_to(options.verb) && is_mentioned(info, words.rest)) {
      CLI::Option* const option =
          info.value.empty() ? app.add_flag(std::string(info.names))->disable_flag_override()
                             : app.add_option(std::string(info.names));
      given.emplace_back(&info, option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll));
    }
  }
  try {
    std::ranges::reverse(words.rest);
    app.parse(words.rest);
  } catch (const CLI::ParseError& error) {
    throw Error(error.what());
  }
  for (const auto& [info, option] : given) {
    const std::string_view name = split(info->names, ',').back();
    if (option->count() > 1 && !info->repeatable && !info->value.empty()) {
      throw Error(formatted("{} is given more than once", name));
    }
    for (const std::string& value : option->results()) {
      try {
        info->apply(options, value);
      } catch (const Error& error) {
        throw Error(formatted("{}: {}", name, error.what()));
      }
    }
  }
  for (std::string& word : app.remaining()) {
    if (word.size() > 1 && word.starts_with('-')) {
      throw unknown_option(*words.verb, word);
    }
    options.inputs.push_back(std::move(word));
  }
  // With no input before it, `--` only ends the options.
  (options.inputs.empty() ? options.inputs : options.analysis.tools.nvcc_flags) =
      std::move(words.after_dashes);
  check_combination(options, *words.verb);
  return options;
}

} // namespace ptxres
