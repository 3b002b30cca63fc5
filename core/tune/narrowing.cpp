#include "core/tune/narrowing.hpp"

#include <algorithm>
#include <cmath>

#include "core/launch/number.hpp"
#include "core/support/error.hpp"

namespace gpucore::tune {
namespace {

struct Float8Format {
  explicit Float8Format(ElementKind kind)
      : fraction_bits(kind == ElementKind::float8_e5m2 ? 2 : 3),
        bias(kind == ElementKind::float8_e5m2 ? 15 : 7),
        largest(kind == ElementKind::float8_e5m2 ? 0x7b : 0x7e) {}

  int fraction_bits;
  int bias;
  int largest;  // The bits of the largest finite number.
};

bool is_cuda_float8(ElementType type) {
  return type.kind == ElementKind::float8_e4m3fn || type.kind == ElementKind::float8_e5m2;
}

// To the nearest, and at most to the largest finite number, as CUDA's conversions do.
std::byte round_to_float8(ElementKind kind, double value) {
  if (std::isnan(value)) return std::byte{0x7f};
  const Float8Format format(kind);
  const double magnitude = std::min(std::abs(value), widen_float8(kind, format.largest));
  const int exponent = std::max(std::ilogb(magnitude), 1 - format.bias);
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, format.fraction_bits - exponent)));
  return static_cast<std::byte>((std::signbit(value) ? 0x80 : 0) |
                                (((exponent + format.bias - 1) << format.fraction_bits) + steps));
}

}  // namespace

bool can_narrow(ElementType from, ElementType to) {
  const bool is_to_real = to.is_wide_real() || is_cuda_float8(to);
  if (from.is_integer())
    return from != to && (to.is_integer() || to.kind == ElementKind::boolean || is_to_real);
  const bool are_complex = from.kind == ElementKind::complex && to.kind == ElementKind::complex;
  return from.size > to.size && from.size <= (are_complex ? 16 : 8) &&
         (are_complex || (from.is_wide_real() && is_to_real));
}

std::vector<std::byte> narrow(const std::vector<std::byte>& elements, ElementType from, ElementType to,
                              std::string_view what) {
  std::vector<std::byte> narrowed(elements.size() / from.size * to.size);
  for (size_t index = 0; index < elements.size() / from.size; ++index) {
    Number number = Number::read(from, &elements[index * from.size]).value();
    std::byte* place = &narrowed[index * to.size];
    if (is_cuda_float8(to)) {
      double real = 0;
      number.write({ElementKind::floating, 0, sizeof real}, &real);
      *place = round_to_float8(to.kind, real);
    } else if (number.write(to, place) != Number::Fit::fits) {
      if (number.kind != Number::Kind::real) refuse(what, " holds ", number, ", which ", to, " cannot hold");
      Number::from_real(std::copysign(HUGE_VAL, number.real)).write(to, place);
    }
  }
  return narrowed;
}

double widen_float8(ElementKind kind, uint8_t bits) {
  const Float8Format format(kind);
  const int magnitude = bits & 0x7f;
  const int exponent = magnitude >> format.fraction_bits;
  const int one = 1 << format.fraction_bits;
  double value = std::ldexp(magnitude % one + (exponent == 0 ? 0 : one),
                            std::max(exponent, 1) - format.bias - format.fraction_bits);
  if (magnitude > format.largest) value = magnitude == 0x7c ? HUGE_VAL : std::nan("");
  return bits >= 0x80 ? -value : value;
}

}  // namespace gpucore::tune
