#include "targets.h"

#include "ptxres/analysis/arrange.h"
#include "ptxres/analysis/ids.h"
#include "ptxres/analysis/linking.h"
#include "ptxres/analysis/units.h"
#include "ptxres/check/compare.h"
#include "ptxres/check/gate.h"
#include "ptxres/cli/commands.h"
#include "ptxres/render/formats.h"

namespace ptxres::fuzz {
namespace {

/// A copy with no spare capacity, so that the sanitizer sees a read past the end.
Buffer exact_copy(std::string_view bytes) {
  const auto owner = std::make_shared<const std::vector<char>>(bytes.begin(), bytes.end());
  return {{owner->data(), owner->size()}, owner};
}

void check_and_render(Report& report, std::size_t choice) {
  replace_provisional(report);
  assign_ids(report);
  plan_launches(report, {});
  check_hardware(report);
  Output out;
  const Terminal terminal{.width = 80, .wraps = true};
  write_report_text(out, terminal, report, {}, false);
  write_explanation(out, terminal, report);
  write_report_as({.format = static_cast<Format>(1 + (choice % (format_names.size() - 1)))}, out,
                  report);
  write_baseline(out, report);
  write_diff_text(out, terminal, report, report, compare(report, report, {}, false));
  arrange(report, {.group = true});
}

template <typename Read> void drive(std::string_view bytes, const Read& read) {
  const AnalysisOptions options{.tools = {.forbidden = true, .use_cache = false},
                                .lint = bytes.size() % 2 == 0};
  Toolbox tools(options.tools);
  Analysis analysis;
  try {
    read(UnitContext{&options, &tools}, analysis);
  } catch (const Error& error) {
    analysis.report.findings.push_back(finding_of(error, "input"));
  }
  check_and_render(analysis.report, bytes.size());
}

} // namespace

void ptx(std::string_view bytes) {
  drive(bytes, [&](const UnitContext& context, Analysis& out) {
    const Buffer copy = exact_copy(bytes);
    analyse_unit(PtxUnit{.file = {"input", copy}}, context, out);
  });
}

void log(std::string_view bytes) {
  drive(bytes, [&](const UnitContext& context, Analysis& out) {
    const Buffer copy = exact_copy(bytes);
    add_log(read_log(copy.bytes, "input"), "input", context, out);
  });
}

void binary(std::string_view bytes) {
  drive(bytes, [&](const UnitContext& context, Analysis& out) {
    const Buffer file = exact_copy(bytes);
    for (Fatbin& fatbin : find_device_code(file).fatbins) {
      analyse_unit(BinaryUnit{"input", file, std::move(fatbin)}, context, out);
    }
  });
}

void report(std::string_view bytes) {
  drive(bytes, [&](const UnitContext& context, Analysis& out) {
    analyse_unit(SavedReportUnit{{"input", exact_copy(bytes)}}, context, out);
  });
}

void budget(std::string_view bytes) {
  drive(bytes, [&](const UnitContext& /*context*/, Analysis& out) {
    const Policy policy{.file = read_budget_file(SourceText("input", exact_copy(bytes)))};
    out.report = {.modules = {ModuleInfo{}},
                  .kernels = {{.name = "k", .demangled = "k", .path = "k.ptx", .arch = Arch{80}}}};
    plan_launches(out.report, policy);
    check_budgets(out.report, policy);
    apply_treatments(out.report, policy);
  });
}

} // namespace ptxres::fuzz
