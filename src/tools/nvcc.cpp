#include "ptxres/tools/nvcc.h"

#include "ptxres/support/path.h"
#include "ptxres/support/platform/cleanup.h"
#include "ptxres/support/platform/file.h"
#include "ptxres/support/text.h"
#include "ptxres/tools/command_line.h"

#include <algorithm>
#include <filesystem>
#include <set>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

/// One command that `nvcc --verbose` echoed, and what it printed.
struct Step {
  std::vector<std::string> words;
  std::string output;
};

std::vector<Step> split_steps(std::string_view output) {
  std::vector<Step> steps(1);
  for (std::string_view line : split(output, '\n')) {
    if (consume(line, "#$ ")) {
      steps.push_back({.words = split_command(line)});
    } else if (!line.starts_with("# --error")) {
      steps.back().output.append(line).append("\n");
    }
  }
  return steps;
}

bool is_ptxas(const Step& step) {
  return !step.words.empty() && program_name(step.words.front()) == "ptxas";
}

struct PtxasCall {
  std::string input;
  std::string output;
  std::string arch;
  std::vector<std::string> options;
};

PtxasCall read_call(const Step& step) {
  PtxasCall call;
  for (std::size_t i = 1; i < step.words.size(); ++i) {
    const std::string& word = step.words[i];
    if (word == "-o" && i + 1 < step.words.size()) {
      call.output = step.words[++i];
    } else if (word.starts_with("-arch=")) {
      call.arch = after(word, "=");
    } else if (word.ends_with(".ptx")) {
      call.input = word;
    } else if (!is_one_of(word, {"-v", "-m64"})) {
      call.options.push_back(word);
    }
  }
  return call;
}

/// The compiler's own errors, each at its line of the source.
std::vector<Finding> compiler_errors(const Completion& run, const std::vector<Step>& steps,
                                     const std::string& path) {
  constexpr std::size_t most_errors = 20;
  std::vector<Finding> findings;
  for (const std::string_view line : split(steps.back().output, '\n')) {
    if (findings.size() < most_errors &&
        contains_any(line, {"error: ", "error #", "Error: ", "fatal "})) {
      Finding finding{.rule = Rule::bad_input,
                      .message =
                          (line.starts_with("nvcc") ? "" : "nvcc: ") + std::string(trim(line)),
                      .location = {.file = path}};
      const std::string_view place = before(line, "): ");
      if (const auto number = parse_number(place.substr(place.rfind('(') + 1))) {
        finding.location = {std::string(place.substr(0, place.rfind('('))),
                            static_cast<std::uint32_t>(*number)};
        finding.message = "nvcc: " + std::string(after(line, "): "));
      }
      findings.push_back(std::move(finding));
    }
  }
  if (findings.empty() || run.ending != Ending::exited) {
    findings.push_back({.rule = Rule::tool_failed,
                        .message = "nvcc " + describe(run),
                        .location = {.file = path}});
  }
  return findings;
}

/// `phase` is the flag that says what to make. The result is `output.fatbin` in `folder`.
Command nvcc_command(const CompileCommand& command, const std::string& nvcc,
                     const std::string& phase, const TemporaryPath& folder,
                     std::chrono::duration<double> time_limit) {
  Command run{.arguments = device_flags(command.flags),
              .time_limit = time_limit,
              .directory = command.directory,
              .environment = {"TMPDIR=" + folder.path(), "TMP=" + folder.path(),
                              "TEMP=" + folder.path(),
                              "NVCC_PREPEND_FLAGS=", "NVCC_APPEND_FLAGS="}};
  run.environment.insert(run.environment.end(), command.environment.begin(),
                         command.environment.end());
  run.arguments.insert(run.arguments.begin(), nvcc);
  run.arguments.insert(run.arguments.end(), {phase, "-o", folder / "output.fatbin", "--keep",
                                             "--keep-dir", folder.path(), "--verbose"});
  return run;
}

Compilation compile_ptx(const CompileCommand& command, const std::string& nvcc,
                        std::chrono::duration<double> time_limit, bool with_host_code) {
  const TemporaryPath folder;
  Command run = nvcc_command(command, nvcc, with_host_code ? "-c" : "-fatbin", folder, time_limit);
  run.arguments.insert(run.arguments.end(), {"-Xptxas", "-v"});
  const Completion completion = run_command(run);
  const std::vector<Step> steps = split_steps(completion.output);
  const bool ptxas_failed =
      !completion.succeeded() && completion.ending == Ending::exited && is_ptxas(steps.back());

  Compilation compilation;
  if (!completion.succeeded() && !ptxas_failed) {
    compilation.findings = compiler_errors(completion, steps, command.path);
    for (Finding& finding : compilation.findings) {
      finding.message = replace_all(finding.message, folder.path() + '/', "");
    }
    return compilation;
  }
  if (std::error_code failure; fs::exists(folder / "output.fatbin", failure)) {
    (with_host_code ? compilation.object : compilation.fatbin) =
        read_file(folder / "output.fatbin");
  }
  std::set<std::string> assembled;
  for (const Step& step : steps) {
    const PtxasCall call = is_ptxas(step) ? read_call(step) : PtxasCall();
    const bool failed = ptxas_failed && &step == &steps.back();
    if (call.input.empty() || (call.output.empty() && !failed)) {
      continue;
    }
    assembled.emplace(file_name(call.input));
    const Completion result{.code = failed ? completion.code : 0,
                            .output = replace_all(step.output, folder.path() + '/', "")};
    const std::string name = command.path + '[' + call.arch + " PTX]";
    compilation.targets.push_back(
        {name, read_file(call.input), call.options, parse_arch(call.arch),
         read_assembly(result, failed ? Buffer() : read_file(call.output), name)});
  }
  std::set<std::string> unassembled;
  for (const fs::directory_entry& kept : fs::directory_iterator(folder.path())) {
    if (kept.path().extension() == ".ptx" && !assembled.contains(kept.path().filename().string())) {
      unassembled.insert(kept.path().string());
    }
  }
  const bool relocatable = std::ranges::count(run.arguments, "-rdc=true") != 0;
  for (const std::string& path : unassembled) {
    compilation.targets.push_back(
        {.name = command.path + "[PTX]",
         .ptx = read_file(path),
         .ptxas_options = std::vector<std::string>(relocatable ? 1 : 0, "--compile-only")});
  }
  if (compilation.targets.empty()) {
    compilation.omissions.push_back(
        {.reason = "it compiles to LTO or OptiX IR alone, which has no figures until it is linked",
         .location = {.file = command.path}});
  }
  return compilation;
}

} // namespace

Compilation compile(const CompileCommand& command, const std::string& nvcc,
                    std::chrono::duration<double> time_limit, bool with_host_code) {
  const auto has_flag = [&](std::string_view name) {
    return std::ranges::any_of(command.flags, [&](std::string_view flag) {
      return (consume(flag, "--") || consume(flag, "-")) && flag == name;
    });
  };
  Compilation compilation = has_flag("tile-only")
                                ? Compilation()
                                : compile_ptx(command, nvcc, time_limit, with_host_code);
  // Host code that does not compile here leaves the launches unknown, and costs no figures.
  if (with_host_code &&
      std::ranges::count(compilation.findings, Rule::bad_input, &Finding::rule) != 0) {
    compilation = compile_ptx(command, nvcc, time_limit, false);
  }
  if (!has_flag("enable-tile") && !has_flag("tile-only")) {
    return compilation;
  }
  // `-fatbin` leaves Tile kernels out without a word.
  const TemporaryPath folder;
  const Completion run =
      run_command(nvcc_command(command, nvcc, "--tilefatbin", folder, time_limit));
  if (std::error_code failure; run.succeeded() && fs::exists(folder / "output.fatbin", failure)) {
    compilation.tile_fatbin = read_file(folder / "output.fatbin");
  } else {
    compilation.omissions.push_back(
        {.reason = "its Tile kernels are left out: nvcc " + describe(run),
         .location = {.file = command.path}});
  }
  return compilation;
}

} // namespace ptxres
