#include "ptxres/join/steps.h"
#include "ptxres/target/driver.h"

#include <algorithm>
#include <map>
#include <set>

/// Completes what is stored for each kernel, where one unit could not tell.
namespace ptxres {
namespace {

/// A path and a symbol.
using FileSymbol = std::pair<std::string_view, std::string_view>;
using ObjectIndex = std::map<FileSymbol, const LinkObject*>;

/// The object's code, and that of all the objects whose functions it calls, directly or not.
StoredCode link_of(const LinkObject& object, const ObjectIndex& definers) {
  StoredCode stored{CodeHolder::fatbin, object.code};
  for (GpuCode& code : stored.code) {
    code.needs_link = true;
  }
  std::set<const LinkObject*> reached{&object};
  for (std::vector<const LinkObject*> pending{&object}; !pending.empty();) {
    const LinkObject* const caller = pending.back();
    pending.pop_back();
    for (const std::string& name : caller->undefined) {
      const auto callee = definers.find({object.path, name});
      if (callee != definers.end() && reached.insert(callee->second).second) {
        pending.push_back(callee->second);
        add_code(stored, {.linked_with = {callee->second->code}});
      }
    }
  }
  return stored;
}

} // namespace

Evidence with_own_code(Evidence evidence) {
  for (KernelFacts& kernel : evidence.kernels) {
    StoredCode& stored = kernel.stored;
    if (kernel.saved || !kernel.arch || !stored.code.empty() ||
        stored.holder == CodeHolder::object) {
      continue;
    }
    const ModuleInfo& module = evidence.modules[kernel.module];
    const bool is_built = kernel.measured && kernel.measured->source != Source::ptxas;
    stored.holder =
        is_built && kernel.measured->source != Source::cubin ? CodeHolder::log : CodeHolder::file;
    if (is_built) {
      const std::optional<Version> toolkit = parse_version(module.toolchain.version);
      stored.code.push_back(
          {.arch = *kernel.arch,
           .needs_cuda = toolkit ? std::optional(driver_for_cubin(*toolkit)) : std::nullopt});
    }
    if (kernel.target && module.ptx_version) {
      stored.code.push_back({.arch = *kernel.target,
                             .is_ptx = true,
                             .needs_cuda = driver_for_ptx(*module.ptx_version)});
    }
  }
  return evidence;
}

std::vector<Evidence> with_kept_objects(std::vector<Evidence> all) {
  std::vector<LinkObject> objects;
  for (Evidence& part : all) {
    append_moving(objects, std::exchange(part.link_objects, {}));
  }
  if (objects.empty()) {
    return all;
  }
  ObjectIndex definers;
  for (const LinkObject& object : objects) {
    for (const std::string& name : object.defined) {
      definers.emplace(FileSymbol(object.path, name), &object);
    }
  }
  std::map<FileSymbol, StoredCode> links;
  for (const LinkObject& object : objects) {
    const StoredCode link = object.kernels.empty() ? StoredCode() : link_of(object, definers);
    for (const std::string& name : object.kernels) {
      links.emplace(FileSymbol(object.path, name), link);
    }
  }
  std::set<std::string_view> linked_files;
  const auto add_link = [&](auto& kernel) {
    if (const auto link = links.find({kernel.path, kernel.name});
        link != links.end() && kernel.stored.holder == CodeHolder::fatbin) {
      add_code(kernel.stored, link->second);
      linked_files.insert(link->first.first);
    }
  };
  for (Evidence& part : all) {
    std::ranges::for_each(part.kernels, add_link);
    std::ranges::for_each(part.rowless, add_link);
  }
  // A link drops the kernels that nothing uses. But objects of PTX alone leave it nothing to link.
  Evidence& unlinked = all.emplace_back();
  for (const auto& [symbol, link] : links) {
    if (!linked_files.contains(symbol.first)) {
      unlinked.rowless.push_back({std::string(symbol.second), std::string(symbol.first), "", link});
    }
  }
  return all;
}

} // namespace ptxres
