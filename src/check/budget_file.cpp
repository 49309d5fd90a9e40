#include "ptxres/check/budget_file.h"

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
    return source_->error_at(source_->offset_of(where.begin.line, where.begin.column), message);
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
                       Treatments& treatments) const {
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
        rule.launch.block = converted(value, require_block);
      } else if (key == "dynamic_smem") {
        rule.launch.dynamic_shared_bytes = converted(value, require_size);
      } else if (key == "cluster") {
        rule.launch.cluster = converted(value, require_cluster);
      } else if (key == "carveout") {
        rule.launch.carveout = converted(value, require_carveout);
      } else if (key == "deny" || key == "allow") {
        read_treatments(key, value, rule.treatments);
      } else if (key == "reason") {
        rule.reason = text_of(value);
      } else {
        std::vector<std::string_view> keys{"kernel", "path",         "arch",    "min_occupancy",
                                           "block",  "dynamic_smem", "deny",    "allow",
                                           "reason", "cluster",      "carveout"};
        std::ranges::transform(metric_table, std::back_inserter(keys), &MetricInfo::name);
        // An option's name, such as max_regs, is a likely slip.
        const std::string word = replace_all(
            replace_all(replace_all(key.str(), "max_", ""), "regs", "registers"), "smem", "shared");
        throw fault(key.source(),
                    formatted("unknown key '{}'{}", key.str(), suggestion(word, keys)));
      }
    }
    if (rule.limits == Figures() && !rule.min_occupancy && !rule.launch.block &&
        !rule.launch.dynamic_shared_bytes && !rule.launch.cluster && !rule.launch.carveout &&
        rule.treatments.empty()) {
      throw fault(table.source(), "this rule sets nothing");
    }
    return rule;
  }

  const SourceText* source_;
};

/// toml++ 3.3 recurses once for each part of a dotted key, and has undefined behaviour on some
/// characters other than ASCII outside strings and comments. A budget file needs neither. In this
/// copy both are a `~`, which is a plain syntax error in just those places.
std::string defused(std::string_view text) {
  std::string copy(text);
  bool word_has_point = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_point = text[at] == '.' && !word_has_point && at != 0 && is_digit(text[at - 1]) &&
                          at + 1 < text.size() && is_digit(text[at + 1]);
    word_has_point = is_point || (word_has_point && (is_word(text[at]) || text[at] == '-'));
    copy[at] = static_cast<unsigned char>(text[at]) > 0x7F || (text[at] == '.' && !is_point)
                   ? '~'
                   : text[at];
  }
  return copy;
}

/// After a backslash that ends a line of a string, toml++ takes the same unsafe look for spaces.
void refuse_continued_accents(const SourceText& source) {
  const std::string_view text = source.text();
  for (std::size_t at = text.find('\\'); at != std::string_view::npos;
       at = text.find('\\', at + 1)) {
    const std::size_t next = text.find_first_not_of(" \t\r\n", at + 1);
    if (next != std::string_view::npos && static_cast<unsigned char>(text[next]) > 0x7F &&
        contains(text.substr(at, next - at), "\n")) {
      throw source.error_at(next, "only ASCII can start a line that continues a string");
    }
  }
}

std::string describe(const toml::parse_error& error, const SourceText& source) {
  const std::string cause(error.description());
  const std::string_view line = source.text().substr(
      source.offset_of(error.source().begin.line, error.source().begin.column));
  if (contains(cause, "~") && !line.empty() && line.front() != '~') {
    return line.front() == '.'
               ? "a dot cannot stand here; a budget file has no dotted keys"
               : "only ASCII can stand here; is it a curly quote or a no-break space?";
  }
  return "not valid TOML: " + cause +
         (contains_any(cause, {"integer", "value", "floating"})
              ? "; a size with a unit needs quotes"
              : "");
}

} // namespace

BudgetFile read_budget_file(const SourceText& source) {
  if (source.text().size() > limits::budget_file_bytes) {
    throw Error(formatted("a budget file of more than {} bytes", limits::budget_file_bytes),
                {.file = source.name()});
  }
  refuse_continued_accents(source);
  const BudgetReader reader(source);
  try {
    static_cast<void>(toml::parse(defused(source.text())));
    return reader.read(toml::parse(source.text()));
  } catch (const toml::parse_error& error) {
    throw reader.fault(error.source(), describe(error, source));
  }
}

} // namespace ptxres
