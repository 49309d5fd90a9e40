#include "ptxres/gather/stored_code.h"

#include "ptxres/binary/cubin.h"
#include "ptxres/binary/elf.h"
#include "ptxres/gather/images.h"
#include "ptxres/target/driver.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

std::vector<std::string> entries_of(const ptx::Module& module) {
  std::vector<std::string> names;
  for (const ptx::Function& function : module.functions) {
    if (function.is_entry && function.is_defined()) {
      names.emplace_back(function.name);
    }
  }
  return names;
}

Evidence listed(const std::vector<std::string>& names, const StoredCode& stored,
                const Origin& origin, const Selection& selection) {
  Evidence evidence;
  for (const std::string& name : names) {
    if (!selection.gpus.empty() && selects_kernel(selection, name)) {
      evidence.rowless.push_back({name, origin.path, part_name(origin), stored});
    }
  }
  return evidence;
}

/// An entry's header says only what its compression needs, or for PTX, its version too.
GpuCode with_toolkit(GpuCode code, std::string_view version) {
  const std::optional<Version> toolkit = parse_version(version);
  code.needs_cuda =
      toolkit ? std::max(code.needs_cuda, {driver_for_cubin(*toolkit)}) : std::nullopt;
  return code;
}

/// The names in a fatbin, from its first cubin or else its first PTX. Throws on damage.
LinkObject names_in(const BinaryUnit& unit, const GatherOptions& options) {
  const std::vector<Image>& images = unit.fatbin.images;
  LinkObject object{.path = unit.origin.path, .code = code_in(images)};
  const auto add_function = [&](std::string_view name, bool is_defined) {
    (is_defined ? object.defined : object.undefined).emplace_back(name);
  };
  if (const auto cubin = std::ranges::find(images, ImageKind::cubin, &Image::kind);
      cubin != images.end()) {
    const Buffer bytes = unpack(*cubin, unit.file);
    const Cubin read = read_cubin(ByteView(bytes.bytes));
    std::ranges::transform(read.kernels, std::back_inserter(object.kernels), &MeasuredKernel::name);
    for (GpuCode& code : object.code) {
      code = code.is_ptx ? code : with_toolkit(code, read.toolchain.version);
    }
    for (const ElfSymbol& symbol : read_symbols(read_elf(ByteView(bytes.bytes)))) {
      if (symbol.is_function && !symbol.is_local) {
        add_function(symbol.name, symbol.is_defined);
      }
    }
  } else if (const auto text = std::ranges::find(images, ImageKind::ptx, &Image::kind);
             text != images.end()) {
    const ParsedPtx parsed(unit.origin.path, unpack(*text, unit.file), options);
    object.kernels = entries_of(parsed.module);
    for (const ptx::Function& function : parsed.module.functions) {
      if (function.linkage != ptx::Linkage::internal) {
        add_function(function.name, function.is_defined());
      }
    }
  }
  return object;
}

/// A bare image has no header, so only its module knows its architecture.
std::vector<StoredBytes> sizes_of(const BinaryUnit& unit, const Evidence& evidence) {
  std::vector<StoredBytes> sizes;
  const Image* previous = nullptr;
  for (const Image& image : unit.fatbin.images) {
    const std::optional<Arch> arch =
        image.arch || evidence.modules.empty() ? image.arch : evidence.modules.front().arch;
    if (!arch || (!is_measurable(image) && image.kind != ImageKind::lto)) {
      continue;
    }
    // Images that inflate from one stream count it once.
    const bool is_counted =
        previous != nullptr && previous->stored.origin() == image.stored.origin();
    const std::uint64_t whole =
        image.compression == Compression::none ? image.stored.size() : image.size;
    sizes.push_back({.path = unit.origin.path,
                     .arch = *arch,
                     .kind = image.kind == ImageKind::cubin ? "cubin"
                             : image.kind == ImageKind::ptx ? "ptx"
                                                            : "lto",
                     .bytes = is_counted ? 0 : image.stored.size(),
                     .inflated_bytes = image.part ? image.part->second : whole});
    previous = &image;
  }
  return sizes;
}

/// Only the join knows whether a GPU needs these rows, and their faults are not the program's.
Evidence as_kept_object(Evidence evidence, const BinaryUnit& unit, const GatherOptions& options) {
  evidence.observations.clear();
  evidence.omissions.clear();
  evidence.rowless.clear();
  if (evidence.kernels.empty()) {
    evidence.modules.clear();
  }
  for (KernelFacts& kernel : evidence.kernels) {
    kernel.stored.holder = CodeHolder::object;
  }
  try {
    evidence.link_objects.push_back(names_in(unit, options));
  } catch (const Error&) {
    return {}; // It then serves no GPU.
  }
  return evidence;
}

/// Completes an entry from the module that was read from it, if one was.
GpuCode as_read(GpuCode code, std::span<const GpuCode> all, const Evidence& evidence) {
  const auto is_its_own = [&](const ModuleInfo& module) { return module.arch == code.arch; };
  // An old header can lack the suffix that its cubin has.
  const auto is_unclaimed = [&](const ModuleInfo& module) {
    return !code.is_ptx && module.arch && module.arch->number == code.arch.number &&
           std::ranges::count(all, *module.arch, &GpuCode::arch) == 0;
  };
  auto module = std::ranges::find_if(evidence.modules, is_its_own);
  if (module == evidence.modules.end()) {
    module = std::ranges::find_if(evidence.modules, is_unclaimed);
  }
  if (module == evidence.modules.end()) {
    return code.is_ptx ? code : with_toolkit(code, "");
  }
  code.arch = module->arch.value();
  if (code.is_ptx && module->ptx_version) {
    code.needs_cuda = std::max(code.needs_cuda, {driver_for_ptx(*module->ptx_version)});
  }
  return code.is_ptx ? code : with_toolkit(code, module->toolchain.version);
}

} // namespace

std::vector<GpuCode> code_in(std::span<const Image> images) {
  std::vector<GpuCode> stored;
  for (const Image& image : images) {
    // The driver compiles Tile IR as it does PTX.
    if (image.arch && (is_measurable(image) || image.kind == ImageKind::tile_ir)) {
      GpuCode code{*image.arch, image.kind != ImageKind::cubin};
      code.needs_cuda = image.isa ? std::optional(driver_for_ptx(*image.isa)) : std::nullopt;
      if (image.compression == Compression::zstd) {
        code.needs_cuda = std::max(code.needs_cuda, {driver_for_zstd});
      }
      if (std::ranges::count(stored, code) == 0) {
        stored.push_back(code);
      }
    }
  }
  return stored;
}

Evidence with_code(Evidence evidence, std::vector<GpuCode> code) {
  if (code.empty()) {
    return evidence;
  }
  const std::vector<GpuCode> in_headers = code;
  for (GpuCode& entry : code) {
    entry = as_read(entry, in_headers, evidence);
  }
  std::set<std::tuple<std::string_view, unsigned, char>> held;
  for (const KernelFacts& kernel : evidence.kernels) {
    if (code.size() > 1 && kernel.arch) {
      held.emplace(kernel.name, kernel.arch->number, kernel.arch->suffix);
    }
  }
  const auto stored_for = [&](std::string_view name) {
    StoredCode stored{CodeHolder::fatbin, code};
    for (GpuCode& entry : stored.code) {
      entry.lacks_kernel =
          code.size() > 1 &&
          std::ranges::count(evidence.modules, entry.arch, &ModuleInfo::arch) != 0 &&
          !held.contains({name, entry.arch.number, entry.arch.suffix});
    }
    return stored;
  };
  for (KernelFacts& kernel : evidence.kernels) {
    kernel.stored = stored_for(kernel.name);
  }
  for (ListedKernel& kernel : evidence.rowless) {
    kernel.stored = stored_for(kernel.name);
  }
  return evidence;
}

Evidence with_stored_code(Evidence evidence, const BinaryUnit& unit, const Context& context) {
  const GatherOptions& options = *context.options;
  const std::vector<Image>& images = unit.fatbin.images;
  evidence.stored_bytes = sizes_of(unit, evidence);
  if (unit.fatbin.is_kept_object) {
    return as_kept_object(std::move(evidence), unit, options);
  }
  std::vector<GpuCode> code = code_in(images);
  const auto has_none = [&](const Gpu& gpu) { return code_for(gpu.arch, code) == nullptr; };
  if (evidence.modules.empty() && !code.empty() && std::ranges::all_of(images, is_measurable) &&
      std::ranges::any_of(options.selection.gpus, has_none)) {
    evidence.rowless =
        listed(names_in(unit, options).kernels, {}, unit.origin, options.selection).rowless;
  }
  return with_code(std::move(evidence), std::move(code));
}

Evidence rowless_kernels(const ptx::Module& module, const Origin& origin,
                         const Selection& selection) {
  const GpuCode code{
      .arch = module.target, .is_ptx = true, .needs_cuda = driver_for_ptx(module.version)};
  return listed(entries_of(module), {CodeHolder::file, {code}}, origin, selection);
}

Evidence rowless_kernels(std::span<const MeasuredKernel> kernels, Arch arch, CodeHolder holder,
                         const Origin& origin, const Selection& selection) {
  std::vector<std::string> names(kernels.size());
  std::ranges::transform(kernels, names.begin(), &MeasuredKernel::name);
  return listed(names, {holder, {GpuCode{arch}}}, origin, selection);
}

} // namespace ptxres
