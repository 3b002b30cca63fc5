#include "core/ptx/isa/float_format.hpp"

#include <algorithm>

namespace gpucore::ptx {
namespace {

// Whether a magnitude grows, given its last kept bit, the first dropped one, and whether any other was set.
bool rounds_away(Rounding rounding, bool negative, bool odd, bool half, bool sticky) {
  switch (rounding) {
    case Rounding::nearest:
      return half && (sticky || odd);
    case Rounding::nearest_away:
      return half;
    case Rounding::down:
      return negative && (half || sticky);
    case Rounding::up:
      return !negative && (half || sticky);
    default:
      return false;
  }
}

}  // namespace

uint64_t round_to(FloatFormat format, bool negative, uint64_t significand, int exponent, Rounding rounding) {
  const uint64_t sign = negative ? format.sign() : 0;
  if (significand == 0) return sign;
  const int spare = std::countl_zero(significand);
  significand <<= spare;
  const int leading = exponent + 63 - spare;
  const int scale = std::max(leading, format.least_exponent());
  const int dropped = 63 - format.fraction_bits + (scale - leading);

  const uint64_t kept = dropped < 64 ? significand >> dropped : 0;
  const uint64_t rest = dropped <= 64 ? significand << (64 - dropped) : 1;
  const bool grows = rounds_away(rounding, negative, kept % 2 != 0, rest >> 63 != 0, rest << 1 != 0);
  // The leading bit, and any carry out of rounding, add themselves to the exponent.
  const uint64_t bits = (static_cast<uint64_t>(scale - format.least_exponent()) << format.fraction_bits) +
                        kept + (grows ? 1 : 0);
  if (bits < format.infinity()) return sign | bits;
  return sign | (format.infinity() - (rounds_away(rounding, negative, true, true, true) ? 0 : 1));
}

uint64_t round_to(FloatFormat format, double value, Rounding rounding) {
  if (value != value) return format.canonical_nan();
  const auto bits = std::bit_cast<uint64_t>(value);
  const bool negative = bits >= kDouble.sign();
  const auto biased = static_cast<int>(bits >> 52 & 0x7ff);
  if (biased == 0x7ff) return (negative ? format.sign() : 0) | format.infinity();
  constexpr uint64_t kLeadingBit = uint64_t{1} << 52;
  const uint64_t significand = bits % kLeadingBit + (biased != 0 ? kLeadingBit : 0);
  return round_to(format, negative, significand, std::max(biased, 1) - 1075, rounding);
}

bool underflows(FloatFormat format, double value, Rounding rounding) {
  const uint64_t twice_least_normal = uint64_t{2} << format.fraction_bits;
  return (round_to(format, 2 * value, rounding) & ~format.sign()) < twice_least_normal;
}

float widen_half(uint16_t bits, bool bfloat) {
  if (bfloat) return std::bit_cast<float>(uint32_t{bits} << 16);
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t magnitude = bits & 0x7fffU;
  if (magnitude > kHalf.infinity())
    return std::bit_cast<float>(static_cast<uint32_t>(kSingle.canonical_nan()));
  if (magnitude == kHalf.infinity()) return std::bit_cast<float>(sign | 0x7f800000);
  if (magnitude >= 0x400) return std::bit_cast<float>(sign | ((magnitude << 13) + (112 << 23)));
  return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F));
}

}  // namespace gpucore::ptx
