#include "ptxres/store/stored_json.h"

#include <algorithm>

namespace ptxres {
namespace {

/// In an order that does not depend on that of the compiler's flags.
void write_code(JsonWriter& json, std::vector<GpuCode> stored, Drivers drivers) {
  std::ranges::stable_sort(stored, {}, [](const GpuCode& code) {
    return std::tuple(code.needs_link, code.is_ptx, code.arch.number, code.arch.suffix);
  });
  json.objects(stored, [&](const GpuCode& code) {
    json.key("name").text(to_string(code));
    if (code.needs_cuda && drivers == Drivers::saved) {
      json.key("needs_cuda").text(to_string(*code.needs_cuda));
    }
    if (code.needs_link) {
      json.key("needs_link").flag(true);
    }
    if (code.lacks_kernel) {
      json.key("lacks_kernel").flag(true);
    }
  });
}

std::vector<GpuCode> read_code(const JsonNode& node) {
  std::vector<GpuCode> stored;
  node.each([&](const JsonNode& item) {
    const std::string name = item["name"].text();
    const std::optional<Arch> arch = parse_arch(name);
    if (!arch) {
      throw item.fault("code with a name such as sm_80 or compute_80");
    }
    stored.push_back({*arch, name.starts_with("compute"), item["needs_link"].flag(),
                      item["lacks_kernel"].flag(), parse_version(item["needs_cuda"].text())});
  });
  return stored;
}

} // namespace

void write_stored(JsonWriter& json, const StoredCode& stored, Drivers drivers) {
  if (stored.code.empty()) {
    return;
  }
  json.key("stored").object([&] {
    json.key("in").text(holder_names.at(static_cast<std::size_t>(stored.holder)));
    write_code(json.key("code"), stored.code, drivers);
    if (!stored.linked_with.empty()) {
      json.key("linked_with").array(stored.linked_with, [&](const std::vector<GpuCode>& object) {
        write_code(json, object, drivers);
      });
    }
  });
}

void write_rowless(JsonWriter& json, std::span<const ListedKernel> kernels, Drivers drivers) {
  if (kernels.empty()) {
    return;
  }
  json.key("kernels_without_rows").objects(kernels, [&](const ListedKernel& kernel) {
    json.key("name").text(kernel.name);
    json.key("path").text(kernel.path);
    if (!kernel.part.empty()) {
      json.key("member").text(kernel.part);
    }
    write_stored(json, kernel.stored, drivers);
  });
}

StoredCode read_stored(const JsonNode& node) {
  if (!node) {
    return {};
  }
  StoredCode stored{static_cast<CodeHolder>(node["in"].one_of(holder_names)),
                    read_code(node["code"])};
  node["linked_with"].each(
      [&](const JsonNode& object) { stored.linked_with.push_back(read_code(object)); });
  return stored;
}

ListedKernel read_rowless(const JsonNode& node) {
  return {node["name"].text(), node["path"].text(), node["member"].text(),
          read_stored(node["stored"])};
}

} // namespace ptxres
