#include "ptxres/render/formats.h"
#include "ptxres/render/gpu_matrix.h"
#include "ptxres/render/row_names.h"
#include "ptxres/render/text/text.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

constexpr std::size_t markdown_name_width = 100;
constexpr std::size_t longest_text = 600;

/// Text that Markdown shows as it is. Character references also stop mentions and links.
std::string markdown_text(std::string_view text) {
  const std::string safe = elided(text, longest_text);
  std::string result;
  for (std::size_t i = 0; i < safe.size(); ++i) {
    const char c = safe[i];
    const bool inside_word = i != 0 && i + 1 < safe.size() && is_word(safe[i - 1]) &&
                             safe[i - 1] != '_' && is_word(safe[i + 1]) && safe[i + 1] != '_';
    if (contains("<>&@#", {&c, 1}) || std::string_view(safe).substr(i).starts_with("://")) {
      result += c == '<'   ? "&lt;"
                : c == '>' ? "&gt;"
                : c == '&' ? "&amp;"
                           : formatted("&#{};", static_cast<int>(c));
    } else {
      result += contains("\\`*[]|~$", {&c, 1}) || (c == '_' && !inside_word) ? std::string{'\\', c}
                                                                             : std::string{c};
    }
  }
  return result;
}

/// A comment that stops adding lines before it reaches GitHub's limit of 65,536 characters.
class Comment {
public:
  /// No section gets more than `most_lines`.
  explicit Comment(Output& out, std::size_t most_lines = SIZE_MAX)
      : out_(&out), most_lines_(most_lines) {}

  /// Writes the head, then lines until `share` of the room is used, then how many are left out.
  void section(std::string_view head, std::size_t count, double share,
               const std::function<std::string(std::size_t)>& line) {
    constexpr double room = 62'000;
    if (count == 0) {
      return;
    }
    write(formatted("\n{}", head));
    std::size_t written = 0;
    for (; written < std::min(count, most_lines_) && static_cast<double>(size_) < share * room;
         ++written) {
      write(line(written) + '\n');
    }
    if (written < count) {
      write(formatted("\n{} more did not fit; `--json` has them all.\n", count - written));
    }
  }

  void write(std::string_view text) {
    size_ += text.size();
    *out_ << text;
  }

private:
  Output* out_;
  std::size_t most_lines_;
  std::size_t size_ = 0;
};

void write_head(Comment& comment, const Sheet& sheet, const std::string& summary,
                Brevity brevity = Brevity::few_of_a_kind) {

  comment.write(formatted("### ptxres: {}\n\n{}\n",
                          status_names.at(static_cast<std::size_t>(sheet.tally.status)), summary));
  std::vector<const Finding*> findings = addresses_of(sheet.findings);
  std::ranges::stable_sort(findings, std::greater(), &Finding::severity);
  const Subjects subjects(sheet);
  const std::vector<FindingLine> lines = finding_lines(sheet, findings, brevity);
  comment.section("", lines.size(), 0.5, [&](std::size_t i) {
    const Finding& finding = *lines[i].finding;
    return formatted(
        "- **{}** {}{}", severity_names.at(static_cast<std::size_t>(finding.severity)),
        markdown_text(finding_text(subjects, lines[i])),
        finding.location.file.empty()
            ? ""
            : formatted(" ({})", markdown_text(to_string({repository_path(finding.location.file),
                                                          finding.location.line}))));
  });
}

void write_end(Comment& comment, const Sheet& sheet, const Legend& legend = {}) {
  if (const std::string marks = legend.text(); !marks.empty()) {
    comment.write(formatted("\n{}\n", markdown_text(marks)));
  }
  comment.write(formatted("\n**{}**\n", verdict_text(sheet.tally)));
}

void write_markdown_table(Comment& comment, const Table& table) {
  std::string head = "|";
  std::string rule = "|";
  for (const Column& column : table.columns) {
    head += formatted(" {} |", markdown_text(column.heading));
    rule += column.align == Align::left ? "---|" : "--:|";
  }
  comment.section(formatted("{}\n{}\n", head, rule), table.rows.size(), 1, [&](std::size_t row) {
    std::string line = "|";
    for (const Cell& cell : table.rows[row]) {
      line += formatted(" {0}{1}{0} |", cell.ink == Ink::red ? "**" : "", markdown_text(cell.text));
    }
    return line;
  });
}

/// Nothing in an indented block is markup.
std::string summary_block(const Sheet& sheet, const Policy& policy) {
  Output summary;
  write_summary(summary, {}, sheet, policy);
  const std::string text = summary.text();
  return "    " + replace_all(trim(text), "\n", "\n    ");
}

std::string kernel_cells(const Kernel& kernel, const std::string& name) {
  return formatted(
      "| {} | {} | {} |", markdown_text(name),
      markdown_text(elided_between_words(repository_path(kernel.path), markdown_name_width)),
      arch_label(kernel.arch));
}

} // namespace

void write_markdown(Output& out, const Sheet& sheet) {
  constexpr double table_share = 0.9;
  Comment comment(out);
  // A long table can be cut short, so the worst kernels come before it.
  constexpr std::size_t long_table_rows = 100;
  write_head(comment, sheet,
             sheet.kernels.size() > long_table_rows && sheet.omitted_rows == 0
                 ? summary_block(sheet, {})
                 : counted(sheet.kernels.size() + sheet.omitted_rows, "kernel") + '.');
  if (sheet.groups) {
    const std::vector<Group>& groups = *sheet.groups;
    comment.section("| Template or kernel | Code | Kernels | Copies |\n|---|--:|--:|--:|\n",
                    groups.size(), table_share, [&](std::size_t i) {
                      return formatted("| {} | {} | {} | {} |", markdown_text(groups[i].name),
                                       figure_text(groups[i].usage[Metric::code_bytes]),
                                       groups[i].instantiations, groups[i].copies);
                    });
    write_end(comment, sheet);
    return;
  }
  Legend legend;
  const auto cell = [&](const std::string& text) {
    legend.add(text);
    return formatted(" {} |", markdown_text(text));
  };
  const std::vector<std::string> names =
      row_names(sheet, addresses_of(sheet.kernels), markdown_name_width);
  comment.section("| Kernel | File | Arch | Shared | Const | Param | Registers | Stack | Spill "
                  "stores | Occupancy |\n|---|---|---|--:|--:|--:|--:|--:|--:|--:|\n",
                  sheet.kernels.size(), table_share, [&](std::size_t i) {
                    const Kernel& kernel = sheet.kernels[i];
                    std::string line = kernel_cells(kernel, names[i]);
                    for (const Metric metric :
                         {Metric::total_shared_bytes, Metric::const_bytes, Metric::param_bytes,
                          Metric::registers, Metric::stack_bytes, Metric::spill_store_bytes}) {
                      line += cell(usage_text(kernel, metric));
                    }
                    return line + cell(occupancy_cell(kernel).text);
                  });
  write_end(comment, sheet, legend);
}

void write_summary_markdown(Output& out, const Sheet& sheet, const Policy& policy) {
  Comment comment(out);
  write_head(comment, sheet, summary_block(sheet, policy), Brevity::one_for_each_rule);
  write_end(comment, sheet);
}

void write_gpus_markdown(Output& out, const Sheet& sheet) {
  constexpr std::size_t most_files = 24;
  const GpuTables tables = tables_of(sheet.matrix, most_files);
  Comment comment(out);
  const auto write_list = [&](const std::vector<std::string>& lines) {
    comment.section("", lines.size(), 1,
                    [&](std::size_t line) { return "- " + markdown_text(lines[line]); });
  };
  write_head(comment, sheet, "Which GPUs run this build.");
  write_list(tables.files);
  for (const Table& matrix : tables.matrices) {
    write_markdown_table(comment, matrix);
  }
  write_list(tables.legend);
  for (const auto& [heading, table] :
       {std::pair(stored_heading, &tables.stored), std::pair(gaps_heading, &tables.gaps)}) {
    comment.write(table->rows.empty() ? "" : formatted("\n#### {}\n", heading));
    write_markdown_table(comment, *table);
  }
  write_end(comment, sheet);
}

void write_diff_markdown(Output& out, const Report& before, const Sheet& after, const Diff& diff,
                         bool is_summary) {
  constexpr std::size_t summary_lines = 5;
  Comment comment(out, is_summary ? summary_lines : SIZE_MAX);
  write_head(comment, after, diff_summary(before, after, diff));
  const std::vector<std::string> names = diff_names(before, after, diff, markdown_name_width);
  comment.section("| Changed | File | Arch | Change |\n|---|---|---|---|\n", diff.changed.size(),
                  0.7, [&](std::size_t i) {
                    const Kernel& kernel = after.kernels[diff.changed[i].new_row];
                    std::vector<std::string> changes;
                    for (const MetricChange& change : diff.changed[i].changes) {
                      if (!change.repeats) {
                        changes.push_back(replace_all(describe(change), "`", "'"));
                      }
                    }
                    std::ranges::copy(diff.changed[i].consequences, std::back_inserter(changes));
                    return formatted("{} {} |", kernel_cells(kernel, names[i]),
                                     markdown_text(join(changes, "; ")));
                  });
  const auto list = [&](std::string_view title, std::span<const Kernel> kernels,
                        const std::vector<std::size_t>& rows, std::size_t first_name,
                        double share) {
    comment.section(formatted("| {} | File | Arch | Usage |\n|---|---|---|---|\n", title),
                    rows.size(), share, [&](std::size_t i) {
                      const Kernel& kernel = kernels[rows[i]];
                      return formatted("{} {} |", kernel_cells(kernel, names[first_name + i]),
                                       usage_summary(kernel));
                    });
  };
  list("Added", after.kernels, diff.added, diff.changed.size(), 0.85);
  list("Removed", before.kernels, diff.removed, diff.changed.size() + diff.added.size(), 0.9);
  write_end(comment, after);
}

} // namespace ptxres
