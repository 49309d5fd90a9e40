#include "ptxres/cli/console.h"

#include "ptxres/support/file.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <cerrno>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ptxres {
namespace {

bool is_interactive(int descriptor) {
  return isatty(descriptor) == 1 && environment("TERM") != "dumb";
}

bool locale_is_utf8() {
  for (const char* const variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (const std::string locale = lower_case(environment(variable)); !locale.empty()) {
      return contains_any(locale, {"utf-8", "utf8"});
    }
  }
  return false;
}

bool streams_are_one() {
  struct stat out{};
  struct stat error{};
  return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
         out.st_dev == error.st_dev && out.st_ino == error.st_ino;
}

} // namespace

Terminal terminal_of(int descriptor) {
  constexpr std::uint64_t narrowest = 40;
  constexpr std::uint64_t widest = 1000;
  winsize window{};
  const std::uint64_t measured = ioctl(descriptor, TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
  const std::uint64_t columns = parse_number(environment("COLUMNS")).value_or(measured);
  Terminal terminal{.colour = is_interactive(descriptor) && environment("NO_COLOR").empty(),
                    .unicode = locale_is_utf8(),
                    .wraps = columns != 0};
  terminal.width = columns == 0 ? terminal.width : std::clamp(columns, narrowest, widest);
  return terminal;
}

void emit(const std::string& path, const std::function<void(Output&, const Terminal&)>& write) {
  const bool to_stdout = path.empty() || path == "-" || path == "/dev/stdout";
  const auto write_to = [&](int descriptor) {
    bool reader_left = false;
    Output out([&](std::string_view text) {
      if (!reader_left && !write_fully(descriptor, text)) {
        reader_left = errno == EPIPE;
        if (!reader_left) {
          throw system_failure("cannot write", to_stdout ? "standard output" : path);
        }
      }
    });
    write(out, terminal_of(descriptor));
    out.flush();
  };
  if (to_stdout) {
    write_to(STDOUT_FILENO);
  } else {
    replace_file(path, write_to);
  }
}

void complain(const Report& report, std::span<const Finding* const> findings) {
  Output out([](std::string_view text) { write_fully(STDERR_FILENO, text); });
  write_findings(out, terminal_of(STDERR_FILENO), report, findings);
  out.flush();
}

ExitCode deliver(const Options& options, const Report& report,
                 const std::function<void(Output&, const Terminal&)>& write) {
  // An error in the report is repeated on standard error unless that is where the report goes,
  // so that a job's log shows why it failed.
  const bool is_text = options.format == Format::text;
  const bool report_is_seen = is_text && options.output_path.empty() && streams_are_one();
  std::vector<const Finding*> in_report;
  std::vector<const Finding*> messages;
  for (const Finding& finding : report.findings) {
    const bool about_run = info_of(finding.rule).kind <= RuleKind::message;
    if (!about_run) {
      in_report.push_back(&finding);
    }
    if (about_run ||
        (!report_is_seen && finding.severity >= (is_text ? Severity::error : Severity::warning))) {
      messages.push_back(&finding);
    }
  }
  for (std::vector<const Finding*>* findings : {&in_report, &messages}) {
    std::ranges::stable_sort(*findings, {},
                             &Finding::severity); // Errors last, where they are seen.
  }
  emit(options.output_path, [&](Output& out, const Terminal& terminal) {
    if (is_text && options.verb == Verb::lint) {
      write_findings(out, terminal, report, in_report);
    }
    write(out, terminal);
    if (is_text && options.verb != Verb::lint && !in_report.empty()) {
      write_findings(out << '\n', terminal, report, in_report);
    }
  });
  complain(report, messages);
  return exit_code_of(report.findings);
}

Analysis analyse_with_progress(std::span<const std::string> inputs, AnalysisOptions options) {
  using Clock = std::chrono::steady_clock;
  constexpr std::string_view erase_line = "\r\x1B[K";
  constexpr std::chrono::milliseconds refresh(100);
  // Work with no tool to run is usually over before a line could be read.
  Clock::time_point due =
      Clock::now() + (options.tools.forbidden ? refresh : std::chrono::milliseconds(0));
  bool shown = false;
  if (is_interactive(STDERR_FILENO)) {
    options.progress = [&](std::size_t done, std::size_t total) {
      if (Clock::now() >= due) {
        shown = write_fully(STDERR_FILENO,
                            formatted("{}ptxres: {} of {} done", erase_line, done, total));
        due = Clock::now() + refresh;
      }
    };
  }
  Analysis analysis = analyse(inputs, options);
  write_fully(STDERR_FILENO, shown ? erase_line : "");
  return analysis;
}

} // namespace ptxres
