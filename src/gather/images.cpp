#include "ptxres/gather/images.h"

#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

/// The cubin or the PTX that the GPU's driver takes; null for none.
const Image* image_for(std::span<const Image> images, Arch gpu) {
  std::vector<const Image*> usable;
  std::vector<GpuCode> stored;
  for (const Image& image : images) {
    if (image.arch && is_measurable(image)) {
      usable.push_back(&image);
      stored.push_back({*image.arch, image.kind == ImageKind::ptx});
    }
  }
  const GpuCode* const code = code_for(gpu, stored);
  return code != nullptr ? usable[static_cast<std::size_t>(code - stored.data())] : nullptr;
}

} // namespace

bool is_measurable(const Image& image) {
  return image.kind == ImageKind::cubin || image.kind == ImageKind::ptx;
}

ChosenImages choose_images(std::span<const Image> images, const Origin& origin,
                           const Selection& selection) {
  ChosenImages chosen;
  std::set<const Image*> own;
  const auto take = [&](const auto& is_wanted) {
    for (const Image& image : images) {
      if (!image.arch || is_wanted(image)) {
        own.insert(&image);
      }
    }
  };
  take([&](const Image& image) { return filters_in(selection, image.arch.value()); });
  for (const Gpu& gpu : selection.gpus) {
    const Image* const best = image_for(images, gpu.arch);
    const Arch code = best != nullptr ? best->arch.value() : Arch{};
    if (best == nullptr) {
      take([&](const Image& image) { return !is_measurable(image); });
    } else if (best->kind == ImageKind::cubin || code.number == gpu.arch.number) {
      take([&](const Image& image) {
        return image.arch == code || image.kind == ImageKind::unknown;
      });
    } else if (const std::pair jit(best, Arch{gpu.arch.number, code.suffix});
               std::ranges::count(chosen.compiled, jit) == 0) {
      chosen.compiled.push_back(jit);
    }
  }
  for (const Arch filter : selection.filters) {
    const Image* const best = image_for(images, filter);
    if (best != nullptr && std::ranges::none_of(own, [&](const Image* image) {
          return image == best || !image->arch || selects(filter, *image->arch);
        })) {
      chosen.findings.push_back(
          {.rule = Rule::skipped_code,
           .message = formatted("--arch {0} skips {1} {2} that an {0} GPU would run; to include "
                                "it, give the GPU's name",
                                to_string(filter), arch_label(best->arch),
                                best->kind == ImageKind::ptx ? "PTX" : "code"),
           .location = {.file = origin.path}});
    }
  }
  chosen.own.assign(own.begin(), own.end());
  return chosen;
}

} // namespace ptxres
