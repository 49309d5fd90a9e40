#include "ptxres/host/code.h"

#include <algorithm>

namespace ptxres::host {
namespace {

constexpr std::uint64_t longest_function = 1 << 20;
constexpr std::size_t most_parts = 8;
constexpr std::size_t most_cases = 4096;
/// Decoded functions are kept until they hold this many steps.
constexpr std::size_t kept_steps = 100'000;
/// The steps that may be decoded and walked: for any file, and more for each byte of its code.
constexpr std::uint64_t work_for_any_file = 4'000'000;
constexpr std::uint64_t work_for_each_byte = 32;

bool is_direct_jump(const Step& step) {
  return step.op == Op::jump && step.source.kind == OperandKind::address;
}

/// Whether a jump from `from` to this address stays in the same function.
bool is_part_of(const Function& from, const Function& to, Address address) {
  const bool is_moved_away = to.previous == from.range.begin && &to != &from + 1;
  return address != to.range.begin || to.is_continuation || is_moved_away;
}

/// Gives each jump its label. False if one leads into the middle of an instruction.
bool link_jumps(Body& body) {
  for (std::size_t i = 0, count = body.steps.size(); i < count; ++i) {
    if (!is_direct_jump(body.steps[i])) {
      continue;
    }
    Step jump = body.steps[i];
    std::uint32_t label = body.step_at(jump.source.value);
    if (label == Step::none) {
      if (body.step_holding(jump.source.value) != Step::none) {
        return false;
      }
      label = static_cast<std::uint32_t>(body.steps.size());
      body.steps.push_back({.source = jump.source, .address = jump.address, .op = Op::tail_call});
      body.steps.push_back({.address = jump.address, .op = Op::leave});
    }
    body.steps[i].label = label;
    body.steps[label].is_label = true;
  }
  return true;
}

/// Gives each call of the part the place where its exceptions land.
bool link_landings(Body& body, const Body::Part& part, const Handlers& handlers) {
  auto landing = handlers.landings.begin();
  auto arguments = handlers.arguments.begin();
  std::uint64_t pushed = 0;
  for (std::uint32_t i = part.first; i < part.end; ++i) {
    Step& step = body.steps[i];
    for (; landing != handlers.landings.end() && landing->calls.end <= step.address; ++landing) {
    }
    for (; arguments != handlers.arguments.end() && arguments->from <= step.address; ++arguments) {
      pushed = arguments->bytes;
    }
    if (step.op == Op::call && landing != handlers.landings.end() &&
        landing->calls.contains(step.address)) {
      step.label = body.step_at(landing->pad);
      step.dropped_bytes = static_cast<std::uint32_t>(pushed);
      if (step.label == Step::none) {
        return false;
      }
      body.steps[step.label].is_label = true;
    }
  }
  return true;
}

/// The lowest address past the table's start that the function names, where another table may be.
Address end_of_table(const Body& body, Address table) {
  Address end = address_limit;
  for (const Step& step : body.steps) {
    if (step.source.value > table && step.source.kind != OperandKind::number) {
      end = std::min(end, step.source.value);
    }
  }
  return end;
}

} // namespace

std::uint32_t Body::step_holding(Address address) const {
  for (const Part& part : parts) {
    if (part.range.contains(address)) {
      const std::span<const Step> run(steps.data() + part.first, part.end - part.first);
      auto found = std::prev(std::ranges::upper_bound(run, address, {}, &Step::address));
      while (found != run.begin() && std::prev(found)->address == found->address) {
        --found;
      }
      return part.first + static_cast<std::uint32_t>(found - run.begin());
    }
  }
  return Step::none;
}

std::uint32_t Body::step_at(Address address) const {
  const std::uint32_t index = step_holding(address);
  return index != Step::none && steps[index].address == address ? index : Step::none;
}

std::vector<bool> reachable_steps(const Body& body, std::span<const std::uint32_t> cases) {
  std::vector<bool> reached(body.steps.size());
  std::vector<std::uint32_t> starts(cases.begin(), cases.end());
  starts.push_back(0);
  while (!starts.empty()) {
    std::uint32_t index = starts.back();
    starts.pop_back();
    for (; !reached[index]; ++index) {
      reached[index] = true;
      const Step& step = body.steps[index];
      if (step.label != Step::none) {
        starts.push_back(step.label);
      }
      if (step.op == Op::leave || step.op == Op::stop ||
          (is_direct_jump(step) && step.condition == Condition::always)) {
        break;
      }
    }
  }
  return reached;
}

std::vector<std::uint32_t> cases_of_table(const Program& program, const Body& body, Address table) {
  const ByteView bytes = program.bytes_at(table);
  if (!program.is_in(RegionKind::constant, table)) {
    return {};
  }
  const std::uint64_t size = std::min(bytes.size(), end_of_table(body, table) - table);
  // An entry is an address, or a distance from the table.
  const bool is_absolute =
      size >= 8 && program.has_fixed_addresses && program.is_in(RegionKind::code, bytes.u64(0));
  const std::uint64_t step = is_absolute ? 8 : 4;
  std::vector<std::uint32_t> cases;
  for (std::uint64_t at = 0; at + step <= size && at < most_cases * step; at += step) {
    const Address target =
        is_absolute ? bytes.u64(at) : static_cast<std::uint32_t>(table + bytes.u32(at));
    const auto ends_there = [&](const Body::Part& part) { return part.range.end == target; };
    if (const std::uint32_t index = body.step_at(target); index != Step::none) {
      cases.push_back(index);
    } else if (std::ranges::none_of(body.parts,
                                    ends_there)) { // A case that cannot happen has no code.
      break;
    }
  }
  std::ranges::sort(cases);
  cases.erase(std::ranges::unique(cases).begin(), cases.end());
  return cases;
}

Code::Code(const Program& program)
    : program_(program), functions_(find_functions(program)), work_left_(work_for_any_file) {
  for (const Region& region : program.regions) {
    if (region.kind == RegionKind::code) {
      work_left_ += region.content.size() * work_for_each_byte;
      if (region.is_detours()) {
        find_detours(region);
      }
    }
  }
}

void Code::find_detours(const Region& region) {
  constexpr std::uint64_t shortest_entry = 8;
  constexpr std::size_t longest_entry = 16;
  std::vector<Step> steps;
  for (Address entry = region.range.begin; entry < region.range.begin + region.content.size();
       entry += shortest_entry) {
    std::string_view code = program_.bytes_at(entry).bytes().substr(0, longest_entry);
    steps.clear();
    for (Address at = entry; steps.empty() || steps.back().op < Op::jump;) {
      const std::size_t length = decoder_.decode(code, at, steps);
      if (length == 0) {
        break;
      }
      code.remove_prefix(length);
      at += length;
    }
    if (!steps.empty() && steps.back().op == Op::jump &&
        steps.back().source.kind == OperandKind::in_program) {
      if (const Address target = program_.pointer_at(steps.back().source.value).value_or(0);
          target != 0) {
        detours_.emplace(entry, target);
      }
    }
  }
}

Address Code::destination(Address address) const {
  const auto found = detours_.find(address);
  return found == detours_.end() ? address : found->second;
}

Address Code::callee_of(const Step& call) const {
  if (call.source.kind == OperandKind::in_program) {
    return program_.pointer_at(call.source.value).value_or(0);
  }
  return call.source.kind == OperandKind::address ? destination(call.source.value) : 0;
}

bool Code::spend(std::uint64_t steps) {
  work_left_ -= std::min(work_left_, steps);
  return work_left_ != 0;
}

std::shared_ptr<const Body> Code::body_at(Address entry) {
  if (const auto found = recent_.find(entry); found != recent_.end()) {
    return found->second;
  }
  const Function* function = function_starting_at(functions_, entry);
  if (function == nullptr) {
    return nullptr;
  }
  if (recent_steps_ > kept_steps) {
    recent_.clear();
    recent_steps_ = 0;
  }
  std::shared_ptr<const Body>& body = recent_[entry];
  try {
    body = read_body(*function);
  } catch (const Error&) {
    return nullptr; // Its exceptions cannot be followed.
  }
  recent_steps_ += body ? body->steps.size() : 1;
  return body;
}

bool Code::add_part(const Function& function, Body& body) {
  const Range range = function.range;
  if (range.size() > longest_function || body.parts.size() == most_parts || !spend(range.size())) {
    return false;
  }
  const auto first = static_cast<std::uint32_t>(body.steps.size());
  body.steps.reserve(first + (range.size() / 3));
  const std::string_view code = program_.bytes_at(range.begin).bytes();
  for (std::size_t at = 0; at < range.size();) {
    const std::size_t length = decoder_.decode(code.substr(at), range.begin + at, body.steps);
    if (length == 0 || length > range.size() - at) {
      return false;
    }
    if (const Step& last = body.steps.back(); last.op == Op::jump && !is_direct_jump(last)) {
      body.steps.push_back({.address = last.address, .op = Op::leave});
    }
    at += length;
  }
  body.parts.push_back({range, first, static_cast<std::uint32_t>(body.steps.size())});
  // Only a call that does not return comes last.
  body.steps.push_back({.address = static_cast<std::uint32_t>(range.end), .op = Op::stop});
  return true;
}

std::shared_ptr<const Body> Code::read_body(const Function& function) {
  Body body;
  std::vector<const Function*> parts{&function};
  std::vector<Handlers> handlers;
  for (std::size_t next = 0; next < parts.size(); ++next) {
    const Function& part = *parts[next];
    if (!add_part(part, body)) {
      return nullptr;
    }
    const auto follow = [&](Address target) {
      const Function* other =
          part.range.contains(target) ? nullptr : function_at(functions_, target);
      if (other != nullptr && parts.size() <= most_parts && !detours_.contains(target) &&
          is_part_of(part, *other, target) && std::ranges::count(parts, other) == 0) {
        parts.push_back(other);
      }
    };
    for (std::uint32_t i = body.parts.back().first; i < body.parts.back().end; ++i) {
      if (is_direct_jump(body.steps[i])) {
        follow(body.steps[i].source.value);
      }
    }
    // A jump table or an exception may be the only way into the cold part.
    if (part.cold_part != 0) {
      follow(part.cold_part);
    }
    handlers.push_back(read_handlers(program_, part));
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!link_landings(body, body.parts[i], handlers[i])) {
      return nullptr;
    }
  }
  return link_jumps(body) ? std::make_shared<const Body>(std::move(body)) : nullptr;
}

} // namespace ptxres::host
