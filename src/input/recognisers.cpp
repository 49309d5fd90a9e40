#include "ptxres/binary/archive.h"
#include "ptxres/binary/coff.h"
#include "ptxres/binary/elf.h"
#include "ptxres/input/formats.h"
#include "ptxres/logs/paste.h"
#include "ptxres/profile/autotuners.h"
#include "ptxres/profile/profile.h"
#include "ptxres/support/io/container.h"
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

/// Such a file may quote PTX or a log, and is neither.
bool is_prose_or_source(const Candidate& candidate) {
  return names_source(candidate.member.origin.path) || has_name(candidate, ".md") ||
         has_name(candidate, ".rst");
}

/// Assembly and C have such directives too, so a file that was not named needs the first of them.
bool is_ptx(const Candidate& candidate) {
  const std::string_view code = first_code(candidate.text);
  const bool is_source = is_prose_or_source(candidate);
  return candidate.file != nullptr &&
         (is_named(candidate)
              ? starts_with_any(code, {".version", ".target", ".address_size", ".visible ",
                                       ".entry ", ".func ", ".extern "})
              : !is_source && has_ptx_header(before(code, "\n")));
}

/// CuPy starts each file of its cache with a checksum.
bool is_cupy_entry(const Candidate& candidate) {
  constexpr std::size_t digits = 40;
  return candidate.head.size() > digits &&
         candidate.head.find_first_not_of("0123456789abcdef") >= digits &&
         (is_cubin(candidate.head.substr(digits)) || has_name(candidate, ".cubin"));
}

/// xz, 7-Zip, RAR, LZ4 and bzip2.
bool is_other_container(const Candidate& candidate) {
  return candidate.file != nullptr &&
         (starts_with_any(candidate.head,
                          {"\xFD\x37zXZ", "7z\xBC\xAF", "Rar!\x1A", "\x04\x22\x4D\x18"}) ||
          (candidate.head.starts_with("BZh") && contains(candidate.head.substr(0, 10), "1AY&SY")));
}

/// A log can have any name, and its first line of figures can lie past the head.
bool is_log(const Candidate& candidate) {
  if (is_named(candidate) || has_name(candidate, ".log")) {
    return true;
  }
  if (candidate.file == nullptr || is_prose_or_source(candidate) ||
      candidate.text.starts_with("#!") || names_compiled_code(candidate.member.origin.path) ||
      names_device_code(candidate.member.origin.path)) {
    return false;
  }
  // JSON, markup and binary data may quote a log, but not at the start of a line.
  const bool is_other_kind =
      starts_with_any(candidate.text, {"{", "<"}) || contains(candidate.text, {"\0", 1});
  return is_other_kind ? contains(candidate.text, "\nptxas info")
                       : has_log_lines(candidate) || is_from_cuobjdump(candidate.text) ||
                             candidate.head.size() >= head_bytes;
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
  return is_named(candidate) && !has_log_lines(candidate) && is_profile(candidate.text);
}

/// It is read as a stream, and so can be larger than any member of a container.
bool is_gzipped_profile(const Candidate& candidate) {
  if (!is_named(candidate) || !candidate.head.starts_with(gzip_magic)) {
    return false;
  }
  const std::string head = gunzipped_head(candidate.head);
  return !is_container(head) && is_profile(head);
}

/// PTX with a log in its comments is still PTX, and a file named as code gets that language's
/// errors.
bool is_paste(const Candidate& candidate) {
  if (!is_named(candidate) || has_name(candidate, ".cu") || starts_as_object(candidate.text)) {
    return false;
  }
  if (is_ptx(candidate)) {
    for (std::string_view rest = candidate.text; !rest.empty();
         rest = after(after(rest, "/*"), "*/")) {
      if (contains_any(before(rest, "/*"), {"\nptxas ", "\n```"})) {
        return true;
      }
    }
    return false;
  }
  return is_from_cuobjdump(candidate.text) ||
         (!has_name(candidate, ".ptx") && has_ptx_header(candidate.text));
}

/// macOS puts such a file beside each one that it packs, under the same extension.
Opened open_without_code(const Candidate& /*candidate*/, const OpenOptions& /*options*/) {
  return {};
}

constexpr auto table = std::to_array<Recogniser>({
    {"directory", [](const Candidate& c) { return c.is_directory; }, open_directory, true},
    {"archive", starts_with_magic<archive_magic>, open_archive, true},
    {"thin archive", starts_with_magic<thin_archive_magic>, open_thin_archive, true},
    {"AppleDouble", [](const Candidate& c) { return c.head.starts_with({"\0\5\26\7", 4}); },
     open_without_code},
    {"cubin", [](const Candidate& c) { return is_cubin(c.head); }, open_cubin},
    {"fatbin", starts_with_magic<fatbin_magic>, open_fatbin},
    {"host ELF", starts_with_magic<elf_magic>, open_host_file},
    {"PE or COFF", [](const Candidate& c) { return is_coff(c.head); }, open_host_file},
    {"CuPy cache", is_cupy_entry, open_cupy_entry},
    {"profile", is_gzipped_profile, open_profile},
    {"container", [](const Candidate& c) { return c.file != nullptr && is_container(c.head); },
     open_container, true},
    {"other container", is_other_container, open_other_container},
    {"autotuner's results",
     [](const Candidate& c) {
       return c.file != nullptr && names_autotuner_results(c.member.origin.path);
     },
     open_autotuner_results, true},
    {"paste", is_paste, open_paste},
    {"PTX", is_ptx, open_ptx},
    {"profile", holds_launches, open_profile},
    {"compile database", is_json_array, open_compile_database},
    {"JSON object", is_json_object, open_json_object},
    {"CUDA source", [](const Candidate& c) { return is_named(c) && has_name(c, ".cu"); },
     open_cuda_source},
    {"PTX", could_be_ptx, open_ptx},
    {"log", is_log, open_log},
    {"unknown", [](const Candidate& /*unused*/) { return true; }, open_unknown},
});

} // namespace

const Recogniser& recognise(const Candidate& candidate) {
  return *std::ranges::find_if(table,
                               [&](const Recogniser& row) { return row.matches(candidate); });
}

} // namespace ptxres
