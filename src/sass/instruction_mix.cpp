#include "ptxres/sass/instruction_mix.h"

#include "ptxres/ptx/access.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>

namespace ptxres {
namespace {

struct InstructionClass {
  std::string_view name;
  /// Space-separated globs for each side's mnemonics. The first class that matches wins.
  std::string_view ptx;
  std::string_view sass;
};

constexpr auto classes = std::to_array<InstructionClass>({
    {"global load", "", "LDG"},
    {"global store", "", "STG"},
    {"shared load", "", "LDS"},
    {"shared store", "", "STS"},
    {"local load", "", "LDL"},
    {"local store", "", "STL"},
    {"generic load", "", "LD"},
    {"generic store", "", "ST"},
    {"constant load", "", "LDC LDCU ULDC"},
    {"atomic", "atom red", "ATOM* RED REDG"},
    {"matrix or async copy", "cp ldmatrix stmatrix", "LDGSTS LDSM STSM UTMA* UBLK*"},
    {"texture", "tex tld4 txq suld sust sured suq", "TEX* TLD* TXQ TXD SULD SUST SURED"},
    {"tensor", "mma wmma wgmma tcgen05", "*MMA"},
    {"barrier", "bar barrier mbarrier membar fence", "BAR MEMBAR FENCE SYNCS DEPBAR"},
    {"warp", "shfl vote match redux activemask elect", "SHFL VOTE* MATCH REDUX ELECT WARPSYNC"},
    {"control", "bra brx call ret exit trap",
     "BRA BRX CAL CALL RET EXIT BSSY BSYNC SSY SYNC BREAK BPT YIELD"},
    {"move or convert", "mov cvt cvta", "MOV* UMOV S2R S2UR CS2R R2UR I2F* F2I* F2F* I2I* FRND"},
    {"float", "", "F* D* H* MUFU"},
    {"integer or logic", "*", "*"},
});

using Key = std::pair<std::size_t, std::uint64_t>;

std::size_t class_named(std::string_view name) {
  return static_cast<std::size_t>(std::ranges::find(classes, name, &InstructionClass::name) -
                                  classes.begin());
}

std::size_t class_of(std::string_view mnemonic, std::string_view InstructionClass::* side) {
  const auto matches = [&](const InstructionClass& row) {
    return std::ranges::any_of(split(row.*side, ' '),
                               [&](std::string_view glob) { return matches_glob(glob, mnemonic); });
  };
  return static_cast<std::size_t>(std::ranges::find_if(classes, matches) - classes.begin());
}

Key ptx_key(std::string_view opcode) {
  if (const std::optional<ptx::Access> access = ptx::access_of(opcode);
      access && !access->is_atomic) {
    if (access->space == "param" || access->space == "const") {
      return access->is_store ? Key{class_named("move or convert"), 0}
                              : Key{class_named("constant load"), access->bytes * 8};
    }
    return {class_named(std::string(access->space.empty() ? "generic" : access->space) +
                        (access->is_store ? " store" : " load")),
            access->bytes * 8};
  }
  const std::size_t index = class_of(before(opcode, "."), &InstructionClass::ptx);
  const bool is_float =
      index + 1 == classes.size() && contains_any(opcode, {".f16", ".bf16", ".f32", ".f64"});
  return {is_float ? class_named("float") : index, 0};
}

Key sass_key(std::string_view opcode) {
  const std::size_t index = class_of(opcode.starts_with("IMAD.MOV") ? "MOV" : before(opcode, "."),
                                     &InstructionClass::sass);
  if (index > class_named("constant load")) {
    return {index, 0};
  }
  std::uint64_t bits = 32;
  for (std::string_view modifier : split(after(opcode, "."), '.')) {
    if (!consume(modifier, "U")) {
      consume(modifier, "S");
    }
    bits = parse_number(modifier).value_or(bits);
  }
  return {index, bits};
}

} // namespace

std::vector<MixRow> instruction_mix(std::span<const ptx::Function* const> functions,
                                    std::span<const SassInstruction> instructions) {
  std::map<Key, std::pair<std::uint64_t, std::uint64_t>> counts;
  for (const ptx::Function* function : functions) {
    for (const ptx::Instruction& instruction : function->code.instructions) {
      if (instruction.opcode != ptx::branch_targets) {
        ++counts[ptx_key(instruction.opcode)].first;
      }
    }
  }
  for (const SassInstruction& instruction : instructions) {
    const std::string_view text = instruction.text;
    ++counts[sass_key(before(text.starts_with('@') ? trim(after(text, " ")) : text, " "))].second;
  }
  std::vector<MixRow> rows;
  rows.reserve(counts.size());
  for (const auto& [key, count] : counts) {
    rows.push_back({std::string(classes.at(key.first).name), key.second,
                    functions.empty() ? std::nullopt : std::optional(count.first), count.second});
  }
  return rows;
}

} // namespace ptxres
