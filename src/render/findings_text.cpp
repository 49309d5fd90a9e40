#include "ptxres/render/names.h"
#include "ptxres/render/text.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/text.h"

#include <unordered_map>

namespace ptxres {
namespace {

constexpr std::size_t name_width = 60;

std::string subject(const Sheet& sheet, const Finding& finding, const std::string& name) {
  const std::optional<Arch> arch = finding.row ? sheet.kernels[*finding.row].arch : std::nullopt;
  if (arch) {
    return formatted("{} [{}]", name, to_string(*arch));
  }
  return name;
}

std::string with_count(const Finding& finding) {
  return finding.count > 1 ? formatted("{} ({} times)", finding.message, finding.count)
                           : finding.message;
}

/// The names that tell apart the kernels that have findings.
std::unordered_map<std::size_t, std::string>
names_of_rows(const Sheet& sheet, std::span<const Finding* const> findings) {
  std::vector<std::size_t> rows;
  std::vector<std::string_view> demangled;
  for (const Finding* finding : findings) {
    if (finding->row) {
      rows.push_back(*finding->row);
      demangled.push_back(sheet.kernels[rows.back()].demangled);
    }
  }
  std::vector<std::string> names = short_names(demangled, name_width);
  std::unordered_map<std::size_t, std::string> by_row;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    by_row.try_emplace(rows[i], std::move(names[i]));
  }
  return by_row;
}

} // namespace

std::string finding_text(const Sheet& sheet, const Finding& finding) {
  return (finding.kernel.empty()
              ? ""
              : subject(sheet, finding, short_name(finding.kernel, 2 * name_width)) + ": ") +
         with_count(finding);
}

void write_findings(Output& out, const Terminal& terminal, const Sheet& sheet,
                    std::span<const Finding* const> findings) {
  const auto key_of = [](const Finding& finding) {
    // A breach is worth its own line for each kernel, even when two are alike.
    const bool stands_alone = !finding.row || (finding.severity == Severity::error &&
                                               info_of(finding.rule).kind != RuleKind::unanswered &&
                                               finding.metric != Metric::const_bytes);
    return stands_alone ? std::string() : finding.message;
  };
  std::unordered_map<std::string, std::uint64_t> alike;
  for (const Finding* finding : findings) {
    ++alike[key_of(*finding)];
  }
  const std::unordered_map<std::size_t, std::string> names = names_of_rows(sheet, findings);
  for (const Finding* finding : findings) {
    const std::string key = key_of(*finding);
    const std::uint64_t count = key.empty() ? 1 : std::exchange(alike[key], 0);
    if (count == 0) {
      continue;
    }
    constexpr std::array inks{Ink::dim, Ink::yellow, Ink::red};
    const auto severity = static_cast<std::size_t>(finding->severity);
    std::string who = finding->kernel.empty() ? ""
                                              : subject(sheet, *finding,
                                                        finding->row ? names.at(*finding->row)
                                                                     : short_name(finding->kernel));
    who += count > 1 ? formatted(" and {} more", count - 1) : "";
    const std::string text = formatted(
        "{}: {}: {}{}{} [{}]",
        painted(terminal, Ink::bold,
                finding->location.file.empty() ? "ptxres" : to_string(finding->location)),
        painted(terminal, inks.at(severity), severity_names.at(severity)), who,
        who.empty() ? "" : ": ", printable(with_count(*finding)), info_of(finding->rule).name);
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

void write_kernel_title(Output& out, const Terminal& terminal, const Kernel& kernel) {
  out << painted(terminal, Ink::bold, short_name(kernel.name, terminal.width)) << '\n';
  const std::string arch =
      kernel.arch ? formatted("{} ({})", to_string(*kernel.arch), traits_of(*kernel.arch).family)
                  : "architecture not given";
  out << painted(terminal, Ink::dim,
                 formatted("{}, {}", arch,
                           elided(to_string(kernel.location),
                                  terminal.width - std::min(terminal.width, arch.size() + 2))))
      << '\n';
}

} // namespace ptxres
