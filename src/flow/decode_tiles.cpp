#include "ptxres/flow/emitter.h"
#include "ptxres/support/text.h"

namespace ptxres::flow {
namespace {

void emit_tile(Emitter& out, Reg descriptor, Reg rows, Reg is_transposed,
               std::uint64_t element_bytes) {
  out.emit({.op = Op::access,
            .inputs = inputs({descriptor, rows, is_transposed, out.number(element_bytes)}),
            .access = {.pattern = Pattern::tile, .is_shared = true}});
}

/// `d, a, b, scale`, and for 16-bit inputs also two more scales and whether each descriptor's
/// matrix is transposed. `a` can be a vector of registers instead.
void emit_wgmma(Emitter& out) {
  constexpr std::uint64_t rows_of_a = 64;
  std::string_view shape = after(out.opcode(), ".m64n");
  const Reg rows_of_b = out.number(consume_number(shape).value_or(0));
  const auto flag_at = [&](std::uint32_t position) {
    return out.operands_at(position).empty() ? out.number(0) : out.input(position);
  };
  const bool describes_a = out.operands_at(1).size() == 1;
  if (describes_a) {
    emit_tile(out, out.input(1), out.number(rows_of_a), flag_at(6), 2);
  }
  emit_tile(out, out.input(2), rows_of_b, flag_at(describes_a ? 7 : 6), 2);
}

/// `[d], a, b, shape`, where `a` can be in tensor memory instead.
void emit_tcgen05_mma(Emitter& out, std::uint64_t element_bytes) {
  const auto field = [&](std::uint64_t start, std::uint64_t length, std::uint64_t unit) {
    const Reg bits =
        out.compute({.op = Op::extract,
                     .inputs = inputs({out.input(3), out.number(start), out.number(length)})});
    return out.compute({.op = Op::multiply, .inputs = inputs({bits, out.number(unit)})});
  };
  if (!out.operands_at(1).empty() && !out.operands_at(1).front().is_address) {
    emit_tile(out, out.input(1), field(24, 5, 16), field(15, 1, 1), element_bytes);
  }
  emit_tile(out, out.input(2), field(17, 6, 8), field(16, 1, 1), element_bytes);
}

} // namespace

bool emit_tiles(Emitter& out) {
  const std::string_view opcode = out.opcode();
  if (!is_one_of(out.mnemonic(), {"wgmma", "tcgen05"}) ||
      !starts_with_any(opcode, {"wgmma.mma_async.", "tcgen05.mma.", "tcgen05.cp."})) {
    return false;
  }
  constexpr std::string_view dense_mma = "tcgen05.mma.cta_group::1.kind::";
  const std::string_view kind =
      opcode.starts_with(dense_mma) ? before(opcode.substr(dense_mma.size()), ".") : "";
  if (out.mnemonic() == "wgmma" && !out.has("sp")) {
    emit_wgmma(out);
  } else if (is_one_of(kind, {"tf32", "f16", "f8f6f4", "i8"})) {
    emit_tcgen05_mma(out, kind == "tf32" ? 4 : kind == "f16" ? 2 : 1);
  } else { // The layouts of the other forms are not modelled.
    const Reg unknown = out.initial({});
    emit_tile(out, unknown, unknown, unknown, 1);
  }
  out.emit_unknown_results();
  return true;
}

} // namespace ptxres::flow
