#include "ptxres/render/formats.h"
#include "ptxres/support/text.h"
#include "schema.json.h"

namespace ptxres {

std::string schema_text() {
  std::vector<std::string> properties;
  std::vector<std::string> names;

  for (const MetricInfo& info : metric_table) {
    properties.push_back(formatted(R"("{}": {{"$ref": "#/$defs/figure", "description": "{}"}})",
                                   info.name, info.meaning));
    names.push_back(formatted("\"{}\"", info.name));
  }
  const std::string text =
      replace_all(schema_json, R"("@METRIC_PROPERTIES@": true)", join(properties, ",\n        "));

  return replace_all(text, R"("@METRIC_NAMES@")", join(names, ", "));
}

} // namespace ptxres
