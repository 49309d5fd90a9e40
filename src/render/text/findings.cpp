#include "ptxres/render/row_names.h"
#include "ptxres/render/text/text.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

constexpr std::size_t finding_name_width = 60;

std::string with_count(const Finding& finding) {
  return finding.count > 1 ? formatted("{} ({} times)", finding.message, finding.count)
                           : finding.message;
}

} // namespace

Subjects::Subjects(const Sheet& sheet) : sheet_(&sheet) {
  if (std::ranges::any_of(sheet.findings, [](const Finding& finding) {
        return finding.row || finding.omitted_row;
      })) {
    names_ = short_names(all_rows(sheet), finding_name_width);
  }
}

std::string Subjects::of(const Finding& finding, std::span<const Kernel* const> other_rows) const {
  const Kernel* const kernel = kernel_of(*sheet_, finding);
  if (kernel == nullptr || finding.kernel.empty()) {
    return finding.kernel.empty() ? "" : short_name(finding.kernel, 2 * finding_name_width);
  }
  std::vector<std::string> archs{arch_label(kernel->arch)};
  for (const Kernel* other : other_rows) {
    if (std::string label = arch_label(other->arch); std::ranges::count(archs, label) == 0) {
      archs.push_back(std::move(label));
    }
  }
  return names_[index_in_all_rows(*sheet_, finding).value()] +
         (kernel->arch ? formatted(" [{}]", join(archs, ", ")) : "");
}

std::string finding_text(const Subjects& subjects, const Finding& finding) {
  return finding_text(subjects, FindingLine{&finding});
}

std::string finding_text(const Subjects& subjects, const FindingLine& line) {
  const std::string who = subjects.of(*line.finding, line.other_rows) +
                          (line.same == 0 ? "" : formatted(" and {} more", line.same));
  return formatted("{}{}{}{}", who, who.empty() ? "" : ": ", with_count(*line.finding),
                   line.similar == 0 ? "" : formatted(" (and {} more like it)", line.similar));
}

void write_findings(Output& out, const Terminal& terminal, const Sheet& sheet,
                    std::span<const Finding* const> findings, Brevity brevity) {
  if (findings.empty()) {
    return;
  }
  const Subjects subjects(sheet);
  for (const FindingLine& shown : finding_lines(sheet, findings, brevity)) {
    const Finding* const finding = shown.finding;
    constexpr std::array inks{Ink::dim, Ink::yellow, Ink::red};
    const auto severity = static_cast<std::size_t>(finding->severity);
    const std::string text =
        formatted("{}: {}: {} [{}]",
                  painted(terminal, Ink::bold,
                          finding->location.file.empty() ? "ptxres" : to_string(finding->location)),
                  painted(terminal, inks.at(severity), severity_names.at(severity)),
                  printable(finding_text(subjects, shown)), info_of(finding->rule).name);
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

std::string verdict_text(const Tally& tally) {
  constexpr std::array<std::string_view, 3> words{"Passed", "Failed", "Unanswered"};
  if (tally.status == Status::unchecked) {
    return "Unchecked: no check was asked for.";
  }
  std::string text =
      formatted("{}: {} within limits", words.at(static_cast<std::size_t>(tally.status)),
                counted(tally.within, "check"));
  for (const auto& [count, outcome] : {std::pair(tally.over, "over"), std::pair(tally.open, "open"),
                                       std::pair(tally.allowed, "allowed")}) {
    text += count == 0 ? "" : formatted(", {} {}", count, outcome);
  }
  return text + '.';
}

void write_verdict_line(Output& out, const Terminal& terminal, const Tally& tally) {
  constexpr std::array inks{Ink::green, Ink::red, Ink::red, Ink::dim};
  out << '\n'
      << painted(terminal, inks.at(static_cast<std::size_t>(tally.status)), verdict_text(tally))
      << '\n';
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
