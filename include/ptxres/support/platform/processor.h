#pragma once

namespace ptxres {

/// Whether this processor has AVX2, and the system saves its registers.
bool can_use_avx2();

} // namespace ptxres
