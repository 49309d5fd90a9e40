#pragma once

#include "ptxres/flow/range.h"

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

/// Values that remember how they were worked out. What a condition shows of one value then also
/// narrows those that came from it, even if they were worked out before the condition was tested.
namespace ptxres::flow {

using TermId = std::uint32_t;

enum class Origin : std::uint8_t {
  number,
  /// A static shared variable's address, plus a number.
  static_variable,
  /// Anything that the dynamic array's address may have gone into.
  dynamic_array,
};

/// One value of one thread. It never changes: each round of a loop makes new terms.
struct Term {
  /// On every path that has the term.
  Range range;
  /// Null if it is not worked out from others.
  const Step* step = nullptr;
  std::array<TermId, 4> inputs{none, none, none, none};
  /// A bit for each unknown that went into it. Several unknowns can share one.
  std::uint64_t unknowns = 0;
  Origin origin = Origin::number;
};

/// What the conditions on a path have shown of a term.
struct Fact {
  TermId term;
  Range range;
};
using Facts = std::vector<Fact>;

class Terms {
public:
  [[nodiscard]] const Term& operator[](TermId id) const { return terms_[id]; }
  [[nodiscard]] TermId size() const { return static_cast<TermId>(terms_.size()); }

  /// A value that is related to no other.
  TermId unknown(const Range& range, Origin origin = Origin::number);
  /// The result of a function of numbers, or of a `select`, as a register of `bits` holds it.
  TermId result(const Step& step, const std::array<TermId, 4>& inputs, unsigned bits,
                const Facts& facts);
  /// One term for a value that is `first` on one path, and `second` on another.
  TermId merged(TermId first, const Facts& first_facts, TermId second, const Facts& second_facts);

  [[nodiscard]] Range range_given(TermId id, const Facts& facts) const;
  /// The facts with what follows from a predicate's value. Nothing if it cannot have that value.
  [[nodiscard]] std::optional<Facts> assuming(TermId predicate, bool holds, Facts facts) const;

private:
  [[nodiscard]] Range recalculated(TermId id, const Facts& facts, std::uint64_t narrowed,
                                   unsigned& effort) const;
  [[nodiscard]] Range selected(const std::array<TermId, 4>& inputs, unsigned bits,
                               const Facts& facts) const;
  /// Adds to `claims` what the inputs of a term must be for it to be in `range`.
  void add_causes(const Term& term, const Range& range, const Facts& facts, Facts& claims) const;

  std::vector<Term> terms_;
  unsigned unknown_count_ = 0;
};

Origin either(Origin first, Origin second);

} // namespace ptxres::flow
