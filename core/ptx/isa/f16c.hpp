// Half-precision arithmetic and conversions with x86's F16C instructions.
#pragma once

#include "core/ptx/isa/lanes.hpp"

namespace gpucore::ptx {

// The first four serve single halves and pairs alike.
enum class F16cOperation : uint8_t { sum, difference, product, fma, widen, narrow, narrow_pair, none };

// Gives the operation a twin that uses F16C, if that can give the same bits in this mode.
Operation with_f16c(Operation portable, F16cOperation twin, Mode mode);

}  // namespace gpucore::ptx
