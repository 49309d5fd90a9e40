#include "ptxres/logs/log.h"

#include "ptxres/logs/log_figures.h"
#include "ptxres/logs/log_findings.h"
#include "ptxres/logs/log_lines.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <list>
#include <set>
#include <unordered_map>

namespace ptxres {
namespace {

/// Bounds that keep memory in proportion to a log's kernels, however often it repeats itself.
constexpr std::size_t most_findings = 10'000;
constexpr std::uint64_t most_copies = 64;
constexpr std::size_t most_open_entries = 256;

/// A kernel from its first line until nothing later can change it.
struct Entry {
  MeasuredKernel kernel;
  std::uint32_t log_line = 0;
  LogFigures module;
  LogFigures frame;
  bool has_figures = false;
  /// Whether its lines were mixed with another kernel's.
  bool confused = false;
  /// Whether an error gave its shared total, settling what `A+16` means.
  bool smem_settled = false;
};

/// One tool's lines in one project of a log.
struct Stream {
  LogFigures module;
  std::size_t module_number = 0;
  /// Since the oldest entry that still waits for its figures, or else just the latest.
  std::list<Entry> entries;
  /// Functions whose frame line is yet to come.
  std::vector<std::string> awaiting_frame;
  bool frames_confused = false;
  std::pair<std::string, LogFigures> latest_frame;
  /// The function whose frame came last, if it is not the kernel. A compile time after it shows
  /// that it was compiled on its own.
  bool last_was_callee = false;
  bool separate_functions = false;
  /// Whether a kernel has followed the latest module line.
  bool module_has_entries = true;
  /// Whether lines of several runs were seen to mix. Kernels may then follow another run's module
  /// line, which matters if those lines differ.
  bool mixed = false;
  bool modules_differ = false;
  std::set<std::size_t> module_numbers;
};

/// Gives each kernel what the warnings and errors say of it.
void apply_diagnostics(Log& log) {
  std::set<std::string_view> unbounded;
  std::map<std::string_view, std::uint64_t> shared_limits;
  for (const Finding& finding : log.findings) {
    if (finding.rule == Rule::unbounded_stack) {
      unbounded.insert(finding.kernel);
    } else if (finding.rule == Rule::shared_limit && finding.limit) {
      shared_limits.emplace(finding.kernel, *finding.limit);
    }
  }
  for (MeasuredKernel& kernel : log.kernels) {
    Measurement& measured = kernel.measurement;
    measured.unbounded_stack = unbounded.contains(kernel.name);
    if (const auto limit = shared_limits.find(kernel.name);
        limit != shared_limits.end() && measured.figures[Metric::shared_bytes] > limit->second) {
      measured.shared_limit = limit->second;
    }
  }
}

class LogReader {
public:
  explicit LogReader(std::string name) : name_(std::move(name)) {}

  void take(const LogMessage& message) {
    log_.recognised = true;
    const bool from_linker = message.tool != "ptxas" && message.level != Level::frame;
    const std::string_view target = trim(before(after(message.text, "(target:"), ")"));
    Stream& stream =
        streams_[message.stream + (from_linker ? "/link/" + std::string(target.substr(0, 8)) : "")];
    std::string_view text = message.text;
    // A paste often loses the project prefix of its first line.
    if (const auto bare = streams_.find("");
        streams_.size() == 2 && bare != streams_.end() && stream.entries.empty() && !from_linker &&
        bare->second.entries.size() == 1 && !bare->second.entries.front().has_figures &&
        !text.starts_with("Compiling")) {
      std::swap(stream, bare->second);
    }
    if (text.size() > limits::name_bytes && quoted_name(text).size() > limits::name_bytes) {
      note({.rule = Rule::bad_input,
            .message = formatted("a name of more than {} bytes", limits::name_bytes)},
           message.log_line);
    } else if (message.level == Level::frame) {
      take_frame(stream, parse_figures(text));
    } else if (text.starts_with("Compiling entry function '")) {
      open_entry(stream, quoted_name(text), parse_arch(quoted_name(after(text, "' for "))),
                 message.log_line);
    } else if (text.starts_with("Function properties for '")) {
      open_entry(stream, quoted_name(text), parse_arch(target), message.log_line);
    } else if (consume(text, "Function properties for ")) {
      stream.frames_confused =
          !stream.awaiting_frame.empty() && stream.awaiting_frame.size() < most_open_entries;
      if (!stream.frames_confused) {
        stream.awaiting_frame.clear();
      }
      stream.awaiting_frame.emplace_back(text);
    } else if (starts_with_any(text, {"Used ", "used "})) {
      // One pasted line seldom has its line break.
      take_usage(stream, parse_figures(text, message.ended || message.log_line == 1),
                 from_linker ? Source::nvlink : Source::log, message.log_line);
    } else if (message.level == Level::info && contains(before(text, ","), "bytes gmem")) {
      start_module(stream, parse_figures(text));
    } else if (text.starts_with("Compile time")) {
      take_compile_time(stream);
    } else {
      take_diagnostic(stream, message);
    }
  }

  Log finish() {
    for (auto& [key, stream] : streams_) {
      settle(stream, 0);
      if (stream.mixed && stream.modules_differ) {
        modules_with_unclear_line_.merge(stream.module_numbers);
      }
    }
    std::ranges::stable_sort(settled_, {}, &std::pair<std::uint32_t, MeasuredKernel>::first);
    for (auto& [line, kernel] : settled_) {
      kernel.measurement.callee_spills_unknown |=
          modules_with_loose_spills_.contains(kernel.module);
      if (modules_with_unclear_line_.contains(kernel.module)) {
        kernel.measurement.figures.set(Metric::const_bytes, std::nullopt);
        kernel.measurement.figures.set(Metric::global_bytes, std::nullopt);
        std::erase_if(kernel.measurement.banks,
                      [](const auto& bank) { return bank.first == 3 || bank.first == 4; });
        note({.rule = Rule::ambiguous_figure,
              .message = "the log does not show which module line is this kernel's, so its "
                         "constants and globals are unknown"},
             line);
      }
      log_.kernels.push_back(std::move(kernel));
    }
    apply_diagnostics(log_);
    return std::move(log_);
  }

private:
  static std::string key_of(const Finding& finding) {
    return to_string(finding.location) + finding.kernel + finding.message;
  }

  void note(Finding finding, std::uint32_t log_line) {
    const std::string key = key_of(finding);
    if (finding.location.file.empty()) {
      finding.location = {name_, log_line};
    }
    if (const auto known = finding_index_.find(key); known != finding_index_.end()) {
      ++log_.findings[known->second].count;
    } else if (log_.findings.size() < most_findings) {
      finding_index_.emplace(key, log_.findings.size());
      log_.findings.push_back(std::move(finding));
    } else {
      // One for each rule, so that the exit code stays right.
      const auto [rest, is_new] =
          finding_index_.try_emplace(std::string(info_of(finding.rule).name), log_.findings.size());
      if (is_new) {
        log_.findings.push_back({.rule = finding.rule,
                                 .message = "more messages of this kind are left out",
                                 .location = {name_, log_line},
                                 .count = 0});
      }
      ++log_.findings[rest->second].count;
    }
  }

  void omit(std::string reason, const std::string& kernel, std::uint32_t log_line) {
    // Past the bound, kernels lose their names and share one omission for each reason.
    const std::string name = log_.omissions.size() < most_findings ? kernel : "";
    const auto [known, is_new] = omission_index_.try_emplace(name + reason, log_.omissions.size());
    if (is_new) {
      log_.omissions.push_back({Rule::unattributed, std::move(reason), {name_, log_line}, name});
    } else {
      ++log_.omissions[known->second].count;
    }
  }

  void take_diagnostic(Stream& stream, const LogMessage& message) {
    std::optional<Finding> finding = finding_of(message);
    if (!finding) {
      return;
    }
    if (finding->rule == Rule::shared_limit && finding->value && !stream.entries.empty()) {
      Entry& entry = stream.entries.back();
      if (entry.kernel.name == finding->kernel && has_ambiguous_smem(entry.kernel)) {
        entry.kernel.measurement.figures.set(Metric::shared_bytes, finding->value);
        entry.smem_settled = true;
      }
    }
    if (finding->rule == Rule::spills && !finding->kernel.empty() &&
        log_.spilling.size() < most_findings && !finding_index_.contains(key_of(*finding))) {
      const LogFigures spills = parse_figures(after(after(message.text, finding->kernel), ","));
      Measurement measured{.source = Source::log};
      measured.figures.set(Metric::spill_store_bytes, spills.spill_stores);
      measured.figures.set(Metric::spill_load_bytes, spills.spill_loads);
      log_.spilling.push_back({.name = finding->kernel, .measurement = std::move(measured)});
    }
    note(std::move(*finding), message.log_line);
  }

  void start_module(Stream& stream, LogFigures figures) {
    const bool interrupts =
        std::ranges::any_of(stream.entries, [](const Entry& entry) { return !entry.has_figures; });
    if (!interrupts) {
      settle(stream, 0);
      stream.awaiting_frame.clear();
    }
    const bool differs = stream.module.gmem && (stream.module.gmem != figures.gmem ||
                                                stream.module.banks != figures.banks);
    stream.mixed |= interrupts;
    stream.modules_differ |= differs;
    stream.module_number = ++modules_;
    // The line before was either a file with data and no kernels, or that of a kernel to come.
    if (differs && !stream.module_has_entries &&
        (stream.module.gmem != 0 || !stream.module.banks.empty())) {
      modules_with_unclear_line_.insert(stream.module_number);
    }
    stream.module_has_entries = false;
    stream.module = std::move(figures);
    stream.separate_functions = false;
    stream.last_was_callee = false;
  }

  void open_entry(Stream& stream, std::string_view name, std::optional<Arch> arch,
                  std::uint32_t log_line) {
    const bool all_closed = std::ranges::all_of(stream.entries, &Entry::has_figures);
    settle(stream, all_closed ? 0 : most_open_entries);
    if (all_closed) {
      stream.awaiting_frame.clear();
    }
    stream.last_was_callee = false;
    stream.module_has_entries = true;
    stream.entries.push_back(
        {.kernel = {.name = std::string(name), .arch = arch, .module = stream.module_number},
         .log_line = log_line,
         .module = stream.module});
  }

  void take_frame(Stream& stream, const LogFigures& frame) {
    stream.latest_frame = {stream.awaiting_frame.empty() ? "" : stream.awaiting_frame.back(),
                           frame};
    if (stream.awaiting_frame.empty()) {
      return;
    }
    const std::string function = std::move(stream.awaiting_frame.back());
    stream.awaiting_frame.pop_back();
    Entry* const latest = stream.entries.empty() ? nullptr : &stream.entries.back();
    // A console can cut a long name short, but the frame before `Used` is always the kernel's.
    const bool is_kernels =
        latest != nullptr && !latest->has_figures && latest->kernel.name.starts_with(function);
    const Callee callee{.name = function,
                        .frame_bytes = frame.frame,
                        .spill_store_bytes = frame.spill_stores,
                        .spill_load_bytes = frame.spill_loads};
    stream.last_was_callee = false;
    if (is_kernels && stream.frames_confused && stream.awaiting_frame.size() == 1 &&
        stream.entries.size() > 1) {
      // Either the earlier kernel was cut off before its frame, or its frame is this one. A surplus
      // `Used` line will tell.
      latest->frame = frame;
      stream.awaiting_frame.clear();
    } else if (stream.frames_confused) {
      add_loose(stream, {.name = function});
    } else if (is_kernels) {
      latest->frame = frame;
    } else if (latest != nullptr && stream.entries.size() == 1 && latest->has_figures &&
               !stream.separate_functions) {
      latest->kernel.measurement.callees.push_back(callee);
      stream.last_was_callee = true;
    } else {
      add_loose(stream, callee);
    }
  }

  /// Only a function that was compiled on its own has a compile time.
  void take_compile_time(Stream& stream) {
    if (std::exchange(stream.last_was_callee, false)) {
      std::vector<Callee>& callees = stream.entries.back().kernel.measurement.callees;
      add_loose(stream, callees.back());
      callees.pop_back();
      stream.separate_functions = true;
    }
  }

  void add_loose(const Stream& stream, const Callee& function) {
    if (function.spill_store_bytes != 0 || function.spill_load_bytes != 0) {
      modules_with_loose_spills_.insert(stream.module_number);
    }
    if (log_.loose_functions.size() < most_findings) {
      log_.loose_functions.push_back(function);
    }
  }

  /// A frame just before the figures is the kernel's own, and may name it.
  void keep_nameless(Stream& stream, const LogFigures& used, Source source) {
    const auto [name, frame] = std::exchange(stream.latest_frame, {});
    if (used.registers && !used.cut_short && log_.nameless.size() < most_open_entries) {
      log_.nameless.push_back(
          {.name = name.empty() ? std::string(unnamed_kernel) : name,
           .measurement = measure(source, std::nullopt, used, frame, stream.module),
           .module = stream.module_number});
    }
  }

  /// Figures go to the latest entry. If that has its own already, they belong to an earlier one
  /// that is still waiting, and then any entry since may have taken the wrong line.
  void take_usage(Stream& stream, const LogFigures& used, Source source, std::uint32_t log_line) {
    stream.last_was_callee = false;
    auto waiting = std::ranges::find(stream.entries.rbegin(), stream.entries.rend(), false,
                                     &Entry::has_figures);
    if (waiting == stream.entries.rend() || !used.registers) {
      omit("figures with no kernel's name before them are left out", "", log_line);
      keep_nameless(stream, used, source);
      return;
    }
    if (waiting != stream.entries.rbegin()) {
      stream.mixed = true;
      std::for_each(stream.entries.rbegin(), std::next(waiting),
                    [](Entry& entry) { entry.confused = true; });
    }
    if (used.cut_short) {
      omit("its line of figures is cut short or broken by other text, so its shared memory and "
           "stack are unknown",
           waiting->kernel.name, log_line);
    }
    waiting->has_figures = true;
    waiting->kernel.measurement =
        measure(source, waiting->kernel.arch, used, waiting->frame, waiting->module);
  }

  /// Finishes the oldest entries, until at most `kept` are left.
  void settle(Stream& stream, std::size_t kept) {
    for (; stream.entries.size() > kept; stream.entries.pop_front()) {
      Entry& entry = stream.entries.front();
      const auto report = [&](Rule rule, std::string message) {
        note({.rule = rule, .message = std::move(message), .kernel = entry.kernel.name},
             entry.log_line);
      };
      if (entry.confused) {
        omit("its lines are mixed with another kernel's, so it is left out; build with make -O or "
             "Ninja to keep them apart",
             entry.kernel.name, entry.log_line);
      } else if (!entry.has_figures) {
        omit("the log has no figures for it, so it is left out", entry.kernel.name, entry.log_line);
      } else if (++copies_[fingerprint(entry.kernel)] > most_copies) {
        report(Rule::toolchain_note,
               formatted("repeats with the same figures are left out after the first {}",
                         most_copies));
      } else {
        if (const auto& terms = entry.kernel.measurement.smem_terms;
            terms && has_ambiguous_smem(entry.kernel) && !entry.smem_settled) {
          report(
              Rule::ambiguous_figure,
              formatted("'{0}+16 bytes smem' is {0} in CUDA 2 and {1} later; the larger is shown",
                        terms->first, terms->first + terms->second));
        }
        stream.module_numbers.insert(entry.kernel.module);
        settled_.emplace_back(entry.log_line, std::move(entry.kernel));
      }
    }
  }

  static std::string fingerprint(const MeasuredKernel& kernel) {
    std::string text = kernel.name + (kernel.arch ? to_string(*kernel.arch) : "");
    for (const MetricInfo& info : metric_table) {
      text += ' ' + std::to_string(kernel.measurement.figures[info.metric].value_or(0));
    }
    for (const Callee& callee : kernel.measurement.callees) {
      text += formatted(" {} {}", callee.spill_store_bytes.value_or(0),
                        callee.spill_load_bytes.value_or(0));
    }
    return text;
  }

  std::string name_;
  Log log_;
  std::map<std::string, Stream> streams_;
  std::vector<std::pair<std::uint32_t, MeasuredKernel>> settled_;
  std::unordered_map<std::string, std::size_t> finding_index_;
  std::unordered_map<std::string, std::size_t> omission_index_;
  std::unordered_map<std::string, std::uint64_t> copies_;
  std::set<std::size_t> modules_with_loose_spills_;
  std::set<std::size_t> modules_with_unclear_line_;
  std::size_t modules_ = 0;
};

template <typename Supply> Log scan(const std::string& name, const Supply& supply) {
  LogReader reader(name);
  LogScanner scanner([&](const LogMessage& message) { reader.take(message); });
  supply([&](std::string_view bytes) { scanner.feed(bytes); });
  scanner.finish();
  Log log = reader.finish();
  log.has_paste = scanner.saw_paste();
  for (const Finding& error : scanner.run_time_errors()) {
    log.run_time_errors.emplace_back(error).location.file = name;
  }
  const LogMessage& failure = scanner.failure();
  // A CUDA file that fails to compile leaves no line of ptxas's. CMake's own trials often fail.
  log.recognised |=
      contains_any(failure.text, {".cu(", ".cu:", ".cuh(", ".cuh:", ".cu.o", "nvcc"}) &&
      !contains(name, "CMakeFiles");
  if (failure.log_line != 0 && log.recognised) {
    constexpr std::size_t longest_quote = 120;
    log.omissions.push_back({Rule::failed_build,
                             formatted("the build failed, so kernels may be missing: {}",
                                       elided(failure.text, longest_quote)),
                             {name, failure.log_line}});
  }
  return log;
}

} // namespace

Log read_log(std::string_view bytes, const std::string& name) {
  return scan(name, [&](const auto& feed) { feed(bytes); });
}

Log read_log(InputFile& file, const std::string& name) {
  return scan(name, [&](const auto& feed) { file.stream(feed); });
}

} // namespace ptxres
