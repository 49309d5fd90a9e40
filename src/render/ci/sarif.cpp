#include "ptxres/render/formats.h"
#include "ptxres/render/text/text.h"
#include "ptxres/support/io/json_writer.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <array>

namespace ptxres {
namespace {

std::string uri_of(std::string_view path) {
  const std::string relative = repository_path(path);
  std::string uri = !is_absolute(relative)      ? ""
                    : relative.starts_with('/') ? "file://"
                                                : "file:///";
  for (const char c : relative) {
    uri += is_letter(c) || is_digit(c) || contains("/-._~", {&c, 1})
               ? std::string{c}
               : formatted("%{:02X}", static_cast<unsigned char>(c));
  }
  return uri;
}

void write_message(JsonWriter& json, std::string_view key, std::string_view text) {
  json.key(key).object([&] { json.key("text").text(text); });
}

void write_result(JsonWriter& json, const Sheet& sheet, const Subjects& subjects,
                  const Finding& finding) {
  json.key("ruleId").text(info_of(finding.rule).name);
  json.key("ruleIndex").number(static_cast<std::uint64_t>(finding.rule));
  json.key("level").text(severity_names.at(static_cast<std::size_t>(finding.severity)));
  // In a message, `](` would end the text of a link.
  write_message(json, "message", replace_all(finding_text(subjects, finding), "](", "\\]("));
  // GitHub refuses a whole upload if one result has no location.
  const Location place =
      finding.location.file.empty() ? Location{sheet.first_file} : finding.location;
  json.key("locations").objects(std::array{&place}, [&](const Location* location) {
    json.key("physicalLocation").object([&] {
      json.key("artifactLocation").object([&] { json.key("uri").text(uri_of(location->file)); });
      if (location->line != 0) {
        json.key("region").object([&] { json.key("startLine").number(location->line); });
      }
    });
  });
}

} // namespace

void write_sarif(Output& out, const Sheet& sheet) {
  const Subjects subjects(sheet);
  JsonWriter json(out, 5);
  json.object([&] {
    json.key("$schema").text("https://json.schemastore.org/sarif-2.1.0.json");
    json.key("version").text("2.1.0");
    json.key("runs").objects(std::array{&sheet}, [&](const Sheet* run) {
      json.key("tool").object([&] {
        json.key("driver").object([&] {
          json.key("name").text("ptxres");
          json.key("rules").objects(rule_table(), [&](const RuleInfo& rule) {
            json.key("id").text(rule.name);
            write_message(json, "shortDescription", rule.summary);
          });
        });
      });
      json.key("invocations").objects(std::array{run->tally.status}, [&](Status status) {
        json.key("executionSuccessful").flag(status != Status::unanswered);
      });
      json.key("results").objects(run->findings, [&](const Finding& finding) {
        write_result(json, *run, subjects, finding);
      });
    });
  });
}

} // namespace ptxres
