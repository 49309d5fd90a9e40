#include "ptxres/logs/log_lines.h"
#include "ptxres/logs/paste.h"
#include "ptxres/support/text.h"

#include <utility>

namespace ptxres {
namespace {

/// As its author wrote it, before a post or a CI log wrapped it.
std::string code_in(std::string_view raw) {
  std::string line(raw);
  for (const std::string_view tag : {"<pre>", "</pre>", "<code>", "</code>", "[code]", "[/code]"}) {
    line = contains(line, tag) ? replace_all(line, tag, "") : std::move(line);
  }
  return unwrapped_line(line);
}

bool starts_module(std::string_view line) {
  return consume(line, ".version") && !trim(line).empty() && is_digit(trim(line).front());
}

bool starts_declaration(std::string_view line) {
  return starts_with_any(line, {".visible ", ".entry ", ".func ", ".weak ", ".extern ", ".global ",
                                ".const ", ".shared "});
}

/// Follows a module line by line, just far enough to tell where other text starts.
class ModuleEnd {
public:
  bool takes(std::string_view line) {
    line = trim(line);
    const bool is_directive = line.size() > 1 && line.front() == '.' && is_letter(line[1]);
    const bool is_open = depth_ > 0 || in_header_ || in_comment_;
    if ((!in_comment_ && starts_with_any(line, {"```", "~~~", "Fatbin "})) ||
        !(is_open || is_directive || line.empty() ||
          starts_with_any(line, {"//", "/*", "{", ";"}))) {
      return false;
    }
    in_header_ |= !is_open && is_directive &&
                  contains_any(before(line, "\""), {".entry", ".func", ".section"});
    while (!line.empty()) {
      line = after_token(line);
    }
    return true;
  }

private:
  std::string_view after_token(std::string_view rest) {
    if (in_comment_ || consume(rest, "/*")) {
      in_comment_ = !contains(rest, "*/");
      return after(rest, "*/");
    }
    if (consume(rest, "\"")) {
      return after(rest, "\"");
    }
    depth_ += (rest.front() == '{' ? 1 : 0) - (rest.front() == '}' ? 1 : 0);
    in_header_ &= rest.front() != '{' && rest.front() != ';';
    return rest.starts_with("//") ? "" : rest.substr(1);
  }

  std::int64_t depth_ = 0;
  /// Between a function's name and its body.
  bool in_header_ = false;
  bool in_comment_ = false;
};

} // namespace

bool has_ptx_header(std::string_view text) {
  return contains(text, ".version") &&
         std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
           return contains(line, ".version") && starts_module(code_in(line));
         });
}

bool has_ptx_kernel(std::string_view line) {
  return contains(line, ".entry ") && starts_declaration(code_in(line));
}

std::vector<PastedPtx> ptx_in(std::string_view text) {
  std::vector<PastedPtx> modules;
  std::optional<ModuleEnd> open;
  std::string options;
  std::size_t passed_over = 0;
  for (std::uint32_t number = 0; !text.empty(); ++number, text = after(text, "\n")) {
    const std::string line = code_in(before(text, "\n"));
    if (starts_module(line) || (modules.empty() && has_ptx_kernel(line))) {
      modules.push_back({.lines_before = number, .ptxas_options = std::exchange(options, {})});
      open.emplace();
      passed_over = 0;
    } else if (!open && !modules.empty() && starts_declaration(line)) {
      open.emplace(); // A module can go on after some prose, or in another fence.
    }
    if (open && open->takes(line)) {
      modules.back().text.append(std::exchange(passed_over, 0), '\n').append(line).push_back('\n');
    } else {
      open.reset();
      ++passed_over;
      options = line.starts_with("ptxasOptions =") ? std::string(after(line, "=")) : options;
    }
  }
  return modules;
}

} // namespace ptxres
