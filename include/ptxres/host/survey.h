#pragma once

#include "ptxres/host/launches.h"
#include "ptxres/host/trace.h"

#include <deque>
#include <map>
#include <set>
#include <vector>

namespace ptxres::host {

/// Every place in the code that may name a function or a handle. Nothing is decoded to find them.
class ReferenceIndex {
public:
  ReferenceIndex(const Code& code, const Buffer& file);

  /// The references to these addresses. One that goes through a table of the linker's is given
  /// with its final target.
  [[nodiscard]] std::vector<Reference> references_to(const std::set<Address>& targets) const;

private:
  const Code& code_;
  std::deque<Reference> references_;
};

struct RegisteredKernel {
  Address stub = 0;
  std::string_view name;
  std::optional<std::uint64_t> fatbin_offset;

  auto operator<=>(const RegisteredKernel&) const = default;
};

struct Registry {
  std::set<RegisteredKernel> kernels;
  /// Whether every call that registers a kernel was read.
  bool is_whole = true;
};

Registry find_kernels(Code& code, const ReferenceIndex& index, Runtime& runtime);

/// All the code that deals with the kernels.
struct Survey {
  Watch watch;
  /// By the function's address.
  std::map<Address, Trace> traces;
  /// The watched addresses that are named in code which could not be followed.
  std::set<Address> unfollowed;
};

/// The first survey reads each launch from the function that makes it. A block or a size may be
/// that function's argument, so each later one starts a call further up, wherever one is still
/// unknown. Each is sound by itself, but a later one is less often complete.
std::vector<Survey> survey_kernels(const Registry& registry, Code& code,
                                   const ReferenceIndex& index, Runtime& runtime);

/// The function that the byte belongs to, which for a cold part is its owner; or null.
const Function* owner_of(const Code& code, Address place);

} // namespace ptxres::host
