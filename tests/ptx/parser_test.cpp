#include "ptxres/ptx/parser.h"
#include "ptxres/ptx/scope.h"
#include "ptxres/support/text.h"

#include <gtest/gtest.h>

namespace ptxres::ptx {
namespace {

/// A module together with the text that it points into.
struct Parsed {
  explicit Parsed(const std::string& body, Detail detail = Detail::declarations)
      : source("t.ptx", buffer_of(".version 8.0\n.target sm_80\n" + body)),
        module(parse(source, detail)) {}

  SourceText source;
  Module module;
};

TEST(Parser, SizesEachFormOfDeclaration) {
  const Parsed parsed(".visible .global .attribute(.managed) .align 1 .v4 .f32 a[2][3], b;"
                      ".const .u16 rows[][2] = {{1, 2}, {(3, 4)}, {5}};"
                      ".extern .shared .align 32 .b8 open[];");
  const std::vector<Variable>& variables = parsed.module.variables;
  ASSERT_EQ(variables.size(), 4);
  EXPECT_EQ(variables[0].size, 2 * 3 * 16);
  EXPECT_EQ(variables[1].align, 16);
  EXPECT_EQ(variables[2].size, 3 * 2 * 2);
  EXPECT_TRUE(variables[3].unsized);
}

TEST(Parser, ReadsDirectivesAndSkipsDebugData) {
  const Parsed parsed(
      ".entry k(.param .u64 .ptr .global .align 64 p) .maxntid 16, 8 .future 1, 2 .minnctapersm 3\n"
      "{ .loc 1 2 3, function_name f+4, inlined_at 1 9 1\n new.op::code.v9 %x, [p]; }\n"
      ".section .debug_str { l: .b8 \"}\", 1 // }\n }\n@@DWARF .byte 1\n.file 1 "
      "\"caf\\303\\251.cu\", 5, 6");
  const Function& entry = parsed.module.functions.at(0);
  EXPECT_EQ(entry.bounds.maximum, block_of(16, 8));
  EXPECT_EQ(entry.bounds.min_blocks, 3);
  EXPECT_EQ(parsed.module.variables.at(0).align, 8);
  EXPECT_EQ(source_line(parsed.module, parsed.source, entry.first_loc),
            (Location{"caf\u00E9.cu", 9, 1}));
}

// Each statement is tried at every position in the scanner's blocks.
TEST(Parser, TheFastScanSeesWhatTheFullParserSees) {
  const std::string plain = "@%p1 bra $L__BB0_1;\n$L__BB0_1: ld.shared::cta.v2.u32 {%r1, %r2}, "
                            "[%r3+4]; mov.u32 %r1, %tid.x;";
  const std::string long_name(150, 'n');
  for (const std::string statement : {"mov.u32 %r1, v;",
                                      "ld.u32 %r1,[v+4];",
                                      "@!%p1 st.u8[v],1;",
                                      "mov.b64 %rd1, {v, %r1};",
                                      "mov.u32 %r1, /* ; */ v;",
                                      "// v;\n",
                                      "{.reg .b32 v; mov.u32 v, 1;} ",
                                      "bar.sync 3;",
                                      "bar.sync 0;",
                                      "@%p1 barrier.sync %r1;",
                                      "call f;",
                                      "call.uni %rd1, (), p;",
                                      "alloca.u64 %rd1, 8;",
                                      ".shared .b8 own;",
                                      "l:.shared .b8 own;",
                                      ".shared .v2 .u32 pair; ld.u32 %r1, [pair.x];",
                                      "mov.u32 %r1, LONG;",
                                      "ld.u8 %r1, [LONG+4];",
                                      "atom.add.u32 %r1, [v], LONG;",
                                      "call.uni %rd1, (), table;",
                                      "st.u8 [v], 1; // ;\n call f;",
                                      "v: ret;",
                                      "$Lp: .callprototype _ (); call.uni %rd1, (), $Lp;",
                                      "{}"}) {
    for (std::size_t shift = 0; shift < 64; ++shift) {
      const std::string text = replace_all(".shared .b8 v, LONG; .extern .global .b64 table[]; "
                                           ".func f(); .entry k() { add.u32 %r1," +
                                               std::string(shift, ' ') + "%r2;" + plain +
                                               statement + plain + plain + "}",
                                           "LONG", long_name);
      const auto summary = [&](Detail detail) {
        const Function k = Parsed(text, detail).module.functions.at(1);
        return std::tuple(k.references, k.variables, k.calls, k.barriers, k.uses_alloca,
                          k.uses_function_pointers);
      };
      ASSERT_EQ(summary(Detail::declarations), summary(Detail::instructions)) << text;
    }
  }
}

TEST(Parser, CountsTheItemsOfLongTables) {
  for (const std::string item : {"7", "-12", "255 ", "0x1F", "(1, 2)", "3 /* 4, 5 */"}) {
    for (const std::size_t count : {1U, 5U, 6U, 1359U, 1360U, 1361U, 9000U}) {
      const Parsed parsed(".global .u16 a[] = {" + join(std::vector(count, item), ", ") +
                          "}, b[] = {" + join(std::vector(count, item), ",") + "}, c[3];");
      EXPECT_EQ(parsed.module.variables.at(0).size, 2 * count) << item;
      EXPECT_EQ(parsed.module.variables.at(1).size, 2 * count) << item;
      EXPECT_EQ(parsed.module.variables.at(2).size, 2 * 3) << item;
    }
  }
}

TEST(Parser, ARepeatedSpellingOfSpecifiersMayGoOn) {
  const Parsed parsed(
      ".global .u8 a; .global .u8 b; .global .u8 .v4 c; .global .u8 /**/ .align 8 d;");
  const std::vector<Variable>& variables = parsed.module.variables;
  ASSERT_EQ(variables.size(), 4);
  EXPECT_EQ(variables[1].size, 1);
  EXPECT_EQ(variables[2].size, 4);
  EXPECT_EQ(variables[3].align, 8);
}

TEST(Scopes, InnerNamesHideOuterOnesUntilTheirBlockCloses) {
  // Enough names that the table grows while the inner block is open.
  std::vector<std::string> names(5000);
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = "n" + std::to_string(i);
  }
  Scopes scopes;
  scopes.declare(names[7], {SymbolKind::variable, 1});
  scopes.declare_range("n", 100, {SymbolKind::variable_range, 2});
  scopes.open();
  for (const std::string& name : names) {
    scopes.declare(name, {SymbolKind::variable, 3});
  }
  scopes.declare(names[7], {SymbolKind::variable, 4});
  const auto id_of = [&](std::string_view name) {
    const std::optional<Scopes::Found> found = scopes.find(name);
    return found ? found->symbol.id : none;
  };
  EXPECT_EQ(id_of("n7"), 4);
  EXPECT_EQ(id_of("n4999"), 3);
  scopes.close();
  EXPECT_EQ(id_of("n7"), 1);
  EXPECT_EQ(id_of("n99"), 2);
  EXPECT_EQ(id_of("n100"), none);
}

TEST(Scopes, ALoneRegisterAndARangeHideEachOtherByDepth) {
  Scopes scopes;
  const auto depth_of = [&](std::string_view name) {
    const std::optional<Scopes::Found> found = scopes.find(name);
    return found ? found->depth : none;
  };
  scopes.declare_range("%r", 10, {});
  EXPECT_EQ(depth_of("%r3"), 0);
  EXPECT_EQ(depth_of("%r10"), none);
  scopes.open();
  scopes.declare("%r3", {});
  scopes.declare("%r10", {});
  EXPECT_EQ(depth_of("%r3"), 1);
  EXPECT_EQ(depth_of("%r4"), 0);
  scopes.open();
  scopes.declare_range("%r", 4, {});
  EXPECT_EQ(depth_of("%r3"), 2);
  EXPECT_EQ(depth_of("%r4"), 0);
  EXPECT_EQ(depth_of("%r10"), 1);
}

TEST(Parser, KeepsOperandsWhenAsked) {
  const Parsed parsed(
      ".entry k() { .reg .b32 %r<3>; .shared .b8 s[8]; st.v2.u32 [s+-4], {%r1, %r2}; }",
      Detail::instructions);
  const Code& code = parsed.module.functions.at(0).code;
  ASSERT_EQ(code.operands.size(), 3);
  EXPECT_EQ(code.instructions.at(0).opcode, "st.v2.u32");
  EXPECT_EQ(code.operands[0].displacement, -4);
  EXPECT_TRUE(code.operands[0].is_address);
  EXPECT_EQ(code.operands[2].position, 1);
}

} // namespace
} // namespace ptxres::ptx
