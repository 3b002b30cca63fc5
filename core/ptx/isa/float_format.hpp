// Binary floating-point formats: rounding into them, and the NaNs that a GPU makes.
#pragma once

#include <bit>
#include <cfenv>
#include <cstdint>

#include "core/ptx/syntax/types.hpp"

namespace gpucore::ptx {

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;

  constexpr int least_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  constexpr uint64_t sign() const { return uint64_t{1} << (exponent_bits + fraction_bits); }
  constexpr uint64_t infinity() const { return sign() - (uint64_t{1} << fraction_bits); }
  constexpr uint64_t canonical_nan() const { return sign() - 1; }
  // The bits with a subnormal value replaced by a zero of its sign.
  constexpr uint64_t flush(uint64_t bits) const { return (bits & infinity()) == 0 ? bits & sign() : bits; }
};

constexpr FloatFormat kHalf{5, 10};
constexpr FloatFormat kBfloat{8, 7};
constexpr FloatFormat kTensorFloat{8, 10};
constexpr FloatFormat kSingle{8, 23};
constexpr FloatFormat kDouble{11, 52};

// The bits of the value significand * 2^exponent, rounded once.
uint64_t round_to(FloatFormat format, bool negative, uint64_t significand, int exponent, Rounding rounding);
// A NaN becomes the canonical one.
uint64_t round_to(FloatFormat format, double value, Rounding rounding);

// Whether .ftz flushes the exact result: it would be subnormal even after rounding to the format's full
// precision.
bool underflows(FloatFormat format, double value, Rounding rounding);

float widen_half(uint16_t bits, bool bfloat);

// Single-precision arithmetic on a GPU yields one NaN, whatever went in.
inline float settle_nan(float result) {
  const auto bits = std::bit_cast<uint32_t>(result);
  return std::bit_cast<float>(result != result ? static_cast<uint32_t>(kSingle.canonical_nan()) : bits);
}

template <class... Inputs>
float settle_nan(float result, Inputs... /*inputs*/) {
  return settle_nan(result);
}

// Double-precision arithmetic passes on the first NaN among the inputs, made quiet.
template <class... Inputs>
double settle_nan(double result, Inputs... inputs) {
  if (result == result) [[likely]]
    return result;
  constexpr uint64_t kQuiet = uint64_t{1} << 51;
  for (const double input : {inputs...}) {
    if (input != input) return std::bit_cast<double>(std::bit_cast<uint64_t>(input) | kQuiet);
  }
  return std::bit_cast<double>(kDouble.sign() | kDouble.infinity() | kQuiet);
}

inline float flush_subnormal(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::bit_cast<float>((bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits);
}

// Clamps to [0, 1]. A NaN becomes 0.
template <class Real>
Real saturate(Real value) {
  return value > 1 ? 1 : value > 0 ? value : 0;
}

// Shields a scope from a host program that flushes subnormals, rounds another way or traps on exceptions.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

}  // namespace gpucore::ptx
