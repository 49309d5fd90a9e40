#pragma once

#include <string>
#include <string_view>

namespace ptxres {

/// The C++ spelling of a mangled name. Any other name, or one past the limits, comes back as it is.
std::string demangle(std::string_view name);

/// Views into a demangled name: `void ns::f<int>(char*)` has scope `ns::`, base `f`, arguments
/// `<int>` and parameters `(char*)`.
struct NameParts {
  std::string_view scope;
  std::string_view base;
  std::string_view arguments;
  std::string_view parameters;
};

NameParts split_name(std::string_view demangled);

/// The name as its author would say it: `f` for `ns::f<int>(char*)`, `tile` for `f()::tile`.
std::string bare_name(std::string_view mangled);

/// A demangled name without ABI tags, or the namespaces that the compiler and CUB generate.
std::string plain_name(std::string_view demangled);

/// A mangled name without the parts that change with the checkout path, the build, the
/// architecture list or the CUB and Thrust version. The result is still a mangled name.
std::string stable_name(std::string_view mangled);

} // namespace ptxres
