#include "ptxres/store/json_parts.h"

namespace ptxres {

void write_figures(JsonWriter& json, const Figures& figures) {
  for (const MetricInfo& info : metric_table) {
    json.key(info.name).number(figures[info.metric]);
  }
}

void write_known_figures(JsonWriter& json, const Figures& figures) {
  for (const MetricInfo& info : metric_table) {
    if (figures[info.metric]) {
      json.key(info.name).number(figures[info.metric]);
    }
  }
}

void write_metric_names(JsonWriter& json, const MetricSet& metrics) {
  json.array(metric_table, [&](const MetricInfo& info) {
    if (metrics.has(info.metric)) {
      json.text(info.name);
    }
  });
}

void write_arch(JsonWriter& json, const std::optional<Arch>& arch) {
  json.text_or_null(arch ? to_string(*arch) : "");
}

void write_toolchain(JsonWriter& json, const Toolchain& toolchain) {
  json.object([&] {
    for (const auto& [name, value] :
         {std::pair("tool", &toolchain.tool), std::pair("version", &toolchain.version),
          std::pair("options", &toolchain.options)}) {
      if (!value->empty()) {
        json.key(name).text(*value);
      }
    }
  });
}

void write_inference_method(JsonWriter& json, const Inference& inference) {
  json.key("version").number(inference.version);
  json.key("minimums")
      .objects(
          std::span(inference.sizes).first(inference.knows_block() ? inference.sizes.size() : 0),
          [&](const BlockSizes& sizes) {
            json.key("block").text(to_string(sizes.block.value()));
            json.key("bytes").number(sizes.least);
            json.key("likely_bytes").number(sizes.likely);
            json.key("max_bytes").number(sizes.most);
          });
}

void write_range(JsonWriter& json, const Bound& bound) {
  json.object([&] {
    json.key("least").number(bound.least);
    json.key("most").number(bound.most);
    if (bound.likely) {
      json.key("likely").number(bound.likely);
    }
    if (!bound.is_exact()) {
      json.key("reason").text(reason_names.at(static_cast<std::size_t>(bound.reason)));
    }
  });
}

void write_launch_settings(JsonWriter& json, const Kernel& kernel) {
  const LaunchSettings& given = kernel.settings;
  for (const auto& [name, value] :
       {std::pair("required_cluster", kernel.bounds.cluster),
        std::pair("max_cluster", kernel.bounds.max_cluster),
        std::pair("given_cluster", given.cluster), std::pair("given_carveout", given.carveout),
        std::pair("given_dynamic_shared_bytes", given.dynamic_shared_bytes)}) {
    if (value) {
      json.key(name).number(value);
    }
  }
  if (kernel.bounds.needs_cluster) {
    json.key("explicit_cluster").flag(true);
  }
}

void write_configuration(JsonWriter& json, const LaunchRecord& record) {
  json.key("source").text(recorder_names.at(static_cast<std::size_t>(record.source)));
  json.key("block").text_or_null(record.block ? to_string(*record.block) : "");
  json.key("dynamic_shared_bytes").number(record.dynamic_shared_bytes);
  json.key("cluster").number(record.cluster);
  if (record.total_shared_bytes) {
    json.key("total_shared_bytes").number(record.total_shared_bytes);
  }
  if (record.rounding_bytes != 0) {
    json.key("rounding_bytes").number(record.rounding_bytes);
  }
  if (record.is_of_other_build) {
    json.key("other_build").flag(true);
  }
}

void write_host_launches(JsonWriter& json, const HostLaunches& host) {
  json.key("complete").flag(host.gap == LaunchGap::none);
  json.key("opt_in_bytes").number(host.opt_in_bytes);
  if (host.gap != LaunchGap::none) {
    json.key("gap").text(launch_gap_names.at(static_cast<std::size_t>(host.gap)));
  }
  if (!host.default_limit_may_apply) {
    json.key("always_opts_in").flag(true);
  }
}

void write_allocations(JsonWriter& json, const Kernel& kernel) {
  if (allocates_tensor_memory(kernel) || kernel.usage[Metric::tensor_memory_columns] > 0) {
    json.key("allocates_tensor_memory").flag(true);
  }
  if (const std::optional<std::vector<RegisterShare>> shares = register_shares_of(kernel)) {
    json.key("register_shares").objects(*shares, [&](const RegisterShare& share) {
      json.key("lowered_to").number(share.lowered_to);
      json.key("raised_to").number(share.raised_to);
      json.key("varies").flag(share.varies);
    });
  }
}

void write_verdict_json(JsonWriter& json, const Tally& tally) {
  json.key("verdict").object([&] {
    json.key("status").text(status_names.at(static_cast<std::size_t>(tally.status)));
    json.key("within").number(tally.within);
    json.key("over").number(tally.over);
    json.key("open").number(tally.open);
    json.key("allowed").number(tally.allowed);
  });
}

void write_launch(JsonWriter& json, const Kernel& kernel) {
  json.object_or_null(kernel.launch, [&](const Launch& launch) {
    json.key("block").number(launch.block);
    json.key("block_is_best").flag(launch.block_is_best);
    json.key("blocks_per_sm").number(launch.blocks_per_sm);
    json.key("occupancy").real(launch.occupancy);
    json.key("upper_bound").flag(!kernel.occupancy.is_exact());
    json.key("least_occupancy")
        .real(kernel.occupancy.is_exact() ? launch.occupancy
                                          : occupancy_fraction(kernel.occupancy.least));
    json.key("limiters").array(launch.limiters, [&](Limiter limiter) {
      json.text(limiter_names.at(static_cast<std::size_t>(limiter)));
    });
    json.key("max_block").number(launch.max_block);
    json.key("launches").flag(launch.launches());
    json.key("needs_opt_in").flag(launch.needs_opt_in);
    json.key("needs_non_portable_cluster").flag(launch.needs_non_portable_cluster);
    json.key("obstacles").texts(launch.obstacles);
    json.key("caveats").texts(launch.caveats);
    json.key("cluster").number(launch.cluster);
    json.key("carveout_bytes").number(launch.carveout_bytes);
    json.key("gpu").text_or_null(launch.gpu);
    json.key("stack_reserved_bytes").number(launch.stack_reserved_bytes);
    json.key("max_cooperative_grid").number(launch.max_cooperative_grid);
    json.key("block_limits").object([&] {
      for (std::size_t i = 0; i < limiter_names.size(); ++i) {
        json.key(limiter_names.at(i)).number(launch.limits.at(i));
      }
    });
    for (const auto& step :
         {std::pair("to_gain", &launch.to_gain), std::pair("to_lose", &launch.to_lose)}) {
      json.key(step.first).object([&] {
        json.key("registers").number(step.second->registers);
        json.key("shared_bytes").number(step.second->shared_bytes);
      });
    }
  });
}

void write_identity(JsonWriter& json, const Kernel& kernel) {
  json.key("name").text(kernel.name);
  json.key("demangled").text(kernel.demangled);
  json.key("id").text(to_string(kernel.id));
  json.key("path").text(kernel.path);
  write_arch(json.key("arch"), kernel.arch);
}

void write_findings_json(JsonWriter& json, std::string_view key,
                         const std::vector<Finding>& findings) {
  const auto known = [](std::uint32_t position) {
    return position == 0 ? std::nullopt : std::optional<std::uint64_t>(position);
  };
  json.key(key).objects(findings, [&](const Finding& finding) {
    json.key("rule").text(info_of(finding.rule).name);
    json.key("severity").text(severity_names.at(static_cast<std::size_t>(finding.severity)));
    json.key("kernel").text_or_null(finding.kernel);
    json.key("row").number(finding.row);
    json.key("metric").text_or_null(finding.metric ? info_of(*finding.metric).name : "");
    json.key("value").number(finding.value);
    json.key("limit").number(finding.limit);
    json.key("file").text_or_null(finding.location.file);
    json.key("line").number(known(finding.location.line));
    json.key("column").number(known(finding.location.column));
    json.key("count").number(finding.count);
    json.key("message").text(finding.message);
  });
}

} // namespace ptxres
