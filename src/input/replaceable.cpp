#include "ptxres/input/replaceable.h"

#include "ptxres/input/formats.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/text.h"

#include <filesystem>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

bool names_code(std::string_view path) {
  return names_source(path) || names_device_code(path) || names_compiled_code(path);
}

/// A script, PTX, a log, a profile, or anything that is not text.
bool holds_code(std::string_view text) {
  return text.starts_with("#!") || contains(text, {"\0", 1}) ||
         contains_any(
             text, {"\n.version ", "\n.target ", "\nptxas info", ": Compiling entry function '"}) ||
         starts_with_any(text, {".version ", "ptxas info", "#include", "!<"}) ||
         contains_any(text, {"==PROF==", "\"Kernel Name\"", "\"traceEvents\""});
}

} // namespace

void require_replaceable(const std::string& path, bool by_baseline) {
  std::error_code failure;
  // A stream such as /dev/stderr is added to, even where it leads to a file.
  if (path == "-" || starts_with_any(path, {"/dev/std", "/dev/fd/", "/proc/self/fd/"}) ||
      !fs::is_regular_file(path, failure) || fs::file_size(path, failure) == 0) {
    return;
  }
  InputFile file(path);
  const std::string text(Decoder(file.head()).decode(file.head()));
  if (names_code(path) || names_code(fs::canonical(path, failure).string()) || holds_code(text)) {
    throw Error(
        "this is source, compiled code, a log or a profile, and writing to it would destroy it",
        {.file = path});
  }
  if (by_baseline && !trim(text).empty() && !contains(text, "\"schema_version\"")) {
    throw Error("this is not a baseline, and writing to it would destroy it; remove it first if it "
                "is to be one",
                {.file = path});
  }
}

} // namespace ptxres
