#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ptxres {

enum class Metric : std::uint8_t {
  shared_bytes,
  dynamic_shared_bytes,
  total_shared_bytes,
  param_bytes,
  cmem0_bytes,
  const_bytes,
  const_referenced_bytes,
  global_bytes,
  local_bytes,
  registers,
  barriers,
  code_bytes,
  frame_bytes,
  stack_bytes,
  spill_store_bytes,
  spill_load_bytes,
  dynamic_shared_min_bytes,
  dynamic_shared_likely_bytes,
  tensor_memory_columns,
  dynamic_shared_max_bytes,
  global_data_bytes,
};

struct MetricInfo {
  Metric metric;
  /// The spelling in JSON, CSV, budget files and options.
  std::string_view name;
  /// The spelling in sentences.
  std::string_view label;
  std::string_view meaning;
  /// The metric whose growth this one's usually repeats, itself if it stands alone, or nothing if
  /// its growth is no regression.
  std::optional<Metric> gated_as;
};

inline constexpr auto metric_table = std::to_array<MetricInfo>({
    {Metric::shared_bytes, "shared_bytes", "shared", "Static shared memory, as ptxas -v counts it",
     Metric::shared_bytes},
    {Metric::dynamic_shared_bytes, "dynamic_shared_bytes", "dynamic shared",
     "Shared memory given at launch", Metric::dynamic_shared_bytes},
    {Metric::total_shared_bytes, "total_shared_bytes", "total shared",
     "Static plus given or proven dynamic shared memory", Metric::shared_bytes},
    {Metric::param_bytes, "param_bytes", "param", "The parameters with their padding",
     Metric::param_bytes},
    {Metric::cmem0_bytes, "cmem0_bytes", "cmem[0]", "All of constant bank 0", Metric::param_bytes},
    {Metric::const_bytes, "const_bytes", "const", "The module's user constants",
     Metric::const_bytes},
    {Metric::const_referenced_bytes, "const_referenced_bytes", "referenced const",
     "The constants that the kernel reaches", Metric::const_bytes},
    {Metric::global_bytes, "global_bytes", "global", "The module's global variables",
     Metric::global_data_bytes},
    {Metric::local_bytes, "local_bytes", "local", "The .local variables that the kernel reaches",
     Metric::stack_bytes},
    {Metric::registers, "registers", "registers", "Physical registers per thread",
     Metric::registers},
    {Metric::barriers, "barriers", "barriers", "The highest named barrier, plus one", std::nullopt},
    {Metric::code_bytes, "code_bytes", "code", "Machine code size", std::nullopt},
    {Metric::frame_bytes, "frame_bytes", "frame",
     "The stack frame that ptxas prints for the kernel", Metric::stack_bytes},
    {Metric::stack_bytes, "stack_bytes", "stack", "The stack with all callees",
     Metric::stack_bytes},
    {Metric::spill_store_bytes, "spill_store_bytes", "spill stores",
     "Bytes of spill stores in the code", Metric::spill_store_bytes},
    {Metric::spill_load_bytes, "spill_load_bytes", "spill loads",
     "Bytes of spill loads in the code", Metric::spill_load_bytes},
    {Metric::dynamic_shared_min_bytes, "dynamic_shared_min_bytes", "least dynamic shared",
     "The dynamic shared memory that it is proven to touch", Metric::dynamic_shared_bytes},
    {Metric::dynamic_shared_likely_bytes, "dynamic_shared_likely_bytes", "likely dynamic shared",
     "The dynamic shared memory that some path touches", Metric::dynamic_shared_bytes},
    {Metric::tensor_memory_columns, "tensor_memory_columns", "tensor memory columns",
     "The columns of tensor memory that a block holds at once", Metric::tensor_memory_columns},
    {Metric::dynamic_shared_max_bytes, "dynamic_shared_max_bytes", "most dynamic shared",
     "The dynamic shared memory that no path goes past", Metric::dynamic_shared_bytes},
    {Metric::global_data_bytes, "global_data_bytes", "global data",
     "The module's global variables, without strings, empty objects and padding",
     Metric::global_data_bytes},
});

constexpr bool is_inferred(Metric metric) {
  return metric == Metric::dynamic_shared_min_bytes ||
         metric == Metric::dynamic_shared_likely_bytes ||
         metric == Metric::dynamic_shared_max_bytes;
}

constexpr const MetricInfo& info_of(Metric metric) {
  return metric_table.at(static_cast<std::size_t>(metric));
}

std::optional<Metric> find_metric(std::string_view name);
/// For what a user typed: also takes short forms such as `smem` and `regs`, and throws with the
/// nearest spelling.
Metric require_metric(std::string_view name);

class MetricSet {
public:
  [[nodiscard]] bool has(Metric metric) const { return (bits_ & bit(metric)) != 0; }
  [[nodiscard]] bool empty() const { return bits_ == 0; }
  void add(Metric metric) { bits_ |= bit(metric); }
  void remove(Metric metric) { bits_ &= ~bit(metric); }
  bool operator==(const MetricSet&) const = default;

private:
  static std::uint32_t bit(Metric metric) { return 1U << static_cast<unsigned>(metric); }
  std::uint32_t bits_ = 0;
};

/// A value, or "unknown", for every metric.
class Figures {
public:
  [[nodiscard]] std::optional<std::uint64_t> operator[](Metric metric) const {
    return known_.has(metric) ? std::optional(values_.at(static_cast<std::size_t>(metric)))
                              : std::nullopt;
  }

  void set(Metric metric, std::optional<std::uint64_t> value) {
    values_.at(static_cast<std::size_t>(metric)) = value.value_or(0);
    if (value) {
      known_.add(metric);
    } else {
      known_.remove(metric);
    }
  }

  /// Takes from `other` each figure that is unknown here.
  void fill_from(const Figures& other);

  bool operator==(const Figures&) const = default;

private:
  std::array<std::uint64_t, metric_table.size()> values_{};
  MetricSet known_;
};

} // namespace ptxres
