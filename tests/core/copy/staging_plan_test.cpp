#include "core/copy/staging_plan.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "core/copy/host_copy.hpp"

namespace gpucore {
namespace {

TEST(StagingPlan, KeepsWithinItsThreadsAndItsSlot) {
  for (uint64_t size = 1; size < 64 * kGiB; size += size / 3 + 1) {
    for (const unsigned most : {1U, 2U, 12U, 256U}) {
      const StagingPlan plan = plan_staging(size, most, 0x7f0000123456);
      EXPECT_GE(plan.threads, 1U);
      EXPECT_LE(plan.threads, std::min<uint64_t>(most, divide_up(size, plan.chunk))) << size;
      EXPECT_LE(plan.chunk, kStagingSlot);
      EXPECT_LT(plan.skew, plan.chunk);
    }
  }
}

TEST(StagingPlan, StartsChunksOnHugePages) {
  const uint64_t address = 0x7f0000123456;
  const StagingPlan plan = plan_staging(kGiB, 12, address);
  EXPECT_EQ((address + plan.chunk - plan.skew) % (2 * kMiB), 0U);
}

TEST(HostCopy, WritesJustTheRangeAtAnyAlignment) {
  std::vector<unsigned char> source(70'000);
  for (size_t at = 0; at < source.size(); ++at) source[at] = static_cast<unsigned char>(at % 251 + 1);
  for (const size_t size : {0, 1, 63, 16'384, 16'447, 65'537}) {
    for (const size_t shift : {0, 1, 17, 64}) {
      std::vector<unsigned char> copied(source.size());
      std::vector<unsigned char> expected(source.size());
      copy_past_cache(copied.data() + shift, source.data() + 3, size);
      std::copy_n(source.data() + 3, size, expected.data() + shift);
      EXPECT_EQ(copied, expected) << size << " bytes at " << shift;
    }
  }
}

}  // namespace
}  // namespace gpucore
