#include "ptxres/check/gate.h"
#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/cli/help.h"
#include "ptxres/render/formats.h"
#include "ptxres/support/file.h"
#include "ptxres/support/text.h"

#include <csignal>
#include <filesystem>
#include <unistd.h>

namespace ptxres {
namespace {

/// Large inputs are mapped, and reading a page that a rewrite has cut off raises SIGBUS.
void on_lost_page(int /*signal*/) {
  write_fully(STDERR_FILENO, "ptxres: error: an input file changed while it was being read\n");
  _exit(static_cast<int>(ExitCode::unanswered));
}

ExitCode print(const Options& options, const std::string& text) {
  emit(options.output_path, [&](Output& out, const Terminal& /*terminal*/) { out << text; });
  return ExitCode::passed;
}

std::string generated(const std::string& what) {
  if (!is_one_of(what, {"man", "bash", "zsh"})) {
    throw Error("generate takes man, bash or zsh");
  }
  return what == "man" ? manual_page() : what == "bash" ? bash_completions() : zsh_completions();
}

ExitCode dispatch(const Options& options) {
  if (!options.reply.empty()) {
    return print(options, options.reply);
  }
  switch (options.verb) {
  case Verb::diff:
    return run_diff(options);
  case Verb::occupancy:
    return run_occupancy(options);
  case Verb::tune:
    return run_tune(options);
  case Verb::sass:
    return run_sass(options);
  case Verb::doctor:
    return run_doctor(options);
  case Verb::schema:
    return print(options, schema_text());
  case Verb::generate:
    return print(options, generated(options.inputs.front()));
  default:
    return run_report(options);
  }
}

std::string why_no_kernels(const AnalysisOptions& options) {
  std::vector<std::string> selectors;
  if (!options.kernel_globs.empty()) {
    selectors.push_back("--kernel " + join(options.kernel_globs, " or "));
  }
  for (const Arch arch : options.archs) {
    selectors.push_back("--arch " + to_string(arch));
  }
  return selectors.empty() ? "no kernels were found"
                           : "no kernels were found that match " + join(selectors, ", ");
}

void note_unused_selectors(Report& report, const AnalysisOptions& options) {
  const auto require = [&](const std::string& selector, const auto& matches) {
    if (std::ranges::none_of(report.kernels, matches)) {
      report.findings.push_back(
          {.rule = Rule::unused_selector, .message = selector + " selects no kernel"});
    }
  };
  for (const std::string& glob : options.kernel_globs) {
    require("--kernel " + glob, [&](const Kernel& kernel) {
      return matches_kernel(glob, kernel.name, kernel.demangled);
    });
  }
  for (const Arch arch : options.archs) {
    require("--arch " + to_string(arch),
            [&](const Kernel& kernel) { return !kernel.arch || selects(arch, *kernel.arch); });
  }
}

} // namespace

Policy load_policy(const Options& options) {
  Policy policy{.command_line = options.budget};
  if (!options.budget_path.empty()) {
    policy.file = read_budget_file(SourceText(options.budget_path, read_file(options.budget_path)));
  }
  return policy;
}

Analysis load_inputs(std::span<const std::string> inputs, const AnalysisOptions& options,
                     const Policy& policy) {
  Analysis analysis = analyse_with_progress(inputs, options);
  Report& report = analysis.report;
  // Lint has work to do in a module of device functions too.
  const bool has_work = !report.kernels.empty() ||
                        (options.lint && options.kernel_globs.empty() && !report.modules.empty());
  if (!has_work && exit_code_of(report.findings) != ExitCode::unanswered) {
    report.findings.push_back(
        {.rule = Rule::no_kernels,
         .message = why_no_kernels(options) +
                    (std::filesystem::is_directory(inputs.front())
                         ? "; in a folder, .cu files and compile_commands.json count only if named"
                         : ""),
         .location = {.file = inputs.size() == 1 ? input_name(inputs.front()) : ""}});
  }
  if (!report.kernels.empty()) {
    note_unused_selectors(report, options);
  }
  plan_launches(report, policy, options.tools.jobs);
  return analysis;
}

void write_report_as(const Options& options, Output& out, const Report& report) {
  switch (options.format) {
  case Format::text:
  case Format::json:
    return write_report_json(out, report, options.analysis.tools.jobs);
  case Format::csv:
    return write_csv(out, report);
  case Format::markdown:
    return write_markdown(out, report);
  case Format::github:
    return write_github_annotations(out, report);
  case Format::sarif:
    return write_sarif(out, report);
  case Format::junit:
    return write_junit(out, report);
  case Format::html:
    return write_html(out, report);
  }
}

int run(std::span<const std::string> arguments) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  static_cast<void>(std::signal(SIGBUS, on_lost_page));
  Finding failure;
  try {
    if (arguments.empty()) {
      write_fully(STDERR_FILENO, help_text(verb_table().front()));
      return static_cast<int>(ExitCode::unanswered);
    }
    return static_cast<int>(dispatch(parse_arguments(arguments)));
  } catch (const Error& error) {
    failure = finding_of(error, "");
  } catch (const std::exception& error) {
    failure.message = error.what();
  }
  complain({}, std::array{&std::as_const(failure)});
  return static_cast<int>(ExitCode::unanswered);
}

} // namespace ptxres
