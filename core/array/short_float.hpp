#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

namespace gpucore {

// Half and bfloat16 differ only in where the exponent ends.
struct ShortFloat {
  int fraction_bits;

  int bias() const { return (1 << (14 - fraction_bits)) - 1; }
  unsigned infinity() const { return 0x7fffU >> fraction_bits << fraction_bits; }

  double widen(uint16_t bits) const {
    const unsigned magnitude = bits & 0x7fffU;
    const int exponent = static_cast<int>(magnitude >> fraction_bits);
    const unsigned fraction = magnitude & ((1U << fraction_bits) - 1);
    double value = std::ldexp(exponent == 0 ? fraction : fraction | 1U << fraction_bits,
                              std::max(exponent, 1) - bias() - fraction_bits);
    if (magnitude >= infinity())
      value = magnitude == infinity() ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    return (bits & 0x8000U) != 0 ? -value : value;
  }

  std::optional<uint16_t> narrow(double value) const {
    const unsigned sign = std::signbit(value) ? 0x8000 : 0;
    if (std::isnan(value)) return 0x7fff;
    if (std::isinf(value)) return sign | infinity();
    const int exponent = std::max(std::ilogb(value), 1 - bias());
    const double scaled = std::ldexp(std::fabs(value), fraction_bits - exponent);
    // A carry out of the fraction raises the exponent, as it should.
    const auto rounded = static_cast<uint64_t>(scaled - std::remainder(scaled, 1.0));
    const uint64_t magnitude = (static_cast<uint64_t>(exponent + bias() - 1) << fraction_bits) + rounded;
    if (magnitude >= infinity()) return std::nullopt;
    return sign | magnitude;
  }
};

inline constexpr ShortFloat kFloat16{10};
inline constexpr ShortFloat kBfloat16{7};

}  // namespace gpucore
