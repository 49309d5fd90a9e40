#include "ptxres/account/account.h"
#include "ptxres/ptx/parser.h"
#include "ptxres/support/format.h"
#include "ptxres/support/platform/file.h"
#include "ptxres/support/text.h"

#include <gtest/gtest.h>
#include <random>

namespace ptxres {
namespace {

Accounts accounts_of(const std::string& text, Arch arch = {80}, LayoutMode mode = {}) {
  const SourceText source("t.ptx", buffer_of(text));
  return account(ptx::parse(source), source, arch, mode);
}

Ledger ledger_of(const std::string& body, Arch arch = {80}, LayoutMode mode = {}) {
  return accounts_of(".version 8.0 .target sm_80 " + body, arch, mode).kernels.at(0).ledger;
}

TEST(Account, PadsRoundsAndFindsABetterOrder) {
  const Ledger ledger = ledger_of(
      ".extern .shared .b8 d[]; .entry k() { .shared .b8 a; .shared .align 16 .b8 b[20]; }");
  EXPECT_EQ(describe_sum(ledger.shared), "b (20) + a (1) + padding (15) + rounding (12) = 48");
  EXPECT_EQ(ledger.reorder_saving, 48 - 32); // 20 + 1, rounded up to 16.
  EXPECT_EQ(ledger.figures[Metric::dynamic_shared_bytes], 0);
}

TEST(Account, EachGenerationHasItsOwnBank) {
  const std::string module = ".const .b8 c[100]; .entry k(.param .u64 p) { }";
  EXPECT_EQ(ledger_of(module, {13}).figures[Metric::shared_bytes], 16 + 8);
  EXPECT_EQ(ledger_of(module, {13}).figures[Metric::cmem0_bytes], 100);
  EXPECT_EQ(ledger_of(module, {20}).figures[Metric::cmem0_bytes], 0x20 + 8);
  EXPECT_EQ(ledger_of(module, {52}).figures[Metric::cmem0_bytes], 0x140 + 8);
}

TEST(Account, CallsNothingExactThatIsNot) {
  const std::string common =
      ".shared .b8 s; .entry k() { st.u8 [s], 1; } .entry j() { st.u8 [s], 1; }";
  EXPECT_FALSE(ledger_of(common).estimates.has(Metric::shared_bytes));
  EXPECT_TRUE(ledger_of(common).estimates.has(Metric::stack_bytes));
  EXPECT_TRUE(ledger_of(common, {80}, {.sorted = true}).estimates.has(Metric::shared_bytes));
  EXPECT_TRUE(ledger_of(common, {80}, {.relocatable = true}).estimates.has(Metric::shared_bytes));
  EXPECT_TRUE(ledger_of(".entry k() { .pragma \"enable_smem_spilling\"; }")
                  .estimates.has(Metric::shared_bytes));
}

TEST(Account, TheStackTakesTheDeepestCallAndRecursionHasNone) {
  const std::string callees =
      ".func f() { .local .b8 a[40]; } .func g() { .local .b8 a[16]; call f; }";
  EXPECT_EQ(ledger_of(callees + ".entry k() { .local .b8 a[5]; call f; call g; }")
                .figures[Metric::stack_bytes],
            8 + 16 + 40);
  EXPECT_EQ(
      ledger_of(".func a(); .func b() { call a; } .func a() { call b; } .entry k() { call b; }")
          .figures[Metric::stack_bytes],
      std::nullopt);
}

TEST(Account, WarnsOfAGlobalThatWraps) {
  EXPECT_EQ(
      accounts_of(".version 8.0 .target sm_80 .global .b8 g[4294967301];").findings.at(0).rule,
      Rule::size_wraps);
}

/// `~` stands for a gap between tokens and `V` for the start of a name.
std::string random_module(std::mt19937& random) {
  std::string text = ".version~8.0~.target~sm_80~";
  const auto variable = [&](std::string_view space, int number) {
    return formatted("{}~.align~{}~.b8~V{}~[~{}~]~", space, 1U << (random() % 6), number,
                     1 + (random() % 50));
  };
  for (int i = 0; i < 9; ++i) {
    text += (random() % 2 == 0 ? ".visible~" : "") +
            variable(std::array{".shared", ".const", ".global"}.at(i % 3), i) + ";~";
  }
  text += random() % 2 == 0 ? ".extern~.shared~.b8~V99[]~;~" : "";
  text += ".entry~k~(~" + variable(".param", 10) + ",~" + variable(".param", 11) + ")~{~";
  for (int i = 12; i < 20; ++i) {
    text += variable(i % 2 == 0 ? ".shared" : ".local", i) +
            formatted(";~add.u32~%r1~,~%r2~,~3~;~mov.u32~%r1~,~V{}~;~",
                      random() % static_cast<unsigned>(i + 1));
  }
  return text + "}";
}

TEST(AccountProperty, PartsSumToTotals) {
  std::mt19937 random(3);
  for (int i = 0; i < 300; ++i) {
    const Accounts accounts =
        accounts_of(replace_all(random_module(random), "~", " "), {i % 2 == 0 ? 13U : 90U},
                    {.sorted = i % 3 == 0, .relocatable = i % 5 == 0});
    const Ledger& ledger = accounts.kernels.at(0).ledger;
    for (const auto& [metric, layout] :
         {std::pair(Metric::shared_bytes, &ledger.shared),
          std::pair(Metric::param_bytes, &ledger.param),
          std::pair(Metric::local_bytes, &ledger.local),
          std::pair(Metric::const_bytes, &accounts.module.constants),
          std::pair(Metric::global_bytes, &accounts.module.globals)}) {
      std::uint64_t sum = 0;
      for (const Slot& slot : *layout) {
        ASSERT_EQ(slot.offset, sum);
        sum += slot.size;
      }
      ASSERT_EQ(ledger.figures[metric], sum);
    }
  }
}

TEST(AccountProperty, SpacingCommentsAndNamesChangeNoTotal) {
  std::mt19937 random(4);
  for (int i = 0; i < 300; ++i) {
    const std::string pattern = random_module(random);
    std::string varied;
    for (const char c : replace_all(
             pattern, "V", std::array{"_Z9long_name", "$x", "%v", "bra", "bar"}.at(i % 5))) {
      varied += c == '~'
                    ? std::array{" ", "\t", "\r\n", " /* V1; } */ ", " // V2 {\n"}.at(random() % 5)
                    : std::string(1, c);
    }
    ASSERT_EQ(accounts_of(varied).kernels.at(0).ledger.figures,
              accounts_of(replace_all(pattern, "~", " ")).kernels.at(0).ledger.figures)
        << varied;
  }
}

TEST(AccountProperty, EveryTruncationGivesAReportOrALocatedError) {
  for (const char* const path :
       {"/samples/staged.ptx", "/tests/cli/inputs/calls.ptx", "/tests/cli/inputs/tesla.ptx"}) {
    const std::string text(read_file(std::string(PTXRES_SOURCE_DIR) + path).bytes);
    for (std::size_t size = 0; size < text.rfind('}'); ++size) {
      try {
        // Each file ends with its one kernel, so a cut leaves none.
        ASSERT_TRUE(accounts_of(text.substr(0, size)).kernels.empty()) << path << size;
      } catch (const Error& error) {
        ASSERT_GT(error.location.line * error.location.column, 0) << path << size;
      }
    }
  }
}

} // namespace
} // namespace ptxres
