#include "ptxres/gather/images.h"

#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

/// The closest cubin that the GPU runs, or else the newest PTX that is not too new. Null for none.
const Image* drivers_choice(std::span<const Image> images, Arch gpu) {
  const auto rank = [&](const Image& image) {
    const bool runs =
        image.arch && (image.kind == ImageKind::cubin
                           ? runs_cubin(gpu, *image.arch)
                           : image.kind == ImageKind::ptx && runs_ptx(gpu, *image.arch));
    return runs ? std::pair(image.kind == ImageKind::cubin, driver_rank(*image.arch))
                : std::pair(false, std::uint64_t{0});
  };
  const auto best = std::ranges::max_element(images, {}, rank);
  return best != images.end() && rank(*best).second != 0 ? &*best : nullptr;
}

bool is_measurable(const Image& image) {
  return image.kind == ImageKind::cubin || image.kind == ImageKind::ptx;
}

Finding nothing_for(const Gpu& gpu, std::span<const Image> images, const Origin& origin) {
  std::set<std::string> held;
  for (const Image& image : images) {
    held.insert(arch_label(image.arch) + (image.kind == ImageKind::ptx ? " PTX" : ""));
  }
  const std::string part = part_name(origin);
  return {.rule = Rule::no_code_for_gpu,
          .message = formatted("{} has nothing that {} ({}) can run, only {}",
                               part.empty() ? "it" : part, gpu.label, to_string(gpu.arch),
                               join(std::vector(held.begin(), held.end()), ", ")),
          .location = {.file = origin.path}};
}

} // namespace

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
    const Image* const best = drivers_choice(images, gpu.arch);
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
    if (best == nullptr && !images.empty() && std::ranges::all_of(images, [](const Image& image) {
          return image.arch && is_measurable(image);
        })) {
      chosen.findings.push_back(nothing_for(gpu, images, origin));
    }
  }
  for (const Arch filter : selection.filters) {
    const Image* const best = drivers_choice(images, filter);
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
