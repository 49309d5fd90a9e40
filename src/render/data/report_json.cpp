#include "ptxres/render/formats.h"
#include "ptxres/store/json_parts.h"
#include "ptxres/store/store.h"
#include "ptxres/store/stored_json.h"

namespace ptxres {

void write_report_json(Output& out, const Sheet& sheet) {
  JsonWriter json(out);
  json.object([&] {
    json.key("schema_version").number(schema_version);
    write_verdict_json(json, sheet.tally);
    json.key("modules").objects(sheet.modules,
                                [&](const ModuleInfo& module) { write_module(json, module); });
    json.key("kernels").objects(sheet.kernels,
                                [&](const Kernel& kernel) { write_kernel(json, kernel); });
    write_rowless(json, sheet.rowless, Drivers::saved);
    if (sheet.omitted_rows != 0) {
      json.key("omitted_rows").number(sheet.omitted_rows);
    }
    if (sheet.groups) {
      json.key("groups").objects(*sheet.groups, [&](const Group& group) {
        json.key("name").text(group.name);
        json.key("instantiations").number(group.instantiations);
        json.key("rows").number(group.rows);
        json.key("copies").number(group.copies);
        json.key("copied_code_bytes").number(group.copied_code_bytes);
        json.key("usage").object([&] { write_figures(json, group.usage); });
      });
    }
    json.key("omissions").objects(sheet.omissions, [&](const Omission& omission) {
      write_omission(json, omission);
    });
    write_findings_json(json, "findings", sheet.findings);
    if (!sheet.allowed.empty()) {
      write_findings_json(json, "allowed", sheet.allowed);
    }
  });
}

} // namespace ptxres
