#pragma once

#include <cstdint>
#include <string_view>

namespace ptxres {

enum class InputKind : std::uint8_t { ptx, binary, json, cuda_source, other_text };

/// Tells an input by its first bytes. The name matters only for CUDA source, which its content
/// cannot show, and for a `.ptx` file too damaged to look like PTX.
InputKind kind_of(std::string_view path, std::string_view head);

} // namespace ptxres
