#include "ptxres/logs/log_jobs.h"

#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

constexpr std::size_t longest_prefix = 256;

/// The length of the time of day that starts `text`, with any date; 0 if there is none. MSBuild's
/// `12:10>` is a project and its node.
std::size_t time_length(std::string_view text) {
  const std::string_view run = text.substr(0, text.find_first_not_of("0123456789-:.,TZ+"));
  const std::size_t end = run.find_last_of("0123456789Z") + 1;
  const bool is_time = contains(run.substr(0, end), ":") && is_digit(run.front()) &&
                       std::ranges::count_if(run, is_digit) >= 4 &&
                       !text.substr(end).starts_with('>');
  return is_time ? end : 0;
}

/// The length of a field that counts seconds or progress, as `212.7`, `[ 50%]` and `[3/10]` do, at
/// the start of `text`; 0 if there is none. A plain small number is a rank or a task.
std::size_t counter_length(std::string_view text) {
  constexpr std::size_t epoch_digits = 10;
  const bool is_bracketed = text.starts_with('[');
  const std::size_t end = std::min(text.find(is_bracketed ? ']' : ' '), text.size());
  const std::string_view field = text.substr(0, end).substr(is_bracketed ? 1 : 0);
  // A branch can be named after a version, as `[12.4]` or `[12.4.1]`.
  const bool is_version =
      (is_bracketed && after(field, ".").size() == 1) || std::ranges::count(field, '.') > 1;
  const bool is_counter = field.find_first_not_of("0123456789./%+ms ") == std::string_view::npos &&
                          std::ranges::any_of(field, is_digit) && !is_version &&
                          (contains_any(field, {".", "/", "%"}) || field.ends_with('s') ||
                           field.size() >= epoch_digits);
  return is_counter ? std::min(end + 1, text.size()) : 0;
}

/// Whether a prefix could end before the character at `at`, which is so unless it is inside a word.
bool is_word_boundary(std::string_view text, std::size_t at) {
  return at == text.size() || !is_word(text[at - 1]) || !is_word(text[at]);
}

/// Returns the prefix that all of `line` makes, and shows `visit` each shorter one.
std::string scan_prefix(std::string_view line, const PrefixVisitor& visit) {
  const std::string_view text = line.substr(0, longest_prefix);
  std::string name;
  bool is_in_brackets = false;
  for (std::size_t at = 0; at < text.size();) {
    const char next = text[at];
    const bool starts_field = !is_in_brackets && (at == 0 || next == '[' || text[at - 1] == ' ');
    const bool starts_word = at == 0 || is_word_boundary(text, at);
    const std::size_t skipped = std::max(starts_field ? counter_length(text.substr(at)) : 0,
                                         starts_word ? time_length(text.substr(at)) : 0);
    if (skipped != 0) {
      at += skipped;
      continue;
    }
    is_in_brackets = next == '[' || (is_in_brackets && next != ']');
    const bool is_quoting =
        name.empty() && !is_word(next) && static_cast<unsigned char>(next) < 0x80;
    if (next != ' ' && !is_quoting) {
      if (starts_word && !name.empty()) {
        if (!visit(name, line.substr(at))) {
          break;
        }
        name += is_word(name.back()) && is_word(next) ? " " : "";
      }
      name += next;
    }
    ++at;
  }
  return name;
}

} // namespace

std::string prefix_of(std::string_view text) {
  return scan_prefix(text,
                     [](const std::string& /*prefix*/, std::string_view /*rest*/) { return true; });
}

void visit_prefixes(std::string_view line, const PrefixVisitor& visit) { scan_prefix(line, visit); }

void Jobs::add(const std::string& prefix, bool is_inside_block) {
  Sightings& seen = sightings_[prefix];
  seen.is_inside_block |= is_inside_block;
  if (++seen.count > 1 && seen.is_inside_block) {
    jobs_.insert(prefix);
  }
}

void Jobs::remove(const std::string& prefix) {
  if (--sightings_.at(prefix).count == 0) {
    sightings_.erase(prefix);
  }
}

std::string Jobs::job_of(std::string_view prefix) const {
  std::size_t length = prefix.size();
  while (length != 0 &&
         !(is_word_boundary(prefix, length) && jobs_.contains(prefix.substr(0, length)))) {
    --length;
  }
  return std::string(prefix.substr(0, length));
}

} // namespace ptxres
