#include "ptxres/host/trace.h"

#include <algorithm>

/// What each call of the CUDA runtime means. A `dim3` is passed as two words: x with y, then z.
namespace ptxres::host {
namespace {

/// Places in `cudaLaunchConfig_t` and in `cudaLaunchAttribute`.
constexpr std::uint64_t config_block = 12;
constexpr std::uint64_t config_bytes = 24;
constexpr std::uint64_t config_attributes = 40;
constexpr std::uint64_t config_attribute_count = 48;
constexpr std::uint64_t attribute_value = 8;
constexpr std::uint64_t attribute_bytes = 72;
constexpr std::uint64_t most_attributes = 32;

/// A later attribute than the last that is known may allow a large size with no opt-in.
constexpr std::uint64_t launch_cluster = 4;
constexpr std::uint64_t last_known_launch_attribute = 17;
constexpr std::uint64_t function_opt_in = 8;
constexpr Range function_cluster{11, 14};
constexpr std::uint64_t last_known_function_attribute = 15;

constexpr std::size_t most_pending = 8;

using Extents = std::optional<std::array<std::uint64_t, 3>>;

Value field(State& state, const Value& base, std::uint64_t offset, unsigned size) {
  return state.load(state.sum(base, Value::number(offset)), size);
}

Extents extents_of(const Value& xy, const Value& z) {
  if (!xy.constant() || !z.constant(4)) {
    return std::nullopt;
  }
  return std::array{xy.bits & mask_of(4), xy.bits >> 32U, z.bits & mask_of(4)};
}

Extents extents_at(State& state, const Value& base, std::uint64_t offset) {
  const Value xy = field(state, base, offset, 8);
  return extents_of(xy, field(state, base, offset + 8, 4));
}

std::optional<std::uint64_t> blocks_in(const Extents& cluster) {
  constexpr std::uint64_t largest = 1024;
  const auto is_sane = [](std::uint64_t extent) { return extent >= 1 && extent <= largest; };
  if (!cluster || !std::ranges::all_of(*cluster, is_sane)) {
    return std::nullopt;
  }
  return (*cluster)[0] * (*cluster)[1] * (*cluster)[2];
}

LaunchCall read_configured_launch(State& state) {
  const Value config = state.argument(0);
  LaunchCall launch{.kernels = state.argument(1).marks,
                    .block = extents_at(state, config, config_block),
                    .bytes = field(state, config, config_bytes, 8).constant()};
  const Value attributes = field(state, config, config_attributes, 8);
  const std::uint64_t count =
      field(state, config, config_attribute_count, 4).constant().value_or(most_attributes + 1);
  bool is_read = count <= most_attributes;
  for (std::uint64_t i = 0; is_read && i < count; ++i) {
    const std::optional<std::uint64_t> id =
        field(state, attributes, i * attribute_bytes, 4).constant();
    is_read = id.has_value();
    launch.may_lift_limit |= id > last_known_launch_attribute;
    if (id == launch_cluster) {
      launch.cluster =
          blocks_in(extents_at(state, attributes, (i * attribute_bytes) + attribute_value));
    }
  }
  if (!is_read) {
    launch.cluster.reset();
    launch.may_lift_limit = true;
  }
  return launch;
}

template <typename Figure>
void keep_if_same(std::optional<Figure>& figure, const std::optional<Figure>& other) {
  if (figure != other) {
    figure.reset();
  }
}

/// A call is seen once for each state that reaches it, and only what they all share is kept.
void note_launch(LaunchCall launch, CallSite site, const State& state, Surroundings& surroundings,
                 Trace& trace) {
  launch.follows_opt_in = launch.kernels == state.just_opted_in;
  LaunchCall& noted = trace.launches.emplace(site, launch).first->second;
  noted.kernels = surroundings.watch.unite(noted.kernels, launch.kernels, surroundings.escaped);
  keep_if_same(noted.block, launch.block);
  keep_if_same(noted.bytes, launch.bytes);
  keep_if_same(noted.cluster, launch.cluster);
  noted.may_lift_limit |= launch.may_lift_limit;
  noted.follows_opt_in &= launch.follows_opt_in;
}

void set_attribute(State& state, const Watch& watch, Trace& trace) {
  constexpr std::uint64_t largest_int = 0x7FFF'FFFF;
  const Value kernel = state.argument(0);
  const std::optional<std::uint64_t> attribute = state.argument(1).constant(4);
  const std::optional<std::uint64_t> value = state.argument(2).constant(4);
  AttributeCall call{.kernels = kernel.marks,
                     .may_set_cluster = !attribute || function_cluster.contains(*attribute)};
  if (attribute == function_opt_in) {
    // An opt-in to 0 bytes would read as none.
    const bool is_one_kernel =
        state.address_in(kernel) && watch.addresses(kernel.marks).size() == 1;
    call.opt_in_bytes = is_one_kernel && value > 0U && value <= largest_int ? value : std::nullopt;
    state.just_opted_in = is_one_kernel ? kernel.marks : 0;
  } else if (attribute && *attribute <= last_known_function_attribute) {
    call.opt_in_bytes = 0;
  }
  trace.attributes.push_back(call);
}

void push_configuration(State& state) {
  if (state.pending.known.size() == most_pending) {
    state.pending = {.has_unknown = true};
  }
  state.pending.known.push_back({state.argument(2), state.argument(3), state.argument(4)});
}

void pop_configuration(State& state, Trace& trace) {
  Configuration taken;
  if (!state.pending.known.empty()) {
    taken = state.pending.known.back();
    state.pending.known.pop_back();
  } else if (!state.pending.has_unknown) {
    trace.takes_configuration = true;
  }
  state.store(state.argument(0), 12, {});
  state.store(state.argument(3), 8, {});
  state.store(state.argument(1), 8, taken.block_xy);
  state.store(state.sum(state.argument(1), Value::number(8)), 4,
              state.extract(taken.block_z, 0, 4));
  state.store(state.argument(2), 8, taken.bytes);
}

void get_handle(State& state, Surroundings& surroundings, Trace& trace) {
  const Value kernel = state.argument(1);
  const std::optional<Address> variable = state.address_in(state.argument(0));
  if (variable && surroundings.program.is_in(RegionKind::variable, *variable)) {
    Marks& held = trace.handles[*variable];
    held = surroundings.watch.unite(held, kernel.marks, surroundings.escaped);
  } else {
    state.store(state.argument(0), 8, state.blur(kernel));
  }
}

void set_memory(State& state) {
  constexpr std::uint64_t longest = 1024;
  const Value start = state.argument(0);
  const std::uint64_t size = state.argument(2).constant().value_or(longest + 1);
  if (size > longest) {
    state.disturb(state.blur(start), longest);
  }
  const bool is_zero = state.argument(1).constant(1) == 0U;
  for (std::uint64_t at = 0; size <= longest && at < size; at += 8) {
    state.store(state.sum(start, Value::number(at)),
                static_cast<unsigned>(std::min<std::uint64_t>(8, size - at)),
                is_zero ? Value::number(0) : Value());
  }
}

void register_kernel(CallSite site, State& state, const Program& program, Trace& trace) {
  const std::optional<Address> stub = state.address_in(state.argument(1));
  const std::string_view name = program.string_at(state.address_in(state.argument(3)).value_or(0));
  if (stub && !name.empty()) {
    trace.registrations[site] = {*stub, name};
  } else {
    trace.has_unread_registration = true;
    state.give_away(state.argument(1));
  }
}

} // namespace

void apply_runtime_call(Callee callee, CallSite site, State& state, Surroundings& surroundings,
                        Trace& trace) {
  // Push and Pop fail only where no launch follows.
  const Value success = state.insert({}, Value::number(0), 0, 4);
  Value result;
  switch (callee.role) {
  case Role::set_memory:
    result = state.argument(0);
    set_memory(state);
    break;
  case Role::register_kernel:
    register_kernel(site, state, surroundings.program, trace);
    break;
  case Role::push_configuration:
    push_configuration(state);
    result = success;
    break;
  case Role::pop_configuration:
    pop_configuration(state, trace);
    result = success;
    break;
  case Role::get_handle:
    get_handle(state, surroundings, trace);
    break;
  case Role::launch:
    note_launch({.kernels = state.argument(0).marks,
                 .block = extents_of(state.argument(3), state.argument(4)),
                 .bytes = state.load(state.stack_pointer(), 8).constant()},
                site, state, surroundings, trace);
    break;
  case Role::launch_with_attributes:
    note_launch(read_configured_launch(state), site, state, surroundings, trace);
    break;
  case Role::set_attribute:
    set_attribute(state, surroundings.watch, trace);
    break;
  default:
    if (callee.output_bytes != 0) {
      state.disturb(state.argument(0), callee.output_bytes);
    }
  }
  state.finish_known_call();
  state.registers[abi::results[0]] = result;
}

std::map<Address, Marks> find_handles(const Body& body, const Code& code, Runtime& runtime,
                                      Watch& watch) {
  Surroundings surroundings{code.program(), watch};
  Trace trace;
  std::size_t run = 0; // Where the steps start that lead straight to this one.
  for (std::size_t i = 0; i < body.steps.size(); ++i) {
    const Step& step = body.steps[i];
    run = step.is_label ? i : run;
    if (step.op == Op::call && runtime.callee_at(code.callee_of(step)).role == Role::get_handle) {
      State state(surroundings);
      for (; run < i; ++run) {
        execute(state, body.steps[run]);
      }
      get_handle(state, surroundings, trace);
    }
    run = step.op >= Op::jump ? i + 1 : run;
  }
  return std::move(trace.handles);
}

} // namespace ptxres::host
