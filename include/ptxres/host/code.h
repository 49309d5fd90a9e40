#pragma once

#include "ptxres/host/decoder.h"
#include "ptxres/host/unwind.h"

#include <memory>
#include <span>
#include <unordered_map>

namespace ptxres::host {

/// A function and its cold parts as steps. The first step is its entry. A jump to another function
/// is a `tail_call`, and that or a computed jump is followed by a `leave`.
struct Body {
  /// A run of steps in the order of their addresses.
  struct Part {
    Range range;
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };

  std::vector<Step> steps;
  std::vector<Part> parts;

  [[nodiscard]] Address entry() const { return parts.front().range.begin; }
  /// The first step of the instruction that holds this byte, or `Step::none`.
  [[nodiscard]] std::uint32_t step_holding(Address address) const;
  /// The same, if the instruction starts there.
  [[nodiscard]] std::uint32_t step_at(Address address) const;
};

/// Which steps some path leads to from the entry, or from one of the steps in `cases`.
std::vector<bool> reachable_steps(const Body& body, std::span<const std::uint32_t> cases);

/// The steps that the jump table at this address leads to. Its length is not recorded anywhere, so
/// there may be too many.
std::vector<std::uint32_t> cases_of_table(const Program& program, const Body& body, Address table);

/// A program's functions, decoded on demand.
class Code {
public:
  /// Throws if the unwind table is damaged.
  explicit Code(const Program& program);

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const std::vector<Function>& functions() const { return functions_; }

  /// Null if no function starts there, or if it cannot be decoded.
  std::shared_ptr<const Body> body_at(Address entry);
  /// The function that an entry of the linker's jump table (PLT) leads to; else the address itself.
  [[nodiscard]] Address destination(Address address) const;
  /// The function that a call names, directly or through the linker's tables; else 0.
  [[nodiscard]] Address callee_of(const Step& call) const;
  /// Each entry of the jump table, and where it leads.
  [[nodiscard]] const std::unordered_map<Address, Address>& detours() const { return detours_; }

  /// Takes from the work that the whole file is allowed. False once that is used up.
  bool spend(std::uint64_t steps);

private:
  void find_detours(const Region& region);
  std::shared_ptr<const Body> read_body(const Function& function);
  bool add_part(const Function& function, Body& body);

  const Program& program_;
  std::vector<Function> functions_;
  std::unordered_map<Address, Address> detours_;
  Decoder decoder_;
  std::unordered_map<Address, std::shared_ptr<const Body>> recent_;
  std::size_t recent_steps_ = 0;
  std::uint64_t work_left_ = 0;
};

} // namespace ptxres::host
