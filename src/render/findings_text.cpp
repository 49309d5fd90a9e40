#include "ptxres/render/names.h"
#include "ptxres/render/text.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <unordered_map>

namespace ptxres {
namespace {

constexpr std::size_t finding_name_width = 60;

std::string with_count(const Finding& finding) {
  return finding.count > 1 ? formatted("{} ({} times)", finding.message, finding.count)
                           : finding.message;
}

/// A finding that is written, with how many others it stands for.
struct Line {
  const Finding* finding;
  /// Those that differ only in their kernel, and those that only resemble it.
  std::uint64_t same = 0;
  std::uint64_t similar = 0;
};

/// The same for findings that differ only in their figures and in the function that they quote.
std::string pattern_of(const Finding& finding) {
  std::string pattern =
      finding.kernel.empty() ? finding.message : replace_all(finding.message, finding.kernel, "");
  std::erase_if(pattern, is_digit);
  return pattern;
}

std::vector<Line> lines_of(std::span<const Finding* const> findings, Brevity brevity) {
  const std::size_t most_alike = brevity == Brevity::one_for_each_rule ? 1 : 5;
  std::vector<Line> lines;
  std::unordered_map<std::string_view, std::size_t> by_message;
  std::unordered_map<std::string, std::vector<std::size_t>> by_kind;
  for (const Finding* finding : findings) {
    // A breach is worth its own line for each kernel, even when two are alike.
    const bool is_breach = finding->severity == Severity::error &&
                           info_of(finding->rule).kind != RuleKind::unanswered &&
                           finding->metric != Metric::const_bytes;
    const bool merges = finding->row && !is_breach && brevity != Brevity::one_for_each_rule;
    const bool is_capped =
        brevity == Brevity::one_for_each_rule ||
        (brevity == Brevity::few_of_a_kind && finding->severity != Severity::error);
    std::vector<std::size_t>& kind = by_kind[formatted(
        "{} {} {}", info_of(finding->rule).name, static_cast<int>(finding->severity),
        brevity == Brevity::few_of_a_kind && is_capped ? pattern_of(*finding)
        : finding->metric                              ? std::string(info_of(*finding->metric).name)
                                                       : "")];
    if (const auto same = by_message.find(finding->message); merges && same != by_message.end()) {
      ++lines[same->second].same;
    } else if (is_capped && kind.size() == most_alike) {
      Line& line = lines[kind.back()];
      ++line.similar;
      line.finding =
          most_alike == 1 && finding->value > line.finding->value ? finding : line.finding;
    } else {
      if (merges) {
        by_message.emplace(finding->message, lines.size());
      }
      kind.push_back(lines.size());
      lines.push_back({finding});
    }
  }
  return lines;
}

} // namespace

Subjects::Subjects(const Sheet& sheet) : sheet_(&sheet) {
  if (std::ranges::any_of(sheet.findings,
                          [](const Finding& finding) { return finding.row.has_value(); })) {
    names_ = row_names(sheet, addresses_of(sheet.kernels), finding_name_width);
  }
}

std::string Subjects::of(const Finding& finding) const {
  if (!finding.row || finding.kernel.empty()) {
    return finding.kernel.empty() ? "" : short_name(finding.kernel, 2 * finding_name_width);
  }
  const std::optional<Arch> arch = sheet_->kernels[*finding.row].arch;
  return names_[*finding.row] + (arch ? formatted(" [{}]", to_string(*arch)) : "");
}

std::string finding_text(const Subjects& subjects, const Finding& finding) {
  const std::string subject = subjects.of(finding);
  return subject + (subject.empty() ? "" : ": ") + with_count(finding);
}

void write_findings(Output& out, const Terminal& terminal, const Sheet& sheet,
                    std::span<const Finding* const> findings, Brevity brevity) {
  if (findings.empty()) {
    return;
  }
  const Subjects subjects(sheet);
  for (const auto& [finding, same, similar] : lines_of(findings, brevity)) {
    constexpr std::array inks{Ink::dim, Ink::yellow, Ink::red};
    const auto severity = static_cast<std::size_t>(finding->severity);
    const std::string who =
        subjects.of(*finding) + (same == 0 ? "" : formatted(" and {} more", same));
    const std::string text =
        formatted("{}: {}: {}{}{}{} [{}]",
                  painted(terminal, Ink::bold,
                          finding->location.file.empty() ? "ptxres" : to_string(finding->location)),
                  painted(terminal, inks.at(severity), severity_names.at(severity)), who,
                  who.empty() ? "" : ": ", printable(with_count(*finding)),
                  similar == 0 ? "" : formatted(" (and {} more like it)", similar),
                  info_of(finding->rule).name);
    if (terminal.wraps) {
      write_wrapped(out, terminal.width, 0, 2, text);
    } else {
      out << text << '\n';
    }
    for (const std::string_view line : split(finding->excerpt, '\n')) {
      out << "  " << printable(line) << '\n';
    }
  }
}

void write_lint_summary(Output& out, const Sheet& sheet) {
  const auto count = [&](Severity severity) {
    return static_cast<std::uint64_t>(
        std::ranges::count(sheet.findings, severity, &Finding::severity));
  };
  out.line("{} checked: {}, {}.", counted(sheet.kernels.size(), "kernel"),
           counted(count(Severity::error), "error"), counted(count(Severity::warning), "warning"));
}

std::vector<std::string> kernel_titles(const Terminal& terminal, const Sheet& sheet) {
  return row_names(sheet, addresses_of(sheet.kernels), terminal.width);
}

void write_kernel_title(Output& out, const Terminal& terminal, const Kernel& kernel,
                        const std::string& title) {
  write_name(out, terminal, {title, Ink::bold});
  const std::string arch =
      kernel.arch ? formatted("{} ({})", to_string(*kernel.arch), traits_of(*kernel.arch).family)
                  : "architecture not given";
  out << painted(terminal, Ink::dim,
                 formatted("{}, {}", arch,
                           elided_between_words(to_string(kernel.location),
                                                terminal.width -
                                                    std::min(terminal.width, arch.size() + 2))))
      << '\n';
}

} // namespace ptxres
