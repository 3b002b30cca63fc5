// A program built against an older header passes shorter structs, and one built against a newer, longer ones.

#include <gpucore/gpucore.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstring>

namespace {

int32_t kind_of(gpucore_error* error) {
  const int32_t kind = gpucore_error_kind(error);
  gpucore_error_release(error);
  return kind;
}

template <class Struct>
struct Longer {
  Struct known = {sizeof(Longer)};
  uint64_t later_field = 0;
};

class StructSize : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(kind_of(gpucore_context_open(GPUCORE_CPU_DEVICE, &context_)), 0);
    ASSERT_EQ(kind_of(gpucore_context_get_default_stream(context_, &stream_)), 0);
  }
  void TearDown() override {
    EXPECT_EQ(kind_of(gpucore_stream_release(stream_)), 0);
    EXPECT_EQ(kind_of(gpucore_context_release(context_)), 0);
  }

  uint64_t limit_of_new_pool(const gpucore_pool_options& options) {
    gpucore_pool pool = {};
    gpucore_pool_stats stats = {sizeof stats};
    EXPECT_EQ(kind_of(gpucore_pool_create(context_, &options, &pool)), 0);
    EXPECT_EQ(kind_of(gpucore_pool_get_stats(pool, &stats)), 0);
    EXPECT_EQ(kind_of(gpucore_pool_release(pool)), 0);
    return stats.limit;
  }

  gpucore_context context_ = {};
  gpucore_stream stream_ = {};
};

TEST_F(StructSize, FieldsPastShorterOptionsTakeTheirDefaults) {
  EXPECT_EQ(limit_of_new_pool({sizeof(gpucore_pool_options), 4096}), 4096u);
  EXPECT_EQ(limit_of_new_pool({offsetof(gpucore_pool_options, limit), 4096}), GPUCORE_UNLIMITED);
}

TEST_F(StructSize, FieldsWithinShorterOptionsCount) {
  gpucore_allocate_options options;
  std::memset(&options, 0xff, sizeof options);  // Neither the pool nor the wait could be used.
  options.struct_size = offsetof(gpucore_allocate_options, pool);
  options.flags = GPUCORE_MEMORY_ZEROED;
  gpucore_buffer buffer;
  uint64_t value = 1;
  ASSERT_EQ(kind_of(gpucore_stream_allocate(stream_, sizeof value, &options, &buffer)), 0);
  EXPECT_EQ(kind_of(gpucore_stream_download(stream_, &value, buffer, 0, sizeof value, nullptr)), 0);
  EXPECT_EQ(value, 0u);
  EXPECT_EQ(kind_of(gpucore_buffer_release(buffer)), 0);
}

TEST_F(StructSize, LongerOptionsWorkWhileTheRestIsZero) {
  Longer<gpucore_pool_options> options;
  options.known.limit = 4096;
  EXPECT_EQ(limit_of_new_pool(options.known), 4096u);
}

TEST_F(StructSize, AnOptionThatThisVersionLacksIsRefusedRatherThanIgnored) {
  Longer<gpucore_pool_options> options;
  options.later_field = 1;
  gpucore_pool pool = {};
  EXPECT_NE(kind_of(gpucore_pool_create(context_, &options.known, &pool)), 0);
  EXPECT_EQ(pool.id, 0u);
}

TEST_F(StructSize, ASizeThatWasNeverSetIsRefused) {
  const gpucore_pool_options options = {};
  gpucore_pool pool;
  gpucore_device_info info = {};
  EXPECT_EQ(kind_of(gpucore_pool_create(context_, &options, &pool)), GPUCORE_ERROR_ARGUMENT);
  EXPECT_EQ(kind_of(gpucore_device_get_info(GPUCORE_CPU_DEVICE, &info)), GPUCORE_ERROR_ARGUMENT);
}

TEST_F(StructSize, NothingIsWrittenPastAShorterResult) {
  gpucore_device_info info = {offsetof(gpucore_device_info, sm_count)};
  info.sm_count = -7;
  ASSERT_EQ(kind_of(gpucore_device_get_info(GPUCORE_CPU_DEVICE, &info)), 0);
  EXPECT_EQ(info.struct_size, offsetof(gpucore_device_info, sm_count));
  EXPECT_EQ(info.is_cpu, 1);
  EXPECT_EQ(info.sm_count, -7);
}

TEST_F(StructSize, ALongerResultIsFilledAsFarAsThisVersionKnows) {
  Longer<gpucore_device_info> info;
  ASSERT_EQ(kind_of(gpucore_device_get_info(GPUCORE_CPU_DEVICE, &info.known)), 0);
  EXPECT_STRNE(info.known.uuid, "");
  EXPECT_EQ(info.later_field, 0u);
}

}  // namespace
