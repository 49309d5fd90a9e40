#include "ptxres/host/state.h"

#include <algorithm>
#include <utility>

namespace ptxres::host {
namespace {

constexpr std::int64_t word_bytes = 8;

std::int64_t word_holding(std::int64_t offset) { return offset & -word_bytes; }

/// The registers that a callee may change.
constexpr auto scratch_registers = [] {
  std::array<Register, abi::first_temporary - abi::preserved.size() - 1> names{};
  std::size_t count = 0;
  for (Register name = 0; name < abi::first_temporary; ++name) {
    if (name != abi::stack_pointer && std::ranges::count(abi::preserved, name) == 0) {
      names[count++] = name;
    }
  }
  return names;
}();

} // namespace

State::State(Surroundings& surroundings) : surroundings_(&surroundings) {
  stack_pointer() = Value::place(ValueKind::stack, 0);
}

bool State::is_frame_empty() const {
  return registers[abi::stack_pointer].offset() == (frames_.empty() ? 0 : frames_.back().top);
}

bool State::has_marks_on_stack() const {
  return std::ranges::any_of(slots_, [](const Slot& slot) { return slot.value.marks != 0; });
}

std::uint16_t State::frame_holding(std::int64_t offset) const {
  const auto depth =
      std::ranges::count_if(frames_, [&](const Frame& frame) { return offset < frame.top; });
  return static_cast<std::uint16_t>(1U << depth);
}

std::optional<Address> State::address_in(const Value& value) const {
  if (value.kind == ValueKind::address) {
    return value.bits;
  }
  return surroundings_->program.has_fixed_addresses ? value.constant() : std::nullopt;
}

Value State::address_value(Address address) const {
  Value value = surroundings_->program.has_fixed_addresses
                    ? Value::number(address)
                    : Value::place(ValueKind::address, address);
  value.marks = surroundings_->watch.marks_of(address);
  return value;
}

Value State::blur(const Value& value) const {
  return {.marks = value.marks,
          .frames = value.kind == ValueKind::stack ? frame_holding(value.offset()) : value.frames};
}

Value State::blur(const Value& left, const Value& right) const {
  Value value = blur(left);
  value.frames |= blur(right).frames;
  if (right.marks != 0) {
    value.marks = surroundings_->watch.unite(left.marks, right.marks, surroundings_->escaped);
  }
  return value;
}

Value State::sum(const Value& left, const Value& right) const {
  Value value = blur(left, right);
  for (const auto& [base, distance] : {std::pair(&left, &right), std::pair(&right, &left)}) {
    const bool is_place = base->kind == ValueKind::stack || base->kind == ValueKind::address;
    if (is_place && distance->constant()) {
      Value moved = Value::place(base->kind, base->bits + distance->bits);
      moved.marks = value.marks;
      return is_near(moved.bits) ? moved : value;
    }
    const std::optional<Address> table = address_in(*base);
    if (table && !distance->constant() && value.frames == 0 &&
        surroundings_->program.is_in(RegionKind::constant, *table)) {
      value.kind = ValueKind::indexed;
      value.bits = *table;
      return value;
    }
  }
  const Value total = calculate(Op::add, left, right, 8);
  value.bits = total.bits;
  value.known = total.known;
  return value;
}

Value State::extract(const Value& word, unsigned shift, unsigned size) const {
  if (size >= 8) {
    return word;
  }
  Value part = blur(word);
  part.known = (word.known >> (shift * 8)) | ~mask_of(size);
  part.bits = (word.bits & word.known) >> (shift * 8) & mask_of(size);
  return part;
}

Value State::insert(const Value& word, const Value& part, unsigned shift, unsigned size) const {
  if (size >= 8) {
    return part;
  }
  const std::uint64_t mask = mask_of(size) << (shift * 8);
  Value result = blur(word, part);
  result.known = (word.known & ~mask) | (part.known << (shift * 8) & mask);
  result.bits = ((word.bits & ~mask) | (part.bits << (shift * 8) & mask)) & result.known;
  if (result.constant() && !surroundings_->program.has_fixed_addresses) {
    return Value::number(result.bits); // Nothing is left of an address that was there.
  }
  return result;
}

Value State::word_at(std::int64_t offset) const {
  const auto found = std::ranges::lower_bound(slots_, offset, {}, &Slot::offset);
  return found != slots_.end() && found->offset == offset ? found->value : Value();
}

void State::set_word(std::int64_t offset, const Value& value) {
  const auto found = std::ranges::lower_bound(slots_, offset, {}, &Slot::offset);
  if (found != slots_.end() && found->offset == offset) {
    *found = {offset, value, true};
    return;
  }
  slots_.insert(found, {offset, value, true});
  if (slots_.size() > most_slots) {
    const Value dropped = slots_.back().value;
    slots_.pop_back();
    give_away(dropped);
  }
}

Value State::load_fixed(Address address, unsigned size) const {
  const Program& program = surroundings_->program;
  const Region* region = program.region_at(address);
  if (region == nullptr || region->kind == RegionKind::variable) {
    return {.marks = surroundings_->watch.marks_of(address)}; // A handle stands for its kernel.
  }
  if (size == 8 && region->kind != RegionKind::code) {
    // Where a constant can be told from an address only by its value, it stays a constant.
    const bool may_be_pointer = region->kind != RegionKind::constant || program.is_object;
    if (const std::optional<Address> target =
            may_be_pointer ? program.pointer_at(address) : std::nullopt) {
      return *target == 0 ? Value() : address_value(*target);
    }
  }
  // The loader may copy another file's constant over a relocated region's bytes.
  const std::string_view bytes = program.bytes_at(address).bytes();
  if (region->kind != RegionKind::constant || size > 8 || bytes.size() < size) {
    return {};
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), size);
  return Value::number(bits);
}

Value State::load(const Value& pointer, unsigned size) {
  if (const std::optional<Address> address = address_in(pointer)) {
    return extract(load_fixed(*address, size), 0, size);
  }
  if (pointer.kind != ValueKind::stack) {
    expose(pointer.frames);
    const bool is_entry = pointer.kind == ValueKind::indexed && size == 8;
    return is_entry ? Value::place(ValueKind::indexed, pointer.bits) : extract({}, 0, size);
  }
  const std::int64_t first = word_holding(pointer.offset());
  const auto shift = static_cast<unsigned>(pointer.offset() - first);
  if (size > 8) {
    Value all;
    for (std::int64_t offset = first; offset < pointer.offset() + size; offset += word_bytes) {
      all = blur(all, word_at(offset));
    }
    return all;
  }
  const unsigned low = std::min(size, 8 - shift);
  const Value value = extract(word_at(first), shift, low);
  return low == size ? value : insert(value, word_at(first + word_bytes), low, size - low);
}

void State::store(const Value& pointer, unsigned size, const Value& value) {
  if (pointer.kind != ValueKind::stack) {
    give_away(value);
    disturb(pointer, size);
    return;
  }
  if ((exposed_ & frame_holding(pointer.offset())) != 0) {
    give_away(value);
  }
  for (unsigned done = 0; done < size;) {
    const std::int64_t word = word_holding(pointer.offset() + done);
    const auto shift = static_cast<unsigned>(pointer.offset() + done - word);
    const unsigned count = std::min(size - done, 8 - shift);
    const Value part = size > 8 ? blur(value) : extract(value, done, count);
    set_word(word, count == 8 ? part : insert(word_at(word), part, shift, count));
    done += count;
  }
}

void State::disturb(const Value& pointer, std::uint64_t size) {
  if (pointer.kind == ValueKind::stack) {
    const std::int64_t end = pointer.offset() + static_cast<std::int64_t>(size);
    for (Slot& slot : slots_) {
      const std::int64_t from = std::max(slot.offset, pointer.offset());
      const std::int64_t to = std::min(slot.offset + word_bytes, end);
      if (from < to) {
        slot.value = insert(slot.value, blur(slot.value), static_cast<unsigned>(from - slot.offset),
                            static_cast<unsigned>(to - from));
      }
    }
  } else if (!address_in(pointer)) {
    expose(pointer.frames);
    forget_exposed();
  }
}

void State::give_away(const Value& value) {
  if (value.marks != 0) {
    surroundings_->escaped.insert(value.marks);
  }
  expose(blur(value).frames);
}

/// What an exposed frame holds is given away with it, and that may expose more.
void State::expose(std::uint16_t frames) {
  while ((frames & ~exposed_) != 0) {
    exposed_ |= frames;
    for (const Slot& slot : slots_) {
      if ((exposed_ & frame_holding(slot.offset)) != 0) {
        frames |= blur(slot.value).frames;
        if (slot.value.marks != 0) {
          surroundings_->escaped.insert(slot.value.marks);
        }
      }
    }
  }
}

void State::forget_exposed() {
  if (exposed_ != 0) {
    for (Slot& slot : slots_) {
      if ((exposed_ & frame_holding(slot.offset)) != 0) {
        slot.value = {};
      }
    }
  }
}

/// After a call, the words below the stack pointer are gone, and none is an argument any more.
void State::retire_arguments() {
  const std::int64_t bottom = stack_pointer().offset();
  for (Slot& slot : slots_) {
    slot.is_fresh = slot.is_fresh && !frames_.empty() && slot.offset >= frames_.back().top;
  }
  std::erase_if(slots_, [&](const Slot& slot) {
    return slot.offset < bottom || (!slot.is_fresh && slot.value == Value());
  });
  is_zero.reset();
}

void State::lose_stack_pointer() {
  const std::int64_t top = frames_.empty() ? 0 : frames_.back().top;
  stack_pointer() = Value::place(ValueKind::stack, static_cast<std::uint64_t>(top - stack_gap));
  give_away(stack_pointer());
  forget_exposed();
}

void State::finish_known_call() {
  for (const Register name : scratch_registers) {
    registers[name] = {};
  }
  retire_arguments();
}

void State::finish_unknown_call(bool may_keep_registers) {
  for (const Register name : abi::arguments) {
    give_away(registers[name]);
  }
  const auto first = std::ranges::lower_bound(slots_, stack_pointer().offset(), {}, &Slot::offset);
  if (first != slots_.end() && first->offset == stack_pointer().offset() && first->is_fresh) {
    for (auto slot = first;
         slot != slots_.end() && frame_holding(slot->offset) == frame_holding(first->offset);
         ++slot) {
      if (slot->is_fresh) {
        give_away(slot->value);
      }
    }
  }
  forget_exposed();
  for (const Register name : scratch_registers) {
    registers[name] = may_keep_registers ? blur(registers[name]) : Value();
  }
  retire_arguments();
  just_opted_in = 0;
  // The callee may be a stub. It took the newest configuration if an older one is still wanted.
  if (pending.known.size() > (pending.has_unknown ? 0 : 1)) {
    pending = {.has_unknown = true};
  }
}

void State::enter_call() {
  stack_pointer() =
      sum(stack_pointer(), Value::number(static_cast<std::uint64_t>(-abi::return_address_bytes)));
  Frame& frame = frames_.emplace_back(Frame{.top = stack_pointer().offset()});
  for (std::size_t i = 0; i < frame.saved.size(); ++i) {
    frame.saved[i] = std::exchange(registers[abi::preserved[i]], {});
  }
}

void State::leave_call() {
  const Frame frame = frames_.back();
  const auto outer = static_cast<std::uint16_t>((1U << frames_.size()) - 1);
  for (const Register name : scratch_registers) {
    Value& value = registers[name];
    if (value.kind == ValueKind::stack && value.offset() < frame.top) {
      value = {};
    }
    value.frames &= outer;
  }
  frames_.pop_back();
  exposed_ &= outer;
  for (std::size_t i = 0; i < frame.saved.size(); ++i) {
    registers[abi::preserved[i]] = frame.saved[i];
  }
  stack_pointer() = Value::place(ValueKind::stack,
                                 static_cast<std::uint64_t>(frame.top + abi::return_address_bytes));
  retire_arguments();
}

} // namespace ptxres::host
