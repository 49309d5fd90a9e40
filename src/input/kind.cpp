#include "ptxres/input/kind.h"

#include "ptxres/binary/fatbin.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/file.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

/// The text after any leading comments and preprocessor lines.
std::string_view first_code(std::string_view text) {
  for (text = trim(text); starts_with_any(text, {"//", "/*", "#"}); text = trim(text)) {
    text = text.starts_with("/*") ? after(text, "*/")
                                  : text.substr(std::min(text.find_first_of("\r\n"), text.size()));
  }
  return text;
}

/// A log can start with a bracket too, as in `[ 50%] Building`.
bool starts_as_json(std::string_view text) {
  text = trim(text);
  const bool in_array = consume(text, "[");
  text = trim(text);
  if (in_array && text == "]") {
    return true;
  }
  return consume(text, "{") && starts_with_any(trim(text), {"\"", "}"});
}

} // namespace

InputKind kind_of(std::string_view path, std::string_view head) {
  if (is_binary(head)) {
    return InputKind::binary;
  }
  Decoder decoder(head);
  const std::string_view text = decoder.decode(head);
  const std::string_view code = first_code(text);
  if (starts_with_any(code, {".version", ".target", ".address_size", ".visible ", ".entry ",
                             ".func ", ".extern "})) {
    return InputKind::ptx;
  }
  const bool has_log_lines = contains_any(text, {"ptxas info", "nvlink info"});
  if (starts_as_json(text) && !has_log_lines) {
    return InputKind::json;
  }
  if (has_extension(path, ".cu")) {
    return InputKind::cuda_source;
  }
  const bool could_be_ptx =
      has_extension(path, ".ptx") || (code.empty() && trim(text).starts_with('/'));
  return could_be_ptx && !has_log_lines ? InputKind::ptx : InputKind::other_text;
}

} // namespace ptxres
