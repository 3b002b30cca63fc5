#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>

#include "tests/api/fixture/fixture.hpp"

namespace gpucore::test {
namespace {

gpucore_pointer_info info_at(const void* data) {
  gpucore_pointer_info info{sizeof info};
  must(gpucore_pointer_get_info(reinterpret_cast<uintptr_t>(data), &info));
  return info;
}

gpucore_array host_words(void* data, int64_t count) {
  gpucore_array array;
  must(gpucore_array_init(&array, gpucore_type_of(GPUCORE_KIND_UINT, 4), &count, 1, nullptr));
  array.host = data;
  return array;
}

// Triples three words in place, with a kernel that reaches them on the host.
gpucore_error* triple_on_host(gpucore_stream stream, gpucore_kernel affine, void* data) {
  const gpucore_array array = host_words(data, 3);
  return launch(stream, affine, covering(3),
                {gpucore_arg_array(&array), gpucore_arg_array(&array), gpucore_arg_uint(3),
                 gpucore_arg_uint(0), gpucore_arg_uint(3)});
}

class Mapping {
 public:
  explicit Mapping(uint64_t size, int protection = PROT_READ | PROT_WRITE, int file = -1)
      : size_(size),
        data_(mmap(nullptr, size, protection, file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0)) {
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(data_, size_); }

  char* at(uint64_t offset = 0) const { return static_cast<char*>(data_) + offset; }

 private:
  uint64_t size_;
  void* data_;
};

class PinnedTest : public DeviceTest {
 protected:
  PinnedTest() {
    settle();
    must(gpucore_pool_trim(pool, 0, patient()));
    before = stats_of(pool);
  }
  ~PinnedTest() override {
    EXPECT_OK(gpucore_pool_set_limit(pool, before.limit));
    EXPECT_OK(gpucore_pool_set_release_threshold(pool, before.release_threshold));
  }

  const Pool pool = pinned_pool();
  gpucore_pool_stats before{};
};

TEST_F(PinnedTest, FlagsCanBeReadBackAtAnyAddressOfABlock) {
  for (uint32_t flags = 0; flags < 8; ++flags) {
    const Pinned block = pin(1000, flags);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(block.data) % 256, 0U);
    for (const uint64_t offset : {0, 999}) {
      const gpucore_pointer_info found = info_at(block.as<char>() + offset);
      EXPECT_EQ(found.kind, GPUCORE_POINTER_PINNED);
      EXPECT_EQ(found.device, info.device);
      EXPECT_EQ(found.flags, flags);
    }
  }
  Pinned refused;
  EXPECT_FAILS(gpucore_pinned_allocate(context, 1, GPUCORE_MEMORY_READ_ONLY, nullptr, refused.handle.out(),
                                       &refused.data),
               ARGUMENT, "flag");
}

TEST_F(PinnedTest, BlocksAreReusedAndZeroedOnRequest) {
  for (const uint64_t size : {100UL, 5 * kMiB}) {
    Pinned first = pin(size);
    std::memset(first.data, 1, size);
    const uint64_t reserved = stats_of(pool).reserved;
    first.handle.reset();
    const Pinned second = pin(size, GPUCORE_MEMORY_ZEROED);
    EXPECT_EQ(stats_of(pool).reserved, reserved);
    EXPECT_EQ(std::count(second.as<char>(), second.as<char>() + size, 0), static_cast<int64_t>(size));
  }
}

TEST_F(PinnedTest, LiveBlocksNeverOverlap) {
  std::vector<std::pair<Pinned, Words>> slots(40);
  for (const uint32_t draw : random_words(1000, 1)) {
    auto& [block, contents] = slots[draw % slots.size()];
    ASSERT_TRUE(std::equal(contents.begin(), contents.end(), block.as<uint32_t>()));
    contents = random_words((draw >> 8) % 3000, draw);
    block = pin(contents.size() * 4);
    std::copy(contents.begin(), contents.end(), block.as<uint32_t>());
  }
}

TEST_F(PinnedTest, ALargeBlockCostsWhatWasAskedAndTrimReturnsIt) {
  const uint64_t size = (is_cpu() ? 64 * kMiB : kGiB) + 4 * kKiB;
  Pinned block = pin(size);
  block.as<char>()[size - 1] = 'z';
  const Buffer last = allocate(stream, 1);
  ASSERT_OK(gpucore_stream_upload_async(stream, last, 0, block.as<char>() + size - 1, 1));
  EXPECT_EQ(stats_of(pool).used, before.used + size);
  EXPECT_GE(stats_of(pool).reserved, before.reserved + size);
  EXPECT_LE(stats_of(pool).reserved, before.reserved + size + 2 * kMiB);
  block.handle.reset();
  ASSERT_OK(gpucore_pool_trim(pool, 0, patient()));
  EXPECT_EQ(stats_of(pool).reserved, before.reserved);
  EXPECT_GE(stats_of(pool).peak_used, size);
  EXPECT_EQ(download<char>(stream, last), std::vector{'z'});
}

TEST_F(PinnedTest, ACapRefusesWhatWouldExceedItAndLosesNothing) {
  ASSERT_OK(gpucore_pool_set_limit(pool, 8 * kMiB));
  Pinned held = pin(6 * kMiB);
  Pinned refused;
  for (const uint64_t size : {3 * kMiB, uint64_t{1} << 61}) {
    EXPECT_FAILS(gpucore_pinned_allocate(context, size, 0, patient(), refused.handle.out(), &refused.data),
                 OUT_OF_MEMORY, "8.00 MiB");
  }
  EXPECT_EQ(stats_of(pool).used, before.used + 6 * kMiB);
  held.handle.reset();
  EXPECT_NE(pin(7 * kMiB).data, nullptr);
}

TEST_F(PinnedTest, SizesThatOverflowAreRefused) {
  Pinned refused;
  for (const uint64_t size : {uint64_t{1} << 62, UINT64_MAX - 4095, UINT64_MAX}) {
    EXPECT_FAILS(gpucore_pinned_allocate(context, size, 0, patient(), refused.handle.out(), &refused.data),
                 ARGUMENT, "overflow");
  }
  EXPECT_EQ(stats_of(pool).used, before.used);
}

TEST_F(PinnedTest, AThresholdGivesMemoryBackUnasked) {
  ASSERT_OK(gpucore_pool_set_release_threshold(pool, 0));
  pin(8 * kMiB);
  settle();
  EXPECT_EQ(stats_of(pool).reserved, before.reserved);
}

TEST_F(PinnedTest, KernelsTakeOnlyMappedBlocks) {
  const Pinned mapped = pin(16, GPUCORE_MEMORY_MAPPED);
  auto* words = mapped.as<uint32_t>();
  std::fill_n(words, 4, 5);
  ASSERT_OK(triple_on_host(stream, affine_kernel, words + 1));
  synchronize(stream);
  EXPECT_EQ(Words(words, words + 4), (Words{5, 15, 15, 15}));
  EXPECT_FAILS(triple_on_host(stream, affine_kernel, words + 2), ARGUMENT);
  EXPECT_FAILS(triple_on_host(stream, affine_kernel, pin(16).data), ARGUMENT, "mapped");
}

using RegistrationTest = DeviceTest;

TEST_F(RegistrationTest, PinsInPlaceUntilItsRelease) {
  Words words = random_words(100'000, 1);
  const Words expected = affine_of(words, 3, 1);
  Registration registration = register_memory(words.data(), 400'000, GPUCORE_MEMORY_PORTABLE);
  EXPECT_EQ(info_at(&words.back()).kind, GPUCORE_POINTER_REGISTERED);
  EXPECT_EQ(info_at(&words.back()).flags, GPUCORE_MEMORY_PORTABLE);
  EXPECT_EQ(info_at(&words.back()).device, info.device);

  const Buffer buffer = allocate(stream, 400'000);
  ASSERT_OK(gpucore_stream_upload_async(stream, buffer, 0, words.data(), 400'000));
  affine(stream, buffer, buffer, 3, 1);
  ASSERT_OK(gpucore_stream_download_async(stream, words.data(), buffer, 0, 400'000));
  registration.reset();
  EXPECT_TRUE(same_words(words, expected));
  EXPECT_EQ(info_at(words.data()).kind, GPUCORE_POINTER_ORDINARY);
}

TEST_F(RegistrationTest, NeighboursOnOnePageAreApartAndAnOverlapIsNamed) {
  const Mapping page(4096);
  std::memset(page.at(108), 'b', 32);
  Registration first = register_memory(page.at(8), 100);
  const Registration second = register_memory(page.at(108), 32);
  Registration third;
  EXPECT_FAILS(gpucore_registration_create(context, page.at(50), 70, 0, third.out()), ARGUMENT, "overlap");
  EXPECT_FAILS(gpucore_registration_create(context, page.at(0), 4096, 0, third.out()), ARGUMENT, "overlap");
  first.reset();
  EXPECT_EQ(info_at(page.at(107)).kind, GPUCORE_POINTER_ORDINARY);
  const Buffer buffer = allocate(stream, 32);
  ASSERT_OK(gpucore_stream_upload_async(stream, buffer, 0, page.at(108), 32));
  EXPECT_EQ(download<char>(stream, buffer), std::vector(32, 'b'));
}

TEST_F(RegistrationTest, ARangeThatIsOnlyPartlyRegisteredIsCopiedRight) {
  for (const uint64_t size : {12 * kKiB, 12 * kMiB}) {
    const Words expected = random_words(size / 4, 2);
    const std::pair<uint64_t, uint64_t> parts[] = {
        {0, size / 3}, {size / 3, size / 3}, {size / 3, size - size / 3}};
    for (const auto& [start, length] : parts) {
      const Mapping host(size);
      std::memcpy(host.at(), expected.data(), size);
      const Registration registration = register_memory(host.at(start), length);
      const Buffer buffer = allocate(stream, size);
      ASSERT_OK(gpucore_stream_upload(stream, buffer, 0, host.at(), size, patient()));
      std::memset(host.at(), 0, size);
      ASSERT_OK(gpucore_stream_download(stream, host.at(), buffer, 0, size, patient()));
      EXPECT_EQ(std::memcmp(host.at(), expected.data(), size), 0)
          << length << " of " << size << " at " << start;
      EXPECT_FAILS(gpucore_stream_upload_async(stream, buffer, 0, host.at(), size), ARGUMENT);
    }
  }
}

TEST_F(RegistrationTest, AReadOnlyFileMappingCanBeUploadedButNotDownloadedInto) {
  if (attribute("read_only_host_register_supported") == 0)
    GTEST_SKIP() << "the device cannot pin read-only memory";
  const Words contents = random_words(4096, 3);
  std::FILE* file = std::tmpfile();
  ASSERT_EQ(write(fileno(file), contents.data(), 16384), 16384);
  const Mapping mapping(16384, PROT_READ, fileno(file));
  std::fclose(file);

  Registration registration;
  EXPECT_FAILS(gpucore_registration_create(context, mapping.at(), 16384, 0, registration.out()), ARGUMENT,
               "read-only");
  registration = register_memory(mapping.at(), 16384, GPUCORE_MEMORY_READ_ONLY | GPUCORE_MEMORY_MAPPED);
  const Buffer buffer = allocate(stream, 16384);
  ASSERT_OK(gpucore_stream_upload_async(stream, buffer, 0, mapping.at(), 16384));
  EXPECT_EQ(download(stream, buffer), contents);
  EXPECT_FAILS(gpucore_stream_download(stream, mapping.at(), buffer, 0, 16384, patient()), ARGUMENT,
               "read-only");
  EXPECT_FAILS(gpucore_stream_download_async(stream, mapping.at(4), buffer, 0, 4), ARGUMENT, "read-only");
  EXPECT_FAILS(triple_on_host(stream, affine_kernel, mapping.at()), ARGUMENT, "read-only");
}

TEST_F(RegistrationTest, KernelsTakeMappedMemory) {
  Words words{1, 2, 3};
  Registration registration = register_memory(words.data(), 12, GPUCORE_MEMORY_MAPPED);
  ASSERT_OK(triple_on_host(stream, affine_kernel, words.data()));
  registration.reset();
  EXPECT_EQ(words, (Words{3, 6, 9}));
  EXPECT_FAILS(triple_on_host(stream, affine_kernel, words.data()), ARGUMENT, "host");
}

TEST_F(RegistrationTest, WhatIsNotTheCallersMemoryIsRefused) {
  const Mapping page(4096);
  const Mapping forbidden(4096, PROT_NONE);
  const Pinned pinned = pin(4096);
  Registration refused;
  EXPECT_FAILS(gpucore_registration_create(context, nullptr, 16, 0, refused.out()), ARGUMENT, "null");
  EXPECT_FAILS(gpucore_registration_create(context, page.at(), UINT64_MAX, 0, refused.out()), ARGUMENT);
  EXPECT_FAILS(gpucore_registration_create(context, page.at(), 16, GPUCORE_MEMORY_ZEROED, refused.out()),
               ARGUMENT, "flag");
  EXPECT_FAILS(gpucore_registration_create(context, forbidden.at(), 16, 0, refused.out()), ARGUMENT);
  EXPECT_FAILS(gpucore_registration_create(context, pinned.data, 16, 0, refused.out()), ARGUMENT, "overlap");
  register_memory(page.at(), 4096);
}

TEST_F(RegistrationTest, AReleaseThatTimesOutKeepsIt) {
  Words words{0};
  const Buffer buffer = upload(stream, Words{8});
  Registration registration = register_memory(words.data(), 4);
  Gate gate = hold(stream);
  ASSERT_OK(gpucore_stream_download_async(stream, words.data(), buffer, 0, 4));
  EXPECT_FAILS(gpucore_registration_release(registration, &kBrief), TIMEOUT);
  EXPECT_EQ(info_at(words.data()).kind, GPUCORE_POINTER_REGISTERED);
  ASSERT_OK(gpucore_stream_download_async(stream, words.data(), buffer, 0, 4));
  gate.open();
  registration.reset();
  EXPECT_EQ(words, Words{8});
}

TEST_F(RegistrationTest, AnAsynchronousReleaseCallsBackWhenTheMemoryIsFree) {
  struct Lent {
    uint32_t word = 0;
    std::atomic<uint32_t> seen_at_release = 0;
  } lent;
  const auto released = [](void* data) {
    auto& state = *static_cast<Lent*>(data);
    EXPECT_EQ(info_at(&state.word).kind, GPUCORE_POINTER_ORDINARY);
    state.seen_at_release += state.word;
  };
  const Buffer buffer = upload(stream, Words{8});
  Registration registration = register_memory(&lent.word, 4);
  Gate gate = hold(stream);
  ASSERT_OK(gpucore_stream_download_async(stream, &lent.word, buffer, 0, 4));
  ASSERT_OK(gpucore_registration_release_async(registration.take(), released, &lent));
  EXPECT_FALSE(is_done(stream));
  gate.open();
  settle();
  EXPECT_EQ(lent.seen_at_release, 8U);
}

}  // namespace
}  // namespace gpucore::test
