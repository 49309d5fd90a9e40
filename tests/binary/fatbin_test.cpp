#include "ptxres/binary/fatbin.h"
#include "ptxres/input/member.h"

#include <gtest/gtest.h>
#include <zstd.h>

namespace ptxres {
namespace {

void put(std::string& bytes, std::size_t at, std::uint64_t value, std::size_t width) {
  std::memcpy(&bytes[at], &value, width);
}

/// A container with one zstd-compressed PTX entry for sm_90a, which claims to inflate to `claimed`.
std::string container(const std::string& content, std::uint64_t claimed) {
  std::string packed(ZSTD_compressBound(content.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), content.data(), content.size(), 1));
  std::string bytes = std::string(fatbin_magic) + std::string(12 + 64, '\0') + packed;
  put(bytes, 4, 1, 2);
  put(bytes, 6, 16, 2);
  put(bytes, 8, 64 + packed.size(), 8);
  put(bytes, 16, 1, 2);
  put(bytes, 16 + 4, 64, 4);
  put(bytes, 16 + 8, packed.size(), 8);
  put(bytes, 16 + 16, packed.size(), 4);
  put(bytes, 16 + 28, 90, 4);
  put(bytes, 16 + 40, 0x108000, 8);
  put(bytes, 16 + 56, claimed, 8);
  return bytes;
}

DeviceCode find_device_code(const Buffer& file) {
  return read_fatbins(ByteView(file.bytes), false, file);
}

std::string first_image(const std::string& bytes) {
  const Buffer file = buffer_of(bytes);
  return std::string(unpack(find_device_code(file).fatbins.at(0).images.at(0), file).bytes);
}

TEST(Fatbin, ReadsContainersAcrossPaddingAndDamage) {
  const std::string one = container("text", 4);
  const DeviceCode code =
      find_device_code(buffer_of(one + std::string(5, '\0') + one + "junk" + one));
  ASSERT_EQ(code.fatbins.size(), 3);
  EXPECT_EQ(code.fatbins[2].images.at(0).arch, (Arch{90, 'a'}));
  EXPECT_EQ(code.damage,
            std::vector{formatted("no fatbin header at offset {}", (2 * one.size()) + 5)});
  EXPECT_EQ(first_image(one), "text");
}

TEST(Fatbin, RefusesFalseSizesAndBombs) {
  EXPECT_THROW(first_image(container("text", 3)), Error);
  EXPECT_THROW(first_image(container("text", 5)), Error);
  const std::string zeros(std::size_t{20} << 20U, '\0');
  EXPECT_THROW(first_image(container(zeros, zeros.size())), Error);
}

TEST(Fatbin, RefusesManySmallBombs) {
  const std::string zeros(std::size_t{15} << 20U, '\0');
  const std::string one = container(zeros, zeros.size());
  EXPECT_EQ(first_image(one).size(), zeros.size());
  std::string many;
  for (int copy = 0; copy < 40; ++copy) { // 600 MiB.
    many += one;
  }
  const Buffer file = buffer_of(many);
  const Inventory inventory =
      open_members({{{"many"}, Provenance::contained, file, ByteView(file.bytes)}}, {});
  EXPECT_TRUE(std::get<Finding>(inventory.units.at(0)).message.ends_with("the limit is 1000 to 1"));
  EXPECT_TRUE(std::ranges::none_of(
      inventory.units, [](const Unit& unit) { return std::holds_alternative<BinaryUnit>(unit); }));
}

} // namespace
} // namespace ptxres
