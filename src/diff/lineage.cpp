#include "ptxres/diff/lineage.h"

#include "ptxres/names/demangle.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>

namespace ptxres {
namespace {

/// Takes out the number that ends at `end`, if `lead` comes before it.
std::optional<Lineage> without_line(std::string_view name, std::size_t end, std::string_view lead) {
  if (end == std::string_view::npos) {
    return std::nullopt;
  }
  const std::size_t start = name.substr(0, end).find_last_not_of("0123456789") + 1;
  const std::optional<std::uint64_t> line = parse_number(name.substr(start, end - start));
  if (!line || !name.substr(0, start).ends_with(lead)) {
    return std::nullopt;
  }
  return Lineage{std::string(name.substr(0, start)).append("*").append(name.substr(end)), *line};
}

/// The end of the number after the last `lead` that has one.
std::size_t end_of_last_number(std::string_view name, std::string_view lead) {
  for (std::size_t at = name.rfind(lead); at != std::string_view::npos && at != 0;
       at = name.rfind(lead, at - 1)) {
    if (std::string_view rest = name.substr(at + lead.size()); consume_number(rest)) {
      return name.size() - rest.size();
    }
  }
  return std::string_view::npos;
}

std::optional<Lineage> offloaded(std::string_view name) {
  // Clang's OpenMP: `__omp_offloading_DEVICE_FILE_solve_l20`.
  if (consume(name, "__omp_offloading_")) {
    name = after(after(name, "_"), "_");
    return without_line(name, end_of_last_number(name, "_l"), "_l");
  }
  // NVIDIA's OpenMP: `nvkernel_solve_F1L20_2`, whose last number counts the file's kernels.
  if (name.starts_with("nvkernel_")) {
    const std::size_t end = end_of_last_number(name, "L");
    return without_line(name.substr(0, end), end, "L");
  }
  // OpenACC: `relax_120_gpu`, and `relax_120_gpu__red` for its reduction.
  return without_line(name, name.rfind("_gpu"), "_");
}

/// `size_t` and `int64_t` are `long long` on Windows, and `long` on Linux.
std::string with_one_long(std::string_view arguments) {
  std::string text = replace_all(arguments, "long long", "long");
  for (const std::string_view end : {",", ">"}) { // The suffix of a value, as in `128ull`.
    text = replace_all(text, std::string("ll").append(end), std::string("l").append(end));
  }
  return text;
}

} // namespace

Lineage lineage_of(std::string_view mangled) {
  const std::string stable = stable_name(mangled);
  const std::string demangled = demangle(stable);
  if (demangled == stable) {
    Lineage lineage = offloaded(stable).value_or(Lineage{stable});
    lineage.without_scope = lineage.without_arguments = lineage.base = lineage.family;
    return lineage;
  }
  const NameParts parts = split_name(demangled);
  const std::string without_scope = std::string(parts.base).append(with_one_long(parts.arguments));
  return {.family = std::string(parts.scope).append(without_scope),
          .without_scope = without_scope,
          .without_arguments = std::string(parts.scope).append(parts.base),
          .parameters = std::string(parts.parameters),
          .base = std::string(parts.base)};
}

Vocabulary vocabulary_of(std::string_view mangled) {
  std::string text = demangle(stable_name(mangled));
  std::ranges::replace_if(text, std::not_fn(is_word), ' ');
  Vocabulary words;
  for (const std::string_view word : split(text, ' ')) {
    words.emplace(word);
  }
  words.erase("");
  return words;
}

std::vector<std::pair<std::size_t, std::size_t>> nearest_names(std::span<const Vocabulary> before,
                                                               std::span<const Vocabulary> after) {
  using Pair = std::pair<std::size_t, std::size_t>;
  constexpr std::size_t most_different = 2;
  std::map<Pair, std::size_t> distances;
  for (std::size_t was = 0; was < before.size(); ++was) {
    for (std::size_t is = 0; is < after.size(); ++is) {
      std::vector<std::string_view> different;
      std::ranges::set_symmetric_difference(before[was], after[is], std::back_inserter(different));
      if (different.size() <= most_different) {
        distances[{was, is}] = different.size();
      }
    }
  }
  const auto are_rivals = [](Pair one, Pair other) {
    return one.first == other.first || one.second == other.second;
  };
  std::vector<Pair> pairs;
  for (std::size_t distance = 0; distance <= most_different; ++distance) {
    std::vector<Pair> candidates;
    for (const auto& entry : distances) {
      const auto is_rival = [&](Pair other) { return are_rivals(entry.first, other); };
      if (entry.second <= distance && std::ranges::none_of(pairs, is_rival)) {
        candidates.push_back(entry.first);
      }
    }
    std::ranges::copy_if(candidates, std::back_inserter(pairs), [&](Pair pair) {
      return std::ranges::none_of(
          candidates, [&](Pair other) { return other != pair && are_rivals(pair, other); });
    });
  }
  return pairs;
}

std::string library_of(std::string_view path) {
  const std::string name = lower_case(file_name(path));
  if (!contains(name, ".so") && !name.ends_with(".dll") && !name.ends_with(".pyd")) {
    return {};
  }
  // Packagers add a hash or a version after a hyphen, and Windows's names end with a version.
  const std::string_view stem = before(before(name, "."), "-");
  return std::string(
      name.ends_with(".dll") ? stem.substr(0, stem.find_last_not_of("0123456789_") + 1) : stem);
}

} // namespace ptxres
