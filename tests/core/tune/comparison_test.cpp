#include "core/tune/comparison.hpp"

#include <cmath>
#include <span>

#include "tests/core/tune/fixtures.hpp"

namespace gpucore::tune {
namespace {

template <class Scalar>
std::string difference(ElementType type, std::vector<Scalar> expected, std::vector<Scalar> found,
                       Tolerance tolerance = {}) {
  const auto bytes = std::as_bytes(std::span(expected));
  return ExpectedOutput(type, {bytes.begin(), bytes.end()}, tolerance)
      .find_difference(std::as_bytes(std::span(found)).data())
      .value_or("none");
}

constexpr ElementType kSingle{ElementKind::floating, 0, 4};

TEST(Comparison, AllowsRoundingAtAnyScale) {
  EXPECT_EQ(difference<float>(kSingle, {1000, 0}, {1000.01F, 0.001F}), "none");
  EXPECT_EQ(difference<float>(kSingle, {1, 2, 3}, {1, 2.5, 4}),
            "2 of 3 elements differ, first element 1: 2.5 instead of 2");
  EXPECT_NE(difference<float>(kSingle, {1e-12F, 2e-12F}, {0, 0}), "none");
  EXPECT_NE(difference<double>({ElementKind::floating, 0, 8}, {1}, {1 + 1e-7}), "none");
}

TEST(Comparison, LetsNoHugeOutputExcuseTheOthers) {
  for (const float usual : {1.0F, 0.0F}) {
    std::vector<float> expected(100, usual);
    expected[3] = expected[50] = 1e30F;
    std::vector<float> found = expected;
    found[3] *= 1.00001F;
    EXPECT_EQ(difference(kSingle, expected, found), "none");
    found[7] += 0.001F;
    EXPECT_TRUE(difference(kSingle, expected, found).starts_with("1 of 100")) << usual;
  }
}

TEST(Comparison, AllowsRoundingWhereMostOutputsAreClampedToZero) {
  EXPECT_EQ(difference<float>(kSingle, {0, 0, 0, 0, 2, 3}, {0, 1e-6F, 0, 0, 2, 3}), "none");
}

TEST(Comparison, TakesAGivenTolerance) {
  EXPECT_EQ(difference<float>(kSingle, {10, 0}, {11, 0.25}, Tolerance{0.1, 0.25}), "none");
  EXPECT_NE(difference<float>(kSingle, {1}, {std::nextafter(1.0F, 2.0F)}, Tolerance{0, 0}), "none");
  EXPECT_EQ(difference<float>(kSingle, {0}, {-0.0F}, Tolerance{0, 0}), "none");
}

TEST(Comparison, KeepsTheDefaultOfAToleranceThatIsNotGiven) {
  EXPECT_EQ(difference<float>(kSingle, {1, 0}, {1, 0.005F}, {.relative = 0.01}), "none");
  EXPECT_NE(difference<float>(kSingle, {1, 0}, {1, 0.02F}, {.relative = 0.01}), "none");
  EXPECT_EQ(difference<float>(kSingle, {1000}, {1000.01F}, {.absolute = 1e-6}), "none");
  EXPECT_NE(difference<float>(kSingle, {1000}, {1000.01F}, {.relative = 0}), "none");
}

TEST(Comparison, MatchesNanAndInfinityOnlyWithThemselves) {
  EXPECT_EQ(difference<float>(kSingle, {NAN, INFINITY}, {-NAN, INFINITY}), "none");
  EXPECT_TRUE(difference<float>(kSingle, {1, NAN, INFINITY, INFINITY, 1}, {NAN, 1, 1e38F, -INFINITY, 2})
                  .starts_with("5 of 5"));
}

TEST(Comparison, ReadsEveryKindOfElement) {
  const ElementType half{ElementKind::floating, 0, 2};
  EXPECT_EQ(difference<uint16_t>(half, {0x3C00}, {0x3C01}), "none");
  EXPECT_TRUE(difference<uint16_t>(half, {0x3C00}, {0xC100}).ends_with("-2.5 instead of 1"));
  EXPECT_TRUE(
      difference<uint16_t>({ElementKind::bfloat, 0, 2}, {0x3F80}, {0x4000}).ends_with("2 instead of 1"));
  EXPECT_TRUE(
      difference<float>({ElementKind::complex, 0, 8}, {1, 2}, {1, 3}).ends_with("(1, 3) instead of (1, 2)"));
  EXPECT_TRUE(difference<int16_t>({ElementKind::signed_integer, 0, 2}, {-30000}, {-30001}, Tolerance{1, 1})
                  .ends_with("-30001 instead of -30000"));
  EXPECT_EQ(difference<int>({ElementKind::record, 4, 12}, {1, 2, 3}, {1, 2, 4}),
            "1 of 1 elements differ, first element 0; structs are compared byte for byte, padding included");
  EXPECT_TRUE(difference<uint8_t>({}, {1, 2}, {1, 3}).ends_with("3 instead of 2"));
}

}  // namespace
}  // namespace gpucore::tune
