#include "ptxres/cli/help.h"

#include "ptxres/support/text.h"

#include <functional>
#include <string>
#include <vector>

namespace ptxres {
namespace {

/// The words that can follow an option, where they are a fixed set.
std::string choices_for(const OptionInfo& option) {
  std::vector<std::string> choices;
  if (option.value == "FORMAT") {
    choices.assign(format_names.begin(), format_names.end());
  } else if (option.value == "METRIC") {
    for (const MetricInfo& metric : metric_table) {
      choices.emplace_back(metric.name);
    }
  } else if (option.value == "RULE") {
    for (const RuleInfo& rule : rule_table()) {
      if (rule.kind != RuleKind::unanswered) {
        choices.emplace_back(rule.name);
      }
    }
  } else if (option.names == "--arch") {
    for (const ArchTraits& arch : arch_table()) {
      choices.push_back(to_string(Arch{arch.number}));
    }
  }
  return join(choices, " ");
}

/// How zsh completes an option's value.
std::string zsh_action(const OptionInfo& option) {
  if (option.value.empty()) {
    return {};
  }
  if (option.value == "FILE") {
    return ":FILE:_files";
  }
  const std::string choices = choices_for(option);
  return formatted(":{}:{}", option.value, choices.empty() ? " " : '(' + choices + ')');
}

std::string verb_names() {
  std::vector<std::string> names;
  for (const VerbInfo& verb : verb_table().subspan(1)) {
    names.emplace_back(verb.name);
  }
  return join(names, " ");
}

/// The shell `case` arms that give each verb its options. The report's matches anything, and is
/// last.
void write_verb_cases(Output& out, const std::function<std::string(Verb)>& command) {
  for (const VerbInfo& verb : verb_table().subspan(1)) {
    out.line("    {}) {} ;;", verb.name, command(verb.verb));
  }
  out.line("    *) {} ;;", command(Verb::report));
}

} // namespace

std::string bash_completions() {
  Output out;
  out << "_ptxres() {\n  local word=${COMP_WORDS[COMP_CWORD]} words=\n  case ${COMP_WORDS[1]} in\n";
  write_verb_cases(out, [](Verb verb) {
    std::string names = "words='--help";
    for (const OptionInfo& option : option_table()) {
      names += option.belongs_to(verb) ? ' ' + replace_all(option.names, ",", " ") : "";
    }
    return names + '\'';
  });
  out.line("  esac\n  [[ $word == -* ]] || words=\n  ((COMP_CWORD == 1)) && words+=' {}'\n  case "
           "${{COMP_WORDS[COMP_CWORD - 1]}} in",
           verb_names());
  for (const OptionInfo& option : option_table()) {
    if (const std::string choices = choices_for(option); !choices.empty()) {
      out.line("    {}) COMPREPLY=($(compgen -W '{}' -- \"$word\")); return ;;", option.names,
               choices);
    }
  }
  out << "  esac\n  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\"; compgen -f -- "
         "\"$word\")\n}\ncomplete -o filenames -F _ptxres ptxres\n";
  return out.text();
}

std::string zsh_completions() {
  Output out;
  out << "#compdef ptxres\n\nlocal -a specs\ncase $words[2] in\n";
  write_verb_cases(out, [](Verb verb) {
    std::string specs = "specs=(";
    for (const OptionInfo& option : option_table()) {
      if (!option.belongs_to(verb)) {
        continue;
      }
      const std::string action = zsh_action(option);
      for (const std::string_view name : split(option.names, ',')) {
        specs += formatted("\n      \"{}{}[{}]{}\"", option.repeatable ? "*" : "", name,
                           replace_all(option.help, ":", "\\:"), action);
      }
    }
    return specs + ')';
  });
  out.line("esac\n_arguments $specs '1:command or input:{{_alternative \"commands:command:({})\" "
           "files:input:_files}}' '*:input:_files'",
           verb_names());
  return out.text();
}

} // namespace ptxres
