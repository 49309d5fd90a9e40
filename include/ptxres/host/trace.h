#pragma once

#include "ptxres/host/runtime.h"

#include <map>
#include <set>
#include <vector>

namespace ptxres::host {

/// A call, told apart by the calls that lead to it.
struct CallSite {
  /// The instruction of the outermost function that makes the call, or leads to it.
  Address address = 0;
  std::uint32_t context = 0;
  std::uint32_t step = 0;

  auto operator<=>(const CallSite&) const = default;
};

struct LaunchCall {
  Marks kernels = 0;
  std::optional<std::array<std::uint64_t, 3>> block;
  std::optional<std::uint64_t> bytes;
  /// 0 if it asks for none.
  std::optional<std::uint64_t> cluster = 0;
  /// Whether an attribute of the launch may allow a large size with no opt-in.
  bool may_lift_limit = false;
  bool follows_opt_in = false;
};

/// A call of `cudaFuncSetAttribute`.
struct AttributeCall {
  Marks kernels = 0;
  /// 0 if it is about something else, and absent if it may allow any size.
  std::optional<std::uint64_t> opt_in_bytes;
  bool may_set_cluster = false;
};

struct Registration {
  Address stub = 0;
  std::string_view name;
};

/// What one function, and the calls that were followed from it, do with kernels.
struct Trace {
  std::map<CallSite, Registration> registrations;
  /// Whether it registers a kernel that could not be told.
  bool has_unread_registration = false;
  std::map<CallSite, LaunchCall> launches;
  std::vector<AttributeCall> attributes;
  /// Each variable that is given a kernel's handle.
  std::map<Address, Marks> handles;
  std::set<Marks> escaped;
  /// Whether it takes a configuration that its caller pushed, as a stub does.
  bool takes_configuration = false;
  /// The cases of the function's own jump tables.
  std::vector<std::uint32_t> cases;
  /// The functions that calls were followed into.
  std::set<Address> callees;
};

/// Applies a call of a function whose role is known, and notes it in the trace.
void apply_runtime_call(Callee callee, CallSite site, State& state, Surroundings& surroundings,
                        Trace& trace);

/// The variables that plainly get a kernel's handle in this function. Knowing them saves a walk.
std::map<Address, Marks> find_handles(const Body& body, const Code& code, Runtime& runtime,
                                      Watch& watch);

/// Propagates constants and watched addresses through a function, to a fixed point. Nothing if it
/// cannot be followed.
std::optional<Trace> trace_function(const std::shared_ptr<const Body>& body, Code& code,
                                    Runtime& runtime, Watch& watch);

} // namespace ptxres::host
