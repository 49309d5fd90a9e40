#include "ptxres/host/runtime.h"

#include <algorithm>

namespace ptxres::host {
namespace {

struct KnownFunction {
  /// A final `*` stands for any ending.
  std::string_view name;
  Callee callee;
};

/// More than any release's `cudaFuncAttributes`.
constexpr std::uint16_t attributes_bytes = 256;

constexpr auto known_functions = std::to_array<KnownFunction>({
    {"__cudaRegisterFunction", {Role::register_kernel}},
    {"__cudaPushCallConfiguration", {Role::push_configuration}},
    {"__cudaPopCallConfiguration", {Role::pop_configuration}},
    {"__cudaGetKernel", {Role::get_handle}},
    {"__cudaLaunchKernel", {Role::launch}},
    {"cudaLaunchKernel", {Role::launch}},
    {"cudaLaunchCooperativeKernel", {Role::launch}},
    {"cudaLaunchKernelExC", {Role::launch_with_attributes}},
    {"cudaFuncSetAttribute", {Role::set_attribute}},
    {"cudaFuncSetCacheConfig", {Role::harmless}},
    {"cudaFuncSetSharedMemConfig", {Role::harmless}},
    {"cudaFuncGetAttributes", {Role::harmless, attributes_bytes}},
    {"cudaFuncGetName", {Role::harmless, 8}},
    {"cudaOccupancyAvailableDynamicSMemPerBlock", {Role::harmless, 8}},
    {"cudaOccupancyMax*", {Role::harmless, 4}},
    // These are given a local variable in most programs, which would expose its frame.
    {"cudaMalloc", {Role::harmless, 8}},
    {"cudaMallocHost", {Role::harmless, 8}},
    {"cudaMallocManaged", {Role::harmless, 8}},
    {"cudaEventCreate", {Role::harmless, 8}},
    {"cudaStreamCreate", {Role::harmless, 8}},
    {"cudaGetDevice", {Role::harmless, 4}},
    {"cudaDeviceGetAttribute", {Role::harmless, 4}},
    {"cudaGetLastError", {Role::harmless}},
    {"cudaPeekAtLastError", {Role::harmless}},
    {"__cxa_guard_acquire", {Role::harmless, 8}},
    {"__cxa_guard_release", {Role::harmless, 8}},
    {"memset", {Role::set_memory}},
    {"__assert_fail", {Role::never_returns}},
    {"__cxa_rethrow", {Role::never_returns}},
    {"__cxa_throw", {Role::never_returns}},
    {"__stack_chk_fail", {Role::never_returns}},
    {"_Unwind_Resume", {Role::never_returns}},
    {"abort", {Role::never_returns}},
    {"exit", {Role::never_returns}},
    {"__sigsetjmp", {Role::returns_twice}},
    {"_setjmp", {Role::returns_twice}},
    {"getcontext", {Role::returns_twice}},
    {"setjmp", {Role::returns_twice}},
    {"sigsetjmp", {Role::returns_twice}},
});

/// The functions that stubs call lie this close after the one that registers kernels.
constexpr std::uint64_t neighbourhood_bytes = 4096;
/// How soon a function of the runtime makes its first call, and how long it may be.
constexpr std::uint64_t prologue_bytes = 256;
constexpr std::uint64_t longest_public_function = 8192;

Callee callee_named(std::string_view name) {
  if (name.ends_with("_ptsz")) { // The form for the per-thread stream.
    name.remove_suffix(5);
  }
  for (const auto& [pattern, callee] : known_functions) {
    if (pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                               : name == pattern) {
      return callee;
    }
  }
  return {};
}

bool is_registration(const Code& code, const State& state) {
  const std::optional<Address> stub = state.address_in(state.argument(1));
  const std::optional<Address> name = state.address_in(state.argument(3));
  return state.argument(4).constant(4) == mask_of(4) && state.argument(5).constant() == 0 && stub &&
         name && state.argument(2) == state.argument(3) &&
         code.program().is_in(RegionKind::code, *stub) && !code.program().string_at(*name).empty();
}

bool is_pop(const State& state) {
  std::set<std::int64_t> places;
  for (std::size_t i = 0; i < 4 && state.argument(i).kind == ValueKind::stack; ++i) {
    places.insert(state.argument(i).offset());
  }
  return places.size() == 4;
}

bool is_request_for_handle(const Program& program, const State& state) {
  const std::optional<Address> variable = state.address_in(state.argument(0));
  return variable && program.is_in(RegionKind::variable, *variable) &&
         state.argument(1).marks != 0 && state.address_in(state.argument(1));
}

} // namespace

Address Runtime::first_callee(Address function) const {
  std::vector<Reference> references;
  if (const Function* found = function_starting_at(code_.functions(), function)) {
    find_references(code_.program(),
                    {function, std::min(found->range.end, function + prologue_bytes)}, references);
  }
  const auto first = std::ranges::find_if(references, [&](const Reference& reference) {
    return function_starting_at(code_.functions(), reference.target) != nullptr;
  });
  return first == references.end() ? 0 : first->target;
}

/// A public function starts as the registrar does, and names itself to profilers.
Callee Runtime::by_own_name(Address address) const {
  const Program& program = code_.program();
  const Function* function = function_starting_at(code_.functions(), address);
  if (runtime_getter_ == 0 || function == nullptr ||
      function->range.size() > longest_public_function ||
      first_callee(address) != runtime_getter_) {
    return {};
  }
  std::vector<Reference> references;
  find_references(program, function->range, references);
  std::set<std::string_view> names;
  for (const Reference& reference : references) {
    for (const Address text :
         {Address{reference.target}, program.pointer_at(reference.target).value_or(0)}) {
      if (program.bytes_at(text).bytes().starts_with("cuda")) {
        names.insert(program.string_at(text));
      }
    }
  }
  return names.size() == 1 ? callee_named(*names.begin()) : Callee();
}

Callee Runtime::callee_at(Address address) {
  const auto [entry, is_new] = callees_.try_emplace(address);
  if (is_new) {
    const std::string_view name = code_.program().name_at(address);
    entry->second = name.empty() ? by_own_name(address) : callee_named(name);
  }
  return entry->second;
}

void Runtime::discover(Address address, Role role) {
  callees_[address] = {role};
  ++discoveries_;
}

Callee Runtime::recognise(Address address, const State& state) {
  const Callee known = callee_at(address);
  const Program& program = code_.program();
  if (registrar_ == 0 && program.is_in(RegionKind::code, address) &&
      (known.role == Role::register_kernel ||
       (program.name_at(address).empty() && is_registration(code_, state)))) {
    registrar_ = address;
    runtime_getter_ = first_callee(address);
    callees_.clear();
    discover(address, Role::register_kernel);
    return callee_at(address);
  }
  if (known.role != Role::unknown || registrar_ == 0 ||
      address - registrar_ > neighbourhood_bytes) {
    return known;
  }
  const Function* function = function_starting_at(code_.functions(), address);
  if (function == nullptr || !program.name_at(address).empty()) {
    return known;
  }
  if (is_request_for_handle(program, state)) {
    discover(address, Role::get_handle);
  } else if (function != code_.functions().data() && is_pop(state)) {
    // Push comes just before Pop, and both start by asking for the thread's state.
    const Address push = std::prev(function)->range.begin;
    if (first_callee(push) != 0 && first_callee(push) == first_callee(address) &&
        push != registrar_) {
      discover(push, Role::push_configuration);
      discover(address, Role::pop_configuration);
    }
  }
  return callee_at(address);
}

std::vector<Address> Runtime::registrars() const {
  std::vector<Address> found;
  if (registrar_ != 0) {
    found.push_back(registrar_);
  }
  for (const NamedFunction& named : code_.program().names) {
    if (named.name == known_functions.front().name) {
      found.push_back(named.range.begin);
    }
  }
  return found;
}

} // namespace ptxres::host
