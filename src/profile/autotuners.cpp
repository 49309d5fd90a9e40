#include "ptxres/profile/autotuners.h"

#include "ptxres/profile/compilers.h"
#include "ptxres/support/io/json.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <limits>

namespace ptxres {
namespace {

constexpr std::string_view triton_suffix = ".autotune.json";

TunerResult inductor_winner(const JsonNode& root) {
  TunerResult result{
      .folder = root["triton_cache_hash"].text(), .settings = root.scalars(), .won = true};
  std::erase_if(result.settings, [](const auto& setting) {
    return is_listed(setting.first,
                     "configs_hash found_by_coordesc time_taken_ms triton_cache_hash");
  });
  return result;
}

/// Each of `configs_timings` is a configuration and its times, of which the median comes first.
std::vector<TunerResult> triton_results(const JsonNode& root, std::string_view kernel) {
  std::vector<TunerResult> results;
  std::vector<double> times;
  root["configs_timings"].each([&](const JsonNode& pair) {
    const JsonNode config = pair.at(0);
    const JsonNode timing = pair.at(1);
    results.push_back({.kernel = std::string(kernel), .settings = config["kwargs"].scalars()});
    results.back().settings.merge(triton_settings(config));
    const JsonNode median = timing.is_array() ? timing.at(0) : timing;
    times.push_back(median ? median.real() : std::numeric_limits<double>::infinity());
  });
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i].won = &times[i] == &*std::ranges::min_element(times) &&
                     times[i] < std::numeric_limits<double>::max();
  }
  return results;
}

} // namespace

bool names_autotuner_results(std::string_view path) {
  return path.ends_with(".best_config") || path.ends_with(triton_suffix);
}

std::vector<TunerResult> read_tuner_results(const SourceText& source) {
  std::vector<TunerResult> results;
  const auto read_root = [&](const JsonNode& root) {
    results = source.name().ends_with(triton_suffix)
                  ? triton_results(root, before(file_name(source.name()), triton_suffix))
                  : std::vector{inductor_winner(root)};
  };
  // Python writes the time of a candidate that could not launch as Infinity, which is not JSON.
  read_json(SourceText(source.name(), buffer_of(replace_all(source.text(), "Infinity", "null"))),
            {.root = read_root});
  return results;
}

} // namespace ptxres
