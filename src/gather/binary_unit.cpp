#include "ptxres/gather/halves.h"
#include "ptxres/gather/images.h"
#include "ptxres/gather/stored_code.h"
#include "ptxres/input/member.h"
#include "ptxres/support/format.h"
#include "ptxres/tools/command_line.h"

#include <algorithm>
#include <map>

namespace ptxres {
namespace {

std::string prefix_of(const BinaryUnit& unit) {
  const std::string part = part_name(unit.origin);
  return part.empty() ? "" : part + ": ";
}

std::string label_of(const Image& image, std::string_view what) {
  return formatted("{}{}", image.arch ? to_string(*image.arch) + ' ' : "", what);
}

/// The join counts these, so it says nothing of which piece it is.
Omission fragment_in(const BinaryUnit& unit) {
  return {.reason = member_prefix(unit.origin) +
                    "a piece of device code that the program completes at run time has no figures",
          .location = {.file = unit.origin.path}};
}

/// Damage to one image costs only that image.
template <typename Read>
Evidence guarded(const BinaryUnit& unit, const Image& image, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (unit.fatbin.is_loose && image.kind == ImageKind::ptx) {
      return {.omissions = {fragment_in(unit)}};
    }
    Finding finding = finding_of(error, unit.origin.path);
    finding.message = formatted("{}the {} at offset {}: {}", prefix_of(unit),
                                label_of(image, image.kind == ImageKind::ptx ? "PTX" : "cubin"),
                                image.stored.origin(), finding.message);
    return {.observations = {std::move(finding)}};
  }
}

MeasuredCubin read_cubin_image(const BinaryUnit& unit, const Image& image) {
  MeasuredCubin cubin = measure_cubin(
      unpack(image, unit.file), image.compression == Compression::none ? image.stored.origin() : 0);
  // Only the entry's header shows a family target.
  if (image.arch && image.arch->number == cubin.arch.number && cubin.arch.suffix == 0) {
    cubin.arch = *image.arch;
  }
  return cubin;
}

/// The PTX with the one of `cubins` that was made from it, which is then taken from the list. With
/// `compiled_for`, it is as that GPU's driver would compile it.
Evidence ptx_evidence(const BinaryUnit& unit, const Image& image,
                      std::vector<MeasuredCubin>& cubins, const Context& context,
                      std::optional<Arch> compiled_for = {}) {
  const GatherOptions& options = *context.options;
  const ParsedPtx ptx(
      formatted("{}[{}{}]", unit.origin.path, prefix_of(unit), label_of(image, "PTX")),
      unpack(image, unit.file), options);
  // Bare PTX has no entry header, so its architecture shows only now.
  const bool is_wanted = image.arch || selects_arch(options.selection, ptx.module.target);
  if (!is_wanted) {
    const std::vector<Gpu>& gpus = options.selection.gpus;
    const auto gpu = std::ranges::find_if(
        gpus, [&](const Gpu& named) { return runs_ptx(named.arch, ptx.module.target); });
    if (gpu == gpus.end()) {
      return rowless_kernels(ptx.module, unit.origin, options.selection);
    }
    compiled_for = Arch{gpu->arch.number, ptx.module.target.suffix};
  }
  if (unit.fatbin.is_loose && cubins.empty() &&
      std::ranges::none_of(ptx.module.functions, &ptx::Function::is_entry)) {
    return {};
  }
  const auto shares_a_kernel = [&](const MeasuredCubin& cubin) {
    const std::vector<MeasuredKernel>& kernels = cubin.half.log.kernels;
    return !kernels.empty() && std::ranges::count(ptx.module.functions, kernels.front().name,
                                                  &ptx::Function::name) != 0;
  };
  const auto cubin =
      cubins.size() == 1 ? cubins.begin() : std::ranges::find_if(cubins, shares_a_kernel);
  Target target{cubin != cubins.end()
                    ? cubin->arch
                    : compiled_for.value_or(image.arch.value_or(ptx.module.target)),
                split_command(image.options)};
  if (unit.fatbin.relocatable) {
    target.ptxas_options.emplace_back("--compile-only");
  }
  const bool runs_ptxas =
      cubin == cubins.end() && (options.tools.require_ptxas || options.assembles_embedded ||
                                (compiled_for && options.keep_artifacts));
  if (runs_ptxas) {
    // Recorded options come from the file, so only those that shape the code are passed on.
    target.ptxas_options = code_shaping_options(target.ptxas_options);
    std::ranges::copy(options.tools.ptxas_options, std::back_inserter(target.ptxas_options));
  }
  Halves halves{.origin = unit.origin,
                .arch = target.arch,
                .predicted = predict(ptx, unit.origin.path, target, context,
                                     {.host = host_view_of(unit, context)})};
  if (runs_ptxas) {
    halves.measured = measure_with_ptxas(ptx, unit.origin.path, target, context);
  } else if (cubin != cubins.end()) {
    halves.measured = std::move(cubin->half);
    cubins.erase(cubin);
  }
  return module_evidence(std::move(halves), options);
}

/// Nothing for intermediate code whose cubin is there too.
std::optional<Omission> omission_of(const BinaryUnit& unit, const Image& image, bool has_cubin) {
  if (image.kind == ImageKind::ptx || image.kind == ImageKind::cubin ||
      (has_cubin && image.kind != ImageKind::unknown)) {
    return std::nullopt;
  }
  if (unit.fatbin.is_loose && image.kind == ImageKind::lto) {
    return fragment_in(unit);
  }
  const std::string arch = arch_label(image.arch);
  return Omission{
      .reason =
          member_prefix(unit.origin) +
          (image.kind == ImageKind::lto
               ? formatted("LTO IR for {} is not measurable until the device link", arch)
           : image.kind == ImageKind::tile_ir
               ? formatted("Tile IR for {} is not measurable without its cubin", arch)
               : formatted("the fatbin entry at offset {} is of a kind that ptxres does not read",
                           image.stored.origin())),
      .location = {.file = unit.origin.path}};
}

/// `images` are a fatbin's entries for one architecture.
Evidence arch_evidence(const BinaryUnit& unit, std::span<const Image* const> images,
                       const Context& context) {
  std::vector<Evidence> parts;
  std::vector<MeasuredCubin> cubins;
  for (const Image* image : images) {
    if (image->kind == ImageKind::cubin) {
      parts.push_back(guarded(unit, *image, [&] {
        cubins.push_back(read_cubin_image(unit, *image));
        return Evidence();
      }));
    }
  }
  const bool has_cubin = !parts.empty();
  for (const Image* image : images) {
    if (image->kind == ImageKind::ptx) {
      parts.push_back(
          guarded(unit, *image, [&] { return ptx_evidence(unit, *image, cubins, context); }));
    } else if (std::optional<Omission> omission = omission_of(unit, *image, has_cubin)) {
      parts.push_back({.omissions = {std::move(*omission)}});
    }
  }
  for (MeasuredCubin& cubin : cubins) {
    // A bare cubin has no entry header, so its architecture shows only now.
    if (selects_arch(context.options->selection, cubin.arch)) {
      parts.push_back(module_evidence({.origin = unit.origin,
                                       .arch = cubin.arch,
                                       .measured = std::move(cubin.half),
                                       .recordings = unit.recordings},
                                      *context.options));
    } else {
      parts.push_back(rowless_kernels(cubin.half.log.kernels, cubin.arch, CodeHolder::file,
                                      unit.origin, context.options->selection));
      const std::array alone{Image{.arch = cubin.arch}};
      parts.push_back(
          {.observations = choose_images(alone, unit.origin, context.options->selection).findings});
    }
  }
  return concatenated(std::move(parts));
}

} // namespace

Evidence evidence_of(const BinaryUnit& unit, const Context& context) {
  std::map<std::string, std::vector<const Image*>> by_arch;
  ChosenImages chosen = choose_images(unit.fatbin.images, unit.origin, context.options->selection);
  if (unit.fatbin.is_kept_object && context.options->selection.gpus.empty()) {
    chosen = {}; // Only a GPU's driver has a use for it.
  }
  for (const Image* image : chosen.own) {
    by_arch[arch_label(image->arch)].push_back(image);
  }
  // An architecture stands where its first cubin does, or else its first image.
  std::map<const Image*, std::span<const Image* const>> in_order;
  for (const auto& [arch, images] : by_arch) {
    const auto cubin = std::ranges::find(images, ImageKind::cubin, &Image::kind);
    in_order.emplace(cubin != images.end() ? *cubin : images.front(), images);
  }
  std::vector<Evidence> parts;
  if (!chosen.findings.empty()) {
    parts.push_back({.observations = std::move(chosen.findings)});
  }
  for (const auto& [first, images] : in_order) {
    parts.push_back(arch_evidence(unit, images, context));
  }
  for (const auto& [image, arch] : chosen.compiled) {
    std::vector<MeasuredCubin> no_cubins;
    parts.push_back(guarded(unit, *image,
                            [&] { return ptx_evidence(unit, *image, no_cubins, context, arch); }));
  }
  Evidence evidence = with_stored_code(concatenated(std::move(parts)), unit, context);
  release_pages(unit.file.part(unit.fatbin.whole.bytes()));
  return evidence;
}

} // namespace ptxres
