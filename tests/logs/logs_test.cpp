#include "ptxres/logs/log.h"
#include "ptxres/support/format.h"
#include "ptxres/support/platform/cleanup.h"
#include "ptxres/support/platform/output.h"
#include "ptxres/support/text.h"
#include "ptxres/tools/cache.h"
#include "ptxres/tools/command_line.h"

#include <gtest/gtest.h>

namespace ptxres {
namespace {

std::string start_of(std::string_view name) {
  return formatted("ptxas info    : Compiling entry function '{}' for 'sm_80'\n", name);
}

std::string frame_of(std::string_view name, int spills) {
  return formatted("ptxas info    : Function properties for {0}\n    {1} bytes stack frame, {1} "
                   "bytes spill stores, {1} bytes spill loads\n",
                   name, spills);
}

std::string used(int registers) {
  return formatted(
      "ptxas info    : Used {} registers, used 1 barriers, 96 bytes smem, 360 bytes cmem[0]\n",
      registers);
}

std::string log_block(std::string_view name, int registers) {
  return start_of(name) + frame_of(name, 8) + used(registers);
}

/// Each kernel as "name arch registers shared spills".
std::string summary(const std::string& text) {
  std::vector<std::string> rows;
  for (const MeasuredKernel& kernel : read_log(text, "log").kernels) {
    std::string row = kernel.name + ' ' + (kernel.arch ? to_string(*kernel.arch) : "-");
    for (const Metric metric :
         {Metric::registers, Metric::shared_bytes, Metric::spill_store_bytes}) {
      const std::optional<std::uint64_t> value = kernel.measurement.figures[metric];
      row += ' ' + (value ? std::to_string(*value) : "-");
    }
    rows.push_back(row);
  }
  return join(rows, "; ");
}

TEST(Log, WrappersChangeNothing) {
  const std::string clean = log_block("k", 30);
  for (const std::string prefix : {"1>  ", "> ", "// ", "2026-01-02T03:04:05Z #7 12.5 ", "\x1B[91m",
                                   "[ptxas] job: ", "      "}) {
    EXPECT_EQ(summary(prefix + replace_all(clean, "\n", "\n" + prefix)), "k sm_80 30 96 8")
        << prefix;
  }
  for (const auto& [from, to] :
       {std::pair("'", "\u2019"), std::pair("'", "&#39;"),
        std::pair("ptxas info    :", "ptxas : info :"), std::pair("\n    ", "\nptxas   .  "),
        std::pair("\n", "\r\n\r\n")}) {
    EXPECT_EQ(summary(replace_all(clean, from, to)), "k sm_80 30 96 8") << to;
  }
}

TEST(Log, ALineMayBreakAtAnySpace) {
  const std::string clean = replace_all(log_block("k", 30), "    ", " ");
  for (std::size_t at = clean.find(' '); at != std::string::npos; at = clean.find(' ', at + 1)) {
    const std::string broken = std::string(clean).replace(at, 1, "\n");
    EXPECT_EQ(summary(broken), "k sm_80 30 96 8") << broken;
  }
}

TEST(Log, ProjectsKeepTheirOwnLines) {
  EXPECT_EQ(summary("1>" + start_of("a") + "2>" + start_of("b") + "1>" + used(1) + "2>" + used(2)),
            "a sm_80 1 96 -; b sm_80 2 96 -");
  EXPECT_EQ(summary(start_of("a") + "1>" + used(1)), "a sm_80 1 96 -");
}

TEST(Log, MixedLinesAreNeverGuessedAt) {
  const std::string mixed =
      start_of("a") + log_block("b", 1) + frame_of("a", 0) + used(2) + log_block("c", 3);
  EXPECT_EQ(summary(mixed), "c sm_80 3 96 8");
  EXPECT_EQ(read_log(mixed, "log").omissions.at(0).rule, Rule::unattributed);
  EXPECT_EQ(summary(start_of("cut") + log_block("b", 1) + log_block("c", 3)),
            "b sm_80 1 96 8; c sm_80 3 96 8");
  EXPECT_EQ(summary(start_of("a") + "ptxas info : Used 3 registers, 40 by"), "a sm_80 3 - -");
  const Log two_heads =
      read_log("ptxas info : 0 bytes gmem, 900 bytes cmem[3]\nptxas info : 0 bytes gmem\n" +
                   log_block("a", 1),
               "log");
  EXPECT_EQ(two_heads.kernels.at(0).measurement.figures[Metric::const_bytes], std::nullopt);
}

TEST(Log, TheTwoMeaningsOfAPlusB) {
  const auto shared = [](std::string_view arch, std::string_view terms,
                         std::string_view rest = "") {
    return summary(formatted("ptxas info : Compiling entry function 'k'{}\nptxas info : Used 1 "
                             "registers, {} bytes smem\n{}",
                             arch, terms, rest));
  };
  EXPECT_EQ(shared("", "600+584"), "k - 1 600 -");
  EXPECT_EQ(shared(" for 'sm_13'", "600+16"), "k sm_13 1 616 -");
  EXPECT_EQ(shared("", "20496+16",
                   "ptxas error : Entry function 'k' uses too much shared data (0x5000 bytes + "
                   "0x10 bytes system, 0x4000 max)"),
            "k - 1 20496 -");
}

TEST(Log, DeviceFunctionsAreCalleesUnlessCompiledAlone) {
  EXPECT_EQ(read_log(log_block("k", 1) + frame_of("f", 4), "log")
                .kernels.at(0)
                .measurement.callees.at(0)
                .spill_store_bytes,
            4);
  const Log separate =
      read_log(log_block("k", 1) + frame_of("f", 4) + "ptxas info : Compile time = 1 ms", "log");
  EXPECT_TRUE(separate.kernels.at(0).measurement.callees.empty());
  EXPECT_TRUE(separate.kernels.at(0).measurement.callee_spills_unknown);
}

TEST(Log, NvlinkLosesTheReserveWhereItAddedIt) {
  const auto linked = [](std::string_view arch) {
    return summary(formatted("nvlink info : Function properties for 'k': (target: {0})\nnvlink "
                             "info : used 9 registers, 0 stack, 1124 bytes smem (target: {0})",
                             arch));
  };
  EXPECT_EQ(linked("sm_80"), "k sm_80 9 1124 -");
  EXPECT_EQ(linked("sm_90"), "k sm_90 9 100 -");
}

TEST(Log, DiagnosticsAreLocatedGroupedAndInDecimal) {
  const std::string error = "ptxas C:\\a b.ptx\n, line 12; error : Entry function 'k' uses too "
                            "much parameter space (0x1200 bytes, 0x1100 max).\n";
  const Finding finding = read_log(error + error, "log").findings.at(0);
  EXPECT_EQ(finding.location, (Location{"C:\\a b.ptx", 12}));
  EXPECT_EQ(finding.count, 2);
  EXPECT_TRUE(contains(finding.message, "(4608 bytes, 4352 max); 4608 is over by 256; "))
      << finding.message;
}

TEST(CommandLine, KeepsOnlyWhatDecidesDeviceCode) {
  const std::vector<std::string> words = split_command(
      R"(env sccache.exe /x/nvcc -DA="b c" -MD -MF d -Xcompiler=-MD,-MF,d,-fPIC -t4 -dc 'my k.cu' -o k.o --run)");
  EXPECT_EQ(device_flags(compiler_call(words).command.subspan(1)),
            (std::vector<std::string>{"-DA=b c", "-Xcompiler", "-fPIC", "-rdc=true", "my k.cu"}));
  EXPECT_EQ(code_shaping_options(split_command("-v -o /etc/x -maxrregcount 40 -O2")),
            (std::vector<std::string>{"-maxrregcount=40", "-O2"}));
}

TEST(Cache, StaysWithinItsCapacity) {
  const TemporaryPath folder;
  Cache cache(folder.path(), 3 * 4096);
  for (const char key : std::string_view("abcdef")) {
    cache.store({key}, "content");
  }
  cache.trim();
  EXPECT_EQ(std::ranges::count_if(std::string_view("abcdef"),
                                  [&](char key) { return cache.load({key}).has_value(); }),
            3);
}

} // namespace
} // namespace ptxres
