#include "ptxres/host/survey.h"

#include <algorithm>
#include <utility>

namespace ptxres::host {
namespace {

/// Each round goes from the watched addresses to the functions that name them, which may add more.
constexpr unsigned most_rounds = 24;
/// Stubs are no longer than this. With those done first, most other functions need only one walk.
constexpr std::uint64_t short_function_bytes = 1024;

constexpr std::size_t most_surveys = 3;
/// A library with more kernels is optimised, which has put the constants in place already.
constexpr std::size_t most_kernels_surveyed_again = 1000;

class Surveyor {
public:
  Surveyor(const Registry& registry, Code& code, const ReferenceIndex& index, Runtime& runtime)
      : code_(code), index_(index), runtime_(runtime) {
    for (const RegisteredKernel& kernel : registry.kernels) {
      watch(kernel.stub, kernel.stub);
    }
  }

  Survey& run() {
    for (unsigned round = 0; round < most_rounds && walk_round(); ++round) {
    }
    survey_.unfollowed.insert(unsearched_.begin(), unsearched_.end());
    for (const auto& [address, user] : users_) {
      if (is_plain_stub(address, user)) {
        continue;
      }
      const bool is_up_to_date = is_current(address, user);
      for (const Reference& reference : user.references) {
        if (!is_up_to_date || !is_followed(user, reference.place)) {
          survey_.unfollowed.insert(reference.target);
        }
      }
    }
    return survey_;
  }

  /// Treats each function with a launch that is not all constants as one more stub. False if there
  /// is none.
  bool leave_unknowns_to_callers() {
    const auto has_unknown = [](const auto& entry) {
      return !entry.second.block || !entry.second.bytes;
    };
    const std::size_t count = helpers_.size();
    for (auto& [function, trace] : survey_.traces) {
      if (std::ranges::any_of(trace.launches, has_unknown)) {
        helpers_.insert(function);
        leave_to_callers(function, trace);
      }
    }
    return helpers_.size() != count;
  }

private:
  /// A function that names a watched address.
  struct User {
    std::vector<Reference> references;
    /// How many addresses had been watched when the last of those that it names was.
    std::size_t needs_watched = 0;
    /// What was known when it was last walked.
    std::size_t watched = 0;
    unsigned discoveries = 0;
    /// The code that the walk accounts for, in order.
    std::vector<Range> followed;
  };

  static bool is_followed(const User& user, Address place) {
    const auto next = std::ranges::upper_bound(user.followed, place, {}, &Range::end);
    return next != user.followed.end() && next->contains(place);
  }

  /// A stub that names no other kernel needs no walk of its own. Either a walk enters it, or its
  /// kernel escapes anyway, or it never runs.
  [[nodiscard]] bool is_plain_stub(Address address, const User& user) const {
    const auto leads_to_it = [&](Address target) {
      const auto found = survey_.watch.stubs().find(target);
      return found != survey_.watch.stubs().end() && found->second.size() == 1 &&
             found->second.contains(address);
    };
    return leads_to_it(address) &&
           std::ranges::all_of(user.references, leads_to_it, &Reference::target);
  }

  /// Whether its last walk knew all that is known now of it, and of the functions that it entered.
  [[nodiscard]] bool is_current(Address address, const User& user) const {
    const auto was_known = [&](Address function) {
      const auto found = users_.find(function);
      return found == users_.end() || found->second.needs_watched <= user.watched;
    };
    const auto trace = survey_.traces.find(address);
    return user.discoveries == runtime_.discoveries() && user.needs_watched <= user.watched &&
           (trace == survey_.traces.end() || std::ranges::all_of(trace->second.callees, was_known));
  }

  void watch(Address address, Address stub) {
    survey_.watch.add(address, stub);
    if (serials_.emplace(address, serials_.size() + 1).second) {
      unsearched_.insert(address);
    }
  }

  /// Notes that the address leads to each kernel that the marks do.
  void watch_all(Address address, Marks marks) {
    for (const Address source : std::vector(survey_.watch.addresses(marks))) {
      for (const Address stub : std::set(survey_.watch.stubs().at(source))) {
        watch(address, stub);
      }
    }
  }

  void watch_handles(const std::map<Address, Marks>& handles) {
    for (const auto& [variable, kernels] : handles) {
      watch_all(variable, kernels);
    }
  }

  /// Its launches are its callers' to complete, and they are found when those are walked.
  void leave_to_callers(Address function, Trace& trace) {
    for (const auto& [site, launch] : std::exchange(trace.launches, {})) {
      watch_all(function, launch.kernels);
    }
  }

  void find_users() {
    for (const Reference& reference : index_.references_to(std::exchange(unsearched_, {}))) {
      if (const Function* owner = owner_of(code_, reference.place)) {
        User& user = users_[owner->range.begin];
        user.references.push_back(reference);
        user.needs_watched = std::max(user.needs_watched, serials_.at(reference.target));
      } else {
        survey_.unfollowed.insert(reference.target);
      }
    }
  }

  /// False if there was nothing to do.
  bool walk_round() {
    if (!unsearched_.empty()) {
      find_users();
    }
    std::vector<std::pair<std::uint64_t, Address>> stale;
    for (const auto& [address, user] : users_) {
      if (!is_current(address, user) && !is_plain_stub(address, user)) {
        stale.emplace_back(function_at(code_.functions(), address)->range.size(), address);
      }
    }
    std::ranges::sort(stale);
    for (const auto& [size, address] : stale) {
      if (size > short_function_bytes && stale.front().first <= short_function_bytes) {
        break;
      }
      walk(address, users_.at(address));
    }
    return !stale.empty();
  }

  void look_for_handles(Address function) {
    const std::shared_ptr<const Body> body =
        searched_for_handles_.insert(function).second ? code_.body_at(function) : nullptr;
    if (body) {
      watch_handles(find_handles(*body, code_, runtime_, survey_.watch));
    }
  }

  void walk(Address function, User& user) {
    const std::shared_ptr<const Body> body = code_.body_at(function);
    if (body) {
      look_for_handles(function);
      for (const Step& step : body->steps) {
        if ((step.op == Op::call || step.op == Op::tail_call) &&
            serials_.contains(code_.callee_of(step))) {
          look_for_handles(code_.callee_of(step));
        }
      }
    }
    user.watched = serials_.size();
    user.discoveries = runtime_.discoveries();
    user.followed.clear();
    survey_.traces.erase(function);
    std::optional<Trace> trace =
        body ? trace_function(body, code_, runtime_, survey_.watch) : std::nullopt;
    if (!trace) {
      return;
    }
    watch_handles(trace->handles);
    if (trace->takes_configuration || helpers_.contains(function)) {
      leave_to_callers(function, *trace);
    }
    user.followed = reachable_ranges(*body, trace->cases);
    survey_.traces.emplace(function, std::move(*trace));
  }

  static std::vector<Range> reachable_ranges(const Body& body,
                                             const std::vector<std::uint32_t>& cases) {
    const std::vector<bool> reached = reachable_steps(body, cases);
    std::vector<Range> ranges;
    for (const Body::Part& part : body.parts) {
      for (std::uint32_t i = part.first; i < part.end; ++i) {
        const Step& step = body.steps[i];
        if (!reached[i] && step.op != Op::nothing) {
          continue;
        }
        if (ranges.empty() || ranges.back().end != step.address) {
          ranges.push_back({step.address, step.address});
        }
        ranges.back().end = body.steps[i + 1].address;
      }
    }
    std::ranges::sort(ranges, {}, &Range::begin);
    return ranges;
  }

  Code& code_;
  const ReferenceIndex& index_;
  Runtime& runtime_;
  Survey survey_;
  /// The order in which the addresses came to be watched.
  std::unordered_map<Address, std::size_t> serials_;
  std::set<Address> unsearched_;
  std::set<Address> searched_for_handles_;
  /// The functions that may launch with their arguments.
  std::set<Address> helpers_;
  std::map<Address, User> users_;
};

} // namespace

std::vector<Survey> survey_kernels(const Registry& registry, Code& code,
                                   const ReferenceIndex& index, Runtime& runtime) {
  Surveyor surveyor(registry, code, index, runtime);
  std::vector<Survey> surveys;
  if (registry.kernels.size() > most_kernels_surveyed_again) {
    surveys.push_back(std::move(surveyor.run()));
    return surveys;
  }
  do {
    surveys.push_back(surveyor.run());
  } while (surveys.size() < most_surveys && surveyor.leave_unknowns_to_callers());
  return surveys;
}

} // namespace ptxres::host
