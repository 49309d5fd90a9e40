#include "ptxres/check/policy.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/quantity.h"
#include "ptxres/support/text.h"

#include <algorithm>

#define TOML_HEADER_ONLY 1       // NOLINT(cppcoreguidelines-macro-usage): toml++'s switch.
#define TOML_ENABLE_FORMATTERS 0 // NOLINT(cppcoreguidelines-macro-usage)
// toml++ asserts things of its input that it goes on to report as errors.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0) // NOLINT(cppcoreguidelines-macro-usage)
#include <toml++/toml.h>

namespace ptxres {
namespace {

class BudgetReader {
public:
  explicit BudgetReader(const SourceText& source) : source_(&source) {}

  [[nodiscard]] BudgetFile read(const toml::table& root) const {
    BudgetFile file;
    for (const auto& [key, value] : root) {
      if (key == "budget" && value.is_array_of_tables()) {
        for (const toml::node& rule : *value.as_array()) {
          add_rule(file, read_rule(*rule.as_table()));
        }
      } else if (key == "budget") {
        throw fault(key.source(), "each rule starts with [[budget]], in double brackets");
      } else if (key == "deny" || key == "allow") {
        read_treatments(key, value, file.treatments);
      } else if (find_metric(key.str())) {
        throw fault(key.source(), formatted("'{}' belongs under a [[budget]] heading", key.str()));
      } else {
        constexpr std::array<std::string_view, 3> keys{"budget", "deny", "allow"};
        throw fault(key.source(),
                    formatted("unknown key '{}'{}", key.str(), suggestion(key.str(), keys)));
      }
    }
    if (file.rules.empty() && file.treatments.empty()) {
      throw source_->error_at(0,
                              "the budget file has no [[budget]] rule, so it would check nothing");
    }
    return file;
  }

  [[nodiscard]] Error fault(const toml::source_region& where, const std::string& message) const {
    return source_->error_at(where.begin.line, where.begin.column, message);
  }

private:
  /// A string as it is, and a number as it would be typed.
  [[nodiscard]] std::string text_of(const toml::node& value) const {
    if (const auto* const text = value.as_string()) {
      return text->get();
    }
    if (const auto* const integer = value.as_integer()) {
      return std::to_string(integer->get());
    }
    if (const auto* const real = value.as_floating_point()) {
      return formatted("{}", real->get());
    }
    throw fault(value.source(), "expected a string or a number");
  }

  /// Converts a value, and places at it any error that the conversion throws.
  template <typename Convert>
  auto converted(const toml::node& value, const Convert& convert) const {
    const std::string text = text_of(value);
    try {
      return convert(text);
    } catch (const Error& error) {
      throw fault(value.source(), error.what());
    }
  }

  /// One value, or an array of them.
  template <typename Convert> auto list_of(const toml::node& value, const Convert& convert) const {
    std::vector<decltype(convert(""))> items;
    if (const toml::array* const array = value.as_array()) {
      for (const toml::node& item : *array) {
        items.push_back(converted(item, convert));
      }
    } else {
      items.push_back(converted(value, convert));
    }
    return items;
  }

  template <typename Convert> auto selector(const toml::node& value, const Convert& convert) const {
    auto items = list_of(value, convert);
    if (items.empty()) {
      throw fault(value.source(), "an empty selector would match nothing");
    }
    return items;
  }

  void read_treatments(const toml::key& key, const toml::node& value,
                       std::map<Rule, Treatment>& treatments) const {
    for (const Rule rule : list_of(value, require_adjustable_rule)) {
      treatments[rule] = key == "deny" ? Treatment::deny : Treatment::allow;
    }
  }

  [[nodiscard]] BudgetRule read_rule(const toml::table& table) const {
    const auto as_text = [](std::string_view text) { return std::string(text); };
    BudgetRule rule{.location = {source_->name(), table.source().begin.line}};
    for (const auto& [key, value] : table) {
      if (const std::optional<Metric> metric = find_metric(key.str())) {
        rule.limits.set(*metric, converted(value, require_size));
      } else if (key == "kernel" || key == "path") {
        (key == "kernel" ? rule.kernel_globs : rule.path_globs) = selector(value, as_text);
      } else if (key == "arch") {
        rule.archs = selector(value, require_arch);
      } else if (key == "min_occupancy") {
        rule.min_occupancy = converted(value, require_share);
      } else if (key == "block") {
        rule.block = converted(value, require_block);
      } else if (key == "dynamic_smem") {
        rule.dynamic_shared_bytes = converted(value, require_size);
      } else if (key == "deny" || key == "allow") {
        read_treatments(key, value, rule.treatments);
      } else if (key == "reason") {
        rule.reason = text_of(value);
      } else {
        std::vector<std::string_view> keys{"kernel",        "path",  "arch",
                                           "min_occupancy", "block", "dynamic_smem",
                                           "deny",          "allow", "reason"};
        std::ranges::transform(metric_table, std::back_inserter(keys), &MetricInfo::name);
        // An option's name, such as max_regs, is a likely slip.
        const std::string word = replace_all(
            replace_all(replace_all(key.str(), "max_", ""), "regs", "registers"), "smem", "shared");
        throw fault(key.source(),
                    formatted("unknown key '{}'{}", key.str(), suggestion(word, keys)));
      }
    }
    if (rule.limits == Figures() && !rule.min_occupancy && !rule.block &&
        !rule.dynamic_shared_bytes && rule.treatments.empty()) {
      throw fault(table.source(), "this rule sets nothing");
    }
    return rule;
  }

  const SourceText* source_;
};

/// Refuses what toml++ 3.3 cannot take safely. It recurses once for each part of a dotted key. And
/// it has undefined behaviour when it meets some characters other than ASCII after a backslash, or
/// outside the strings and comments in which TOML allows them.
void refuse_hazards(const SourceText& source) {
  // A number's point is the first dot since a comma or a line's start, and is not counted.
  std::size_t dots = 0;
  bool after_dot = false;
  std::string_view closer; // What ends the string or comment that is open.
  bool after_backslash = false;
  for (std::string_view rest = source.text(); !rest.empty();) {
    const char c = rest.front();
    const std::size_t at = source.text().size() - rest.size();
    std::size_t step = 1;
    if (static_cast<unsigned char>(c) > '~' && (closer.empty() || after_backslash)) {
      throw source.error_at(at,
                            "only ASCII can stand here; is it a curly quote or a no-break space?");
    }

    after_dot &= c != '\n' && (c != ',' || !closer.empty());
    if (c == '.' && closer.empty() && std::exchange(after_dot, true) &&
        ++dots > limits::nesting_depth) {
      throw source.error_at(at, formatted("keys with more than {} parts", limits::nesting_depth));
    }
    if (after_backslash) {
      after_backslash = is_space(c);
    } else if (closer.empty() && (c == '"' || c == '\'' || c == '#')) {
      closer = c == '#' ? "\n" : rest.substr(0, rest.starts_with(std::string(3, c)) ? 3 : 1);
      step = closer.size();
    } else if (!closer.empty() && rest.starts_with(closer)) {
      step = closer.size() == 1 ? 1 : std::min(rest.find_first_not_of(c), rest.size());
      closer = {};
    } else {
      after_backslash = c == '\\' && closer.starts_with('"');
    }
    rest.remove_prefix(step);
  }
}

} // namespace

BudgetFile read_budget_file(const SourceText& source) {
  if (source.text().size() > limits::budget_file_bytes) {
    throw Error(formatted("a budget file of more than {} bytes", limits::budget_file_bytes),
                {.file = source.name()});
  }
  refuse_hazards(source);
  const BudgetReader reader(source);
  try {
    // After a syntax error, toml++ and `refuse_hazards` can differ on what is in a string. So the
    // syntax is first checked on a copy that is all ASCII.
    std::string ascii(source.text());
    std::ranges::replace_if(
        ascii, [](char c) { return static_cast<unsigned char>(c) > 0x7F; }, '~');
    static_cast<void>(toml::parse(ascii));
    return reader.read(toml::parse(source.text()));
  } catch (const toml::parse_error& error) {
    const std::string cause(error.description());
    throw reader.fault(error.source(), "not valid TOML: " + cause +
                                           (contains_any(cause, {"integer", "value", "floating"})
                                                ? "; a size with a unit needs quotes"
                                                : ""));
  }
}

} // namespace ptxres
