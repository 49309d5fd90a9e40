#include "ptxres/input/formats.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <filesystem>

/// What a search of a directory takes up, and what it passes over.
namespace ptxres {
namespace {

namespace fs = std::filesystem;

bool has_any_extension(std::string_view path, std::string_view extensions) {
  return std::ranges::any_of(split(extensions, ' '), [&](std::string_view extension) {
    return has_extension(path, extension);
  });
}

} // namespace

bool names_source(std::string_view path) {
  return has_any_extension(path,
                           ".c .cc .cpp .cxx .c++ .cu .cuh .cuf .cl .h .hh .hpp .hxx .inc .inl "
                           ".ipp .tpp .hip .i .ii .ll .mlir .s .asm .f .f90 .py .pyx .pyi "
                           ".ipynb .rs .jl .go .java .js .ts .sh .cmake .mk .ninja .bzl "
                           ".toml .yml .yaml .txx .tcc .cppm .ixx .f95 .f03 .f08 .bazel") ||
         is_one_of(lower_case(file_name(path)),
                   {"cmakelists.txt", "makefile", "gnumakefile", "meson.build", "dockerfile",
                    "compile_commands.json"});
}

bool names_device_code(std::string_view path) {
  return has_any_extension(path, ".ptx .cubin .fatbin");
}

bool names_compiled_code(std::string_view path) {
  return has_any_extension(path, ".o .a .so .obj .lib .dll .exe .pyd .ltoir .optixir .tilebc") ||
         contains(file_name(path), ".so.");
}

Opened open_directory(const Candidate& candidate, const OpenOptions& /*options*/) {
  const std::string& folder = candidate.member.origin.path;
  std::error_code failure;
  std::vector<fs::path> entries;
  for (fs::directory_iterator entry(folder, failure); !failure && entry != fs::directory_iterator();
       entry.increment(failure)) {
    entries.push_back(entry->path());
  }
  Opened opened;
  if (failure) {
    opened.units.emplace_back(
        Finding{.message = "cannot list: " + failure.message(), .location = {.file = folder}});
  }
  std::ranges::sort(entries);
  for (const fs::path& path : entries) {
    const fs::file_status status = fs::status(path, failure);
    // Build trees hold broken links of all kinds, but some of them hide kernels.
    if (failure && names_compiled_code(path.string())) {
      opened.units.emplace_back(Omission{.reason = "cannot open: " + failure.message(),
                                         .location = {.file = path.generic_string()}});
    } else if (failure ? names_device_code(path.string())
                       : fs::is_regular_file(status) ||
                             (fs::is_directory(status) && path.filename() != ".git")) {
      opened.members.push_back(
          {.origin = {path.generic_string()}, .provenance = Provenance::found});
    }
  }
  return opened;
}

Opened open_unknown(const Candidate& candidate, const OpenOptions& /*options*/) {
  const Origin& origin = candidate.member.origin;
  const bool contained =
      candidate.member.depth > 0 && (!candidate.member.packed || candidate.file == nullptr);
  if (!contained && names_device_code(origin.path)) {
    throw Error("no ELF or fatbin header at offset 0");
  }
  // Linker scripts and meshes are text, under the names of libraries and objects.
  const bool is_pointer = candidate.head.starts_with("version https://git-lfs.");
  const bool is_text =
      !candidate.head.empty() && !contains(candidate.head, {"\0", 1}) && !is_pointer;
  if (!contained && (!names_compiled_code(origin.path) || is_text)) {
    return {};
  }
  const char* const reason = candidate.head.empty() ? "it is empty, as if its build was cut short"
                             : is_pointer           ? "it is a Git LFS pointer; run git lfs pull"
                                                    : "it is in no format that ptxres reads";
  return {.units = {Omission{.reason = member_prefix(origin) + reason,
                             .location = {.file = origin.path}}}};
}

} // namespace ptxres
