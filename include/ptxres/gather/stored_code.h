#pragma once

#include "ptxres/gather/halves.h"

#include <span>
#include <string_view>
#include <vector>

/// What a fatbin stores for its kernels, beyond the figures of the entries that were read.
namespace ptxres {

/// The entries that a driver can use.
std::vector<GpuCode> code_in(std::span<const Image> images);

/// Gives `code` to all the kernels of one translation unit, with what reading it has shown.
Evidence with_code(Evidence evidence, std::vector<GpuCode> code);

/// `evidence` is of the unit's selected entries. Adds its code, its sizes, and its kernels where a
/// named GPU left them all unread.
Evidence with_stored_code(Evidence evidence, const BinaryUnit& unit, const Context& context);

/// The selected kernels of code that has no rows. Nothing unless a GPU is named, since nothing else
/// asks for them.
Evidence rowless_kernels(const ptx::Module& module, const Origin& origin,
                         const Selection& selection);
Evidence rowless_kernels(std::span<const MeasuredKernel> kernels, Arch arch, CodeHolder holder,
                         const Origin& origin, const Selection& selection);

} // namespace ptxres
