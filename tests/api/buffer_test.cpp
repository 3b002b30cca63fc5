#include <atomic>
#include <cstring>

#include "tests/api/fixture/fixture.hpp"

namespace gpucore::test {
namespace {

using Bytes = std::vector<uint8_t>;

Bytes random_bytes(size_t count, uint32_t seed) {
  const Words words = random_words(count, seed);
  return {words.begin(), words.end()};
}

gpucore_pointer_info pointer_info(uint64_t address) {
  gpucore_pointer_info info{sizeof info};
  must(gpucore_pointer_get_info(address, &info));
  return info;
}

using BufferTest = DeviceTest;

TEST_F(BufferTest, IsAlignedAndHasTheSizeAskedFor) {
  for (const uint64_t size : {1UL, 255UL, 256UL, 257UL, 100'000UL, 3 * kMiB + 1}) {
    const Buffer buffer = allocate(stream, size);
    gpucore_buffer_info described{sizeof described};
    ASSERT_OK(gpucore_buffer_get_info(buffer, &described));
    EXPECT_EQ(described.size, size);
    EXPECT_EQ(described.address % 256, 0U);
    EXPECT_EQ(described.device, info.device);
    EXPECT_EQ(described.flags, 0U);
    const gpucore_pointer_info last = pointer_info(described.address + size - 1);
    EXPECT_EQ(last.kind, GPUCORE_POINTER_DEVICE);
    EXPECT_EQ(last.device, info.device);
  }
}

TEST_F(BufferTest, AZeroedOneIsZeroEvenWhereItsBlockIsReused) {
  for (const uint64_t size : {4UL, 4000UL, 2 * kMiB}) {
    fill(stream, allocate(stream, size), 0xDEADBEEF);
    EXPECT_TRUE(same_words(download(stream, allocate(stream, size, GPUCORE_MEMORY_ZEROED)), Words(size / 4)));
  }
}

TEST_F(BufferTest, AnEmptyOneGoesEverywhereAndDoesNothing) {
  const Buffer empty = allocate(stream, 0, GPUCORE_MEMORY_ZEROED);
  EXPECT_EQ(size_of(empty), 0U);
  EXPECT_OK(gpucore_stream_upload(stream, empty, 0, nullptr, 0, patient()));
  EXPECT_OK(gpucore_stream_download(stream, nullptr, empty, 0, 0, patient()));
  EXPECT_OK(gpucore_stream_upload_async(stream, empty, 0, nullptr, 0));
  EXPECT_OK(gpucore_stream_download_async(stream, nullptr, empty, 0, 0));
  EXPECT_OK(gpucore_stream_copy_buffer(stream, empty, 0, empty, 0, 0));
  fill(stream, empty, 1);
  affine(stream, empty, empty, 1, 1);
  EXPECT_FAILS(gpucore_stream_upload(stream, empty, 0, "x", 1, patient()), ARGUMENT);
  synchronize(stream);
}

TEST_F(BufferTest, FillRepeatsAPatternOfAnySizeAtAnyOffset) {
  for (const uint32_t width : {1, 2, 3, 4, 8, 12, 16, 32, 100}) {
    for (const uint64_t offset : {0, 1, 2, 64}) {
      const uint64_t size = width * 37UL;
      const Bytes pattern = random_bytes(width, width);
      Bytes expected = random_bytes(offset + size + 5, 1);
      const Buffer buffer = upload(stream, expected);
      ASSERT_OK(gpucore_stream_fill_buffer(stream, buffer, offset, size, pattern.data(), width));
      for (uint64_t at = 0; at < size; ++at) expected[offset + at] = pattern[at % width];
      EXPECT_EQ(download<uint8_t>(stream, buffer), expected) << width << " bytes at " << offset;
    }
  }
}

TEST_F(BufferTest, ACopyWithinOneReadsTheSourceFirst) {
  const std::pair<uint64_t, uint64_t> shifts[] = {{0, 1}, {1, 0}, {7, 7}, {0, 5000}, {4999, 0}, {256, 0}};
  for (const auto& [to, from] : shifts) {
    Bytes expected = random_bytes(10'000, 2);
    const Buffer buffer = upload(stream, expected);
    ASSERT_OK(gpucore_stream_copy_buffer(stream, buffer, to, buffer, from, 5000));
    std::memmove(&expected[to], &expected[from], 5000);
    EXPECT_TRUE(download<uint8_t>(stream, buffer) == expected) << "to " << to << " from " << from;
  }
}

TEST_F(BufferTest, ARangeOutsideOneIsRefusedAndChangesNothing) {
  const Words contents = random_words(25, 3);
  const Buffer buffer = upload(stream, contents);
  const Buffer large = allocate(stream, 1000);
  const Pinned host = pin(1000);
  const std::pair<uint64_t, uint64_t> ranges[] = {
      {0, 101}, {100, 1}, {101, 0}, {UINT64_MAX, 2}, {2, UINT64_MAX}};
  for (const auto& [offset, size] : ranges) {
    SCOPED_TRACE(std::to_string(size) + " bytes at " + std::to_string(offset));
    EXPECT_FAILS(gpucore_stream_upload(stream, buffer, offset, host.data, size, patient()), ARGUMENT, "100");
    EXPECT_FAILS(gpucore_stream_download(stream, host.data, buffer, offset, size, patient()), ARGUMENT,
                 "100");
    EXPECT_FAILS(gpucore_stream_upload_async(stream, buffer, offset, host.data, size), ARGUMENT, "100");
    EXPECT_FAILS(gpucore_stream_download_async(stream, host.data, buffer, offset, size), ARGUMENT, "100");
    EXPECT_FAILS(gpucore_stream_copy_buffer(stream, buffer, offset, large, 0, size), ARGUMENT, "100");
    EXPECT_FAILS(gpucore_stream_copy_buffer(stream, large, 0, buffer, offset, size), ARGUMENT, "100");
    EXPECT_FAILS(gpucore_stream_fill_buffer(stream, buffer, offset, size, "x", 1), ARGUMENT, "100");
  }
  EXPECT_FAILS(gpucore_stream_fill_buffer(stream, buffer, 0, 10, "abcd", 4), ARGUMENT, "10", "4");
  EXPECT_FAILS(gpucore_stream_fill_buffer(stream, buffer, 0, 10, "", 0), ARGUMENT);
  EXPECT_EQ(download(stream, buffer), contents);
}

TEST_F(BufferTest, OffsetsPastFourGibibytesAreExact) {
  if (info.memory < 6 * kGiB) GTEST_SKIP() << "needs a device with 6 GiB";
  const Pool pool = new_pool();
  const Buffer huge = allocate(stream, 5 * kGiB, 0, pool);
  const Buffer gathered = allocate(stream, 20);
  for (uint32_t step = 0; step < 5; ++step) {
    ASSERT_OK(gpucore_stream_upload(stream, huge, step * kGiB + 3, &step, 4, patient()));
  }
  ASSERT_OK(gpucore_stream_fill_buffer(stream, huge, 4 * kGiB + 4, 1, "\x01", 1));
  for (uint64_t step = 0; step < 5; ++step) {
    ASSERT_OK(gpucore_stream_copy_buffer(stream, gathered, 4 * step, huge, step * kGiB + 3, 4));
  }
  EXPECT_EQ(download(stream, gathered), (Words{0, 1, 2, 3, 0x104}));
}

TEST_F(BufferTest, AnAdoptedOneIsGivenBackAfterItsWork) {
  const Buffer owner = upload(stream, Words{1, 2, 3, 4});
  std::atomic<int> releases = 0;
  const gpucore_adopt_options options{sizeof options, 0,
                                      [](void* data) { ++*static_cast<std::atomic<int>*>(data); }, &releases};
  Buffer adopted;
  ASSERT_OK(gpucore_buffer_adopt(context, address_of(owner) + 4, 8, &options, adopted.out()));
  Gate gate = hold(stream);
  affine(stream, adopted, adopted, 10, 0);
  adopted.reset();
  const gpucore_wait_options brief{sizeof brief, 5'000'000};
  EXPECT_FAILS(gpucore_context_synchronize(context, &brief), TIMEOUT);
  EXPECT_EQ(releases, 0);
  gate.open();
  settle();
  EXPECT_EQ(releases, 1);
  EXPECT_EQ(download(stream, owner), (Words{1, 20, 30, 4}));
}

TEST_F(BufferTest, OnlyDeviceMemoryCanBeAdopted) {
  const gpucore_adopt_options options{sizeof options, 0, [](void*) { ADD_FAILURE() << "nothing was lent"; }};
  const Words ordinary(4);
  const Buffer real = allocate(stream, 16);
  Buffer adopted;
  EXPECT_FAILS(gpucore_buffer_adopt(context, reinterpret_cast<uintptr_t>(ordinary.data()), 16, &options,
                                    adopted.out()),
               ARGUMENT);
  EXPECT_FAILS(gpucore_buffer_adopt(context, address_of(real), UINT64_MAX, &options, adopted.out()),
               ARGUMENT);
  settle();
}

TEST_F(BufferTest, AReadOnlyOneIsNeverWritten) {
  const Buffer owner = upload(stream, Words{5});
  const gpucore_adopt_options options{sizeof options, GPUCORE_MEMORY_READ_ONLY};
  Buffer adopted;
  ASSERT_OK(gpucore_buffer_adopt(context, address_of(owner), 4, &options, adopted.out()));
  const Buffer other = allocate(stream, 4);
  const Pinned host = pin(4);
  EXPECT_FAILS(gpucore_stream_upload(stream, adopted, 0, "abcd", 4, patient()), ARGUMENT, "read-only");
  EXPECT_FAILS(gpucore_stream_upload_async(stream, adopted, 0, host.data, 4), ARGUMENT, "read-only");
  EXPECT_FAILS(gpucore_stream_fill_buffer(stream, adopted, 0, 4, "x", 1), ARGUMENT, "read-only");
  EXPECT_FAILS(gpucore_stream_copy_buffer(stream, adopted, 0, other, 0, 4), ARGUMENT, "read-only");
  affine(stream, other, adopted, 2, 0);
  EXPECT_EQ(download(stream, other), Words{10});
  EXPECT_EQ(download(stream, adopted), Words{5});
}

TEST_F(BufferTest, AConsumerThatItIsSharedWithSeesFinishedData) {
  const Stream consumer = new_stream();
  uint64_t native = 0;
  ASSERT_OK(gpucore_stream_get_native(consumer, &native));
  const Buffer result = allocate(consumer, 4);
  Buffer shared = upload(stream, Words{6});
  Gate gate = hold(stream);
  affine(stream, shared, shared, 7, 0);
  ASSERT_OK(gpucore_buffer_share(shared, native));
  ASSERT_OK(launch(consumer, affine_kernel, covering(1),
                   {gpucore_arg_buffer(result), gpucore_arg_address(address_of(shared)), gpucore_arg_uint(1),
                    gpucore_arg_uint(0), gpucore_arg_uint(1)}));
  EXPECT_FALSE(is_done(consumer));
  gate.open();
  EXPECT_EQ(download(consumer, result), Words{42});
}

TEST_F(BufferTest, OrdinaryMemoryAndNoMemoryBelongToNoDevice) {
  const int local = 0;
  for (const uint64_t address : {reinterpret_cast<uintptr_t>(&local), 0UL, UINT64_MAX}) {
    EXPECT_EQ(pointer_info(address).kind, GPUCORE_POINTER_ORDINARY);
    EXPECT_EQ(pointer_info(address).device, GPUCORE_NO_DEVICE);
  }
}

using PoolTest = DeviceTest;

TEST_F(PoolTest, StatsFollowAllocationReleaseAndTrim) {
  const Pool pool = new_pool();
  EXPECT_EQ(stats_of(pool).reserved, 0U);
  EXPECT_EQ(stats_of(pool).limit, GPUCORE_UNLIMITED);
  EXPECT_EQ(stats_of(pool).release_threshold, GPUCORE_UNLIMITED);

  Buffer small = allocate(stream, 1000, 0, pool);
  Buffer large = allocate(stream, 5 * kMiB, 0, pool);
  EXPECT_EQ(stats_of(pool).used, 5 * kMiB + 1000);
  small.reset();
  gpucore_pool_stats stats = stats_of(pool);
  EXPECT_EQ(stats.used, 5 * kMiB);
  EXPECT_GE(stats.cached, 1000U);
  EXPECT_GE(stats.reserved, stats.used + stats.cached);

  large.reset();
  ASSERT_OK(gpucore_pool_trim(pool, 0, patient()));
  stats = stats_of(pool);
  EXPECT_EQ(stats.used, 0U);
  EXPECT_EQ(stats.cached, 0U);
  EXPECT_EQ(stats.reserved, 0U);
  EXPECT_GE(stats.peak_used, 5 * kMiB + 1000);
  EXPECT_GE(stats.peak_reserved, stats.peak_used);
}

TEST_F(PoolTest, TheDefaultOneServesAllocationsThatNameNone) {
  Pool pool;
  ASSERT_OK(gpucore_context_get_pool(context, pool.out()));
  const uint64_t before = stats_of(pool).used;
  Buffer buffer;
  ASSERT_OK(gpucore_stream_allocate(stream, 4321, nullptr, buffer.out()));
  EXPECT_EQ(stats_of(pool).used, before + 4321);
}

TEST_F(PoolTest, AReleasedBlockServesItsStreamAgainWithoutAWait) {
  const Pool pool = new_pool();
  const uint64_t first = address_of(allocate(stream, 4096, 0, pool));
  const Gate gate = hold(stream);
  for (int round = 0; round < 3; ++round) {
    const Buffer buffer = allocate(stream, 4096, 0, pool);
    fill(stream, buffer, 1);
    EXPECT_EQ(address_of(buffer), first);
  }
}

TEST_F(PoolTest, ALimitRefusesWhatWouldExceedItAndLosesNothing) {
  const Pool pool = new_pool(4 * kMiB);
  Buffer held = allocate(stream, 3 * kMiB, 0, pool);
  const gpucore_allocate_options options{sizeof options, 0, pool, patient()};
  Buffer refused;
  EXPECT_FAILS(gpucore_stream_allocate(stream, 2 * kMiB, &options, refused.out()), OUT_OF_MEMORY, "2.00 MiB",
               "3.00 MiB", "4.00 MiB");
  EXPECT_EQ(stats_of(pool).used, 3 * kMiB);
  held.reset();
  held = allocate(stream, 4 * kMiB, 0, pool);
  ASSERT_OK(gpucore_pool_set_limit(pool, GPUCORE_UNLIMITED));
  EXPECT_EQ(size_of(allocate(stream, 2 * kMiB, 0, pool)), 2 * kMiB);
}

TEST_F(PoolTest, ASizeThatCannotBeHadIsOutOfMemory) {
  for (const uint64_t size : {info.memory + 1, uint64_t{1} << 61}) {
    Buffer refused;
    EXPECT_FAILS(gpucore_stream_allocate(stream, size, nullptr, refused.out()), OUT_OF_MEMORY) << size;
  }
  Buffer refused;
  EXPECT_FAILS(gpucore_stream_allocate(stream, UINT64_MAX, nullptr, refused.out()), ARGUMENT, "-1",
               "negative");
  EXPECT_EQ(download(stream, upload(stream, Words{1})), Words{1});
}

TEST_F(PoolTest, MoreThanIsFreeIsRefusedWithoutFillingTheDevice) {
  const Buffer held = allocate(stream, 4 * kMiB);
  const Pool pool = new_pool();
  const gpucore_allocate_options options{sizeof options, 0, pool, patient()};
  Buffer refused;
  EXPECT_FAILS(gpucore_stream_allocate(stream, info.memory, &options, refused.out()), OUT_OF_MEMORY, "free");
  EXPECT_EQ(stats_of(pool).peak_reserved, 0U);
}

TEST_F(PoolTest, BadOptionsAreRefused) {
  const Pool pinned = pinned_pool();
  const gpucore_allocate_options from_pinned{sizeof from_pinned, 0, pinned};
  const gpucore_allocate_options portable{sizeof portable, GPUCORE_MEMORY_PORTABLE};
  Buffer refused;
  EXPECT_FAILS(gpucore_stream_allocate(stream, 1, &from_pinned, refused.out()), ARGUMENT, "pinned");
  EXPECT_FAILS(gpucore_stream_allocate(stream, 1, &portable, refused.out()), ARGUMENT, "flag");
}

TEST_F(PoolTest, AThresholdGivesMemoryBackUnasked) {
  const Pool pool = new_pool();
  ASSERT_OK(gpucore_pool_set_release_threshold(pool, 0));
  EXPECT_EQ(stats_of(pool).release_threshold, 0U);
  for (const uint64_t size : {kKiB, kMiB, 64 * kMiB}) allocate(stream, size, 0, pool);
  settle();
  EXPECT_GE(stats_of(pool).peak_reserved, 64 * kMiB);
  EXPECT_EQ(stats_of(pool).reserved, 0U);
}

TEST_F(PoolTest, AThresholdBoundsTheCachesOfAllStreamsTogether) {
  const Pool pool = new_pool();
  ASSERT_OK(gpucore_pool_set_release_threshold(pool, 8 * kMiB));
  std::vector<Stream> streams;
  for (int count = 0; count < 8; ++count) allocate(streams.emplace_back(new_stream()), 4 * kMiB, 0, pool);
  settle();
  EXPECT_EQ(stats_of(pool).cached, 8 * kMiB);
  ASSERT_OK(gpucore_pool_set_release_threshold(pool, 6 * kMiB));
  settle();
  EXPECT_LE(stats_of(pool).cached, 6 * kMiB);
}

TEST_F(PoolTest, TrimKeepsWhatIsUsedAndWaitsForWhatIsStillNamed) {
  const Pool pool = new_pool();
  const Buffer kept = allocate(stream, 4, 0, pool);
  fill(stream, kept, 11);
  Buffer named = allocate(stream, 128 * kMiB, 0, pool);
  Gate gate = hold(stream);
  ASSERT_OK(gpucore_stream_fill_buffer(stream, named, 0, 4, "x", 1));
  named.reset();
  const gpucore_wait_options brief{sizeof brief, 5'000'000};
  EXPECT_FAILS(gpucore_pool_trim(pool, 0, &brief), TIMEOUT);
  gate.open();
  ASSERT_OK(gpucore_pool_trim(pool, 0, patient()));
  EXPECT_LT(stats_of(pool).reserved, 128 * kMiB);
  EXPECT_EQ(download(stream, kept), Words{11});
}

TEST_F(PoolTest, AMillionRandomAllocationsStayFlatAndTrimReturnsAll) {
  const Pool pool = new_pool();
  const gpucore_allocate_options options{sizeof options, 0, pool, patient()};
  const Stream other = new_stream();
  std::vector<gpucore_buffer> slots(64);
  uint64_t early_peak = 0;
  for (uint32_t round = 0; round < 10; ++round) {
    for (const uint32_t draw : random_words(100'000 / kSlowdown, round)) {
      gpucore_buffer& slot = slots[draw % slots.size()];
      if (slot.id != 0) must(gpucore_buffer_release(slot));
      const uint64_t most = draw >> 24 == 0 ? 8 * kMiB : 8 * kKiB;
      must(gpucore_stream_allocate((draw & 64) != 0 ? stream : other, 1 + (draw >> 7) % most, &options,
                                   &slot));
    }
    settle();
    if (round == 1) early_peak = stats_of(pool).peak_reserved;
  }
  EXPECT_LE(stats_of(pool).peak_reserved, early_peak + early_peak / 4 + 64 * kMiB);
  for (const gpucore_buffer slot : slots) EXPECT_OK(gpucore_buffer_release(slot));
  ASSERT_OK(gpucore_pool_trim(pool, 0, patient()));
  EXPECT_EQ(stats_of(pool).reserved, 0U);
}

}  // namespace
}  // namespace gpucore::test
