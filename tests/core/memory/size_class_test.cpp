#include "core/memory/size_class.hpp"

#include <gtest/gtest.h>

namespace gpucore {
namespace {

TEST(SizeClass, IsDenseAlignedAndWastesAtMostAnEighth) {
  SizeClass previous = size_class_of(1);
  EXPECT_EQ(previous.index, 0U);
  EXPECT_EQ(previous.size, 256U);
  while (previous.size < uint64_t{1} << 40) {
    const uint64_t smallest = previous.size + 1;
    const SizeClass next = size_class_of(smallest);
    ASSERT_EQ(next.index, previous.index + 1);
    ASSERT_EQ(size_class_of(next.size).index, next.index);
    ASSERT_EQ(next.size % 256, 0U);
    ASSERT_LE(next.size - smallest, std::max<uint64_t>(255, smallest / 8));
    previous = next;
  }
}

}  // namespace
}  // namespace gpucore
