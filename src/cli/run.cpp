#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/cli/help.h"
#include "ptxres/render/formats.h"
#include "ptxres/support/platform/host.h"
#include "ptxres/support/platform/output.h"

namespace ptxres {
namespace {

ExitCode print(const Options& options, const std::string& text) {
  emit(options.output_path, [&](Output& out, const Terminal& /*terminal*/) { out << text; });
  return ExitCode::passed;
}

std::string generated(const std::string& what) {
  if (what == "man") {
    return manual_page();
  }
  if (what == "bash") {
    return bash_completions();
  }
  if (what == "zsh") {
    return zsh_completions();
  }
  throw Error("generate takes man, bash or zsh");
}

ExitCode dispatch(const Options& options) {
  if (!options.reply.empty()) {
    return print(options, options.reply);
  }
  switch (options.verb) {
  case Verb::lint:
    return run_lint(options);
  case Verb::gpus:
    return run_gpus(options);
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

} // namespace

int run(std::span<const std::string> arguments) {
  prepare_process(static_cast<int>(ExitCode::unanswered));
  Finding failure;
  try {
    if (arguments.empty()) {
      write_error(help_text(verb_table().front()));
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
