#include "ptxres/cli/help.h"

#include "ptxres/support/text.h"

namespace ptxres {
namespace {

constexpr std::string_view inputs_text =
    "An INPUT is PTX, a build log or a pasted message, a cubin, fatbin, object, library or "
    "program, a .cu file, compile_commands.json, a directory, a wheel, zip or tar, a profile, a "
    "saved report, or - for standard input. A SIZE is 49152, 0xc000 or 48K.";
constexpr std::string_view exit_text =
    "Exit code 0: every check passed. 1: a check failed. 2: ptxres could not answer.";

std::string usage_of(const VerbInfo& verb) {
  return std::string(
      trim(replace_all(formatted("ptxres {} {}", verb.name, verb.operands), "  ", " ")));
}

std::string spelling_of(const OptionInfo& option) {
  return std::string(trim(formatted("{} {}", replace_all(option.names, ",", ", "), option.value)));
}

std::string meaning_of(const OptionInfo& option, Verb verb) {
  return option.value == "FORMAT" ? formatted("{}: {}", option.help, join(formats_of(verb), ", "))
                                  : std::string(option.help);
}

void write_entry(Output& out, std::size_t column, std::string_view term, std::string_view meaning) {
  constexpr std::size_t width = 80;
  Output wrapped;
  write_wrapped(wrapped, width, column, column, meaning);
  out << "  " << term
      << std::string_view(wrapped.text()).substr(std::min(term.size() + 2, column - 1));
}

std::string roff(std::string_view text) { return replace_all(text, "-", "\\-"); }

} // namespace

std::string help_text(const VerbInfo& verb) {
  Output out;
  out.line("Usage: {} [OPTIONS]\n{}.", usage_of(verb), verb.summary);
  if (verb.verb == Verb::report) {
    out << "\nCommands, each with its own --help:\n";
    for (const VerbInfo& other : verb_table().subspan(1)) {
      write_entry(out, 26, after(usage_of(other), " "), other.summary);
    }
  }
  std::string_view group;
  for (const OptionInfo& option : option_table()) {
    if (option.belongs_to(verb.verb)) {
      if (std::exchange(group, option.group) != option.group) {
        out.line("\n{}:", group);
      }
      write_entry(out, 26, spelling_of(option), meaning_of(option, verb.verb));
    }
  }
  for (const std::string_view paragraph :
       {contains_any(verb.operands, {"INPUT", "OLD"}) ? inputs_text : "", exit_text}) {
    if (!paragraph.empty()) {
      write_wrapped(out << '\n', 80, 0, 0, paragraph);
    }
  }
  return out.text();
}

std::string manual_page() {
  Output out;
  out << ".TH PTXRES 1\n.SH NAME\nptxres \\- byte\\-exact memory figures for CUDA kernels\n.SH "
         "SYNOPSIS\n";
  for (const VerbInfo& verb : verb_table()) {
    out.line(".TP\n.B {}\n{}.", roff(usage_of(verb)), verb.summary);
  }
  out.line(".SH DESCRIPTION\nptxres computes each kernel's shared, constant and parameter memory "
           "from PTX, shows it beside what ptxas reports, "
           "and fails when a kernel outgrows a budget or a baseline.\n.PP\n{}\n.SH OPTIONS",
           roff(inputs_text));
  std::string_view group;
  for (const OptionInfo& option : option_table()) {
    if (std::exchange(group, option.group) != option.group) {
      out.line(".SS {}", group);
    }
    std::vector<std::string> verbs;
    for (const VerbInfo& verb : verb_table()) {
      if (option.belongs_to(verb.verb)) {
        verbs.emplace_back(verb.name.empty() ? "the report" : verb.name);
      }
    }
    out.line(".TP\n.B {}\n{}.\nFor {}.", roff(spelling_of(option)),
             roff(meaning_of(option, Verb::report)), join(verbs, ", "));
  }
  out << ".SH METRICS\n";
  for (const MetricInfo& metric : metric_table) {
    out.line(".TP\n.B {}\n{}.", metric.name, roff(metric.meaning));
  }
  out << ".SH RULES\n";
  for (const RuleInfo& rule : rule_table()) {
    out.line(".TP\n.BR {} \" ({})\"\n{}.", roff(rule.name),
             severity_names.at(static_cast<std::size_t>(rule.severity)), rule.summary);
  }
  out.line(".SH EXIT STATUS\n{}\n.SH ENVIRONMENT\nPTXAS, NVCC and NVDISASM name the tools; PATH, "
           "CUDA_HOME and CUDA_PATH are searched otherwise.\n"
           "XDG_CACHE_HOME holds the cache. NO_COLOR turns colour off, and COLUMNS sets the width.",
           exit_text);
  return out.text();
}

} // namespace ptxres
