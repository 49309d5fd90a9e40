#include "ptxres/flow/banks.h"
#include "ptxres/lint/followed.h"
#include "ptxres/names/demangle.h"
#include "ptxres/support/format.h"

namespace ptxres {
namespace {

struct Conflict {
  flow::Service service;
  ptx::VariableId variable = ptx::none;
};

std::string describe(const LintInput& input, const flow::Step& step, const Conflict& conflict) {
  const flow::Service& service = conflict.service;
  return formatted("{}{} takes {} wavefronts where {} would do{}", step.instruction->opcode,
                   conflict.variable == ptx::none
                       ? ""
                       : " on " + bare_name(input.module->variables[conflict.variable].name),
                   service.wavefronts, service.fewest,
                   service.stride
                       ? formatted(", as neighbouring lanes are {} bytes apart", *service.stride)
                       : "");
}

} // namespace

bool BankChecker::check(const Followed& code, const flow::Threads& threads) {
  std::map<const flow::Step*, Conflict> conflicts;
  const bool is_whole = flow::walk(
      code.slice, {flow::Mode::search, threads, &code.memory.placement},
      [&](const flow::Effect& access) {
        const bool is_shared = access.step->access.is_shared ||
                               code.memory.placement.offsets.contains(access.first.variable);
        const std::optional<flow::Service> service =
            is_shared && access.first.lanes != 0 ? flow::service_of(access) : std::nullopt;
        if (service && service->wavefronts > service->fewest &&
            service->wavefronts > conflicts[access.step].service.wavefronts) {
          conflicts[access.step] = {*service, access.first.variable};
        }
      });
  for (const auto& [step, conflict] : conflicts) {
    const std::string message = describe(*input_, *step, conflict);
    // Without source lines, the copies that unrolling makes are told by being alike.
    std::string place;
    for (const Location& line :
         ptx::source_lines(*input_->module, *input_->source, step->instruction->loc)) {
      place += to_string(Location{line.file, line.line});
    }
    Finding& worst = worst_[{step->function, place.empty() ? message : place}];
    if (worst.value < conflict.service.wavefronts) {
      worst =
          finding_in(*input_, *step->function, *step->instruction, Rule::bank_conflict, message);
      worst.value = conflict.service.wavefronts;
      worst.limit = conflict.service.fewest;
    }
  }
  return is_whole;
}

std::vector<Finding> BankChecker::findings() const {
  std::vector<Finding> findings;
  findings.reserve(worst_.size());
  for (const auto& [place, finding] : worst_) {
    findings.push_back(finding);
  }
  return findings;
}

} // namespace ptxres
