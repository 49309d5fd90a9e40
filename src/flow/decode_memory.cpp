#include "ptxres/flow/emitter.h"
#include "ptxres/ptx/access.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres::flow {
namespace {

constexpr std::uint64_t mbarrier_bytes = 8;
constexpr std::uint64_t matrix_row_bytes = 16;

/// The operand in the `index`th pair of brackets; null if there is none, or it is no plain sum.
const ptx::Operand* address_at(const Emitter& out, std::size_t index) {
  std::uint32_t position = none;
  for (const ptx::Operand& operand : out.operands()) {
    if (operand.is_address && std::exchange(position, operand.position) != operand.position &&
        index-- == 0) {
      return &operand;
    }
  }
  return nullptr;
}

void emit_access(Emitter& out, std::size_t index, Reg bytes, AccessShape shape) {
  if (const ptx::Operand* const address = address_at(out, index)) {
    shape.displacement = address->displacement;
    shape.is_remote = contains(out.opcode(), "shared::cluster");
    out.emit(
        {.op = Op::access, .inputs = inputs({out.value_of(*address), bytes}), .access = shape});
  }
}

/// For an instruction that takes a generic address unless it names shared memory.
AccessShape shared_or_generic(const Emitter& out) {
  return {.is_shared = out.has("shared"), .is_generic = !out.has("shared")};
}

/// Arguments and results pass through `.param` variables, which are followed as registers are.
bool emit_passing(Emitter& out, const ptx::Access& access, const ptx::Operand& address) {
  const std::span<const ptx::Operand> values = out.operands_at(access.is_store ? 1 : 0);
  const std::uint64_t bytes = access.bytes / std::max<std::size_t>(values.size(), 1);
  if (address.kind != ptx::OperandKind::variable || !address.is_exact || bytes > 8 || bytes == 0 ||
      out.parameter_slot(address.id, address.displacement, bytes) == none) {
    return false;
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Reg slot = out.parameter_slot(
        address.id,
        static_cast<std::int64_t>(static_cast<std::uint64_t>(address.displacement) + (i * bytes)),
        bytes);
    if (!access.is_store) {
      out.note_read(slot);
    }
    out.emit({.op = Op::convert,
              .bits = static_cast<std::uint8_t>(bytes * 8),
              .result_bits = 64,
              .is_signed = contains(out.opcode(), ".s"),
              .result = access.is_store ? slot : out.target_of(values[i]),
              .inputs = inputs({access.is_store ? out.value_of(values[i]) : slot})});
  }
  return true;
}

void emit_plain(Emitter& out, const ptx::Access& access) {
  const ptx::Operand* const address = address_at(out, 0);
  if (access.space != "global") {
    emit_access(out, 0, out.number(access.bytes),
                {.pattern = out.has("async")   ? Pattern::other
                            : access.is_atomic ? Pattern::atomic
                            : access.is_store  ? Pattern::store
                                               : Pattern::load,
                 .is_shared = access.space == "shared",
                 .is_generic = access.space.empty(),
                 .is_vector = access.is_vector});
  }
  if (address_at(out, 1) != nullptr && out.has("mbarrier")) {
    emit_access(out, 1, out.number(mbarrier_bytes), shared_or_generic(out));
  }
  if (address == nullptr || (access.space == "param" && emit_passing(out, access, *address))) {
    return;
  }
  // Memory that nothing changes meanwhile gives every thread the same value for one address.
  const bool is_stable = !access.is_atomic &&
                         is_one_of(access.space, {"global", "const", "param"}) &&
                         !contains_any(out.opcode(), {".volatile", ".relaxed", ".acquire"});
  if (access.is_store || access.is_atomic) {
    out.emit_unknown_results();
    return;
  }
  const std::span<const ptx::Operand> results = out.operands_at(0);
  const Step load = is_stable ? Step{.op = Op::load, .inputs = inputs({out.value_of(*address)})}
                              : Step{.op = Op::opaque};
  for (const ptx::Operand& result : results) {
    // A narrow value fills its register with zeros or with its sign, and so has a range.
    const std::uint64_t bytes = access.bytes / results.size();
    Step step = load;
    if (bytes == 1 || bytes == 2) {
      step = {.op = Op::convert,
              .bits = static_cast<std::uint8_t>(bytes * 8),
              .result_bits = 64,
              .is_signed = out.has("s8") || out.has("s16"),
              .inputs = inputs({out.compute(load)})};
    }
    step.result = out.target_of(result);
    out.emit(step);
  }
}

/// `cp.async.bulk` and its kin name the destination's space and then the source's.
void emit_bulk_copy(Emitter& out) {
  // The box of a tensor copy is in its descriptor, but is never less than this.
  constexpr std::uint64_t least_box_bytes = 16;
  const Reg bytes = out.has("tensor") ? out.number(least_box_bytes) : out.input(2);
  std::size_t index = 0;
  for (const std::string_view modifier : split(out.opcode(), '.')) {
    if (modifier.starts_with("shared")) {
      emit_access(out, index, bytes, {.is_shared = true, .is_box = out.has("tensor")});
    }
    index += starts_with_any(modifier, {"shared", "global"}) ? 1U : 0U;
  }
  if (out.has("mbarrier")) {
    emit_access(out, 2, out.number(mbarrier_bytes), {.is_shared = true});
  }
}

/// A fragment is `lines` rows or columns of `length` elements, a stride apart.
void emit_fragment(Emitter& out) {
  std::string_view shape = after(out.opcode(), ".m");
  const std::uint64_t m = consume_number(shape).value_or(0);
  const std::uint64_t n = consume(shape, "n") ? consume_number(shape).value_or(0) : 0;
  const std::uint64_t k = consume(shape, "k") ? consume_number(shape).value_or(0) : 0;
  const std::uint64_t element =
      ptx::type_size(out.opcode().substr(out.opcode().rfind('.') + 1)).value_or(0);
  std::uint64_t lines = out.has("b") ? k : m;
  std::uint64_t length = out.has("a") ? k : n;
  if (out.has("col")) {
    std::swap(lines, length);
  }
  const Reg stride = out.operands_at(2).empty() ? out.number(length) : out.input(2);
  const Reg last_line = out.compute(
      {.op = Op::multiply, .inputs = inputs({stride, out.number((lines - 1) * element)})});
  const Reg bytes =
      out.compute({.op = Op::add, .inputs = inputs({last_line, out.number(length * element)})});
  emit_access(out, 0, element * lines * length == 0 ? out.initial({}) : bytes,
              shared_or_generic(out));
}

struct FixedAccess {
  std::string_view opcode;
  /// For the first and the second pair of brackets; 0 where that is not shared memory.
  std::array<std::uint64_t, 2> bytes;
};

constexpr auto fixed_accesses = std::to_array<FixedAccess>({
    {"mbarrier.", {mbarrier_bytes, 0}},
    {"cp.async.mbarrier.", {mbarrier_bytes, 0}},
    {"tcgen05.commit.", {mbarrier_bytes, 0}},
    {"tcgen05.alloc.", {4, 0}},
    {"tensormap.replace.", {128, 0}},
    {"tensormap.cp_fenceproxy.", {0, 128}},
    {"clusterlaunchcontrol.try_cancel.", {16, mbarrier_bytes}},
});

/// Whether its brackets hold an address that it does not access, or one in global, texture or
/// tensor memory.
bool names_other_memory(const Emitter& out) {
  return out.has("global") ||
         is_one_of(out.mnemonic(),
                   {"tex", "tld4", "txq", "suld", "sust", "sured", "suq", "prefetch", "prefetchu",
                    "createpolicy", "applypriority", "discard", "fence", "multimem"}) ||
         starts_with_any(out.opcode(), {"tcgen05.ld.", "tcgen05.st.", "tcgen05.shift."});
}

bool emit_special(Emitter& out) {
  const std::string_view opcode = out.opcode();
  const bool is_shared = out.has("shared");
  if (starts_with_any(opcode, {"cp.async.ca.", "cp.async.cg."})) {
    emit_access(out, 0, out.input(2), {.pattern = Pattern::copy, .is_shared = true});
  } else if (starts_with_any(opcode, {"cp.async.bulk.", "cp.reduce.async.bulk."}) && is_shared) {
    emit_bulk_copy(out);
  } else if (starts_with_any(opcode, {"ldmatrix.", "stmatrix."})) {
    const unsigned rows = (out.has("x4")   ? 32U
                           : out.has("x2") ? 16U
                                           : 8U) *
                          (out.has("m16n16") ? 2 : 1);
    const std::uint32_t lanes = rows < 32 ? (1U << rows) - 1 : ~0U;
    emit_access(out, 0, out.number(matrix_row_bytes),
                {.pattern = Pattern::matrix,
                 .is_shared = true,
                 .is_generic = !is_shared,
                 .is_vector = true,
                 .lanes = lanes});
  } else if (starts_with_any(opcode, {"wmma.load.", "wmma.store."}) && !out.has("global")) {
    emit_fragment(out);
  } else if (opcode.starts_with("st.bulk")) {
    emit_access(out, 0, out.input(1), shared_or_generic(out));
  } else if (const auto* const row = std::ranges::find_if(
                 fixed_accesses,
                 [&](const FixedAccess& fixed) { return opcode.starts_with(fixed.opcode); });
             row != fixed_accesses.end()) {
    for (std::size_t index = 0; index < row->bytes.size(); ++index) {
      if (row->bytes.at(index) != 0) {
        emit_access(out, index, out.number(row->bytes.at(index)), shared_or_generic(out));
      }
    }
  } else if (is_shared || !names_other_memory(out)) {
    // An instruction that is newer than ptxres touches an unknown amount.
    for (std::size_t index = 0; address_at(out, index) != nullptr; ++index) {
      emit_access(out, index, out.initial({}), shared_or_generic(out));
    }
  } else {
    return false;
  }
  return true;
}

} // namespace

bool emit_memory(Emitter& out) {
  if (address_at(out, 0) == nullptr) {
    return false;
  }
  if (const std::optional<ptx::Access> access = ptx::access_of(out.opcode())) {
    emit_plain(out, *access);
    return true;
  }
  if (!emit_special(out)) {
    return false;
  }
  out.emit_unknown_results();
  return true;
}

} // namespace ptxres::flow
