#include "ptxres/tools/ptxas.h"

#include "ptxres/binary/cubin.h"
#include "ptxres/support/format.h"
#include "ptxres/support/platform/cleanup.h"
#include "ptxres/support/platform/file.h"
#include "ptxres/support/platform/output.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <filesystem>
#include <unordered_map>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

void add_cubin_figures(Assembly& assembly) {
  Cubin cubin = read_cubin(ByteView(assembly.cubin.bytes));
  std::unordered_map<std::string_view, const Measurement*> recorded;
  for (const MeasuredKernel& kernel : cubin.kernels) {
    recorded.emplace(kernel.name, &kernel.measurement);
  }
  for (MeasuredKernel& kernel : assembly.log.kernels) {
    if (const auto found = recorded.find(kernel.name); found != recorded.end()) {
      kernel.measurement.figures.fill_from(found->second->figures);
      kernel.measurement.banks.insert(found->second->banks.begin(), found->second->banks.end());
      kernel.measurement.provisional = cubin.relocatable;
      kernel.measurement.after_link = found->second->after_link;
      kernel.measurement.reallocates_registers = found->second->reallocates_registers;
    }
  }
}

std::string last_line(std::string_view output) {
  constexpr std::size_t shown_bytes = 200;
  output = trim(output);
  return output.empty() ? ""
                        : ": " + std::string(output.substr(output.rfind('\n') + 1, shown_bytes));
}

void judge_failure(const Completion& run, Assembly& assembly) {
  std::vector<Finding>& findings = assembly.log.findings;
  const auto is_error = [](const Finding& finding) { return finding.severity == Severity::error; };
  const auto error_that = [&](ToolFault fault) {
    return std::ranges::find(findings, fault, &Finding::fault);
  };
  // Some releases crash after saying that the file is too new.
  if (const auto unsupported = error_that(ToolFault::unsupported); unsupported != findings.end()) {
    assembly.outcome = AssemblyResult::unsupported;
    assembly.reason = unsupported->message;
  } else if (run.ending != Ending::exited || std::ranges::none_of(findings, is_error)) {
    assembly.reason = "ptxas " + describe(run) + last_line(run.output);
  } else if (const auto failure = error_that(ToolFault::broke); failure != findings.end()) {
    assembly.reason = failure->message;
  } else {
    assembly.outcome = AssemblyResult::rejected;
    if (std::ranges::count_if(findings, is_error) > 1) {
      std::erase_if(findings,
                    [](const Finding& finding) { return finding.fault == ToolFault::aborted; });
    }
    return;
  }
  assembly.log = {};
}

} // namespace

Assembly read_assembly(const Completion& run, Buffer cubin, const std::string& name) {
  Assembly assembly{.log = read_log(run.output, ""), .cubin = std::move(cubin)};
  for (Finding& finding : assembly.log.findings) {
    finding.location = {name, finding.location.file.empty() ? 0 : finding.location.line};
  }
  for (Omission& omission : assembly.log.omissions) {
    omission.location = {.file = name};
  }
  for (MeasuredKernel& kernel : assembly.log.kernels) {
    kernel.measurement.source = Source::ptxas;
  }
  if (!run.succeeded()) {
    assembly.timed_out = run.ending == Ending::timed_out;
    judge_failure(run, assembly);
    return assembly;
  }
  try {
    if (!assembly.cubin.bytes.empty()) {
      add_cubin_figures(assembly);
    }
    assembly.outcome = AssemblyResult::assembled;
  } catch (const Error& error) {
    assembly = {.reason = std::string("ptxas wrote a damaged cubin: ") + error.what()};
  }
  return assembly;
}

std::string cleaned_for_ptxas(std::string_view text) {
  std::string cleaned(text);
  for (char& c : cleaned) {
    c = c == '\r' || c == '\0' ? ' ' : static_cast<unsigned char>(c) > '~' ? '?' : c;
  }
  return cleaned += '\n';
}

Ptxas::Ptxas(Tool tool, std::chrono::duration<double> time_limit, Cache& cache)
    : tool_(std::move(tool)), time_limit_(time_limit), cache_(&cache) {
  std::error_code failure;
  identity_ = formatted("{} {} {}", fs::canonical(tool_.path, failure).string(),
                        fs::file_size(tool_.path, failure),
                        fs::last_write_time(tool_.path, failure).time_since_epoch().count());
  const std::string key = Cache::key_of({"version 1", identity_});
  if (const std::optional<Buffer> known = cache_->load(key)) {
    version_ = known->bytes;
  } else if (version_ = tool_version(tool_, time_limit_); !version_.empty()) {
    cache_->store(key, version_);
  }
}

std::string Ptxas::key_of(const Job& job) const {
  return Cache::key_of({"assembly 2", identity_, to_string(job.arch), join(job.options, {"\0", 1}),
                        join(job.entries, ","), job.text.bytes});
}

// An entry is the log, a NUL and the cubin.
std::optional<Assembly> Ptxas::recall(const std::string& key, const std::string& name) const {
  const std::optional<Buffer> entry = cache_->load(key);
  if (!entry) {
    return std::nullopt;
  }
  return read_assembly({.output = std::string(before(entry->bytes, {"\0", 1}))},
                       entry->part(after(entry->bytes, {"\0", 1})), name);
}

Assembly Ptxas::assemble(const Job& job, const std::string& name) const {
  // The key cannot cover what a file of options holds.
  const bool cacheable = std::ranges::none_of(job.options, [](const std::string& option) {
    return starts_with_any(option, {"-optf", "--options-file"});
  });
  const std::string key = key_of(job);
  if (std::optional<Assembly> known = cacheable ? recall(key, name) : std::nullopt) {
    return std::move(*known);
  }

  const TemporaryPath folder;
  const std::string input = folder / "input.ptx";
  const std::string output = folder / "output.cubin";
  write_file(input, cleaned_for_ptxas(job.text.bytes));
  Command command{.arguments = {tool_.path, "-v", "-arch", to_string(job.arch)},
                  .time_limit = time_limit_};
  command.arguments.insert(command.arguments.end(), job.options.begin(), job.options.end());
  if (!job.entries.empty()) { // Their names can be longer than any command line.
    write_file(folder / "entries", "-e " + join(job.entries, ",") + '\n');
    command.arguments.insert(command.arguments.end(), {"--options-file", folder / "entries"});
  }
  command.arguments.insert(command.arguments.end(), {input, "-o", output});
  Completion run = run_command(command);
  run.output = replace_all(replace_all(run.output, folder.path() + '/', ""), {"\0", 1}, "");

  std::error_code failure;
  const Buffer cubin =
      run.succeeded() && fs::exists(output, failure) ? read_file(output) : Buffer();
  Assembly assembly = read_assembly(run, cubin, name);
  if (cacheable && assembly.outcome == AssemblyResult::assembled && !cubin.bytes.empty()) {
    cache_->store(key, (run.output + '\0').append(cubin.bytes));
  }
  return assembly;
}

} // namespace ptxres
