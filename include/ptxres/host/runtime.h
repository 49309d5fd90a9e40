#pragma once

#include "ptxres/host/code.h"
#include "ptxres/host/state.h"

#include <unordered_map>

namespace ptxres::host {

/// What a function of the CUDA runtime, or of the C and C++ runtimes, does.
enum class Role : std::uint8_t {
  unknown,
  register_kernel,
  push_configuration,
  pop_configuration,
  get_handle,
  launch,
  launch_with_attributes,
  set_attribute,
  /// It launches nothing, keeps no argument, and writes only through its first.
  harmless,
  set_memory,
  never_returns,
  returns_twice,
};

struct Callee {
  Role role = Role::unknown;
  /// The most that a harmless one writes.
  std::uint16_t output_bytes = 0;
};

/// Tells the runtime's functions by their names or, where a static runtime is stripped, by how they
/// are called and what they refer to. One that it misses makes the kernels that it is given escape.
class Runtime {
public:
  explicit Runtime(const Code& code) : code_(code) {}

  Callee callee_at(Address address);
  /// The same for a call with these arguments, which may show what a nameless function is.
  Callee recognise(Address address, const State& state);
  /// Grows when a call shows what a function is, which puts earlier walks out of date.
  [[nodiscard]] unsigned discoveries() const { return discoveries_; }
  /// The functions that are known to register kernels.
  [[nodiscard]] std::vector<Address> registrars() const;

private:
  [[nodiscard]] Address first_callee(Address function) const;
  [[nodiscard]] Callee by_own_name(Address address) const;
  void discover(Address address, Role role);

  const Code& code_;
  std::unordered_map<Address, Callee> callees_;
  /// The function that registers kernels in a static runtime, and the one that it calls first.
  Address registrar_ = 0;
  Address runtime_getter_ = 0;
  unsigned discoveries_ = 0;
};

} // namespace ptxres::host
