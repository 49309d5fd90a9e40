#include "ptxres/flow/emitter.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres::flow {
namespace {

constexpr std::uint64_t all_ones = ~std::uint64_t{0};

/// A step with the width and sign of `u32`, `s64`, `b16` or `pred`. Nothing for any other type.
std::optional<Step> typed(std::string_view type) {
  if (type == "pred") {
    return Step{.bits = 1};
  }
  const bool is_signed = type.starts_with('s');
  if (!(consume(type, "u") || consume(type, "s") || consume(type, "b")) ||
      !is_one_of(type, {"8", "16", "32", "64"})) {
    return std::nullopt;
  }
  return Step{.bits = static_cast<std::uint8_t>(consume_number(type).value_or(0)),
              .is_signed = is_signed};
}

Step with(Step step, Op op, std::initializer_list<Reg> registers) {
  step.op = op;
  step.inputs = inputs(registers);
  return step;
}

/// `index` counts the results, which are the first operands. There must be that many.
bool assign(Emitter& out, const Step& step, std::size_t index = 0) {
  const Reg result = out.target_of(out.operands()[index]);
  out.emit(step).result = result;
  return true;
}

/// Also packs a vector into a register, or unpacks one.
bool emit_move(Emitter& out, const Step& type) {
  const std::span<const ptx::Operand> results = out.operands_at(0);
  const std::span<const ptx::Operand> sources = out.operands_at(1);
  if (results.size() == 1 && sources.size() == 1) {
    return assign(out, with(type, Op::move, {out.input(1)}));
  }
  const std::size_t parts = std::max(results.size(), sources.size());
  if (std::min(results.size(), sources.size()) != 1 || parts > 4) {
    return false;
  }
  const std::uint64_t width = type.bits / parts;
  Reg whole =
      results.size() == 1 ? out.number(0) : out.compute(with(type, Op::move, {out.input(1)}));
  for (std::size_t i = 0; i < parts; ++i) {
    const Reg start = out.number(i * width);
    if (results.size() == 1) {
      whole = out.compute(
          with(type, Op::insert, {out.value_of(sources[i]), whole, start, out.number(width)}));
    } else {
      assign(out, with(type, Op::extract, {whole, start, out.number(width)}), i);
    }
  }
  return results.size() != 1 || assign(out, with(type, Op::move, {whole}));
}

bool emit_product(Emitter& out, Step type, bool adds) {
  const Op op = out.has("wide") ? Op::multiply_wide
                : out.has("hi") ? Op::multiply_high
                                : Op::multiply;
  const Step product = with(type, op, {out.input(1), out.input(2)});
  if (!adds) {
    return assign(out, product);
  }
  type.bits = static_cast<std::uint8_t>(op == Op::multiply_wide ? 2 * type.bits : type.bits);
  return assign(out, with(type, Op::add, {out.compute(product), out.input(3)}));
}

bool emit_comparison(Emitter& out, Step type) {
  const std::string_view test = before(after(out.opcode(), "."), ".");
  if (!is_one_of(test, {"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"})) {
    return false;
  }
  const bool swapped = is_one_of(test, {"gt", "le", "hi", "ls"});
  const bool inverted = is_one_of(test, {"ne", "le", "ge", "ls", "hs"});
  const Step plain = with(type, is_one_of(test, {"eq", "ne"}) ? Op::equal : Op::less,
                          {out.input(swapped ? 2 : 1), out.input(swapped ? 1 : 2)});
  const bool combines = !out.operands_at(3).empty();
  if (!inverted && !combines && out.operands_at(0).size() == 1) {
    return assign(out, plain);
  }
  type = {.bits = 1};
  const Reg holds = out.compute(plain);
  const Reg other = combines ? out.compute(with(type, Op::move, {out.input(3)})) : none;
  // A second result is the opposite of the first.
  for (std::size_t i = 0; i < out.operands_at(0).size(); ++i) {
    const Step own = with(type, Op::bit_xor, {holds, out.number(inverted != (i == 1) ? 1 : 0)});
    const Op op = out.has("and") ? Op::bit_and : out.has("or") ? Op::bit_or : Op::bit_xor;
    assign(out, combines ? with(type, op, {out.compute(own), other}) : own, i);
  }
  return true;
}

bool emit_conversion(Emitter& out, Step from) {
  const std::string_view types = out.opcode().substr(0, out.opcode().rfind('.'));
  const std::optional<Step> to = typed(after(types, "."));
  if (!to) {
    return false;
  }
  from.result_bits = to->bits;
  if (!to->is_signed || to->bits == 64) {
    return assign(out, with(from, Op::convert, {out.input(1)}));
  }
  // A signed result fills a wider register with its sign.
  Step widened = with(*to, Op::convert, {out.compute(with(from, Op::convert, {out.input(1)}))});
  widened.result_bits = 64;
  return assign(out, widened);
}

/// A generic pointer to shared address 0 is not null. Any high bit can stand for where the window
/// lies, since an access ignores it.
bool emit_shared_conversion(Emitter& out, Step type) {
  const Reg window = out.number(std::uint64_t{1} << (type.bits == 64 ? 40U : 24U));
  type.points_to_shared = !out.has("to");
  return assign(out,
                with(type, type.points_to_shared ? Op::add : Op::subtract, {out.input(1), window}));
}

bool emit_warp_operation(Emitter& out, std::string_view mnemonic) {
  if (mnemonic == "elect" && out.operands_at(0).size() == 2) {
    assign(out, {.op = Op::opaque});
    return assign(out, {.op = Op::elect, .bits = 1}, 1);
  }
  if (mnemonic != "shfl" || !out.has("idx")) {
    return false;
  }
  assign(out, with({}, Op::shuffle, {out.input(1), out.input(2), out.input(3)}));
  return out.operands_at(0).size() == 1 || assign(out, {.op = Op::opaque}, 1);
}

constexpr auto direct_operations = std::to_array<std::pair<std::string_view, Op>>({
    {"add", Op::add},
    {"sub", Op::subtract},
    {"and", Op::bit_and},
    {"or", Op::bit_or},
    {"xor", Op::bit_xor},
    {"shl", Op::shift_left},
    {"shr", Op::shift_right},
    {"selp", Op::select},
    {"min", Op::minimum},
    {"max", Op::maximum},
    {"div", Op::divide},
    {"rem", Op::remainder},
    {"bfe", Op::extract},
    {"bfi", Op::insert},
    {"prmt", Op::permute},
    {"lop3", Op::logic3},
    {"popc", Op::count_ones},
    {"clz", Op::leading_zeros},
});

bool emit_direct(Emitter& out, Step step, Op op) {
  step.op = op;
  for (std::uint32_t i = 0; i < step.inputs.size() && i < out.operands().back().position; ++i) {
    step.inputs.at(i) = out.input(i + 1);
  }
  return assign(out, step);
}

} // namespace

bool emit_arithmetic(Emitter& out) {
  const std::string_view opcode = out.opcode();
  const std::string_view mnemonic = out.mnemonic();
  if (out.operands_at(0).empty() || out.operands().front().is_address) {
    return false;
  }
  if (emit_warp_operation(out, mnemonic)) {
    return true;
  }
  const std::size_t last_dot = opcode.rfind('.');
  const bool has_only_type = last_dot == mnemonic.size();
  const std::optional<Step> type = typed(opcode.substr(last_dot + 1));
  if (!type || (!has_only_type && contains_any(opcode, {".sat", ".relu", ".v2", ".v4"}))) {
    return false;
  }
  if (mnemonic == "mov") {
    return emit_move(out, *type);
  }
  if (mnemonic == "setp") {
    return emit_comparison(out, *type);
  }
  if (out.operands_at(0).size() != 1) {
    return false;
  }
  if (mnemonic == "cvta" && out.has("shared")) {
    return emit_shared_conversion(out, *type);
  }
  // An address keeps its variable, so the number need not show its space or its block.
  if (mnemonic == "cvta" || mnemonic == "mapa") {
    return assign(out, with(*type, Op::move, {out.input(1)}));
  }
  if (mnemonic == "cvt") {
    return emit_conversion(out, *type);
  }
  if (mnemonic == "mul" || mnemonic == "mad") {
    return emit_product(out, *type, mnemonic == "mad");
  }
  if (mnemonic == "not") {
    return assign(out, with(*type, Op::bit_xor, {out.input(1), out.number(all_ones)}));
  }
  if (mnemonic == "neg" || mnemonic == "abs") {
    const Step negated = with(*type, Op::subtract, {out.number(0), out.input(1)});
    return assign(out, mnemonic == "neg"
                           ? negated
                           : with(*type, Op::maximum, {out.input(1), out.compute(negated)}));
  }
  if (mnemonic == "shf" && out.has("wrap")) {
    return emit_direct(out, *type, out.has("l") ? Op::funnel_left : Op::funnel_right);
  }
  const auto* const row =
      std::ranges::find(direct_operations, mnemonic, &std::pair<std::string_view, Op>::first);
  // Any modifier but the type changes the meaning.
  return row != direct_operations.end() && has_only_type && emit_direct(out, *type, row->second);
}

} // namespace ptxres::flow
