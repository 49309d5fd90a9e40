#pragma once

#include "ptxres/host/program.h"

#include <vector>

/// What the tables for exceptions say of functions. They survive `strip`.
namespace ptxres::host {

/// A run of code with an unwind record of its own: a function, or the cold part of one.
struct Function {
  Range range;
  /// Where its record is; 0 if only a symbol describes it.
  Address record = 0;
  /// The start of the function whose record comes before, which is where a cold part's owner is.
  Address previous = 0;
  /// Whether it starts with a frame already built, so that it is a part of `previous`.
  bool is_continuation = false;
  /// The start of its own continuation; 0 if it has none.
  Address cold_part = 0;
};

/// An exception from a call in `calls` resumes at `pad`.
struct Landing {
  Range calls;
  Address pad = 0;
};

/// From this address on, the unwinder drops this many bytes of arguments before it resumes.
struct PushedArguments {
  Address from = 0;
  std::uint64_t bytes = 0;
};

struct Handlers {
  std::vector<Landing> landings;
  std::vector<PushedArguments> arguments;
};

/// Sorted, and none overlaps another. Throws if the table is damaged.
std::vector<Function> find_functions(const Program& program);
const Function* function_at(const std::vector<Function>& functions, Address address);
const Function* function_starting_at(const std::vector<Function>& functions, Address address);

/// Each list is sorted. Throws if the tables are damaged.
Handlers read_handlers(const Program& program, const Function& function);

} // namespace ptxres::host
