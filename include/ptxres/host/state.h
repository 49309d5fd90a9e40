#pragma once

#include "ptxres/host/value.h"

#include <array>
#include <set>
#include <vector>

namespace ptxres::host {

/// The arguments of `<<<...>>>` that matter here.
struct Configuration {
  Value block_xy;
  Value block_z;
  Value bytes;
};

/// The configurations that were pushed and that no stub has taken yet.
struct Pending {
  /// The newest is last.
  std::vector<Configuration> known;
  /// Whether others may lie between these and what the caller pushed.
  bool has_unknown = false;
};

/// Stands for an unknown distance on the stack: an array's size, or a frame's alignment.
inline constexpr std::int64_t stack_gap = std::int64_t{1} << 24;

/// What the states of one walk share.
struct Surroundings {
  const Program& program;
  Watch& watch;
  /// The watched addresses that went where they cannot be followed.
  std::set<Marks> escaped;
};

/// What is known of the registers and the stack at one step, on every path that leads to it.
///
/// A frame is *exposed* once code that is not followed may have an address in it. Nothing marks
/// where a variable ends, so from then on an unknown call or store may change the whole frame.
class State {
public:
  static constexpr std::size_t deepest_call = 12;

  explicit State(Surroundings& surroundings);

  std::array<Value, abi::register_count> registers;
  std::optional<bool> is_zero;
  Pending pending;
  /// The kernel that the last call opted in.
  Marks just_opted_in = 0;

  [[nodiscard]] Value argument(std::size_t index) const { return registers[abi::arguments[index]]; }
  [[nodiscard]] Value& stack_pointer() { return registers[abi::stack_pointer]; }
  /// Whether the stack pointer is where it was on entry to the current function.
  [[nodiscard]] bool is_frame_empty() const;
  [[nodiscard]] bool has_marks_on_stack() const;

  /// The place in the program that the value points to.
  [[nodiscard]] std::optional<Address> address_in(const Value& value) const;
  [[nodiscard]] Value address_value(Address address) const;
  /// An unknown value that may point to whatever these do.
  [[nodiscard]] Value blur(const Value& value) const;
  [[nodiscard]] Value blur(const Value& left, const Value& right) const;
  [[nodiscard]] Value sum(const Value& left, const Value& right) const;
  /// `size` bytes from byte `shift` on, extended with zeros.
  [[nodiscard]] Value extract(const Value& word, unsigned shift, unsigned size) const;
  [[nodiscard]] Value insert(const Value& word, const Value& part, unsigned shift,
                             unsigned size) const;
  /// What holds of both.
  [[nodiscard]] Value either(const Value& left, const Value& right) const;

  Value load(const Value& pointer, unsigned size);
  void store(const Value& pointer, unsigned size, const Value& value);
  /// Up to `size` bytes there may change.
  void disturb(const Value& pointer, std::uint64_t size);
  /// Code that is not followed gets the value.
  void give_away(const Value& value);

  /// Gives up the current frame, and moves the stack pointer to one place far below it.
  void lose_stack_pointer();

  /// A call to a function that reads only what the caller was told of, and keeps none of it.
  void finish_known_call();
  /// A call to any function. One in the same file may be known to leave some registers alone.
  void finish_unknown_call(bool may_keep_registers);
  /// A call that is followed, and its return.
  void enter_call();
  void leave_call();

  /// Keeps what holds on both paths, and says whether that is less than before.
  bool merge(const State& other);

private:
  static constexpr std::size_t most_slots = 256;

  /// An aligned word of the stack. Nothing is known of those that are not listed.
  struct Slot {
    std::int64_t offset = 0;
    Value value;
    /// Whether it was written since its function's last call, as an argument on the stack must be.
    bool is_fresh = false;

    bool operator==(const Slot&) const = default;
  };

  /// The frame of a call that is followed. The outermost function has none.
  struct Frame {
    std::int64_t top = 0;
    std::array<Value, abi::preserved.size()> saved;
  };

  [[nodiscard]] std::uint16_t frame_holding(std::int64_t offset) const;
  [[nodiscard]] Value word_at(std::int64_t offset) const;
  [[nodiscard]] Value load_fixed(Address address, unsigned size) const;
  void set_word(std::int64_t offset, const Value& value);
  void expose(std::uint16_t frames);
  void forget_exposed();
  void retire_arguments();
  bool merge_slots(const State& other);
  bool merge_pending(const Pending& other);
  bool weaken(Value& value, const Value& other) const;

  Surroundings* surroundings_;
  /// Sorted by offset.
  std::vector<Slot> slots_;
  std::vector<Frame> frames_;
  std::uint16_t exposed_ = 0;
};

/// The value of an operand, extended with zeros.
Value read_operand(State& state, const Operand& operand);
/// Nothing if the condition may go either way.
std::optional<bool> holds(const State& state, Condition condition);
/// Applies a step that does not change the flow of control.
void execute(State& state, const Step& step);

} // namespace ptxres::host
