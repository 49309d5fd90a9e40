#include "ptxres/render/formats.h"
#include "ptxres/render/gpu_matrix.h"
#include "ptxres/store/json_parts.h"

#include <algorithm>

namespace ptxres {
namespace {

template <typename Members>
void write_document(Output& out, const Sheet& sheet, const Members& members) {
  JsonWriter json(out);
  json.object([&] {
    json.key("schema_version").number(schema_version);
    write_verdict_json(json, sheet.tally);
    members(json);
    write_findings_json(json, "findings", sheet.findings);
  });
}

void write_change(JsonWriter& json, const MetricChange& change) {
  json.key("metric").text(info_of(change.metric).name);
  json.key("old").number(change.before);
  json.key("new").number(change.after);
  json.key("delta").integer(change.delta());
  json.key("regression").flag(change.regression);
  json.key("causes").texts(change.causes);
}

void write_trial(JsonWriter& json, const Tuning& tuning, const Trial& trial) {
  json.key("launch_bounds").text_or_null(launch_bounds_text(tuning, trial));
  json.key("min_blocks").number(trial.min_blocks);
  json.key("register_cap").number(trial.register_cap);
  for (const auto& [name, value] : {std::pair("registers", trial.registers),
                                    std::pair("spill_store_bytes", trial.spill_store_bytes),
                                    std::pair("spill_load_bytes", trial.spill_load_bytes)}) {
    json.key(name).number(trial.refusal.empty() ? std::optional(value) : std::nullopt);
  }
  json.key("blocks_per_sm").number(trial.blocks_per_sm);
  json.key("occupancy").real(trial.occupancy);
  json.key("refusal").text_or_null(trial.refusal);
}

void write_source(JsonWriter& json, const InlineChain& chain) {
  json.key("file").text_or_null(chain.empty() ? "" : chain.front().file);
  json.key("line").number(chain.empty() ? std::nullopt
                                        : std::optional<std::uint64_t>(chain.front().line));
  json.key("inlined_at")
      .objects(std::span(chain).subspan(std::min<std::size_t>(chain.size(), 1)),
               [&](const Location& link) {
                 json.key("file").text(link.file);
                 json.key("line").number(link.line);
               });
}

void write_code(JsonWriter& json, const Kernel& kernel, const Disassembly& code, bool listing) {
  write_identity(json, kernel);
  json.key("virtual_registers")
      .number(kernel.predicted ? std::optional(kernel.predicted->virtual_registers) : std::nullopt);
  json.key("registers").number(kernel.usage[Metric::registers]);
  json.key("peak_live_registers").number(code.peak_live_registers);
  json.key("why_no_live_registers").text_or_null(code.why_no_live_registers);
  json.key("spill_store_bytes").number(code.spill_store_bytes);
  json.key("spill_load_bytes").number(code.spill_load_bytes);
  json.key("lines").objects(code.lines, [&](const LineUsage& line) {
    write_source(json, line.source);
    json.key("instructions").number(line.instructions);
    json.key("peak_live_registers").number(line.peak_live_registers);
    json.key("spill_store_bytes")
        .number(code.spill_store_bytes ? std::optional(line.spill_store_bytes) : std::nullopt);
    json.key("spill_load_bytes")
        .number(code.spill_load_bytes ? std::optional(line.spill_load_bytes) : std::nullopt);
    json.key("spill_loop_depth").number(line.spill_loop_depth);
    json.key("local_stores").number(line.local_stores);
    json.key("local_loads").number(line.local_loads);
  });
  json.key("mix").objects(code.mix, [&](const MixRow& row) {
    json.key("class").text(row.kind);
    json.key("bits").number(row.bits == 0 ? std::nullopt : std::optional(row.bits));
    json.key("ptx").number(row.ptx);
    json.key("sass").number(row.sass);
  });
  if (listing) {
    json.key("listing").objects(code.instructions, [&](const SassInstruction& instruction) {
      json.key("offset").number(instruction.offset);
      json.key("text").text(instruction.text);
      write_source(json, instruction.source);
      json.key("live_registers").number(instruction.live_registers);
      json.key("loop_depth").number(instruction.loop_depth);
      json.key("spill").flag(instruction.spill_store_bytes + instruction.spill_load_bytes != 0);
    });
  }
}

} // namespace

void write_diff_json(Output& out, const Report& before, const Sheet& after, const Diff& diff) {
  write_document(out, after, [&](JsonWriter& json) {
    json.key("changed").objects(diff.changed, [&](const KernelChange& kernel) {
      write_identity(json, after.kernels[kernel.new_row]);
      json.key("old_name").text(before.kernels[kernel.old_row].name);
      json.key("regression").flag(std::ranges::any_of(kernel.changes, &MetricChange::regression));
      json.key("changes").objects(kernel.changes,
                                  [&](const MetricChange& change) { write_change(json, change); });
      json.key("consequences").texts(kernel.consequences);
    });
    const auto write_rows = [&](std::string_view name, std::span<const Kernel> kernels,
                                const std::vector<std::size_t>& rows) {
      json.key(name).objects(rows, [&](std::size_t row) {
        write_identity(json, kernels[row]);
        json.key("usage").object([&] { write_figures(json, kernels[row].usage); });
      });
    };
    write_rows("added", after.kernels, diff.added);
    write_rows("removed", before.kernels, diff.removed);
    json.key("unchanged").number(diff.unchanged);
  });
}

void write_gpus_json(Output& out, const Sheet& sheet) {
  const GpuMatrix& matrix = sheet.matrix;
  write_document(out, sheet, [&](JsonWriter& json) {
    json.key("gpus").objects(matrix.gpus, [&](const GpuRow& row) {
      json.key("gpu").text(row.gpu.label);
      write_arch(json.key("arch"), row.gpu.arch);
      auto path = matrix.paths.begin();
      json.key("files").objects(row.files, [&](const FileOnGpu& file) {
        json.key("path").text(*path++);
        json.key("native").number(file.native);
        json.key("jit").number(file.jit);
        json.key("no_code").number(file.no_code);
        json.key("cannot_launch").number(file.cannot_launch);
        json.key("unknown").number(file.unknown);
        json.key("needs_cuda").text_or_null(file.needs_cuda ? to_string(*file.needs_cuda) : "");
      });
    });
    json.key("stored").objects(matrix.stored, [&](const StoredBytes& entries) {
      json.key("path").text(entries.path);
      write_arch(json.key("arch"), entries.arch);
      json.key("kind").text(entries.kind);
      json.key("entries").number(entries.entries);
      json.key("bytes").number(entries.bytes);
      json.key("inflated_bytes").number(entries.inflated_bytes);
    });
  });
}

void write_launches_json(Output& out, const Sheet& sheet) {
  write_document(out, sheet, [&](JsonWriter& json) {
    write_arch(json.key("arch"), sheet.kernels.front().arch);
    write_launch(json.key("launch"), sheet.kernels.front());
    json.key("architectures").objects(sheet.kernels, [&](const Kernel& kernel) {
      write_arch(json.key("arch"), kernel.arch);
      write_launch(json.key("launch"), kernel);
    });
  });
}

void write_tunings_json(Output& out, const Sheet& sheet, std::span<const Tuning> tunings) {
  write_document(out, sheet, [&](JsonWriter& json) {
    json.key("kernels").objects(tunings, [&](const Tuning& tuning) {
      write_identity(json, sheet.kernels[tuning.row]);
      json.key("block").number(tuning.block);
      json.key("trials").objects(tuning.trials,
                                 [&](const Trial& trial) { write_trial(json, tuning, trial); });
      json.key("advice").object_or_null(
          tuning.advice, [&](std::size_t best) { write_trial(json, tuning, tuning.trials[best]); });
    });
  });
}

void write_disassembly_json(Output& out, const Sheet& sheet, std::span<const Disassembly> kernels,
                            bool listing) {
  write_document(out, sheet, [&](JsonWriter& json) {
    json.key("kernels").objects(kernels, [&](const Disassembly& code) {
      write_code(json, sheet.kernels[code.row], code, listing);
    });
  });
}

} // namespace ptxres
