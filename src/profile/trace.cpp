#include "ptxres/profile/profile.h"
#include "ptxres/support/io/json.h"
#include "ptxres/support/text.h"

/// Chrome's trace format, as PyTorch's and JAX's profilers write it.
namespace ptxres {
namespace {

Recording pytorch_launch(const JsonNode& args) {
  Recording recording{.registers = args["registers per thread"].number(),
                      .launch = {.source = Recorder::pytorch,
                                 .total_shared_bytes = args["shared memory"].number()}};
  std::vector<std::uint64_t> extents;
  args["block"].each(
      [&](const JsonNode& extent) { extents.push_back(extent.number().value_or(1)); });
  if (extents.size() == 3) {
    recording.launch.block = block_of(extents[0], extents[1], extents[2]);
  }
  return recording;
}

/// `regs:245 static_shared:0 dynamic_shared:147456 grid:128,1,1 block:128,1,1`.
Recording jax_launch(const JsonNode& node) {
  const std::string details = ' ' + node.text();
  const auto number_after = [&](std::string_view key) {
    std::string_view rest = after(details, key);
    return consume_number(rest);
  };
  return {.registers = number_after(" regs:"),
          .static_shared_bytes = number_after(" static_shared:"),
          .launch = {.source = Recorder::jax,
                     .block = block_in_text(after(details, " block:")),
                     .dynamic_shared_bytes = number_after(" dynamic_shared:")}};
}

} // namespace

std::vector<Recording> read_trace(const std::string& name, const Pieces& text) {
  constexpr double microsecond = 1e-6;
  std::map<std::optional<std::uint64_t>, LaunchTally> by_device;
  const auto read_event = [&](const JsonNode& event) {
    const JsonNode args = event["args"];
    const bool is_jax = args.is_object() && args["kernel_details"];
    if (!is_jax &&
        !(event["cat"].is_text() && is_one_of(event["cat"].text(), {"kernel", "Kernel"}))) {
      return;
    }
    Recording recording = is_jax ? jax_launch(args["kernel_details"]) : pytorch_launch(args);
    recording.kernel = event["name"].text();
    if (recording.kernel.empty()) {
      throw event.fault("a kernel's event, with a name");
    }
    recording.launch.count = 1;
    recording.launch.seconds =
        event["dur"] ? std::optional(event["dur"].real() * microsecond) : std::nullopt;
    by_device[is_jax ? std::nullopt : args["device"].number()].add(std::move(recording));
  };
  std::map<std::optional<std::uint64_t>, std::optional<Arch>> archs;
  const auto read_root = [&](const JsonNode& root) {
    root["deviceProperties"].each([&](const JsonNode& device) {
      archs[device["id"].number()] =
          parse_arch("sm_" + std::to_string((device["computeMajor"].number().value_or(0) * 10) +
                                            device["computeMinor"].number().value_or(0)));
    });
  };
  read_json(name, text, {.elements = {{"traceEvents", read_event}}, .root = read_root});

  LaunchTally all;
  for (auto& [device, tally] : by_device) {
    for (Recording& recording : tally.take()) {
      recording.arch = archs[device];
      all.add(std::move(recording));
    }
  }
  return all.take();
}

} // namespace ptxres
