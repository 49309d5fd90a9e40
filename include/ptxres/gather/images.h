#pragma once

#include "ptxres/input/unit.h"
#include "ptxres/policy/selection.h"

#include <vector>

namespace ptxres {

/// The entries of a fatbin that `--arch` selects.
struct ChosenImages {
  /// To be read for their own architectures.
  std::vector<const Image*> own;
  /// PTX that a GPU's driver would compile, with what for.
  std::vector<std::pair<const Image*, Arch>> compiled;
  /// That a filter skips what a GPU would run.
  std::vector<Finding> findings;
};

/// Whether it is a cubin or PTX.
bool is_measurable(const Image& image);

/// `images` must each know their architecture, if they have one.
ChosenImages choose_images(std::span<const Image> images, const Origin& origin,
                           const Selection& selection);

} // namespace ptxres
