// Floating-point operations that several families of instructions share.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/ptx/code.hpp"
#include "core/ptx/isa/float_format.hpp"

namespace gpucore::ptx {

template <class Real>
Real real_sum(Real a, Real b) {
  return settle_nan(a + b, b, a);
}

// A NaN loses to a number, unless it is to propagate, and -0 is less than +0.
template <class Real, bool kGreatest, bool kPropagates>
Real real_extreme(Real a, Real b) {
  if (std::isnan(a) || std::isnan(b)) return settle_nan(kPropagates ? a + b : std::isnan(a) ? b : a, b, a);
  const bool a_is_less = a < b || (a == b && std::signbit(a));
  return a_is_less != kGreatest ? a : b;
}

// Sixteen-bit values are held as their bits, and the mode says which format they are in.
inline FloatFormat half_format(Mode mode) { return mode.bfloat ? kBfloat : kHalf; }
float read_half(uint16_t bits, Mode mode);
// Rounds once, and applies the mode's saturation, ReLU and flushing.
uint16_t write_half(double value, Mode mode);
uint16_t half_sum(uint16_t a, uint16_t b, Mode mode);

// Applies an operation on halves to both halves of its operands.
template <auto kFunction, class... Pairs>
struct OnBothHalves {
  static uint32_t apply(Pairs... pairs, Mode mode) {
    return kFunction(static_cast<uint16_t>(pairs)..., mode) |
           uint32_t{kFunction(static_cast<uint16_t>(pairs >> 16)..., mode)} << 16;
  }
};

}  // namespace gpucore::ptx
