#include "ptxres/names/demangle.h"

#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <csetjmp>
#include <optional>

#define HAVE_DECL_BASENAME 1 // NOLINT(cppcoreguidelines-macro-usage): libiberty's switch.
#include <demangle.h>

namespace ptxres {
namespace {

/// Numba ends every name with two of these, which say nothing to a reader.
constexpr std::string_view abi_tag = "[abi:";

struct Expansion {
  std::string text;
  std::jmp_buf give_up{};
};

// A short name can expand exponentially, and a jump is the only way to stop this C interface.
// It holds no heap memory, so nothing leaks.
// NOLINTBEGIN(cert-err52-cpp)
void append_piece(const char* piece, std::size_t size, void* opaque) {
  Expansion& expansion = *static_cast<Expansion*>(opaque);
  if (expansion.text.size() + size > limits::demangled_bytes) {
    std::longjmp(expansion.give_up, 1);
  }
  expansion.text.append(piece, size);
}

bool expand_into(const char* mangled, Expansion& expansion) {
  if (setjmp(expansion.give_up) != 0) {
    return false;
  }
  return cplus_demangle_v3_callback(mangled, DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT, append_piece,
                                    &expansion) != 0;
}
// NOLINTEND(cert-err52-cpp)

std::optional<std::string> expand(const std::string& mangled) {
  Expansion expansion;
  return expand_into(mangled.c_str(), expansion) ? std::optional(std::move(expansion.text))
                                                 : std::nullopt;
}

/// Separate compilation puts `__nv_static_N__ID_` before names with internal linkage.
std::string_view without_static_prefix(std::string_view name) {
  std::string_view rest = name;
  if (!consume(rest, "__nv_static_")) {
    return name;
  }
  const std::optional<std::uint64_t> length = consume_number(rest);
  return length && *length < rest.size() && *length + 2 < rest.size() ? rest.substr(*length + 2)
                                                                      : name;
}

/// The start of the bracket group that ends `text`; the end of `text` if there is none.
std::size_t start_of_last_group(std::string_view text, char open, char close) {
  if (!text.ends_with(close)) {
    return text.size();
  }
  int depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    depth += (text[i] == close ? 1 : 0) - (text[i] == open ? 1 : 0);
    if (depth == 0) {
      return i;
    }
  }
  return text.size();
}

/// What replaces a generated namespace name; nothing for any other name.
std::optional<std::string_view> stable_namespace(std::string_view name) {
  const auto versioned = [&](std::string_view prefix) {
    constexpr std::size_t version_digits = 6;
    const std::string_view version =
        name.starts_with(prefix) ? name.substr(prefix.size(), version_digits) : "";
    return version.size() == version_digits && std::ranges::all_of(version, is_digit);
  };
  if (name.starts_with("_GLOBAL__N_")) {
    return "12_GLOBAL__N_1";
  }
  if (name.starts_with("_INTERNAL_")) {
    return "9_INTERNAL";
  }
  if (versioned("CUB_") || versioned("THRUST_") || versioned("_V_")) {
    return "2_V";
  }
  return std::nullopt;
}

/// The first letters of what `stable_namespace` replaces.
bool may_start_generated_name(char c) { return c == '_' || c == 'C' || c == 'T'; }

} // namespace

std::string demangle(std::string_view name) {
  const std::string mangled(without_static_prefix(name));
  if (!mangled.starts_with("_Z") || mangled.size() > limits::demangler_input_bytes) {
    return std::string(name);
  }
  std::optional<std::string> expanded = expand(mangled);
  return expanded ? std::move(*expanded) : std::string(name);
}

NameParts split_name(std::string_view demangled) {
  NameParts parts;
  const auto take_group = [&](char open, char close) {
    const std::string_view group = demangled.substr(start_of_last_group(demangled, open, close));
    demangled.remove_suffix(group.size());
    return group;
  };
  parts.parameters = take_group('(', ')');
  parts.arguments = take_group('<', '>');
  while (demangled.ends_with(']') && contains(demangled, abi_tag)) {
    demangled = demangled.substr(0, demangled.rfind(abi_tag));
  }
  std::size_t start = demangled.size();
  std::size_t base = 0;
  for (int depth = 0; start > 0; --start) {
    const char c = demangled[start - 1];
    depth +=
        (c == ')' || c == '>' || c == '}' ? 1 : 0) - (c == '(' || c == '<' || c == '{' ? 1 : 0);
    if (depth == 0 && c == ' ') {
      break; // The return type ends here.
    }
    if (depth == 0 && c == ':' && base == 0) {
      base = start;
    }
  }
  base = std::max(base, start);
  parts.scope = demangled.substr(start, base - start);
  parts.base = demangled.substr(base);
  return parts;
}

std::string bare_name(std::string_view mangled) {
  const std::string demangled = demangle(mangled);
  const std::string_view base = split_name(demangled).base;
  return base.empty() ? demangled : std::string(base);
}

std::string plain_name(std::string_view demangled) {
  const std::string named = replace_all(demangled, "(anonymous namespace)::", "");
  std::string plain;
  for (std::string_view rest = named; !rest.empty();) {
    if (rest.starts_with(abi_tag)) {
      rest = after(rest, "]");
      continue;
    }
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_word));
    const bool generated = rest.substr(word.size()).starts_with("::") &&
                           (stable_namespace(word) || word == "_V" || word == "_INTERNAL");
    const std::string_view piece =
        rest.substr(0, std::max<std::size_t>(word.size() + (generated ? 2 : 0), 1));
    plain += generated ? "" : piece;
    rest.remove_prefix(piece.size());
  }
  return plain;
}

std::string stable_name(std::string_view mangled) {
  const std::string_view name = without_static_prefix(mangled);
  std::string stable;
  std::size_t copied = 0;
  // A generated name is its length in digits, then that many bytes. Other digits can run into
  // the length, so each digit is tried as its start.
  constexpr std::size_t longest_length = 3;
  for (std::size_t at = 1; at < name.size(); ++at) {
    if (at <= copied || !is_digit(name[at - 1]) || !may_start_generated_name(name[at])) {
      continue;
    }
    for (std::size_t start = at - std::min(at - copied, longest_length); start < at; ++start) {
      const std::uint64_t length =
          name[start] == '0' ? 0 : parse_number(name.substr(start, at - start)).value_or(0);
      if (const std::optional<std::string_view> replacement =
              length <= name.size() - at ? stable_namespace(name.substr(at, length))
                                         : std::nullopt) {
        stable.append(name.substr(copied, start - copied)).append(*replacement);
        copied = at + length;
        break;
      }
    }
  }
  return stable.append(name.substr(copied));
}

} // namespace ptxres
