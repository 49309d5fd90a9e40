#include "ptxres/render/formats.h"

namespace ptxres {

bool shows_only_findings(Format format) {
  return format == Format::github || format == Format::sarif || format == Format::junit;
}

void write_sheet_as(Format format, Output& out, const Sheet& sheet) {
  switch (format) {
  case Format::text:
  case Format::json:
    return write_report_json(out, sheet);
  case Format::csv:
    return write_csv(out, sheet);
  case Format::markdown:
    return write_markdown(out, sheet);
  case Format::github:
    return write_github_annotations(out, sheet);
  case Format::sarif:
    return write_sarif(out, sheet);
  case Format::junit:
    return write_junit(out, sheet);
  case Format::html:
    return write_html(out, sheet);
  }
}

} // namespace ptxres
