#pragma once

#include "ptxres/host/machine.h"

#include <array>
#include <vector>

namespace ptxres::host {

/// `decode_instruction` with a memory. Most instructions repeat, and decoding takes far longer than
/// copying their steps.
class Decoder {
public:
  /// Appends the first instruction's steps, and returns its length; 0 if it is invalid.
  std::size_t decode(std::string_view code, Address address, std::vector<Step>& steps);

private:
  static constexpr unsigned length_bits = 16;
  static constexpr unsigned recent_bits = 13;

  struct Recent {
    std::array<std::uint64_t, 2> bytes{};
    std::size_t length = 0;
    std::vector<Step> steps;
  };

  /// By an instruction's first bytes, the length of the last one that started alike.
  std::vector<std::uint8_t> likely_lengths_ = std::vector<std::uint8_t>(1U << length_bits);
  std::vector<Recent> recent_ = std::vector<Recent>(1U << recent_bits);
};

} // namespace ptxres::host
