#include "ptxres/host/survey.h"

#include <algorithm>

/// Each unit has a constructor that names its fatbin's wrapper. That function registers the unit's
/// kernels, or names the function that does.
namespace ptxres::host {
namespace {

constexpr std::uint32_t wrapper_magic = 0x4662'43B1;
constexpr std::uint64_t wrapper_fatbin = 8;

std::set<Address> find_wrappers(const Program& program) {
  std::set<Address> wrappers;
  for (const Region& region : program.regions) {
    for (std::uint64_t at = 0; region.name == wrappers_section && at + 16 <= region.content.size();
         at += 8) {
      if (region.content.u32(at) == wrapper_magic) {
        wrappers.insert(region.range.begin + at);
      }
    }
  }
  return wrappers;
}

std::optional<std::uint64_t> fatbin_offset_of(const Program& program, Address wrapper) {
  const Address fatbin = program.pointer_at(wrapper + wrapper_fatbin).value_or(0);
  const Region* region = program.region_at(fatbin);
  // After a device link, the code that runs is in another fatbin than the unit's own.
  if (region == nullptr || (!program.is_object && region->name != ".nv_fatbin")) {
    return std::nullopt;
  }
  return program.bytes_at(fatbin).origin();
}

/// The functions whose address it takes, or that it calls.
std::set<Address> functions_named_by(Code& code, Address function) {
  std::set<Address> named;
  if (const std::shared_ptr<const Body> body = code.body_at(function)) {
    for (const Step& step : body->steps) {
      if (function_starting_at(code.functions(), step.source.value) != nullptr) {
        named.insert(step.source.value);
      }
    }
  }
  return named;
}

class Registrations {
public:
  Registrations(Code& code, Runtime& runtime) : code_(code), runtime_(runtime) {}

  /// Null if the function cannot be followed.
  const Trace* of(Address function) {
    const auto [entry, is_new] = traces_.try_emplace(function);
    if (const std::shared_ptr<const Body> body = is_new ? code_.body_at(function) : nullptr) {
      entry->second = trace_function(body, code_, runtime_, nothing_);
    }
    return entry->second ? &*entry->second : nullptr;
  }

  bool are_in(Address function) {
    return of(function) != nullptr && !of(function)->registrations.empty();
  }

private:
  Code& code_;
  Runtime& runtime_;
  Watch nothing_;
  std::map<Address, std::optional<Trace>> traces_;
};

} // namespace

Registry find_kernels(Code& code, const ReferenceIndex& index, Runtime& runtime) {
  const Program& program = code.program();
  std::map<Address, std::set<Address>> wrappers_of;
  for (const auto [place, wrapper] : index.references_to(find_wrappers(program))) {
    if (const Function* constructor = owner_of(code, place)) {
      wrappers_of[constructor->range.begin].insert(wrapper);
    }
  }
  Registrations registrations(code, runtime);
  for (const auto& [constructor, wrappers] : std::map(wrappers_of)) {
    const bool needs_registrar = !registrations.are_in(constructor) && runtime.registrars().empty();
    for (const Address named : functions_named_by(code, constructor)) {
      if (needs_registrar) {
        registrations.of(named);
      }
      wrappers_of[named].insert(wrappers.begin(), wrappers.end());
    }
  }

  Registry registry;
  const std::vector<Address> registrars = runtime.registrars();
  std::set<Address> callers;
  for (const auto [place, registrar] :
       index.references_to({registrars.begin(), registrars.end()})) {
    const Function* caller = owner_of(code, place);
    callers.insert(caller == nullptr ? 0 : caller->range.begin);
  }
  for (const Address caller : callers) {
    const Trace* trace = registrations.of(caller);
    if (trace == nullptr || trace->has_unread_registration) {
      registry.is_whole = false;
      continue;
    }
    const std::set<Address>& wrappers = wrappers_of[caller];
    const std::optional<std::uint64_t> fatbin =
        wrappers.size() == 1 ? fatbin_offset_of(program, *wrappers.begin()) : std::nullopt;
    for (const auto& [site, registration] : trace->registrations) {
      if (site.context == 0) { // A callee's are found from that callee.
        registry.kernels.insert({registration.stub, registration.name, fatbin});
      }
    }
  }
  return registry;
}

} // namespace ptxres::host
