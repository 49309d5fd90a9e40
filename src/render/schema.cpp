#include "ptxres/render/formats.h"
#include "ptxres/support/text.h"
#include "schema.json.h"

namespace ptxres {

std::string schema_text() {
  std::vector<std::string> properties;
  std::vector<std::string> names;
  std::vector<std::string> required;
  for (const MetricInfo& info : metric_table) {
    properties.push_back(formatted(R"("{}": {{"$ref": "#/$defs/figure", "description": "{}"}})",
                                   info.name, info.meaning));
    names.push_back(formatted("\"{}\"", info.name));
    if (is_original(info.metric)) {
      required.push_back(names.back());
    }
  }
  std::string text =
      replace_all(schema_json, R"("@METRIC_PROPERTIES@": true)", join(properties, ",\n        "));
  text = replace_all(text, R"("@REQUIRED_METRICS@")", join(required, ", "));
  return replace_all(text, R"("@METRIC_NAMES@")", join(names, ", "));
}

} // namespace ptxres
