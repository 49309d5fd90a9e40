#include "ptxres/host/decoder.h"

#include "ptxres/host/value.h"

#include <cstring>

namespace ptxres::host {
namespace {

using Words = std::array<std::uint64_t, 2>;

/// The first bytes, and zeros after them.
Words cut(const Words& bytes, unsigned length) {
  return {bytes[0] & mask_of(length), length > 8 ? bytes[1] & mask_of(length - 8) : 0};
}

std::size_t hash_of(const Words& bytes, unsigned bits) {
  return ((bytes[0] + (bytes[1] * 31)) * 0x9E37'79B9'7F4A'7C15U) >> (64 - bits);
}

} // namespace

std::size_t Decoder::decode(std::string_view code, Address address, std::vector<Step>& steps) {
  Words bytes{};
  if (code.size() < sizeof bytes) {
    return decode_instruction(code, address, steps).length;
  }
  std::memcpy(bytes.data(), code.data(), sizeof bytes);
  std::uint8_t& length = likely_lengths_[hash_of(cut(bytes, 3), length_bits)];
  const Words likely = cut(bytes, length);
  if (const Recent& recent = recent_[hash_of(likely, recent_bits)];
      length != 0 && recent.length == length && recent.bytes == likely) {
    for (const Step& step : recent.steps) {
      steps.emplace_back(step).address = static_cast<std::uint32_t>(address);
    }
    return length;
  }
  const auto first = static_cast<std::ptrdiff_t>(steps.size());
  const Instruction instruction = decode_instruction(code, address, steps);
  if (instruction.length != 0 && !instruction.is_relative) {
    length = instruction.length;
    Recent& recent = recent_[hash_of(cut(bytes, length), recent_bits)];
    recent.bytes = cut(bytes, length);
    recent.length = length;
    recent.steps.assign(steps.begin() + first, steps.end());
  }
  return instruction.length;
}

} // namespace ptxres::host
