#include "ptxres/target/occupancy.h"

#include <gtest/gtest.h>
#include <random>

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>
#endif

namespace ptxres {
namespace {

TEST(Arch, ReadsEverySpelling) {
  for (const char* const text : {"sm_80", "SM80", "80", "8.0", "compute_80", "A100"}) {
    EXPECT_EQ(parse_arch(text), Arch{80}) << text;
  }
  EXPECT_EQ(parse_arch("12.0f"), (Arch{120, 'f'}));
  EXPECT_EQ(parse_arch("RTX 4090"), Arch{89});
  EXPECT_EQ(parse_arch("sm_80x"), std::nullopt);
  EXPECT_EQ(traits_of({105}).number, 103);
}

TEST(Arch, SuffixesLimitWhatPtxAssemblesFor) {
  EXPECT_TRUE(can_assemble({75}, {120, 'a'}));
  EXPECT_TRUE(can_assemble({100, 'f'}, {103}));
  EXPECT_FALSE(can_assemble({100, 'f'}, {120}));
  EXPECT_FALSE(can_assemble({90, 'a'}, {100}));
}

// Each figure is from that release's "uses too much shared data" error.
TEST(Arch, TheStaticSharedLimitFollowsSuffixAndRelease) {
  EXPECT_EQ(static_shared_limit({90}, Version{13, 0}), 0xc000);
  EXPECT_EQ(static_shared_limit({90, 'a'}, std::nullopt), 0x38c00);
  EXPECT_EQ(static_shared_limit({120, 'a'}, Version{13, 5}), 0x18c00);
  EXPECT_EQ(static_shared_limit({120, 'a'}, Version{12, 8}), 0xc000);
  EXPECT_EQ(static_shared_limit({89}, Version{12, 4}), 0x29000);
  EXPECT_EQ(static_shared_limit({52}, Version{12, 4}), 0x18000);
}

TEST(Occupancy, RegistersLimitTheBlock) {
  // 162 rounds up to 168; a quarter of the file holds 16384 / (168 * 32) = 3 warps, so 12 in all.
  const Launch launch = plan_launch({89}, {.registers = 162}, {}, block_of(416));
  EXPECT_EQ(launch.max_block, 12 * 32);
  EXPECT_FALSE(launch.launches());
  EXPECT_EQ(launch.to_gain.registers, 162 - 128);
}

TEST(Occupancy, BoundsRefuseOtherBlocks) {
  EXPECT_FALSE(plan_launch({80}, {}, {.maximum = block_of(128)}, block_of(129)).launches());
  EXPECT_FALSE(plan_launch({80}, {}, {.required = block_of(16, 8)}, block_of(8, 16)).launches());
  EXPECT_EQ(plan_launch({80}, {}, {.required = block_of(16, 8)}, std::nullopt).block, 128);
}

struct Configuration {
  Demand demand;
  std::uint64_t block;
};

Configuration random_configuration(std::mt19937& random, const ArchTraits& arch) {
  const std::uint64_t shared_range =
      random() % 2 == 0 ? 8192 : arch.shared_per_block + (arch.oversized_shared == 0 ? 2048 : 0);
  return {{1 + (random() % 255), random() % shared_range, random() % 17}, 1 + (random() % 1100)};
}

TEST(Occupancy, MarginsAreTheExactSteps) {
  std::mt19937 random(1);
  for (const ArchTraits& arch : arch_table().subspan(10)) {
    for (int i = 0; i < 300; ++i) {
      const auto [demand, block] = random_configuration(random, arch);
      const Launch launch = plan_launch({arch.number}, demand, {}, block_of(block));
      const auto blocks = [&](std::uint64_t more_registers, std::uint64_t more_bytes) {
        return resident_blocks(
            arch,
            {*demand.registers + more_registers, demand.shared_bytes + more_bytes, demand.barriers},
            block);
      };
      if (const std::optional<std::uint64_t> more = launch.to_lose.shared_bytes) {
        ASSERT_EQ(blocks(0, *more - 1), launch.blocks_per_sm);
        ASSERT_LT(blocks(0, *more), launch.blocks_per_sm);
      }
      if (const std::optional<std::uint64_t> fewer = launch.to_gain.registers) {
        const std::uint64_t cut = 0 - launch.to_gain.shared_bytes.value_or(0);
        ASSERT_GT(blocks(0 - *fewer, cut), launch.blocks_per_sm);
        ASSERT_EQ(blocks(1 - *fewer, cut), launch.blocks_per_sm);
      }
    }
  }
}

#if __has_include(<cuda_occupancy.h>)
/// The header knows the allocation rules, and takes an SM's capacities from its caller.
int blocks_by_header(const ArchTraits& arch, const Configuration& configuration) {
  cudaOccDeviceProp device;
  device.computeMajor = static_cast<int>(arch.number / 10);
  device.computeMinor = static_cast<int>(arch.number % 10);
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = static_cast<int>(arch.warps_per_sm * 32);
  device.regsPerBlock = static_cast<int>(arch.registers_per_block);
  device.regsPerMultiprocessor = static_cast<int>(arch.registers_per_sm);
  device.warpSize = 32;
  device.numSms = 1;
  device.sharedMemPerBlock = 49152;
  device.sharedMemPerMultiprocessor = arch.shared_per_sm;
  device.sharedMemPerBlockOptin = arch.shared_per_block;
  device.reservedSharedMemPerBlock = arch.shared_reserve;
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = 1024;
  function.numRegs = static_cast<int>(configuration.demand.registers.value_or(0));
  function.numBlockBarriers = static_cast<int>(configuration.demand.barriers);
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = arch.shared_per_block;
  cudaOccDeviceState state;
  state.carveoutConfig =
      configuration.demand.carveout ? static_cast<int>(*configuration.demand.carveout) : -1;
  cudaOccResult result{};
  const cudaOccError status = cudaOccMaxActiveBlocksPerMultiprocessor(
      &result, &device, &function, &state, static_cast<int>(configuration.block),
      configuration.demand.shared_bytes);
  return status == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : -1;
}
#endif

TEST(Occupancy, MatchesTheToolkitsCalculator) {
#if __has_include(<cuda_occupancy.h>)
  std::mt19937 random(2);
  // A header that lacks sm_107 also gives sm_103 twice the barriers that later ones do.
  const bool is_current = blocks_by_header(traits_of({107}), {{32}, 32}) > 0;
  for (const ArchTraits& arch : arch_table()) {
    const bool is_in_header =
        arch.number >= 35 && (is_current || (arch.number != 103 && arch.number != 107));
    for (int i = 0; is_in_header && i < 10'000; ++i) {
      Configuration tried = random_configuration(random, arch);
      tried.demand.carveout =
          arch.number >= 70 && i % 2 == 0 ? std::optional(random() % 101) : std::nullopt;
      ASSERT_EQ(plan_launch({arch.number}, tried.demand, {}, block_of(tried.block)).blocks_per_sm,
                blocks_by_header(arch, tried))
          << "sm_" << arch.number << ", configuration " << i;
    }
  }
#else
  ASSERT_EQ(std::getenv("PTXRES_NO_SKIP"), nullptr);
  GTEST_SKIP() << "needs the CUDA toolkit's cuda_occupancy.h";
#endif
}

} // namespace
} // namespace ptxres
