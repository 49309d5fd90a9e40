#include "ptxres/account/dynamic.h"
#include "ptxres/lint/followed.h"
#include "ptxres/names/demangle.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <bit>

namespace ptxres {
namespace {

std::string_view space_name(ptx::Space space) {
  switch (space) {
  case ptx::Space::shared:
    return "shared";
  case ptx::Space::local:
    return "local";
  case ptx::Space::constant:
    return "constant";
  case ptx::Space::param:
    return "parameter";
  default:
    return {};
  }
}

std::string_view verb_of(const flow::Step& step) {
  switch (step.access.pattern) {
  case flow::Pattern::load:
    return "reads";
  case flow::Pattern::matrix:
    return step.instruction->opcode.starts_with("ld") ? "reads" : "writes";
  case flow::Pattern::other:
    return "touches";
  default:
    return "writes";
  }
}

bool has_cause(const flow::Effect& access, flow::Causes causes) {
  return ((access.first.causes | access.second.causes) & causes) != 0;
}

} // namespace

/// One warp's access to a variable, at known addresses.
struct AccessChecker::Site {
  const flow::Effect* access;
  const Followed* code;
  const ptx::Variable* variable;
  flow::Span span;
  /// Whether it is sure to happen, or else wrong for whichever thread comes to it.
  bool is_proven;

  static std::optional<Site> of(const flow::Effect& access, const Followed& code,
                                const ptx::Module& module, bool is_proven) {
    const ptx::VariableId id = access.first.variable;
    const std::optional<flow::Span> span = id == ptx::none || id == flow::reserved_memory ||
                                                   space_name(module.variables[id].space).empty()
                                               ? std::nullopt
                                               : flow::span_of(access, code.memory.placement);
    return span ? std::optional(Site{&access, &code, &module.variables[id], *span, is_proven})
                : std::nullopt;
  }
};

AccessChecker::AccessChecker(const LintInput& input, std::vector<Finding>& findings)
    : input_(&input), findings_(&findings) {
  const auto record = [&](const Layout& layout) {
    for (const Slot& slot : layout) {
      if (slot.kind == SlotKind::variable) {
        addresses_[{slot.name, slot.line}].insert(slot.offset);
      }
    }
  };
  record(input.accounts->module.constants);
  for (const KernelAccount& kernel : input.accounts->kernels) {
    record(kernel.ledger.shared);
  }
}

bool AccessChecker::check_constants(const Followed& code, const LaunchSettings& launch) {
  return flow::walk(
      code.slice, {flow::Mode::search, {launch.block}, &code.memory.placement},
      [&](const flow::Effect& access) {
        // A callee is checked on its own too. What it does with one caller's arguments can be dead
        // code.
        const bool is_constant = !has_cause(access, flow::by_thread | flow::by_path) &&
                                 access.step->function == code.root;
        const std::optional<Site> site =
            is_constant ? Site::of(access, code, *input_->module, true) : std::nullopt;
        // A launch can be given less dynamic memory than a path that it never takes would need.
        if (site && check_bounds(*site, access.conditions == 0 ? launch : LaunchSettings())) {
          check_alignment(*site);
        }
      });
}

bool AccessChecker::check_threads(const Followed& code, const LaunchSettings& launch) {
  const flow::Threads threads{launch.block.value_or(Block{}), launch.block.has_value()};
  const bool is_whole = flow::walk(
      code.slice, {flow::Mode::proof, threads, &code.memory.placement},
      [&](const flow::Effect& access) {
        const bool may_need_none = access.conditions != 0 && launch.dynamic_shared_bytes == 0;
        if (const std::optional<Site> site = Site::of(access, code, *input_->module, true);
            site && check_bounds(*site, may_need_none ? LaunchSettings() : launch)) {
          check_alignment(*site);
        }
      });
  if (!launch.block) {
    return is_whole;
  }
  return flow::walk(code.slice, {flow::Mode::search, threads, &code.memory.placement},
                    [&](const flow::Effect& access) {
                      // If an unknown condition picks the threads or the index, it may well be what
                      // keeps them inside.
                      const bool is_telling = (access.conditions & flow::by_thread) == 0 &&
                                              !has_cause(access, flow::by_path);
                      if (const std::optional<Site> site =
                              is_telling ? Site::of(access, code, *input_->module, false)
                                         : std::nullopt) {
                        check_bounds(*site, launch);
                      }
                    }) &&
         is_whole;
}

/// Returns whether the access is inside its variable, for all that is known.
bool AccessChecker::check_bounds(const Site& site, const LaunchSettings& launch) {
  const bool is_dynamic = is_dynamic_array(*site.variable);
  const std::optional<std::uint64_t> size =
      is_dynamic ? launch.dynamic_shared_bytes : site.variable->size;
  const bool starts_before = site.span.begin < 0;
  if (!starts_before && (!size || static_cast<std::uint64_t>(site.span.end) <= *size)) {
    return true;
  }
  report(site, Rule::out_of_bounds,
         size && !(is_dynamic && starts_before)
             ? formatted(", which {} {}", is_dynamic ? "is given" : "has", counted(*size, "byte"))
             : ", before its start",
         starts_before ? site.span.first_lane : site.span.last_lane);
  return false;
}

void AccessChecker::check_alignment(const Site& site) {
  const flow::Effect& access = *site.access;
  const ptx::Variable& variable = *site.variable;
  const std::uint64_t bytes = access.second.number;
  // ptxas splits a parameter's vector accesses as it needs to.
  if (!access.step->access.is_vector || variable.space == ptx::Space::param || bytes == 0) {
    return;
  }
  const auto offset_of = [&](unsigned lane) {
    return static_cast<std::uint64_t>(flow::offset_of(access, site.code->memory.placement, lane));
  };
  unsigned lane = site.span.first_lane;
  flow::for_each_lane(access.lanes & access.first.known, [&](unsigned other) {
    lane = offset_of(lane) % bytes == 0 && offset_of(other) % bytes != 0 ? other : lane;
  });
  const std::uint64_t offset = offset_of(lane);
  if (variable.align >= bytes) {
    if (offset % bytes != 0) {
      report(site, Rule::misaligned, formatted(", an address that is not a multiple of {}", bytes),
             lane);
    }
    return;
  }
  for (const std::uint64_t address :
       addresses_[{std::string(variable.name), input_->source->line_of(variable.offset)}]) {
    if ((address + offset) % bytes != 0) {
      report(site, Rule::misaligned,
             formatted(", which is laid out at {}; address {} is not a multiple of {}", address,
                       address + offset, bytes),
             lane);
      return;
    }
  }
  const std::uint64_t guaranteed =
      variable.unsized ? std::max<std::uint64_t>(variable.align, 16) : variable.align;
  if (guaranteed < bytes || offset % bytes != 0) {
    report(site,
           offset % std::min(guaranteed, bytes) != 0 ? Rule::misaligned : Rule::unaligned_variable,
           formatted(", which is declared with .align {}; nothing guarantees a multiple of {}",
                     variable.align, bytes),
           lane);
  }
}

void AccessChecker::report(const Site& site, Rule rule, const std::string& fault, unsigned lane) {
  const flow::Effect& access = *site.access;
  const ptx::Instruction& instruction = *access.step->instruction;
  // An unrolled loop repeats one mistake many times.
  const std::uint32_t place = instruction.loc == ptx::none ? instruction.offset : instruction.loc;
  if (!reported_.emplace(rule, access.first.variable, rule == Rule::unaligned_variable ? 0 : place)
           .second) {
    return;
  }
  Finding finding = finding_in(
      *input_, *access.step->function, instruction, rule,
      formatted("{}{}{} {} {} at offset {} of {} variable {}{}",
                site.is_proven ? "" : "if it comes to this, ",
                has_cause(access, flow::by_thread)
                    ? formatted("thread {}'s ", (access.warp * warp_size) + lane)
                    : "",
                instruction.opcode, verb_of(*access.step),
                counted(access.pool->at(access.second, lane), "byte"),
                flow::offset_of(access, site.code->memory.placement, lane),
                space_name(site.variable->space), bare_name(site.variable->name), fault));
  finding.severity = site.is_proven ? finding.severity : Severity::warning;
  findings_->push_back(std::move(finding));
}

} // namespace ptxres
