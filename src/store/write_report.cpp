#include "ptxres/store/json_parts.h"
#include "ptxres/store/store.h"
#include "ptxres/store/stored_json.h"
#include "ptxres/support/text.h"

namespace ptxres {
namespace {

std::optional<std::uint64_t> line_of(const Location& location) {
  return location.line == 0 ? std::nullopt : std::optional<std::uint64_t>(location.line);
}

void write_location(JsonWriter& json, const Location& location) {
  json.object([&] {
    json.key("file").text(location.file);
    json.key("line").number(line_of(location));
  });
}

/// Parameters go without `owner`, which is always their kernel.
void write_layout(JsonWriter& json, const Layout& layout, bool with_owner = true) {
  json.objects(layout, [&](const Slot& slot) {
    const bool is_variable = slot.kind == SlotKind::variable;
    json.key("kind").text(slot_kind_names.at(static_cast<std::size_t>(slot.kind)));
    if (is_variable) {
      json.key("name").text(slot.name);
    }
    json.key("offset").number(slot.offset);
    json.key("size").number(slot.size);
    if (is_variable) {
      json.key("align").number(slot.align);
      json.key("line").number(slot.line);
      json.key("element_size").number(slot.element_size);
      json.key("referenced").flag(slot.referenced);
    }
    if (is_variable && with_owner) {
      json.key("owner").text_or_null(slot.owner);
    }
    if (!slot.reason.empty()) {
      json.key("reason").text(slot.reason);
    }
    if (!slot.source.file.empty()) {
      write_location(json.key("source"), slot.source);
    }
  });
}

/// What `explain` needs beyond the figures.
void write_details(JsonWriter& json, const Kernel& kernel) {
  write_allocations(json, kernel);
  if (const std::optional<Ledger>& ledger = kernel.predicted) {
    json.key("virtual_registers").number(ledger->virtual_registers);
    json.key("reorder_saving_bytes").number(ledger->reorder_saving);
    json.key("dynamic_arrays").texts(ledger->dynamic_arrays);
    json.key("unbounded_stack").text_or_null(ledger->unbounded_stack);
  }
  if (const std::optional<Measurement>& measured = kernel.measured) {
    json.key("constant_banks").objects(measured->banks, [&](const auto& bank) {
      json.key("bank").number(bank.first);
      json.key("size").number(bank.second);
    });
    if (measured->paired_by_name) {
      json.key("paired_by_name").flag(true);
    }
    if (measured->may_use_dynamic && !kernel.predicted) {
      json.key("may_use_dynamic").flag(*measured->may_use_dynamic);
    }
    if (measured->lmem_bytes) {
      json.key("lmem_bytes").number(measured->lmem_bytes);
    }
    if (const auto& terms = measured->smem_terms) {
      json.key("smem_terms").object([&json, pair = *terms] {
        json.key("first").number(pair.first);
        json.key("second").number(pair.second);
      });
    }
  }
}

void write_record(JsonWriter& json, const LaunchRecord& record) {
  write_configuration(json, record);
  if (const std::optional<LaunchSite>& site = record.site) {
    json.key("site").object([&json, &place = *site] {
      json.key("function").text_or_null(place.function);
      json.key("address").number(place.address);
    });
  }
  json.key("count").number(record.count);
  record.seconds ? json.key("seconds").real(*record.seconds) : json.key("seconds").null();
}

void write_ranges(JsonWriter& json, const Kernel& kernel) {
  json.key("lower_bounds").array(kernel.ranges, [&](const auto& range) {
    if (can_exceed_usage(kernel, range.first)) {
      json.text(info_of(range.first).name);
    }
  });
  json.key("ranges").object([&] {
    for (const auto& [metric, bound] : kernel.ranges) {
      write_range(json.key(info_of(metric).name), bound);
    }
  });
}

void write_inference(JsonWriter& json, const Inference& inference) {
  write_inference_method(json, inference);
  json.key("conditional").flag(inference.is_conditional);
  json.key("unsettled")
      .text_or_null(inference.unsettled
                        ? unsettled_names.at(static_cast<std::size_t>(*inference.unsettled))
                        : "");
  if (!inference.opcode.empty()) {
    json.key("opcode").text(inference.opcode);
    write_location(json.key("furthest"), inference.furthest);
  }
}

void write_halves(JsonWriter& json, const Kernel& kernel) {
  const Ledger no_ledger;
  const Ledger& ledger = kernel.predicted ? *kernel.predicted : no_ledger;
  json.key("predicted").object_or_null(kernel.predicted, [&](const Ledger& predicted) {
    write_figures(json, predicted.figures);
  });
  json.key("measured").object_or_null(kernel.measured, [&](const Measurement& measured) {
    json.key("source").text(source_names.at(static_cast<std::size_t>(measured.source)));
    write_figures(json, measured.figures);
  });
  json.key("provisional").flag(is_provisional(kernel));
  write_metric_names(json.key("estimates"), ledger.estimates);
  write_ranges(json, kernel);
  json.key("differences").objects(kernel.differences, [&](const Difference& difference) {
    json.key("metric").text(info_of(difference.metric).name);
    json.key("delta").integer(difference.delta);
    json.key("cause").text(difference.cause.empty() ? unexplained : difference.cause);
    json.key("message").text(difference.message);
  });
  json.key("layout").object([&] {
    write_layout(json.key("shared"), ledger.shared);
    write_layout(json.key("param"), ledger.param, false);
    write_layout(json.key("local"), ledger.local);
  });
}

void write_variant(JsonWriter& json, const Variant& variant) {
  json.key("settings").object([&] {
    for (const auto& [name, value] : variant.settings) {
      json.escaped_key(name);
      if (const std::optional<std::uint64_t> number = parse_number(value)) {
        json.number(*number);
      } else {
        is_one_of(value, {"true", "false"}) ? json.flag(value == "true") : json.text(value);
      }
    }
  });
  json.key("chosen");
  variant.chosen ? json.flag(*variant.chosen) : json.null();
}

} // namespace

void write_module(JsonWriter& json, const ModuleInfo& module) {
  json.key("path").text(module.origin.path);
  json.key("member").text_or_null(part_name(module.origin));
  write_arch(json.key("arch"), module.arch);
  json.key("ptx_version").text_or_null(module.ptx_version ? to_string(*module.ptx_version) : "");
  write_toolchain(json.key("toolchain"), module.toolchain);
  json.key("layout").object([&] {
    write_layout(json.key("const"), module.ledger.constants);
    write_layout(json.key("global"), module.ledger.globals);
  });
  if (module.is_debug) {
    json.key("debug").flag(*module.is_debug);
  }
  json.key("unused_shared").texts(module.ledger.unused_shared);
}

void write_kernel(JsonWriter& json, const Kernel& kernel) {
  write_identity(json, kernel);
  write_arch(json.key("target"), kernel.target);
  json.key("module").number(kernel.module);
  write_location(json.key("location"), kernel.location);
  json.key("usage").object([&] { write_figures(json, kernel.usage); });
  write_halves(json, kernel);
  json.key("callees").objects(kernel.callees, [&](const Callee& callee) {
    json.key("name").text(callee.name);
    json.key("local_bytes").number(callee.local_bytes);
    json.key("frame_bytes").number(callee.frame_bytes);
    json.key("spill_store_bytes").number(callee.spill_store_bytes);
    json.key("spill_load_bytes").number(callee.spill_load_bytes);
  });
  json.key("limits").object([&] { write_known_figures(json, kernel.limits); });
  json.key("bounds").object([&] {
    for (const auto& [name, block] : {std::pair("required_block", kernel.bounds.required),
                                      std::pair("max_block", kernel.bounds.maximum),
                                      std::pair("given_block", kernel.settings.block)}) {
      json.key(name).text_or_null(block ? to_string(*block) : "");
    }
    json.key("min_blocks").number(kernel.bounds.min_blocks);
    json.key("max_registers").number(kernel.bounds.max_registers);
    write_launch_settings(json, kernel);
  });
  if (!kernel.gpus.empty()) {
    json.key("gpus").array(kernel.gpus, [&](const Gpu& gpu) { json.text(gpu.label); });
  }
  write_stored(json, kernel.stored, Drivers::saved);
  write_launch(json.key("launch"), kernel);
  json.key("recorded_launches").objects(kernel.launches, [&](const LaunchRecord& record) {
    write_record(json, record);
  });
  if (const std::optional<HostLaunches>& host = kernel.host) {
    json.key("host_launches").object([&json, &kernel, &read = *host] {
      json.key("sites").number(static_cast<std::uint64_t>(
          std::ranges::count(kernel.launches, Recorder::host, &LaunchRecord::source)));
      write_host_launches(json, read);
    });
  }
  if (kernel.has_other_launches) {
    json.key("has_other_launches").flag(true);
  }
  if (kernel.variant) {
    json.key("variant").object([&] { write_variant(json, *kernel.variant); });
  }
  if (const Inference* const inference = inference_of(kernel)) {
    json.key("inference").object([&] { write_inference(json, *inference); });
  }
  json.key("details").object([&] { write_details(json, kernel); });
}

void write_omission(JsonWriter& json, const Omission& omission) {
  json.key("rule").text(info_of(omission.rule).name);
  json.key("kernel").text_or_null(omission.kernel);
  json.key("file").text_or_null(omission.location.file);
  json.key("line").number(line_of(omission.location));
  json.key("count").number(omission.count);
  json.key("reason").text(omission.reason);
}

} // namespace ptxres
