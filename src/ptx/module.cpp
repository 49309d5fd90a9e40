#include "ptxres/ptx/module.h"

#include "ptxres/support/text.h"

namespace ptxres::ptx {

std::vector<Location> source_lines(const Module& module, const SourceText& source,
                                   std::uint32_t loc) {
  std::vector<Location> lines;
  if (loc == none) {
    return lines;
  }
  constexpr std::size_t longest_directive = 256;
  const std::string_view directive = before(source.text().substr(loc, longest_directive), "\n");
  for (std::string_view rest : {after(directive, ".loc"), after(directive, "inlined_at")}) {
    const auto number = [&] {
      rest = trim(rest);
      return consume_number(rest);
    };
    const std::optional<std::uint64_t> index = number();
    const auto file = index ? module.files.find(*index) : module.files.end();
    const auto line = static_cast<std::uint32_t>(number().value_or(0));
    if (file != module.files.end() && line != 0) {
      lines.push_back({file->second, line, static_cast<std::uint32_t>(number().value_or(0))});
    }
  }
  return lines;
}

std::optional<Location> source_line(const Module& module, const SourceText& source,
                                    std::uint32_t loc) {
  std::vector<Location> lines = source_lines(module, source, loc);
  return lines.empty() ? std::nullopt : std::optional(std::move(lines.back()));
}

} // namespace ptxres::ptx
