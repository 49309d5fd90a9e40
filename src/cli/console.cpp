#include "ptxres/cli/console.h"

#include "ptxres/check/judge.h"
#include "ptxres/support/platform/host.h"
#include "ptxres/support/platform/output.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

bool is_interactive(Screen screen) {
  return screen.is_terminal && screen.takes_escapes && environment("TERM") != "dumb";
}

bool locale_is_utf8() {
  for (const char* const variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (const std::string locale = lower_case(environment(variable)); !locale.empty()) {
      return contains_any(locale, {"utf-8", "utf8"});
    }
  }
  return false;
}

/// What an output can show, from the output itself, `COLUMNS`, `NO_COLOR` and the locale.
Terminal terminal_of(Screen screen) {
  constexpr std::uint64_t narrowest = 40;
  constexpr std::uint64_t widest = 1000;
  const std::uint64_t columns = parse_number(environment("COLUMNS")).value_or(screen.columns);
  Terminal terminal{.colour = is_interactive(screen) && environment("NO_COLOR").empty(),
                    .unicode =
                        locale_is_utf8() || (screen.is_terminal && conventions().is_always_utf8),
                    .wraps = columns != 0,
                    .is_screen = screen.is_terminal};
  terminal.width = columns == 0 ? terminal.width : std::clamp(columns, narrowest, widest);
  return terminal;
}

/// GitHub's runner obeys any line that starts with `::`, indented or not, and a name from an input
/// can start a line. So a colon that would start one gets an apostrophe before it.
Sink without_commands(Sink sink) {
  return [sink = std::move(sink), at_start = true](std::string_view text) mutable {
    std::size_t written = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (at_start && text[at] == ':') {
        sink(text.substr(written, at - written));
        sink("'");
        written = at;
      }
      at_start = text[at] == '\n' || (at_start && text[at] == ' ');
    }
    sink(text.substr(written));
  };
}

/// Where a run's findings are written.
struct Routing {
  std::vector<const Finding*> in_report;
  /// On standard error.
  std::vector<const Finding*> messages;
  Brevity brevity = Brevity::all;
};

/// Findings about the run are messages, which a summary holds too, since it gives the verdict. An
/// error in the report is repeated as a message unless both go to one place, so that a job's log
/// shows why it failed.
Routing routing_of(std::span<const Finding> findings, const Options& options, bool is_summary) {
  const bool is_text = options.format == Format::text;
  const bool report_is_seen = is_text && options.output_path == "-" && streams_are_one();
  const bool wants_all = options.verb == Verb::lint || options.extent == Extent::all;
  Routing routing{.brevity = is_summary  ? Brevity::one_for_each_rule
                             : wants_all ? Brevity::all
                                         : Brevity::few_of_a_kind};
  for (const Finding& finding : findings) {
    const bool about_run = info_of(finding.rule).kind <= RuleKind::message;
    const bool in_report = is_summary || !about_run;
    if (in_report) {
      routing.in_report.push_back(&finding);
    }
    if (!(in_report && report_is_seen) &&
        (about_run || finding.severity >= (is_text ? Severity::error : Severity::warning))) {
      routing.messages.push_back(&finding);
    }
  }
  // Errors come last, where they are seen.
  std::ranges::stable_sort(routing.in_report, {}, &Finding::severity);
  std::ranges::stable_sort(routing.messages, {}, &Finding::severity);
  return routing;
}

} // namespace

void emit(const std::string& path, const std::function<void(Output&, const Terminal&)>& write) {
  write_output(path, [&](const Sink& sink, Screen screen) {
    Output out(sink);
    write(out, terminal_of(screen));
    out.flush();
  });
}

bool shows_summary(const Options& options, const Sheet& sheet, const Terminal& terminal) {
  constexpr std::size_t most_rows = 300;
  const Arrangement& order = options.arrangement;
  return options.extent == Extent::summary ||
         (options.extent == Extent::by_length && options.verb == Verb::report &&
          options.format == Format::text && terminal.is_screen &&
          sheet.kernels.size() > most_rows && !order.group && !order.top && !order.sort &&
          !order.sort_by_occupancy);
}

void complain(const Sheet& sheet, std::span<const Finding* const> findings, Brevity brevity) {
  Output out(without_commands(write_error));
  write_findings(out, terminal_of(error_screen()), sheet, findings, brevity);
  out.flush();
}

ExitCode deliver(const Options& options, const Sheet& sheet,
                 const std::function<void(Output&, const Terminal&)>& write) {
  const bool is_text = options.format == Format::text;
  const bool is_by_lines =
      is_text || options.format == Format::csv || options.format == Format::markdown;
  write_output(options.output_path, [&](const Sink& sink, Screen screen) {
    Output out(is_by_lines ? without_commands(sink) : sink);
    const Terminal terminal = terminal_of(screen);
    const Routing routing =
        routing_of(sheet.findings, options, shows_summary(options, sheet, terminal));
    if (is_text && options.verb == Verb::lint) {
      write_findings(out, terminal, sheet, routing.in_report, routing.brevity);
    }
    write(out, terminal);
    if (is_text && options.verb != Verb::lint && !routing.in_report.empty()) {
      write_findings(out << (sheet.kernels.empty() && options.verb != Verb::diff ? "" : "\n"),
                     terminal, sheet, routing.in_report, routing.brevity);
    }
    out.flush();
    complain(sheet, routing.messages, routing.brevity);
    if (is_text) { // After the messages, so that it ends a job's log.
      write_verdict_line(out, terminal, sheet.tally);
      out.flush();
    }
  });
  return exit_code_of(sheet.tally.status);
}

std::vector<Evidence> gather_with_progress(const Inventory& inventory, GatherOptions options) {
  using Clock = std::chrono::steady_clock;
  constexpr std::string_view erase_line = "\r\x1B[K";
  constexpr std::chrono::milliseconds refresh(100);
  // Work with no tool to run is usually over before a line could be read.
  Clock::time_point due =
      Clock::now() + (options.tools.forbidden ? refresh : std::chrono::milliseconds(0));
  bool shown = false;
  if (is_interactive(error_screen())) {
    options.progress = [&](std::size_t done, std::size_t total) {
      if (Clock::now() >= due) {
        write_error(formatted("{}ptxres: {} of {} done", erase_line, done, total));
        shown = true;
        due = Clock::now() + refresh;
      }
    };
  }
  std::vector<Evidence> evidence = gather(inventory, options);
  write_error(shown ? erase_line : "");
  return evidence;
}

} // namespace ptxres
