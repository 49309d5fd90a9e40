#pragma once

#include "ptxres/flow/memory.h"
#include "ptxres/flow/program.h"
#include "ptxres/flow/value.h"

#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace ptxres::flow {

/// Which threads are followed.
struct Threads {
  /// Nothing leaves their indices unknown: one warp then stands for any.
  std::optional<Block> block;
  /// False if the real block may be larger, so that `%ntid` is unknown.
  bool is_whole_block = true;
  /// Whether to take the addresses of the first block of a cluster for those of any.
  bool guesses_rank = false;
};

/// The registers of one warp, and what steps do to them.
class Warp {
public:
  Warp(const Program& program, const Placement& placement, const Threads& threads,
       std::uint64_t index);

  /// The lanes that hold a thread.
  [[nodiscard]] Mask lanes() const { return lanes_; }
  LanePool& pool() { return pool_; }
  Value& operator[](Reg reg) { return registers_[reg]; }

  /// Among `active`: the lanes whose guard holds, and those where that is unknown.
  struct Guard {
    Mask holds;
    Mask unknown;
    Causes causes;
  };
  [[nodiscard]] Guard guard_of(const Step& step, Mask active) const;

  /// Runs a step that has a result. Only the `active` lanes of that result mean anything.
  void run(const Step& step, Mask active);

private:
  Value evaluate(const Step& step, Mask active);
  Value evaluate_numbers(const Step& step);
  using Inputs = std::array<const Value*, 4>;
  /// The numbers of a step's result in the `known` lanes.
  Value calculated(const Step& step, const Inputs& inputs, Mask known, unsigned lane_count);
  /// The same for two inputs and a whole warp. Loops ask most such questions again and again.
  Value remembered(const Step& step, const Inputs& inputs, Mask known);
  Value shuffle(const Step& step, Mask active);
  /// `first` where `guard` holds, `second` where it fails, and what they share where it is unknown.
  Value choose(const Guard& guard, const Value& first, const Value& second, Mask active);

  /// All that decides the numbers from a step of two inputs. It has no padding, so it can be
  /// hashed.
  struct Question {
    std::uint64_t left_number = 0;
    std::uint64_t right_number = 0;
    std::uint32_t left_lanes = 0;
    std::uint32_t right_lanes = 0;
    Mask known = 0;
    Op op = Op::opaque;
    std::uint8_t bits = 0;
    std::uint8_t result_bits = 0;
    bool is_signed = false;

    bool operator==(const Question&) const = default;
  };
  static_assert(std::has_unique_object_representations_v<Question>);

  LanePool pool_;
  Mask lanes_ = all_lanes;
  std::vector<Value> registers_;
  std::array<Lanes, 4> scratch_{};
  /// Placed by the question's hash. A newer one replaces an older.
  std::vector<std::pair<Question, Value>> recent_;
};

} // namespace ptxres::flow
