#pragma once

#include "ptxres/diff/compare.h"
#include "ptxres/gather/gather.h"
#include "ptxres/policy/policy.h"
#include "ptxres/render/formats.h"
#include "ptxres/render/text/text.h"

#include <array>
#include <span>
#include <string>
#include <vector>

namespace ptxres {

enum class Verb : std::uint8_t {
  report,
  explain,
  diff,
  occupancy,
  tune,
  sass,
  lint,
  gpus,
  doctor,
  schema,
  generate
};

/// How much of the text report is shown. By default a screen gets the summary of a long one.
enum class Extent : std::uint8_t { by_length, summary, all };

struct Options {
  Verb verb = Verb::report;
  std::vector<std::string> inputs;
  /// The words after `--`.
  std::vector<std::string> nvcc_flags;
  GatherOptions gather;
  std::vector<Gpu> gpus;

  BudgetRule budget;
  std::string budget_path;
  std::string baseline_path;
  std::string new_baseline_path;
  Tolerances tolerances;
  bool fail_on_regression = false;

  Format format = Format::text;
  std::string output_path = "-";
  Arrangement arrangement;
  Extent extent = Extent::by_length;
  bool listing = false;

  /// The kernel that `occupancy` is asked about.
  Figures described;

  /// Set by `--help` and `--version`: print this and stop.
  std::string reply;
};

struct OptionInfo {
  /// Comma-separated spellings.
  std::string_view names;
  /// What it takes; empty for a switch.
  std::string_view value;
  std::string_view group;
  std::string_view help;
  /// One bit for each verb that takes it.
  unsigned verbs;
  void (*apply)(Options& options, const std::string& value);
  bool repeatable = false;

  [[nodiscard]] bool belongs_to(Verb verb) const {
    return ((verbs >> static_cast<unsigned>(verb)) & 1U) != 0;
  }
};

struct VerbInfo {
  Verb verb;
  /// Empty for the report, which needs no word.
  std::string_view name;
  std::string_view operands;
  std::string_view summary;
};

/// Parsing, help, the manual page and shell completions all follow from these two tables.
std::span<const OptionInfo> option_table();
std::span<const VerbInfo> verb_table();

std::vector<std::string> formats_of(Verb verb);

/// Throws on a usage error.
Options parse_arguments(std::span<const std::string> arguments);

} // namespace ptxres
