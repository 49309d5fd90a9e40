#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/io/json_writer.h"
#include "ptxres/tools/cache.h"
#include "ptxres/tools/locate.h"

namespace ptxres {
namespace {

struct Diagnosis {
  std::string_view name;
  std::string_view purpose;
  std::string chosen;
  /// Its path is empty if it is missing.
  Tool tool;
  std::string version;
};

void write_text(Output& out, const Terminal& terminal, std::span<const Diagnosis> tools) {
  for (const Diagnosis& found : tools) {
    const bool works = !found.version.empty();
    out.line("{} {}, for {}", painted(terminal, Ink::bold, found.name),
             painted(terminal, works ? Ink::green : Ink::yellow,
                     works                     ? found.version
                     : found.tool.path.empty() ? "is missing"
                                               : "gives no version"),
             found.purpose);
    write_paragraph(out, terminal, 2,
                    found.tool.path.empty()
                        ? missing_tool_message(found.name, found.chosen)
                        : formatted("{}, from {}", found.tool.path, found.tool.found_by));
    if (const std::optional<Version> release = parse_version(found.version);
        release && found.name == "ptxas") {
      out.line("  assembles for {} and later", to_string(oldest_arch(*release)));
    }
  }
  const std::string cache = Cache::default_folder();
  out.line("{} {}", painted(terminal, Ink::bold, "cache"),
           cache.empty() ? "none: neither XDG_CACHE_HOME nor HOME is set" : printable(cache));
  write_paragraph(out << '\n', terminal, 0,
                  "PTX, logs and binaries can be read with none of these.");
}

void write_json(Output& out, std::span<const Diagnosis> tools) {
  JsonWriter json(out);
  json.object([&] {
    json.key("schema_version").number(schema_version);
    json.key("tools").objects(tools, [&](const Diagnosis& found) {
      json.key("name").text(found.name);
      json.key("path").text_or_null(found.tool.path);
      json.key("version").text_or_null(found.version);
    });
    json.key("cache").text_or_null(Cache::default_folder());
  });
}

} // namespace

ExitCode run_doctor(const Options& options) {
  const ToolOptions& chosen = options.gather.tools;
  std::array tools{Diagnosis{"ptxas", "the measured half of PTX, and tune", chosen.ptxas},
                   Diagnosis{"nvcc", ".cu files and compile_commands.json", chosen.nvcc},
                   Diagnosis{"nvdisasm", "sass", chosen.nvdisasm}};
  for (Diagnosis& found : tools) {
    found.tool = locate_tool(found.name, found.chosen).value_or(Tool{});
    try {
      found.version = found.tool.path.empty() ? "" : tool_version(found.tool, chosen.time_limit);
    } catch (const Error& error) {
      found.tool.found_by += formatted(" ({})", error.what());
    }
  }
  return deliver(options, {}, [&](Output& out, const Terminal& terminal) {
    if (options.format == Format::text) {
      write_text(out, terminal, tools);
    } else {
      write_json(out, tools);
    }
  });
}

} // namespace ptxres
