#include "core/launch/number.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/array/short_float.hpp"
#include "core/support/text.hpp"

namespace gpucore {
namespace {

static_assert(std::endian::native == std::endian::little,
              "a narrow integer is taken to be a wide one's first bytes");

using Fit = Number::Fit;
using Bits128 = __uint128_t;

ShortFloat short_float(ElementKind kind) { return kind == ElementKind::bfloat ? kBfloat16 : kFloat16; }

template <class T>
T load_bytes(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
Fit store_bytes(T value, void* bytes) {
  std::memcpy(bytes, &value, sizeof value);
  return Fit::fits;
}

double read_real(ElementKind kind, uint32_t size, const void* bytes) {
  if (size == 2) return short_float(kind).widen(load_bytes<uint16_t>(bytes));
  return size == 4 ? load_bytes<float>(bytes) : load_bytes<double>(bytes);
}

Fit write_real(double value, ElementKind kind, uint32_t size, void* bytes) {
  if (size == 8) return store_bytes(value, bytes);
  if (size == 4) {
    const auto narrow = static_cast<float>(value);
    return std::isinf(narrow) && !std::isinf(value) ? Fit::out_of_range : store_bytes(narrow, bytes);
  }
  if (size != 2) return Fit::wrong_kind;
  const auto narrow = short_float(kind).narrow(value);
  return narrow ? store_bytes(*narrow, bytes) : Fit::out_of_range;
}

Bits128 bits_of(const Number& integer) {
  return Bits128{integer.negative ? ~integer.excess : integer.excess} << 64 | integer.bits;
}

Bits128 magnitude_of(const Number& integer) {
  return integer.negative ? -bits_of(integer) : bits_of(integer);
}

Number read_wide_integer(ElementKind kind, const void* bytes) {
  const auto [low, high] = load_bytes<std::array<uint64_t, 2>>(bytes);
  const bool negative = kind == ElementKind::signed_integer && static_cast<int64_t>(high) < 0;
  return {.negative = negative, .bits = low, .excess = negative ? ~high : high};
}

Fit write_integer(const Number& number, ElementType type, void* bytes) {
  const bool is_signed = type.kind == ElementKind::signed_integer;
  if (number.negative && !is_signed) return Fit::out_of_range;
  const uint32_t value_bits = type.kind == ElementKind::boolean ? 1 : type.size * 8 - (is_signed ? 1 : 0);
  const Bits128 wide = bits_of(number);
  if (type.size > sizeof wide) return Fit::wrong_kind;
  if (value_bits < 128 && (number.negative ? ~wide : wide) >> value_bits != 0) return Fit::out_of_range;
  std::memcpy(bytes, &wide, type.size);
  return Fit::fits;
}

}  // namespace

std::optional<Number> Number::read(ElementType type, const void* bytes) noexcept {
  if (type.is_integer() && type.size == sizeof(Bits128)) return read_wide_integer(type.kind, bytes);
  const uint32_t width = type.kind == ElementKind::complex ? type.size / 2 : type.size;
  if (width > 8 || width == 0 || (width & (width - 1)) != 0) return std::nullopt;
  uint64_t bits = 0;
  switch (type.kind) {
    case ElementKind::boolean:
    case ElementKind::unsigned_integer:
      std::memcpy(&bits, bytes, width);
      return from_unsigned(bits);
    case ElementKind::signed_integer:
      std::memcpy(&bits, bytes, width);
      return from_signed(static_cast<int64_t>(bits << (64 - 8 * width)) >> (64 - 8 * width));
    case ElementKind::floating:
    case ElementKind::bfloat:
      if (width < 2) return std::nullopt;
      return from_real(read_real(type.kind, width, bytes));
    case ElementKind::complex:
      if (width < 2) return std::nullopt;
      return Number{.kind = Kind::complex,
                    .real = read_real(type.kind, width, bytes),
                    .imaginary = read_real(type.kind, width, static_cast<const char*>(bytes) + width)};
    default:
      return std::nullopt;
  }
}

Fit Number::write(ElementType type, void* bytes) const noexcept {
  const auto as_real = [&] {
    if (kind != Kind::integer) return real;
    return (negative ? -1 : 1) * static_cast<double>(magnitude_of(*this));
  };
  switch (type.kind) {
    case ElementKind::boolean:
    case ElementKind::signed_integer:
    case ElementKind::unsigned_integer:
      return kind == Kind::integer ? write_integer(*this, type, bytes) : Fit::wrong_kind;
    case ElementKind::floating:
    case ElementKind::bfloat:
      return kind == Kind::complex ? Fit::wrong_kind : write_real(as_real(), type.kind, type.size, bytes);
    case ElementKind::complex: {
      const uint32_t half = type.size / 2;
      const Fit first = write_real(as_real(), type.kind, half, bytes);
      return first != Fit::fits ? first
                                : write_real(imaginary, type.kind, half, static_cast<char*>(bytes) + half);
    }
    default:
      return Fit::wrong_kind;
  }
}

void append_text(std::string& out, const Number& number) {
  if (number.kind == Number::Kind::complex) {
    out += text("the complex number (", number.real, ", ", number.imaginary, ")");
  } else if (number.kind == Number::Kind::real) {
    out += text("the real number ", number.real);
  } else {
    std::string digits;
    for (Bits128 rest = magnitude_of(number); rest != 0 || digits.empty(); rest /= 10)
      digits.insert(digits.begin(), static_cast<char>('0' + rest % 10));
    out += text("the integer ", number.negative ? "-" : "", digits);
  }
}

}  // namespace gpucore
