#include "ptxres/join/steps.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <map>
#include <set>

namespace ptxres {
namespace {

struct Bank {
  std::uint64_t bytes = 0;
  /// A template's constants are in each file that uses them, and the link keeps one copy.
  std::set<std::string> variables;
  std::vector<std::string> files;
};

} // namespace

std::vector<Finding> linked_constant_findings(const Report& report) {
  std::vector<std::uint64_t> measured(report.modules.size());
  for (const Kernel& kernel : report.kernels) {
    measured[kernel.module] = kernel.usage[Metric::const_bytes].value_or(0);
  }
  std::map<std::string, Bank> banks;
  for (std::size_t index = 0; index < report.modules.size(); ++index) {
    const ModuleInfo& module = report.modules[index];
    if (!module.awaits_link) {
      continue;
    }
    Bank& bank = banks[arch_label(module.arch)];
    std::uint64_t bytes = module.ptx_version ? 0 : measured[index];
    for (const Slot& slot : module.ledger.constants) {
      bytes = slot.kind == SlotKind::variable && bank.variables.insert(slot.name).second
                  ? saturating_add(bytes, slot.size)
                  : bytes;
    }
    if (bytes != 0) {
      bank.bytes = saturating_add(bank.bytes, bytes);
      bank.files.push_back(formatted("{}{}{} ({})", module.origin.path,
                                     module.origin.member.empty() ? "" : ":", module.origin.member,
                                     bytes));
    }
  }
  std::vector<Finding> findings;
  for (const auto& [arch, bank] : banks) {
    if (bank.files.size() > 1 && bank.bytes > user_const_limit) {
      findings.push_back(
          {.rule = Rule::linked_const_limit,
           .message = formatted("if these are linked together, their constants for {} are {} "
                                "bytes, over the limit of {}: {}",
                                arch, bank.bytes, user_const_limit, join(bank.files, ", ")),
           .metric = Metric::const_bytes,
           .value = bank.bytes,
           .limit = user_const_limit});
    }
  }
  return findings;
}

} // namespace ptxres
