#include "ptxres/host/trace.h"

#include <algorithm>
#include <deque>
#include <tuple>
#include <utility>

namespace ptxres::host {
namespace {

/// The limits of one walk. It may take some steps, and more for each step of its function.
constexpr std::uint64_t steps_for_any_walk = 40'000;
constexpr std::uint64_t steps_for_each_step = 64;
constexpr std::size_t most_states = 30'000;
constexpr std::size_t most_attempts = 12;
/// A callee is followed if it is this short and simple, or this long and given a kernel.
constexpr std::uint64_t short_callee_bytes = 160;
constexpr std::uint64_t long_callee_bytes = 16'384;

/// What failed walks of a function have shown, for the next attempt.
struct Lessons {
  std::set<Address> opaque_callees;
  std::set<Address> calls_that_never_return;
  /// Where exceptions seem to land with different stacks. The compiler leaves out what a call has
  /// pushed if it knows that the call cannot throw.
  std::set<Address> unsure_landings;
  bool follows_long_callees = true;

  [[nodiscard]] std::size_t count() const {
    return opaque_callees.size() + calls_that_never_return.size() + unsure_landings.size() +
           (follows_long_callees ? 0 : 1);
  }
};

/// A function, as it is reached through one chain of calls.
struct Context {
  std::shared_ptr<const Body> body;
  /// The context that calls it, and the step that does. The outermost has neither.
  std::uint32_t caller = Step::none;
  std::uint32_t call = Step::none;
  /// The step of the outermost function that the chain starts at.
  std::uint32_t outermost_call = Step::none;
  std::size_t depth = 0;
  /// Whether a call of the chain has a place for exceptions to land.
  bool has_handler_above = false;
  std::vector<std::uint32_t> cases;
  bool has_computed_jump = false;
};

struct Place {
  /// The step of the outermost function, so that a call is finished before what follows it.
  std::uint32_t order = 0;
  std::uint32_t context = 0;
  std::uint32_t step = 0;

  auto operator<=>(const Place&) const = default;
};

bool is_call(const Step& step) { return step.op == Op::call || step.op == Op::tail_call; }

/// Whether it only passes its arguments on, or only computes, as `dim3` and `std::min` do.
bool is_simple(const Body& body) {
  const auto is_branch = [](const Step& step) {
    return step.op == Op::jump && step.condition != Condition::always;
  };
  return std::ranges::none_of(body.steps, is_branch) || std::ranges::none_of(body.steps, is_call);
}

/// Whether the stack pointer may move by an amount that is not a constant.
bool has_varying_frame(const Body& body) {
  return std::ranges::any_of(body.steps, [](const Step& step) {
    return step.target.kind == OperandKind::in_register && step.target.base == abi::stack_pointer &&
           step.op == Op::subtract && step.source.kind != OperandKind::number;
  });
}

class Walk {
public:
  Walk(const std::shared_ptr<const Body>& body, Code& code, Runtime& runtime, Watch& watch,
       Lessons& lessons)
      : code_(code), runtime_(runtime), lessons_(lessons), surroundings_{code.program(), watch},
        contexts_{{.body = body}},
        steps_left_(steps_for_any_walk + (steps_for_each_step * body->steps.size())) {}

  /// Nothing if it fails. It has then added to the lessons, if another attempt may do better.
  std::optional<Trace> run() {
    const std::uint64_t allowed = steps_left_;
    flow_to(place(0, 0), State(surroundings_));
    while (!failed_ && !queue_.empty()) {
      const Place start = queue_.extract(queue_.begin()).value();
      run_from(start, states_.at(start));
    }
    for (std::uint32_t context = 0; !failed_ && context < contexts_.size(); ++context) {
      if (contexts_[context].has_computed_jump && has_unreached_code(contexts_[context])) {
        fail_in(context);
      }
    }
    if (!code_.spend(allowed - steps_left_) || failed_) {
      return std::nullopt;
    }
    trace_.escaped = std::move(surroundings_.escaped);
    trace_.cases = std::move(contexts_[0].cases);
    return std::move(trace_);
  }

private:
  [[nodiscard]] Place place(std::uint32_t context, std::uint32_t step) const {
    return {context == 0 ? step : contexts_[context].outermost_call, context, step};
  }

  [[nodiscard]] const Body& body_of(Place at) const { return *contexts_[at.context].body; }
  [[nodiscard]] const Step& step_at(Place at) const { return body_of(at).steps[at.step]; }

  void fail_in(std::uint32_t context) {
    if (!std::exchange(failed_, true) && context != 0) {
      lessons_.opaque_callees.insert(contexts_[context].body->entry());
    }
  }

  bool spend(std::uint64_t steps) {
    steps_left_ -= std::min(steps_left_, steps);
    if (steps_left_ == 0 || states_.size() > most_states) {
      lessons_.follows_long_callees = false;
      failed_ = true;
    }
    return !failed_;
  }

  /// Code that nothing is known to lead to may be a case of a table that was not read.
  static bool has_unreached_code(const Context& context) {
    const std::vector<bool> reached = reachable_steps(*context.body, context.cases);
    for (std::size_t i = 0; i < reached.size(); ++i) {
      const Op op = context.body->steps[i].op;
      if (!reached[i] && op != Op::nothing && op != Op::stop) {
        return true;
      }
    }
    return false;
  }

  template <typename Arriving> void flow_to(Place to, Arriving&& state) {
    const auto known = states_.lower_bound(to);
    if (known == states_.end() || known->first != to) {
      states_.emplace_hint(known, to, std::forward<Arriving>(state));
      queue_.insert(to);
    } else if (known->second.stack_pointer() != state.registers[abi::stack_pointer]) {
      blame_call_before(to);
    } else if (spend(1) && known->second.merge(state)) {
      queue_.insert(to);
    }
  }

  /// Two paths meet with different stacks. If one comes from a call, that call does not return.
  void blame_call_before(Place meeting) {
    const Body& body = body_of(meeting);
    std::uint32_t before = meeting.step;
    while (before > 0 && body.steps[before - 1].op == Op::nothing) {
      --before;
    }
    const bool is_explained =
        before > 0 && body.steps[before - 1].op == Op::call && !has_varying_frame(body) &&
        !std::ranges::binary_search(contexts_[meeting.context].cases, meeting.step);
    if (!failed_ && is_explained &&
        lessons_.calls_that_never_return.insert(body.steps[before - 1].address).second) {
      failed_ = true;
    }
    fail_in(meeting.context);
  }

  /// Runs until the path ends, or meets another.
  void run_from(Place at, State state) {
    for (const Step* step = &step_at(at); spend(1);) {
      if (step->op < Op::jump) {
        if (!is_own_record(at, *step, state)) {
          execute(state, *step);
        }
      } else if (!transfer(at, *step, state)) {
        return;
      }
      if (state.stack_pointer().kind != ValueKind::stack) {
        fail_in(at.context);
        return;
      }
      at = place(at.context, at.step + 1);
      if ((++step)->is_label) {
        flow_to(at, std::move(state));
        return;
      }
    }
  }

  /// At -O0, a stub starts by storing its kernel's address in a variable that is never read.
  bool is_own_record(Place at, const Step& step, const State& state) {
    if (step.op != Op::move || step.target.kind != OperandKind::in_program) {
      return false;
    }
    const bool stores_kernel = step.source.kind == OperandKind::in_register
                                   ? state.registers[step.source.base].marks != 0
                                   : surroundings_.watch.marks_of(step.source.value) != 0;
    const std::vector<Step>& steps = body_of(at).steps;
    if (!stores_kernel || !spend(steps.size())) {
      return false;
    }
    const auto calls_to = [&](Role role) {
      return std::ranges::count_if(steps, [&](const Step& each) {
        return is_call(each) && runtime_.callee_at(code_.callee_of(each)).role == role;
      });
    };
    const auto is_jump = [](const Step& each) { return each.op == Op::jump; };
    return std::none_of(steps.begin(), steps.begin() + at.step, is_jump) &&
           calls_to(Role::pop_configuration) == 1 && calls_to(Role::push_configuration) == 0;
  }

  /// These three return whether the path goes on to the next step.
  bool transfer(Place at, const Step& step, State& state) {
    if (step.op == Op::leave) {
      leave(at, state);
    } else if (is_call(step)) {
      return call(at, read_operand(state, step.source), state);
    } else if (step.op == Op::jump && step.label == Step::none) {
      return computed_jump(at, read_operand(state, step.source), state);
    } else if (step.op == Op::jump) {
      const std::optional<bool> taken = holds(state, step.condition);
      if (taken != false) {
        flow_to(place(at.context, step.label), state);
      }
      return taken != true;
    }
    return false;
  }

  bool computed_jump(Place at, const Value& target, State& state) {
    const Body& body = body_of(at);
    const std::optional<Address> address = state.address_in(target);
    std::vector<std::uint32_t> cases;
    if (target.kind == ValueKind::indexed && spend(body.steps.size() / 8)) {
      cases = cases_of_table(code_.program(), body, target.bits);
    } else if (address && body.step_at(*address) != Step::none) {
      cases = {body.step_at(*address)};
    }
    Context& context = contexts_[at.context];
    context.has_computed_jump |= !address;
    std::vector<std::uint32_t> all;
    std::ranges::set_union(context.cases, cases, std::back_inserter(all));
    context.cases = std::move(all);
    for (const std::uint32_t label : cases) {
      flow_to(place(at.context, label), state);
    }
    return cases.empty() && call(at, target, state);
  }

  bool call(Place at, const Value& target, State& state) {
    if (step_at(at).op != Op::call) {
      // The callee of a tail call returns in this function's stead.
      if (!state.is_frame_empty()) {
        fail_in(at.context);
        return false;
      }
      state.stack_pointer() =
          state.sum(state.stack_pointer(), Value::number(abi::return_address_bytes));
    }
    const std::optional<Address> named = state.address_in(target);
    if (!named) {
      for (const Address candidate : std::vector(surroundings_.watch.addresses(target.marks))) {
        enter_stub(at, candidate, state);
      }
      return skip_call(at, false, state);
    }
    const Address address = code_.destination(*named);
    const Callee callee = runtime_.recognise(address, state);
    // A call into the middle of a function changes where that function returns to.
    if (callee.role == Role::returns_twice ||
        (address != body_of(at).entry() && body_of(at).step_holding(address) != Step::none &&
         step_at(at).op == Op::call)) {
      fail_in(at.context);
      return false;
    }
    if (callee.role == Role::never_returns) {
      skip_call(at, false, state);
      return false;
    }
    if (callee.role != Role::unknown) {
      const CallSite site{contexts_[0].body->steps[at.order].address, at.context, at.step};
      apply_runtime_call(callee, site, state, surroundings_, trace_);
      return true;
    }
    const bool is_entered = surroundings_.watch.marks_of(address) != 0
                                ? enter_stub(at, address, state)
                                : is_worth_entering(address, state) && enter(at, address, state);
    return !is_entered &&
           skip_call(at, address == *named && address < code_.program().first_import, state);
  }

  bool skip_call(Place at, bool may_keep_registers, State& state) {
    state.finish_unknown_call(may_keep_registers);
    throw_from(at, state);
    return !lessons_.calls_that_never_return.contains(step_at(at).address);
  }

  /// An exception may land in this function, or in any that led to it.
  void throw_from(Place at, const State& state) {
    if (step_at(at).label == Step::none && !contexts_[at.context].has_handler_above) {
      return;
    }
    for (State unwound = state;; unwound.leave_call()) {
      if (const Step& step = step_at(at); step.label != Step::none) {
        State landed = unwound;
        landed.finish_known_call();
        landed.stack_pointer() =
            landed.sum(landed.stack_pointer(), Value::number(step.dropped_bytes));
        land(place(at.context, step.label), std::move(landed));
      }
      if (at.context == 0) {
        return;
      }
      at = place(contexts_[at.context].caller, contexts_[at.context].call);
    }
  }

  void land(Place pad, State state) {
    const auto known = states_.find(pad);
    if (lessons_.unsure_landings.contains(step_at(pad).address)) {
      state.lose_stack_pointer();
    } else if (known != states_.end() && known->second.stack_pointer() != state.stack_pointer()) {
      lessons_.unsure_landings.insert(step_at(pad).address);
      failed_ = true;
    }
    flow_to(pad, std::move(state));
  }

  bool is_worth_entering(Address address, const State& state) {
    const Function* function = function_starting_at(code_.functions(), address);
    if (function == nullptr || function->range.size() > long_callee_bytes) {
      return false;
    }
    bool gets_kernel = false;
    bool gets_stack = false;
    for (const Register name : abi::arguments) {
      gets_kernel |= state.registers[name].marks != 0;
      gets_stack |= state.registers[name].kind == ValueKind::stack;
    }
    if (lessons_.follows_long_callees &&
        (gets_kernel || (gets_stack && state.has_marks_on_stack()))) {
      return true;
    }
    if (function->range.size() > short_callee_bytes) {
      return false;
    }
    // One that names a kernel is walked on its own, and its launches would be counted twice.
    const auto names_kernel = [&](const Step& step) {
      return surroundings_.watch.marks_of(step.source.value) != 0;
    };
    const std::shared_ptr<const Body> body = code_.body_at(address);
    return body && is_simple(*body) && std::ranges::none_of(body->steps, names_kernel);
  }

  /// A watched function that cannot be entered launches its kernels unseen.
  bool enter_stub(Place at, Address address, const State& state) {
    const bool is_entered = enter(at, address, state);
    if (!is_entered) {
      surroundings_.escaped.insert(surroundings_.watch.marks_of(address));
    }
    return is_entered;
  }

  bool enter(Place at, Address address, const State& state) {
    const std::size_t depth = contexts_[at.context].depth + 1;
    if (depth > State::deepest_call || lessons_.opaque_callees.contains(address)) {
      return false;
    }
    const std::tuple key(at.context, at.step, address);
    if (!callees_.contains(key)) {
      std::shared_ptr<const Body> body = code_.body_at(address);
      if (!body || !spend(body->steps.size())) {
        return false;
      }
      callees_.emplace(key, static_cast<std::uint32_t>(contexts_.size()));
      trace_.callees.insert(address);
      contexts_.push_back(
          {std::move(body), at.context, at.step, at.order, depth,
           step_at(at).label != Step::none || contexts_[at.context].has_handler_above});
    }
    State entered = state;
    entered.enter_call();
    flow_to(place(callees_.at(key), 0), std::move(entered));
    return true;
  }

  void leave(Place at, State& state) {
    const Context& context = contexts_[at.context];
    const Op before = at.step == 0 ? Op::nothing : body_of(at).steps[at.step - 1].op;
    if (!state.is_frame_empty() && before != Op::tail_call && before != Op::jump) {
      fail_in(at.context);
    } else if (at.context == 0) {
      for (const Register name : abi::results) {
        state.give_away(state.registers[name]);
      }
    } else if (!lessons_.calls_that_never_return.contains(
                   step_at(place(context.caller, context.call)).address)) {
      state.leave_call();
      flow_to(place(context.caller, context.call + 1), std::move(state));
    }
  }

  Code& code_;
  Runtime& runtime_;
  Lessons& lessons_;
  Surroundings surroundings_;
  std::deque<Context> contexts_;
  /// The context for each caller, call and callee.
  std::map<std::tuple<std::uint32_t, std::uint32_t, Address>, std::uint32_t> callees_;
  std::map<Place, State> states_;
  std::set<Place> queue_;
  Trace trace_;
  std::uint64_t steps_left_;
  bool failed_ = false;
};

} // namespace

std::optional<Trace> trace_function(const std::shared_ptr<const Body>& body, Code& code,
                                    Runtime& runtime, Watch& watch) {
  Lessons lessons;

  for (std::size_t attempt = 0;
       attempt < most_attempts && lessons.count() >= attempt && code.spend(1); ++attempt) {
    if (std::optional<Trace> trace = Walk(body, code, runtime, watch, lessons).run()) {
      return trace;
    }
  }
  return std::nullopt;
}

} // namespace ptxres::host
