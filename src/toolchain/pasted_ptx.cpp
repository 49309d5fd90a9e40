#include "ptxres/support/text.h"
#include "ptxres/toolchain/paste.h"

namespace ptxres {
namespace {

std::string_view unquoted(std::string_view line) {
  for (std::string_view rest = trim(line); consume(rest, ">") || consume(rest, "&gt;");
       rest = trim(rest)) {
    line = rest;
  }
  return line;
}

std::string unescaped(std::string_view line) {
  std::string plain(line);
  for (const auto& [spelling, meaning] :
       {std::pair("&lt;", "<"), std::pair("&gt;", ">"), std::pair("&quot;", "\""),
        std::pair("&nbsp;", " "), std::pair("\u00A0", " ")}) {
    plain = contains(plain, spelling) ? replace_all(plain, spelling, meaning) : std::move(plain);
  }
  return plain;
}

bool starts_module(std::string_view line) {
  line = trim(unquoted(line));
  return consume(line, ".version") && !trim(line).empty() && is_digit(trim(line).front());
}

/// Follows a module line by line, just far enough to tell where other text starts.
class ModuleEnd {
public:
  bool takes(std::string_view line) {
    line = trim(line);
    const bool is_directive = line.size() > 1 && line.front() == '.' && is_letter(line[1]);
    const bool is_open = depth_ > 0 || in_header_ || in_comment_;
    if (starts_with_any(line, {"```", "~~~", "Fatbin "}) ||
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
  return contains(text, ".version") && std::ranges::any_of(split(text, '\n'), starts_module);
}

std::vector<PastedPtx> ptx_in(std::string_view text) {
  std::vector<PastedPtx> modules;
  std::optional<ModuleEnd> open;
  std::string_view options;
  for (std::uint32_t number = 0; !text.empty(); ++number, text = after(text, "\n")) {
    const std::string line = unescaped(unquoted(before(text, "\n")));
    if (starts_module(line)) {
      modules.push_back(
          {.lines_before = number, .ptxas_options = std::string(std::exchange(options, {}))});
      open.emplace();
    }
    if (open && open->takes(line)) {
      modules.back().text.append(line).push_back('\n');
    } else {
      open.reset();
      options = line.starts_with("ptxasOptions =") ? after(before(text, "\n"), "=") : options;
    }
  }
  return modules;
}

} // namespace ptxres
