#include "ptxres/policy/selection.h"

#include "ptxres/names/demangle.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {

KernelNames names_of(std::string_view name, std::string_view demangled) {
  const NameParts parts = split_name(demangled);
  const std::string base(parts.base);
  const std::string qualified = std::string(parts.scope) + base;
  const std::string arguments(parts.arguments);
  return {std::string(name), std::string(demangled), base,
          qualified,         base + arguments,       qualified + arguments};
}

bool matches_kernel(std::string_view glob, const KernelNames& names) {
  return std::ranges::any_of(names,
                             [&](std::string_view name) { return matches_glob(glob, name); });
}

bool matches_source(std::string_view glob, const Origin& origin, std::string_view root) {
  const std::string whole =
      with_forward_slashes(origin.member.empty() ? origin.path : origin.path + '/' + origin.member);
  std::string_view path = whole;
  const std::string pattern = with_forward_slashes(glob);
  glob = pattern;
  consume(glob, "./");
  const bool names_folders = contains(glob, "/");
  if (!names_folders) {
    consume(path, with_forward_slashes(root));
  }
  for (; !path.empty(); path = after(path, "/")) {
    if (matches_glob(glob, path)) {
      return true;
    }
  }
  return false;
}

bool filters_in(const Selection& selection, Arch code) {
  return std::ranges::any_of(selection.gpus.empty() ? selection.archs : selection.filters,
                             [&](Arch wanted) { return selects(wanted, code); }) ||
         selection.archs.empty();
}

bool selects_arch(const Selection& selection, std::optional<Arch> arch) {
  return !arch || filters_in(selection, *arch) ||
         std::ranges::any_of(selection.gpus,
                             [&](const Gpu& gpu) { return runs_cubin(gpu.arch, *arch); });
}

bool selects_kernel(const Selection& selection, std::string_view name) {
  if (selection.kernel_globs.empty()) {
    return true;
  }
  const KernelNames names = names_of(name, demangle(name));
  return std::ranges::any_of(selection.kernel_globs,
                             [&](const std::string& glob) { return matches_kernel(glob, names); });
}

} // namespace ptxres
