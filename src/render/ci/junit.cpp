#include "ptxres/names/demangle.h"
#include "ptxres/render/formats.h"
#include "ptxres/render/text/text.h"
#include "ptxres/support/encoding.h"

#include <algorithm>
#include <map>

namespace ptxres {
namespace {

std::string xml_text(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    result += c == '&'   ? "&amp;"
              : c == '<' ? "&lt;"
              : c == '>' ? "&gt;"
              : c == '"' ? "&quot;"
                         : std::string{c};
  }
  return result;
}

struct TestCase {
  std::string name;
  std::string group;
  std::vector<Finding> findings;

  /// JUnit calls a case that could not be answered an error, and one that is over a failure.
  [[nodiscard]] Status status() const {
    return std::ranges::any_of(findings, &Finding::is_open) ? Status::unanswered
           : std::ranges::count(findings, Severity::error, &Finding::severity) != 0
               ? Status::failed
               : Status::passed;
  }
};

std::string name_without_row(const Finding& finding) {
  const std::string rule(info_of(finding.rule).name);
  return finding.kernel.empty() ? rule
                                : formatted("{} [{}]", plain_name(demangle(finding.kernel)), rule);
}

/// One for each row, and one for each error that has no row. Rows that `--top` leaves out are kept
/// only if they do not pass.
std::vector<TestCase> test_cases(const Sheet& sheet) {
  std::vector<TestCase> cases;
  for (const Kernel* kernel : all_rows(sheet)) {
    cases.push_back({formatted("{} [{}]", plain_name(kernel->demangled), arch_label(kernel->arch)),
                     kernel->path});
  }
  for (const Finding& finding : sheet.findings) {
    if (const std::optional<std::size_t> row = index_in_all_rows(sheet, finding)) {
      cases[*row].findings.push_back(finding);
    } else if (finding.severity == Severity::error) {
      cases.push_back({name_without_row(finding),
                       finding.location.file.empty() ? "ptxres" : finding.location.file,
                       {finding}});
    }
  }
  const auto passes = [](const TestCase& test) { return test.status() == Status::passed; };
  cases.erase(std::remove_if(cases.begin() + std::ssize(sheet.kernels), cases.end(), passes),
              cases.end());
  // GitLab keeps only the first case of a name.
  std::map<std::pair<std::string, std::string>, std::size_t> uses;
  for (TestCase& test : cases) {
    const std::size_t ordinal = ++uses[{test.group, test.name}];
    test.name += ordinal > 1 ? formatted(" #{}", ordinal) : "";
  }
  return cases;
}

void write_case(Output& out, const Subjects& subjects, const TestCase& test) {
  out << formatted(R"(    <testcase name="{}" classname="{}")", xml_text(test.name),
                   xml_text(test.group));
  if (test.findings.empty()) {
    out << "/>\n";
    return;
  }
  std::string details;
  for (const Finding& finding : test.findings) {
    details += xml_text(formatted("{}: {}: {}", to_string(finding.location),
                                  severity_names.at(static_cast<std::size_t>(finding.severity)),
                                  finding_text(subjects, finding))) +
               '\n';
  }
  const Status status = test.status();
  if (status == Status::passed) {
    out.line(">\n      <system-out>{}</system-out>", details);
  } else {
    const Finding& first = *std::ranges::find(test.findings, Severity::error, &Finding::severity);
    out.line(">\n      <{0} type=\"{1}\" message=\"{2}\">{3}</{0}>",
             status == Status::failed ? "failure" : "error", info_of(first.rule).name,
             xml_text(first.message), details);
  }
  out << "    </testcase>\n";
}

} // namespace

void write_junit(Output& out, const Sheet& sheet) {
  const std::vector<TestCase> cases = test_cases(sheet);
  const auto count = [&](Status status) {
    return std::ranges::count(cases, status, [](const TestCase& test) { return test.status(); });
  };
  const std::string totals =
      formatted(R"(name="ptxres" tests="{}" failures="{}" errors="{}")", cases.size(),
                count(Status::failed), count(Status::unanswered));
  out.line("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0}>",
           totals);
  const Subjects subjects(sheet);
  for (const TestCase& test : cases) {
    write_case(out, subjects, test);
  }
  out << "  </testsuite>\n</testsuites>\n";
}

} // namespace ptxres
