#include "ptxres/input/open.h"

#include "ptxres/binary/elf.h"
#include "ptxres/input/json.h"
#include "ptxres/input/kind.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <filesystem>
#include <set>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

/// The file beside `path` that has the same stem and this extension; empty if there is none.
std::string sibling(const std::string& path, const char* extension) {
  const fs::path other = fs::path(path).replace_extension(extension);
  std::error_code failure;
  return path != "-" && other != path && fs::is_regular_file(other, failure) ? other.string() : "";
}

std::optional<TritonLaunch> triton_beside(const std::string& path) {
  const std::string metadata = sibling(path, ".json");
  try {
    return metadata.empty() ? std::nullopt
                            : read_triton_metadata(SourceText(metadata, read_file(metadata)));
  } catch (const Error& error) {
    throw Error(error.what(),
                error.location.file.empty() ? Location{.file = metadata} : error.location,
                error.excerpt);
  }
}

/// Build trees hold broken links of all kinds, but one of these hides kernels.
bool names_compiled_code(const std::string& path) {
  return has_extension(path, ".ptx") || has_extension(path, ".cubin") ||
         has_extension(path, ".fatbin");
}

class Opener {
public:
  explicit Opener(const OpenOptions& options) : options_(&options) {}

  void open(const std::string& path) {
    std::error_code failure;
    if (path != "-" && fs::is_directory(path, failure)) {
      open_directory(path);
    } else {
      open_guarded(path, false);
    }
  }

  std::vector<Unit> take() { return std::move(units_); }

private:
  /// Links are followed, but each file and folder is visited once, so a loop ends.
  void open_directory(const std::string& root) {
    std::set<fs::path> seen;
    for (std::vector<fs::path> pending{root}; !pending.empty();) {
      const fs::path path = std::move(pending.back());
      pending.pop_back();
      std::error_code failure;
      const fs::path real = fs::canonical(path, failure);
      if (failure && names_compiled_code(path.string())) {
        units_.emplace_back(Finding{.rule = Rule::bad_input,
                                    .message = "cannot open: " + failure.message(),
                                    .location = {.file = path}});
      }
      if (failure || path.filename() == ".git" || !seen.insert(real).second) {
        continue;
      }
      if (fs::is_regular_file(real, failure)) {
        open_guarded(path, true);
      } else if (fs::is_directory(real, failure)) {
        const auto first = static_cast<std::ptrdiff_t>(pending.size());
        for (fs::directory_iterator entry(path, failure);
             !failure && entry != fs::directory_iterator(); entry.increment(failure)) {
          pending.push_back(entry->path());
        }
        std::sort(pending.begin() + first, pending.end(), std::greater());
        if (failure) {
          units_.emplace_back(Finding{.rule = Rule::bad_input,
                                      .message = "cannot list: " + failure.message(),
                                      .location = {.file = path}});
        }
      }
    }
  }

  void open_guarded(const std::string& path, bool discovered) {
    try {
      open_file(path, discovered);
    } catch (const Error& error) {
      units_.emplace_back(finding_of(error, input_name(path)));
    }
  }

  /// In a directory only compiled code and `.log` files count; nothing found there is ever run.
  void open_file(const std::string& path, bool discovered) {
    auto file = std::make_shared<InputFile>(path);
    const auto reference = [&] {
      return FileRef{input_name(path),
                     file->size() ? std::nullopt : std::optional(file->read_all()),
                     file->size().value_or(0)};
    };
    switch (kind_of(path, file->head())) {
    case InputKind::ptx:
      open_ptx(reference(), discovered);
      break;
    case InputKind::binary:
      open_binary(path, file->read_all(), discovered);
      break;
    case InputKind::json:
      if (!discovered) {
        open_json({input_name(path), file->read_all()});
      }
      break;
    case InputKind::cuda_source:
      if (!discovered) {
        open_source(path);
      }
      break;
    case InputKind::other_text:
      if (!discovered || has_extension(path, ".log")) {
        units_.emplace_back(LogUnit{input_name(path), file->size() ? nullptr : file, discovered});
      } else if (has_extension(path, ".cubin") || has_extension(path, ".fatbin")) {
        throw Error("no ELF or fatbin header at offset 0");
      }
    }
  }

  /// The files of one kernel give one unit, whichever of them is met first.
  bool claim(const std::string& path) {
    return claimed_.insert(fs::path(path).replace_extension().lexically_normal()).second;
  }

  void open_ptx(const FileRef& file, bool discovered) {
    PtxUnit unit{.file = file, .triton = triton_beside(file.path)};
    if (unit.triton || discovered) {
      unit.cubin_path = sibling(file.path, ".cubin");
      if ((unit.triton || !unit.cubin_path.empty()) && !claim(file.path)) {
        return;
      }
    }
    for (const Arch arch : options_->archs) {
      unit.arch = arch;
      units_.emplace_back(unit);
    }
    if (options_->archs.empty()) {
      units_.emplace_back(std::move(unit));
    }
  }

  void open_binary(const std::string& path, const Buffer& bytes, bool discovered) {
    const std::string name = input_name(path);
    const bool bare_cubin = is_cubin(bytes.bytes);
    const std::optional<TritonLaunch> triton = bare_cubin ? triton_beside(path) : std::nullopt;
    if (const std::string ptx = bare_cubin && (triton || discovered) ? sibling(path, ".ptx") : "";
        !ptx.empty()) {
      open_ptx({.path = ptx}, discovered);
      return;
    }
    // A thin archive's members are files of their own, which the search finds too.
    if ((triton && !claim(path)) || (discovered && bytes.bytes.starts_with(thin_archive_magic))) {
      return;
    }
    DeviceCode code = find_device_code(bytes);
    for (std::string& damage : code.damage) {
      units_.emplace_back(Finding{
          .rule = Rule::bad_input, .message = std::move(damage), .location = {.file = name}});
    }
    if (code.fatbins.empty() && code.damage.empty() && !discovered) {
      units_.emplace_back(Finding{.rule = Rule::no_device_code,
                                  .message = "it holds no device code",
                                  .location = {.file = name}});
    }
    for (std::size_t i = 0; i < code.fatbins.size(); ++i) {
      std::string member = code.fatbins[i].member;
      if (member.empty() && code.fatbins.size() > 1) {
        member = formatted("fatbin {}", i + 1);
      }
      units_.emplace_back(
          BinaryUnit{name, bytes, std::move(code.fatbins[i]), std::move(member), triton});
    }
  }

  void open_json(const FileRef& file) {
    const SourceText source(file.path, load(file));
    if (trim(source.text()).starts_with('[')) {
      CompileDatabase database = read_compile_database(source);
      for (const std::string& path : database.skipped) {
        units_.emplace_back(Finding{.rule = Rule::not_measurable,
                                    .message = "its compiler is not nvcc, the only one that ptxres "
                                               "runs; give its object file instead",
                                    .location = {.file = path}});
      }
      for (CompileCommand& command : database.commands) {
        std::ranges::copy(options_->nvcc_flags, std::back_inserter(command.flags));
        units_.emplace_back(std::move(command));
      }
    } else if (contains(source.text(), "\"schema_version\"") || !read_triton_metadata(source)) {
      units_.emplace_back(SavedReportUnit{file});
    } else if (const std::string ptx = sibling(file.path, ".ptx"); !ptx.empty()) {
      open_ptx({.path = ptx}, false);
    } else if (const std::string cubin = sibling(file.path, ".cubin"); !cubin.empty()) {
      open_binary(cubin, read_file(cubin), false);
    } else {
      throw Error("Triton metadata, with no .ptx or .cubin beside it");
    }
  }

  void open_source(const std::string& path) {
    CompileCommand command{.path = path, .flags = options_->nvcc_flags};
    command.flags.insert(command.flags.end(),
                         {"-x", "cu", path.starts_with('-') ? "./" + path : path});
    for (const Arch arch : options_->archs) {
      CompileCommand targeted = command;
      targeted.flags.push_back(
          formatted("-gencode=arch=compute_{0},code=sm_{0}", after(to_string(arch), "_")));
      units_.emplace_back(std::move(targeted));
    }
    if (options_->archs.empty()) {
      units_.emplace_back(std::move(command));
    }
  }

  const OpenOptions* options_;
  std::vector<Unit> units_;
  std::set<fs::path> claimed_;
};

} // namespace

std::vector<Unit> open_inputs(std::span<const std::string> paths, const OpenOptions& options) {
  Opener opener(options);
  for (const std::string& path : paths) {
    opener.open(path);
  }
  return opener.take();
}

} // namespace ptxres
