#include "ptxres/logs/log_lines.h"

#include "ptxres/logs/build_failure.h"
#include "ptxres/logs/joined_lines.h"
#include "ptxres/logs/paste.h"
#include "ptxres/logs/run_time_errors.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t longest_message = 2 * limits::name_bytes;

/// A quick test that passes every line that could start a message.
bool may_start_message(std::string_view line) {
  return contains_any(line, {"ptxas", "nvlink", "info", "bytes", "overflowed", "resource", "Used ",
                             "Compiling entry"});
}

/// Removes colour codes, undoes forum typography and HTML escapes, and makes each gap one space.
std::string normalise(std::string_view line) {
  constexpr auto spellings = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"\u2018", "'"},
      {"\u2019", "'"},
      {"\u00A0", " "},
      {"\uFEFF", ""},
      {"&#39;", "'"},
      {"&#x27;", "'"},
      {"&apos;", "'"},
      {"&gt;", ">"},
      {"&lt;", "<"},
      {"&nbsp;", " "},
      {"&quot;", "\""},
      {"&amp;", "&"},
  });
  std::string plain;
  while (!line.empty()) {
    if (consume(line, "\x1B[")) {
      line.remove_prefix(std::min(line.find_first_not_of("0123456789;?"), line.size() - 1) + 1);
      continue;
    }
    std::string_view piece = line.substr(0, 1);
    std::size_t taken = 1;
    if (piece == "&" || static_cast<unsigned char>(line.front()) > 0x7F) {
      for (const auto& [spelling, meaning] : spellings) {
        if (line.starts_with(spelling)) {
          piece = meaning;
          taken = spelling.size();
        }
      }
    }
    if (piece.empty() || !is_space(piece.front())) {
      plain += piece;
    } else if (!plain.ends_with(' ')) {
      plain += ' ';
    }
    line.remove_prefix(taken);
  }
  return plain;
}

bool is_timestamp(std::string_view word) {
  return contains(word, ":") && std::ranges::count_if(word, is_digit) >= 4 &&
         word.find_first_not_of("0123456789-:.TZ[]+") == npos;
}

/// Removes quoting, times, and the numbers of an MSBuild project (`1>`), a Docker step (`#9`) or a
/// PyTorch rank from the front of a line.
void strip_wrappers(std::string_view& line, bool strips_comments = true) {
  for (;;) {
    line = trim(line);
    std::string_view rest = line;
    const std::string_view word = before(line, " ");
    if (consume_number(rest) &&
        (consume(rest, ">") ||
         (consume(rest, ":") && consume_number(rest) && consume(rest, ">")))) {
      rest = after(line, ">");
    } else if (word.starts_with('#') && parse_number(word.substr(1))) {
      rest = after(line, " ");
      rest = before(rest, " ").find_first_not_of("0123456789.") == npos &&
                     contains(before(rest, " "), ".")
                 ? after(rest, " ")
                 : rest;
    } else if (word.starts_with("[rank") && contains(word, "]:")) {
      rest = after(line, ":");
    } else if (is_timestamp(word) || word == "E" || // pytest quotes an exception so.
               (strips_comments && is_one_of(word, {"//", "**", "*", "#", "-", "|"}))) {
      rest = after(line, " ");
    } else if (starts_with_any(word, {"##[", "cargo:warning="})) {
      rest = after(line, word.front() == '#' ? "]" : "=");
    } else if (line.starts_with('>')) {
      rest = line.substr(1);
    } else {
      return;
    }
    line = rest;
  }
}

std::optional<Level> consume_level(std::string_view& text) {
  std::string_view rest = trim(text);
  consume(rest, ": ");
  const std::string_view word = rest.substr(0, rest.find_first_of(" :"));
  rest = trim(rest.substr(word.size()));
  if (!is_one_of(word, {"info", "warning", "error", "fatal"}) || !consume(rest, ":")) {
    return std::nullopt;
  }
  text = trim(rest);
  return word == "info" ? Level::info : word == "warning" ? Level::warning : Level::error;
}

std::uint32_t line_number(std::string_view text) {
  text = trim(text);
  return static_cast<std::uint32_t>(consume_number(text).value_or(0));
}

constexpr std::string_view entry_error = "Entry function '";

bool lacks_only_prefix(std::string_view line) {
  return line.starts_with("Compiling entry function '") ||
         (line.starts_with(entry_error) && contains(line, "uses too much")) ||
         (consume(line, "Used ") && consume_number(line) && line.starts_with(" registers"));
}

/// Reads a message that starts at its tool's name, at `info`, at a frame's size or at a file's
/// name.
std::optional<LogMessage> parse_message(std::string_view text) {
  LogMessage message;
  if (const std::size_t at = std::min(text.find("): Error: "), text.find("): error: "));
      at != npos && contains(text, "space overflowed")) {
    const std::size_t open = std::min(text.rfind('(', at), at);
    return LogMessage{"nvcc",
                      Level::error,
                      std::string(after(text.substr(at), "rror: ")),
                      {std::string(text.substr(0, open)), line_number(text.substr(open + 1))}};
  }
  if (contains(text, out_of_resource)) {
    // An autotuner says so of each candidate that it passes over.
    const bool is_passed_over = contains_any(text, {"Autotuning failed", "Ignoring this choice"});
    return LogMessage{"Triton", is_passed_over ? Level::info : Level::error,
                      std::string(text.substr(text.find(out_of_resource)))};
  }
  if (lacks_only_prefix(text)) {
    return LogMessage{"ptxas", contains(text, "too much") ? Level::error : Level::info,
                      std::string(text)};
  }
  for (const std::string_view tool : {"ptxas", "nvlink"}) {
    if (consume(text, tool)) {
      message.tool = tool;
      // It prints its own file's name, such as `ptxas-blackwell` or `ptxas.exe`.
      text.remove_prefix(starts_with_any(text, {"-", "_", "."})
                             ? std::min(text.find_first_of(" :"), text.size())
                             : 0);
      consume(text, " . ");
    }
  }
  std::optional<Level> level = consume_level(text);
  if (!level && !text.empty() && is_digit(text.front()) && contains(text, "bytes stack frame")) {
    level = Level::frame;
  } else if (!level && !message.tool.empty() && contains(text, ", line ")) {
    message.location = {std::string(trim(before(text, ", line "))),
                        line_number(after(text, ", line "))};
    text = after(after(text, ", line "), ";");
    level = consume_level(text);
  }
  if (!level) {
    return std::nullopt;
  }
  if (text.ends_with("proj]")) { // MSBuild names the project after a diagnostic.
    text = text.substr(0, text.rfind(" ["));
  }
  message.level = *level;
  message.text = text;
  return message;
}

/// Where a message starts in a line, whatever comes before it; nothing if none does.
std::optional<std::string_view> find_message(std::string_view line) {
  constexpr int most_tries = 8;
  std::optional<std::string_view> unfinished;
  for (const std::string_view tool : {"ptxas", "nvlink"}) {
    std::size_t at = line.find(tool);
    for (int tries = 0; at != npos && tries < most_tries; at = line.find(tool, at + 1), ++tries) {
      if (at != 0 && (is_word(line[at - 1]) || line[at - 1] == '-')) {
        continue;
      }
      if (parse_message(line.substr(at))) {
        return line.substr(at);
      }
      unfinished = at == 0 ? line : unfinished;
    }
  }
  if (contains(line, out_of_resource) || lacks_only_prefix(line)) {
    return line;
  }
  if (const std::size_t at = line.find(entry_error);
      at != npos && !unfinished && lacks_only_prefix(line.substr(at))) {
    return line.substr(at);
  }
  for (const std::string_view start : {"info : Function properties for '", "info : used "}) {
    if (const std::size_t at = line.find(start); at != npos) {
      return line.substr(at);
    }
  }
  if (const std::size_t at = line.find(" bytes stack frame"); at != npos && at != 0) {
    return line.substr(line.find_last_not_of("0123456789", at - 1) + 1);
  }
  std::string_view rest = line;
  const bool cut_frame = consume_number(rest) && is_one_of(rest, {"", " bytes", " bytes stack"});
  return cut_frame || contains(line, "space overflowed") ? line : unfinished;
}

bool is_figure_text(std::string_view text) {
  return std::ranges::all_of(split(text, ' '), [](std::string_view word) {
    word = before(word, ",");
    return word.empty() || is_digit(word.front()) ||
           starts_with_any(word, {"cmem[", "(target", "sm_"}) ||
           is_one_of(word, {"Used", "used", "registers", "barriers", "bytes", "smem", "lmem",
                            "gmem", "cumulative", "stack", "size", "frame", "spill", "stores",
                            "loads", "textures", "surfaces", "samplers"});
  });
}

/// Whether it is one of a kernel's lines, and not the first that a run of a tool prints.
bool is_inside_block(std::string_view text) {
  return contains_any(text, {"Function properties", "bytes stack frame", " registers"});
}

/// `ptxas info :` or less, whose text was wrapped to the next line.
bool is_bare_prefix(std::string_view held) { return held.ends_with(':') || !parse_message(held); }

/// What goes between a held message and a line that continues it; nothing if the line does not.
std::optional<std::string_view> joint(std::string_view held, std::string_view line) {
  const std::optional<LogMessage> message = parse_message(held);
  if (!message) {
    const bool fits = starts_with_any(line, {":", ",", "line ", "info", "warning", "error", "fatal",
                                             "bytes", "stack", "frame"}) ||
                      contains(line, ", line ") || held.ends_with(", line") || held.ends_with(';');
    return fits ? std::optional<std::string_view>(" ") : std::nullopt;
  }
  const std::string_view text = message->text;
  if (const std::size_t quote = text.rfind(" '");
      quote != npos && text.find('\'', quote + 2) == npos) {
    return ""; // Broken inside a name.
  }
  if (line.starts_with("(target") ||
      (message->level == Level::info && contains(text, "(") && !contains(text, ")"))) {
    return line.starts_with('(') ? " " : "";
  }
  const bool cut_phrase = std::string_view("Compiling entry function").starts_with(text) ||
                          std::string_view("Function properties for").starts_with(text) ||
                          text.ends_with("' for") ||
                          (text.starts_with("Compiling") && line.starts_with("for"));
  const bool cut_figures =
      is_figure_text(text) && is_figure_text(line) &&
      (text.ends_with(',') || !is_digit(line.front()) || text.ends_with("sed"));
  const bool cut_diagnostic =
      message->level != Level::info && message->level != Level::frame &&
      (text.ends_with(',') || text.ends_with(" function") || line.starts_with("(0x") ||
       std::ranges::count(text, '(') > std::ranges::count(text, ')') ||
       (text.starts_with("Entry function") && !contains(text, "(")));
  if (cut_phrase || cut_figures || cut_diagnostic) {
    return " ";
  }
  return std::nullopt;
}

} // namespace

std::string unwrapped_line(std::string_view raw) {
  const std::string plain = normalise(raw);
  std::string_view line = plain;
  strip_wrappers(line, false);
  return std::string(line);
}

void LogScanner::feed(std::string_view bytes) {
  if (!decoder_) {
    decoder_.emplace(bytes);
  }
  std::string_view text = decoder_->decode(bytes);
  while (!text.empty()) {
    std::string_view line = before(text, "\n");
    const std::size_t feed = line.size();
    // A lone CR ends a line too, as in progress displays, but only LF is counted.
    line = before(line, "\r");
    const bool ended = line.size() < text.size();
    if (!ended || !partial_line_.empty()) {
      partial_line_ += line.substr(0, limits::log_line_bytes -
                                          std::min(limits::log_line_bytes, partial_line_.size()));
    }
    if (!ended) {
      return;
    }
    scan_line(partial_line_.empty() ? line : partial_line_, true);
    partial_line_.clear();
    line_ += line.size() == feed ? 1U : 0U;
    text.remove_prefix(line.size() + 1);
  }
}

void LogScanner::finish() {
  scan_line(partial_line_, false);
  while (!held_.empty()) {
    release_oldest();
  }
}

void LogScanner::scan_line(std::string_view raw, bool ended) {
  // PowerShell's `>>` appends UTF-16 to a file that began as ASCII.
  std::string narrowed;
  if (raw.find('\0') != npos) {
    std::ranges::copy_if(raw, std::back_inserter(narrowed), [](char c) { return c != '\0'; });
    raw = narrowed;
  }
  if (failure_.log_line == 0 && reports_failed_build(raw)) {
    failure_ = {.text = std::string(trim(normalise(raw))), .log_line = line_};
  }
  constexpr std::size_t most_run_time_errors = 10;
  if (std::optional<Finding> error = run_time_error_in(raw);
      error && run_time_errors_.size() < most_run_time_errors &&
      std::ranges::count(run_time_errors_, error->message, &Finding::message) == 0) {
    error->location.line = line_;
    run_time_errors_.push_back(std::move(*error));
  }
  saw_paste_ = saw_paste_ || has_ptx_header(raw) || has_ptx_kernel(raw) || has_resource_usage(raw);
  // A job that has gone quiet must not keep every later line on the slow path.
  constexpr std::uint32_t patience_lines = 100;
  std::erase_if(open_,
                [&](const auto& open) { return line_ >= open.second->log_line + patience_lines; });
  if (open_.empty() && !may_start_message(raw)) {
    return;
  }
  const std::string plain = normalise(raw);
  std::string_view line = plain;
  const Prefixes prefixes = strip_prefix(line);
  const std::vector<JoinedLine> joined = lines_joined_in(line);
  if (joined.empty()) {
    scan_plain_line(prefixes, line, ended);
  }
  for (const JoinedLine& piece : joined) {
    scan_plain_line(prefixes, trim(piece.text), piece.is_whole);
  }
}

LogScanner::Prefixes LogScanner::strip_prefix(std::string_view& line) const {
  const std::string_view whole = line;
  // The rest of a wrapped message does not show where its prefix ends, but its first line did.
  visit_prefixes(whole, [&](const std::string& prefix, std::string_view rest) {
    line = open_.contains(prefix) ? rest : line;
    const auto longer = open_.upper_bound(prefix);
    return longer != open_.end() && longer->first.starts_with(prefix);
  });
  strip_wrappers(line);
  if (line.empty()) {
    return {};
  }
  const auto prefix_before = [&](std::string_view part) {
    return prefix_of(whole.substr(0, static_cast<std::size_t>(part.data() - whole.data())));
  };
  return {prefix_before(line), prefix_before(find_message(line).value_or(line))};
}

LogScanner::Held* LogScanner::open_message(const std::string& prefix) const {
  // A terminal that wraps a line does not repeat its prefix.
  const auto open = open_.find(prefix.empty() && latest_ != nullptr ? latest_->prefix : prefix);
  return open == open_.end() ? nullptr : open->second;
}

void LogScanner::scan_plain_line(const Prefixes& prefixes, std::string_view line, bool ended) {
  if (line.empty()) {
    return;
  }
  const std::optional<std::string_view> start = find_message(line);
  if (Held* const held = open_message(prefixes.known);
      held != nullptr && held->text.size() < longest_message) {
    // "8 bytes stack" could start a frame line, unless a list of figures is waiting for it.
    const bool stands_alone = start && !(lacks_only_prefix(*start) && is_bare_prefix(held->text)) &&
                              (!is_digit(start->front()) || parse_message(*start) ||
                               !(held->text.ends_with(',') || held->text.ends_with("sed")));
    if (const std::optional<std::string_view> glue =
            stands_alone ? std::nullopt : joint(held->text, line)) {
      const std::size_t size = held->text.size();
      held->text.append(line.starts_with(',') ? "" : *glue).append(line);
      held->ended = ended;
      held_bytes_ += held->text.size() - size;
      latest_ = held;
      return;
    }
  }
  latest_ = nullptr;
  open_.erase(prefixes.known);
  if (start) {
    hold({prefixes.whole, std::string(start->substr(0, longest_message)), line_, ended},
         prefixes.known);
  }
}

void LogScanner::hold(Held message, const std::string& known_prefix) {
  if (message.prefix.empty()) {
    open_.clear(); // Another paste starts here.
  }
  open_.erase("");
  jobs_.add(message.prefix, is_inside_block(message.text));
  held_bytes_ += sizeof(Held) + message.prefix.size() + message.text.size();
  latest_ = &held_.emplace_back(std::move(message));
  open_[latest_->prefix] = latest_;
  if (!known_prefix.empty()) {
    open_[known_prefix] = latest_;
  }
  constexpr std::size_t most_held_bytes = limits::mebibyte;
  while (held_bytes_ > most_held_bytes && held_.size() > 1) {
    release_oldest();
  }
}

void LogScanner::release_oldest() {
  const Held& held = held_.front();
  if (std::optional<LogMessage> message = parse_message(held.text)) {
    message->stream = jobs_.job_of(held.prefix);
    message->log_line = held.log_line;
    message->ended = held.ended;
    take_(*message);
  }
  jobs_.remove(held.prefix);
  std::erase_if(open_, [&](const auto& open) { return open.second == &held; });
  latest_ = latest_ == &held ? nullptr : latest_;
  held_bytes_ -= sizeof(Held) + held.prefix.size() + held.text.size();
  held_.pop_front();
}

} // namespace ptxres
