#include "ptxres/binary/archive.h"
#include "ptxres/binary/elf.h"
#include "ptxres/input/formats.h"
#include "ptxres/profile/profile.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <array>

/// An input is told by its first bytes. Its name matters only for CUDA source, which its content
/// cannot show, and where the content is too damaged to tell.
namespace ptxres {
namespace {

template <const std::string_view& Magic> bool starts_with_magic(const Candidate& candidate) {
  return candidate.head.starts_with(Magic);
}

bool is_named(const Candidate& candidate) {
  return candidate.member.provenance == Provenance::named;
}

bool has_name(const Candidate& candidate, std::string_view extension) {
  return candidate.file != nullptr && has_extension(candidate.member.origin.path, extension);
}

bool has_log_lines(const Candidate& candidate) {
  return contains_any(candidate.text, {"ptxas info", "nvlink info"});
}

/// The text after any leading comments and preprocessor lines.
std::string_view first_code(std::string_view text) {
  for (text = trim(text); starts_with_any(text, {"//", "/*", "#"}); text = trim(text)) {
    text = text.starts_with("/*") ? after(text, "*/")
                                  : text.substr(std::min(text.find_first_of("\r\n"), text.size()));
  }
  return text;
}

bool is_ptx(const Candidate& candidate) {
  return candidate.file != nullptr &&
         starts_with_any(first_code(candidate.text),
                         {".version", ".target", ".address_size", ".visible ", ".entry ", ".func ",
                          ".extern "});
}

/// The parser then says what is wrong with it, or finds the code after a long comment.
bool could_be_ptx(const Candidate& candidate) {
  const bool is_all_comment = is_named(candidate) && first_code(candidate.text).empty() &&
                              trim(candidate.text).starts_with('/');
  return (has_name(candidate, ".ptx") || is_all_comment) && !has_name(candidate, ".cu") &&
         !has_log_lines(candidate);
}

bool starts_as_object(std::string_view text) {
  text = trim(text);
  return consume(text, "{") && starts_with_any(trim(text), {"\"", "}"});
}

bool is_json_object(const Candidate& candidate) {
  return is_named(candidate) && starts_as_object(candidate.text) && !has_log_lines(candidate);
}

/// A log can start with a bracket too, as in `[ 50%] Building`.
bool is_json_array(const Candidate& candidate) {
  std::string_view text = trim(candidate.text);
  return is_named(candidate) && consume(text, "[") &&
         (trim(text) == "]" || starts_as_object(text)) && !has_log_lines(candidate);
}

bool holds_launches(const Candidate& candidate) {
  if (is_named(candidate) && candidate.head.starts_with(gzip_magic)) {
    const std::string head = gunzipped_head(candidate.head);
    return head.empty() || is_profile(head); // The reader says what the damage is.
  }
  return is_named(candidate) && !has_log_lines(candidate) && is_profile(candidate.text);
}

constexpr auto table = std::to_array<Recogniser>({
    {"directory", [](const Candidate& c) { return c.is_directory; }, open_directory},
    {"archive", starts_with_magic<archive_magic>, open_archive},
    {"thin archive", starts_with_magic<thin_archive_magic>, open_thin_archive},
    {"cubin", [](const Candidate& c) { return is_cubin(c.head); }, open_cubin},
    {"fatbin", starts_with_magic<fatbin_magic>, open_fatbin},
    {"host ELF", starts_with_magic<elf_magic>, open_host_elf},
    {"PTX", is_ptx, open_ptx},
    {"profile", holds_launches, open_profile},
    {"compile database", is_json_array, open_compile_database},
    {"JSON object", is_json_object, open_json_object},
    {"CUDA source", [](const Candidate& c) { return is_named(c) && has_name(c, ".cu"); },
     open_cuda_source},
    {"PTX", could_be_ptx, open_ptx},
    {"log", [](const Candidate& c) { return is_named(c) || has_name(c, ".log"); }, open_log},
    {"unknown", [](const Candidate& /*unused*/) { return true; }, open_unknown},
});

} // namespace

const Recogniser& recognise(const Candidate& candidate) {
  return *std::ranges::find_if(table,
                               [&](const Recogniser& row) { return row.matches(candidate); });
}

} // namespace ptxres
