#include "core/launch/number.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace gpucore {
namespace {

constexpr ElementType kHalf{ElementKind::floating, 0, 2};
constexpr ElementType kBfloat{ElementKind::bfloat, 0, 2};

// The bits that it becomes, or nothing if it is refused.
std::optional<uint64_t> written(Number number, ElementType type) {
  uint64_t bits = 0;
  if (number.write(type, &bits) != Number::Fit::fits) return std::nullopt;
  return bits;
}

TEST(Number, EveryShortFloatSurvivesARoundTrip) {
  for (const ElementType type : {kHalf, kBfloat}) {
    for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
      const Number number = Number::read(type, &bits).value_or(Number{});
      ASSERT_EQ(written(number, type), std::isnan(number.real) ? 0x7fff : bits);
    }
  }
}

TEST(Number, RoundsToNearestEvenButNeverToInfinity) {
  EXPECT_EQ(written(Number::from_real(1.5), kHalf), 0x3e00U);
  EXPECT_EQ(written(Number::from_real(1.5), kBfloat), 0x3fc0U);
  EXPECT_EQ(written(Number::from_signed(2049), kHalf), 0x6800U);
  EXPECT_EQ(written(Number::from_signed(2051), kHalf), 0x6802U);
  EXPECT_EQ(written(Number::from_real(0x1p-25), kHalf), 0U);
  EXPECT_EQ(written(Number::from_real(0x1.01p-25), kHalf), 1U);
  EXPECT_EQ(written(Number::from_signed(65519), kHalf), 0x7bffU);
  EXPECT_EQ(written(Number::from_signed(65520), kHalf), std::nullopt);
  EXPECT_EQ(written(Number::from_real(1e39), {ElementKind::floating, 0, 4}), std::nullopt);
}

TEST(Number, TheShortCutAgreesWithTheRules) {
  std::vector<Number> numbers{Number::from_unsigned(UINT64_MAX), Number::from_signed(INT64_MIN)};
  for (const int64_t value : {0L, 1L, -1L, 1L << 31, (1L << 31) - 1, 1L << 32})
    numbers.push_back(Number::from_signed(value));
  for (const double value : {0.1, -0.0, 1e-50, 0x1.fffffep127, 0x1.ffffffp127, -1e39, HUGE_VAL, std::nan("")})
    numbers.push_back(Number::from_real(value));
  int taken = 0;
  for (const Number& number : numbers) {
    for (uint16_t kind = 0; kind <= static_cast<uint16_t>(ElementKind::record); ++kind) {
      for (const uint32_t size : {1U, 2U, 4U, 8U}) {
        const ElementType type{static_cast<ElementKind>(kind), 0, size};
        uint64_t bits = 0;
        if (!number.write_usual(type, &bits)) continue;
        EXPECT_EQ(written(number, type), bits) << "kind " << kind << ", size " << size;
        ++taken;
      }
    }
  }
  EXPECT_GT(taken, 0);
}

TEST(Number, IntegersFitExactlyTheirRange) {
  for (const uint32_t size : {1U, 2U, 4U}) {
    const int64_t half_range = int64_t{1} << (8 * size - 1);
    const ElementType with_sign{ElementKind::signed_integer, 0, size};
    const ElementType without{ElementKind::unsigned_integer, 0, size};
    EXPECT_EQ(written(Number::from_signed(-half_range), with_sign), half_range);
    EXPECT_EQ(written(Number::from_signed(-half_range - 1), with_sign), std::nullopt);
    EXPECT_EQ(written(Number::from_signed(half_range), with_sign), std::nullopt);
    EXPECT_EQ(written(Number::from_signed(2 * half_range - 1), without), 2 * half_range - 1);
    EXPECT_EQ(written(Number::from_signed(2 * half_range), without), std::nullopt);
    EXPECT_EQ(written(Number::from_signed(-1), without), std::nullopt);
    EXPECT_EQ(written(Number::from_real(2), with_sign), std::nullopt);
  }
  EXPECT_EQ(written(Number::from_unsigned(uint64_t{1} << 63), {ElementKind::signed_integer, 0, 8}),
            std::nullopt);
  EXPECT_EQ(written(Number::from_signed(2), {ElementKind::boolean, 0, 1}), std::nullopt);
}

}  // namespace
}  // namespace gpucore
