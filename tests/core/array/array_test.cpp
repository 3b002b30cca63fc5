#include <gtest/gtest.h>

#include <cstddef>
#include <random>
#include <set>
#include <vector>

#include "core/array/dlpack.hpp"
#include "core/array/layout.hpp"
#include "core/array/overlap.hpp"
#include "core/array/views.hpp"
#include "core/support/error.hpp"

namespace gpucore {
namespace {

using Numbers = std::vector<int64_t>;

constexpr ElementType kByte{ElementKind::unsigned_integer, 0, 1};
constexpr ElementType kFloat{ElementKind::floating, 0, 4};

Layout layout(ElementType type, const Numbers& shape, const Numbers& strides = {}) {
  return make_layout(type, shape.size(), shape.data(), strides.empty() ? nullptr : strides.data());
}

Numbers shape_of(const Layout& array) { return {array.shape, array.shape + array.rank}; }
Numbers strides_of(const Layout& array) { return {array.strides, array.strides + array.rank}; }

// Of every element, in C order.
Numbers offsets_of(const Layout& array) {
  Numbers offsets{0};
  for (uint32_t axis = 0; axis < array.rank; ++axis) {
    Numbers longer;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < array.shape[axis]; ++i) longer.push_back(offset + i * array.strides[axis]);
    }
    offsets = longer;
  }
  return offsets;
}

std::set<int64_t> bytes_of(int64_t address, const Layout& array) {
  std::set<int64_t> bytes;
  for (const int64_t offset : offsets_of(array)) {
    for (uint32_t byte = 0; byte < array.type.size; ++byte) bytes.insert(address + offset + byte);
  }
  return bytes;
}

Layout random_layout(std::mt19937& random) {
  Layout array({ElementKind::record, 0, 1 + static_cast<uint32_t>(random() % 3)});
  for (uint32_t rank = random() % 4; rank > 0; --rank) {
    array.append_axis(1 + static_cast<int>(random() % 4), static_cast<int>(random() % 61) - 30);
  }
  return array;
}

template <class Action>
testing::AssertionResult refuses(const char* words, Action action) {
  try {
    action();
  } catch (const Error& error) {
    const bool as_expected =
        error.kind() == ErrorKind::argument && std::string(error.what()).find(words) != std::string::npos;
    return testing::AssertionResult(as_expected) << error.what();
  }
  return testing::AssertionFailure() << "accepted";
}

TEST(Layout, CountsElementsAndExtents) {
  const Layout array = layout(kFloat, {2, 3}, {-40, 8});
  EXPECT_EQ(byte_count(array), 24U);
  EXPECT_EQ(extent_of(array).low, -40);
  EXPECT_EQ(extent_of(array).high, 20);
  EXPECT_EQ(extent_of(layout(kFloat, {})).size(), 4U);
  EXPECT_EQ(extent_of(layout(kFloat, {4, 0, 2})).size(), 0U);
  EXPECT_EQ(text(array), "float32 array of shape (2, 3) and strides (-40, 8)");
  EXPECT_EQ(text(layout(kByte, {5})), "uint8 array of shape (5,)");
}

TEST(Layout, JudgesContiguityAsNumPyDoes) {
  EXPECT_TRUE(is_contiguous(layout(kFloat, {2, 1, 3}, {12, 999, 4})));
  EXPECT_TRUE(is_contiguous(layout(kFloat, {0, 3}, {1, -7})));
  EXPECT_FALSE(is_contiguous(layout(kFloat, {2, 3}, {4, 8})));
  EXPECT_FALSE(is_contiguous(layout(kFloat, {3}, {-4})));
}

TEST(Layout, RefusesWhatOverflows) {
  constexpr int64_t kHuge = (int64_t{1} << 62) - 1;
  EXPECT_TRUE(refuses("negative", [] { layout(kFloat, {-1}); }));
  EXPECT_TRUE(refuses("overflows", [] { layout(kFloat, {kHuge}); }));
  EXPECT_TRUE(refuses("overflows", [] { layout(kFloat, {0, kHuge, kHuge}); }));
  EXPECT_TRUE(refuses("overflows", [] { layout(kFloat, {4}, {kHuge}); }));
  EXPECT_TRUE(refuses("overflows", [] { layout(kFloat, {2, 2}, {kHuge, -kHuge}); }));
  EXPECT_TRUE(refuses("overflows", [] { layout(kFloat, {2}, {INT64_MIN}); }));
  EXPECT_TRUE(refuses("at most 64", [] { layout(kFloat, Numbers(65, 1)); }));
  EXPECT_EQ(layout(kFloat, Numbers(64, 1)).rank, 64U);
}

TEST(Layout, StaysWithinItsBuffer) {
  const Layout reversed = layout(kFloat, {4}, {-4});
  check_within(reversed, 12, 16);
  EXPECT_TRUE(refuses("1 bytes before", [&] { check_within(reversed, 11, 16); }));
  EXPECT_TRUE(refuses("leaves its buffer", [&] { check_within(reversed, 13, 16); }));
  EXPECT_TRUE(refuses("leaves its buffer", [&] { check_within(reversed, UINT64_MAX, 16); }));
}

TEST(Views, SliceAndSelect) {
  Layout array = layout(kFloat, {4, 10});
  EXPECT_EQ(slice_axis(array, 1, 9, 4, -3), 36);
  EXPECT_EQ(offsets_of(array)[5], 40 - 12);
  EXPECT_EQ(select_index(array, 0, 3), 120);
  EXPECT_EQ(strides_of(array), Numbers{-12});
  EXPECT_TRUE(refuses("leaves axis", [&] { slice_axis(array, 0, 1, 3, -1); }));
  EXPECT_TRUE(refuses("leaves axis", [&] { slice_axis(array, 0, 1, 3, INT64_MAX); }));
  EXPECT_TRUE(refuses("step", [&] { slice_axis(array, 0, 0, 2, 0); }));
  EXPECT_TRUE(refuses("out of range", [&] { select_index(array, 0, 4); }));
  EXPECT_TRUE(refuses("no axis 1", [&] { select_index(array, 1, 0); }));
  EXPECT_EQ(shape_of(array), Numbers{4});
}

TEST(Views, TransposeBroadcastAndReinterpret) {
  const Layout array = layout(kFloat, {2, 1, 3});
  EXPECT_EQ(strides_of(transposed(array, std::vector<uint32_t>{2, 0, 1})), (Numbers{4, 12, 12}));
  EXPECT_TRUE(refuses("repeated", [&] { transposed(array, std::vector<uint32_t>{0, 0, 1}); }));
  EXPECT_EQ(strides_of(broadcast_to(array, Numbers{5, 2, 7, 3})), (Numbers{0, 12, 0, 4}));
  EXPECT_TRUE(refuses("length 1", [&] { broadcast_to(array, Numbers{4, 1, 3}); }));
  EXPECT_EQ(shape_of(reinterpreted(array, kByte)), (Numbers{2, 1, 12}));
  EXPECT_TRUE(refuses("not contiguous", [&] { reinterpreted(with_axes_reversed(array), kByte); }));
  EXPECT_TRUE(refuses("no multiple", [&] { reinterpreted(array, {ElementKind::floating, 0, 8}); }));
}

TEST(Views, ReshapeSucceedsExactlyWhereSomeStridesFit) {
  const std::vector<Numbers> shapes{{24},      {2, 12},   {4, 6},    {6, 4},      {8, 3},
                                    {3, 1, 8}, {2, 3, 4}, {4, 3, 2}, {2, 2, 2, 3}};
  std::mt19937 random(1);
  int views = 0;
  for (int round = 0; round < 2000; ++round) {
    Layout array = layout(kByte, shapes[random() % shapes.size()]);
    const uint32_t stretched = random() % array.rank;
    for (uint32_t axis = 0; axis <= stretched; ++axis) array.strides[axis] *= round % 2 == 0 ? -2 : 3;
    if (random() % 3 == 0) array = with_axes_reversed(array);
    const Numbers& shape = shapes[random() % shapes.size()];

    // The only strides that could fit are those to each axis's second element.
    const Numbers offsets = offsets_of(array);
    Layout guess = layout(kByte, shape);
    for (uint32_t a = 0; a < guess.rank; ++a) guess.strides[a] = offsets[guess.strides[a] % 24];
    if (offsets_of(guess) == offsets) {
      ++views;
      EXPECT_EQ(offsets_of(reshaped(array, shape)), offsets);
    } else {
      EXPECT_TRUE(refuses("no view", [&] { reshaped(array, shape); }));
    }
  }
  EXPECT_GT(views, 200);
  EXPECT_EQ(shape_of(reshaped(layout(kByte, {24}), Numbers{2, -1, 3})), (Numbers{2, 4, 3}));
  EXPECT_TRUE(refuses("24 elements", [] { reshaped(layout(kByte, {24}), Numbers{5, -1}); }));
  EXPECT_TRUE(refuses("any length", [] { reshaped(layout(kByte, {0}), Numbers{0, -1}); }));
}

TEST(Overlap, AgreesWithListingEveryByte) {
  std::mt19937 random(2);
  for (int round = 0; round < 4000; ++round) {
    const Layout a = random_layout(random);
    const Layout b = random_layout(random);
    const int64_t b_address = 1000 + static_cast<int>(random() % 40);
    std::set<int64_t> bytes = bytes_of(1020, a);
    EXPECT_EQ(overlap_within(a), bytes.size() < byte_count(a) ? Overlap::some : Overlap::none) << text(a);
    std::set<int64_t> shared = bytes_of(b_address, b);
    bytes.merge(shared);
    EXPECT_EQ(overlap_between(1020, a, b_address, b), shared.empty() ? Overlap::none : Overlap::some);
  }
}

TEST(Overlap, DecidesLargeInterleavedViews) {
  const Layout every_other = layout(kFloat, {1 << 20, 1 << 10}, {8 << 10, 8});
  EXPECT_EQ(overlap_between(0, every_other, 4, every_other), Overlap::none);
  EXPECT_EQ(overlap_between(0, every_other, 8, every_other), Overlap::some);
  const Layout half = layout(kFloat, {1 << 20, 500}, {4000, 4});
  EXPECT_EQ(overlap_between(0, half, 2000, half), Overlap::none);
  EXPECT_TRUE(refuses("overlap each other", [] { check_distinct_elements(layout(kFloat, {9, 9}, {4, 4})); }));
}

TEST(DLPack, HasTheSpecifiedLayout) {
  EXPECT_EQ(sizeof(dlpack::Tensor), 48U);
  EXPECT_EQ(offsetof(dlpack::Tensor, shape), 24U);
  EXPECT_EQ(offsetof(dlpack::ManagedTensor, deleter), 56U);
  EXPECT_EQ(offsetof(dlpack::ManagedTensorVersioned, tensor), 32U);
}

TEST(DLPack, ConvertsBothWays) {
  int64_t shape[2];
  int64_t strides[2];
  dlpack::Tensor tensor{.shape = shape, .strides = strides};
  const Layout array = layout({ElementKind::bfloat, 0, 2}, {3, 5}, {2, 12});
  dlpack::describe(array, tensor);
  EXPECT_EQ(static_cast<int>(tensor.dtype.code), 4);
  EXPECT_EQ(strides[1], 6);
  EXPECT_EQ(text(dlpack::layout_of(tensor)), text(array));

  strides[0] = -1;
  EXPECT_EQ(dlpack::layout_of(tensor).strides[0], -2);
  strides[0] = (int64_t{1} << 62) - 1;
  EXPECT_TRUE(refuses("overflows", [&] { dlpack::layout_of(tensor); }));
  EXPECT_TRUE(refuses("negative", [&] { dlpack::describe(layout(kFloat, {2}, {-4}), tensor); }));
  EXPECT_TRUE(refuses("whole number", [&] { dlpack::describe(layout(kFloat, {2}, {6}), tensor); }));
  EXPECT_TRUE(refuses("no type", [&] {
    dlpack::describe(layout({ElementKind::record, 0, 4}, {2}), tensor);
  }));

  tensor = {.ndim = 2, .dtype = {dlpack::TypeCode::floating, 32, 4}, .shape = shape};
  EXPECT_EQ(text(dlpack::layout_of(tensor)), "16-byte struct array of shape (3, 5)");
  tensor.dtype = {dlpack::TypeCode::signed_integer, 4, 1};
  EXPECT_TRUE(refuses("4 bits", [&] { dlpack::layout_of(tensor); }));
}

}  // namespace
}  // namespace gpucore
