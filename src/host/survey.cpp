#include "ptxres/host/survey.h"

#include <algorithm>
#include <utility>

namespace ptxres::host {
namespace {

/// Each round goes from the watched addresses to the functions that name them, which may add more.
constexpr unsigned most_rounds = 16;
constexpr unsigned most_walks_in_a_row = 4;

class Surveyor {
public:
  Surveyor(Code& code, const ReferenceIndex& index, Runtime& runtime) : code_(code), index_(index), runtime_(runtime) {}

  Survey run(const Registry& registry) {
    for (const RegisteredKernel& kernel : registry.kernels) {
      watch(kernel.stub, kernel.stub);
    }
    for (unsigned round = 0; round < most_rounds && walk_round(); ++round) {
    }
    survey_.unfollowed.insert(unsearched_.begin(), unsearched_.end());
    for (const auto& [address, user] : users_) {
      for (const Reference& reference : user.references) {
        if (!is_current(user) || !is_followed(user, reference.place)) {
          survey_.unfollowed.insert(reference.target);
        }
      }
    }
    return std::move(survey_);
  }

private:
  /// A function that names a watched address.
  struct User {
    std::vector<Reference> references;
    /// What was known when it was last walked; the first is 0 if it never was.
    std::size_t watched = 0;
    unsigned discoveries = 0;
    /// The code that the walk accounts for.
    std::vector<Range> followed;
  };

  static bool is_followed(const User& user, Address place) {
    return std::ranges::any_of(user.followed, [&](const Range& range) { return range.contains(place); });
  }

  [[nodiscard]] bool is_current(const User& user) const {
    const auto was_watched = [&](const Reference& reference) { return serials_.at(reference.target) < user.watched; };
    return user.discoveries == runtime_.discoveries() && std::ranges::all_of(user.references, was_watched);
  }

  /// Whether the address is new.
  bool watch(Address address, Address stub) {
    survey_.watch.add(address, stub);
    const bool is_new = serials_.emplace(address, serials_.size()).second;
    if (is_new) {
      unsearched_.insert(address);
    }
    return is_new;
  }

  bool watch_all(Address address, Marks marks) {
    bool is_new = false;
    for (const Address source : std::vector(survey_.watch.addresses(marks))) {
      for (const Address stub : std::set(survey_.watch.stubs().at(source))) {
        is_new |= watch(address, stub);
      }
    }
    return is_new;
  }

  /// False if there was nothing to do.
  bool walk_round() {
    for (const Reference& reference : index_.references_to(std::exchange(unsearched_, {}))) {
      if (const Function* owner = owner_of(code_, reference.place)) {
        users_[owner->range.begin].references.push_back(reference);
      } else {
        survey_.unfollowed.insert(reference.target);
      }
    }
    // Stubs are short. With those first, most of their callers need only one walk.
    std::vector<std::pair<std::uint64_t, Address>> stale;
    for (const auto& [address, user] : users_) {
      if (!is_current(user)) {
        stale.emplace_back(function_at(code_.functions(), address)->range.size(), address);
      }
    }
    std::ranges::sort(stale);
    for (const auto& [size, address] : stale) {
      walk(address, users_.at(address));
    }
    return !stale.empty();
  }

  void walk(Address function, User& user) {
    const std::shared_ptr<const Body> body = code_.body_at(function);
    std::optional<Trace> trace;
    bool has_new_handle = true;
    for (unsigned walks = 0; has_new_handle && walks < most_walks_in_a_row; ++walks) {
      user.watched = serials_.size();
      user.discoveries = runtime_.discoveries();
      trace = body ? trace_function(body, code_, runtime_, survey_.watch) : std::nullopt;
      has_new_handle = trace && watch_handles(*trace);
    }
    user.followed.clear();
    survey_.traces.erase(function);
    if (!trace || has_new_handle) {
      return;
    }
    if (trace->takes_configuration) {
      // Its launches are its callers' to complete, and they are found when those are walked.
      for (const auto& [site, launch] : std::exchange(trace->launches, {})) {
        watch_all(function, launch.kernels);
      }
    }
    user.followed = reachable_ranges(*body, trace->cases);
    survey_.traces.emplace(function, std::move(*trace));
  }

  bool watch_handles(const Trace& trace) {
    bool has_new = false;
    for (const auto& [variable, kernels] : trace.handles) {
      has_new |= watch_all(variable, kernels);
    }
    return has_new;
  }

  static std::vector<Range> reachable_ranges(const Body& body, const std::vector<std::uint32_t>& cases) {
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
    return ranges;
  }

  Code& code_;
  const ReferenceIndex& index_;
  Runtime& runtime_;
  Survey survey_;
  /// The order in which the addresses came to be watched.
  std::unordered_map<Address, std::size_t> serials_;
  std::set<Address> unsearched_;
  std::map<Address, User> users_;
};

} // namespace

Survey survey_kernels(const Registry& registry, Code& code, const ReferenceIndex& index, Runtime& runtime) {
  return Surveyor(code, index, runtime).run(registry);
}

} // namespace ptxres::host
