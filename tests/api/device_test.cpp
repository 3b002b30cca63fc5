#include <algorithm>
#include <thread>

#include "tests/api/fixture/fixture.hpp"

namespace gpucore::test {
namespace {

gpucore_context_info info_of(gpucore_context context) {
  gpucore_context_info info{sizeof info};
  must(gpucore_context_get_info(context, &info));
  return info;
}

gpucore_device thread_device() {
  gpucore_device device = 0;
  must(gpucore_thread_get_device(&device));
  return device;
}

TEST(Library, IsTheVersionOfItsHeader) { EXPECT_EQ(gpucore_version(), GPUCORE_VERSION); }

TEST(Library, ANullErrorCanBeReadAndReleased) {
  EXPECT_EQ(gpucore_error_kind(nullptr), 0);
  EXPECT_EQ(gpucore_error_driver_code(nullptr), 0);
  EXPECT_STREQ(gpucore_error_message(nullptr), "");
  gpucore_error_release(nullptr);
}

TEST(Library, ABadSettingIsRefusedByName) {
  EXPECT_FAILS(gpucore_setting_set("GPUCORE_COLOUR", "1"), ARGUMENT, "GPUCORE_COLOUR", "GPUCORE_DEVICE");
  for (const char* value : {"0", "-1", "two", "2 ", "99999999999999999999"}) {
    EXPECT_FAILS(gpucore_setting_set("GPUCORE_COPY_THREADS", value), ARGUMENT, "GPUCORE_COPY_THREADS", value);
  }
  const Setting device("GPUCORE_DEVICE", "abacus");
  Context context;
  EXPECT_FAILS(gpucore_context_open(GPUCORE_DEFAULT_DEVICE, context.out()), ARGUMENT, "GPUCORE_DEVICE",
               "abacus");
}

TEST_F(DeviceTest, DescribesItself) {
  int32_t count = 0;
  ASSERT_OK(gpucore_device_count(&count));
  EXPECT_LT(info.index, count);
  EXPECT_EQ(info.device, info.index);
  EXPECT_STRNE(info.name, "");
  EXPECT_TRUE(std::string_view(info.uuid).starts_with("GPU-"));
  EXPECT_EQ(std::string_view(info.uuid).size(), 40U);
  EXPECT_GE(info.memory, kGiB);
  EXPECT_GE(info.driver_version, is_cpu() ? 0 : 12000);
  EXPECT_EQ(info.sm_count, attribute("multiprocessor_count"));
  EXPECT_EQ(info.architecture,
            10 * attribute("compute_capability_major") + attribute("compute_capability_minor"));
  EXPECT_EQ(attribute("WARP_SIZE"), 32);
  EXPECT_EQ(attribute("max_threads_per_block"), 1024);
}

TEST_F(DeviceTest, IsFoundByIndexAndByUuid) {
  for (const std::string& name : {std::to_string(info.index), std::string(info.uuid)}) {
    gpucore_device found = GPUCORE_NO_DEVICE;
    EXPECT_OK(gpucore_device_find(name.c_str(), &found));
    EXPECT_EQ(found, info.device) << name;
  }
  gpucore_device found = GPUCORE_NO_DEVICE;
  gpucore_device first = GPUCORE_NO_DEVICE;
  ASSERT_OK(gpucore_device_find("0", &first));
  for (const char* name : {"cuda:0", "cuda"}) {
    EXPECT_OK(gpucore_device_find(name, &found));
    EXPECT_EQ(found, first) << name;
  }
  EXPECT_FAILS(gpucore_device_find("cuda:", &found), ARGUMENT, "cuda:N");
  EXPECT_OK(gpucore_device_find("cpu", &found));
  EXPECT_EQ(found, is_cpu() ? 0 : GPUCORE_CPU_DEVICE);
}

TEST_F(DeviceTest, WhatDoesNotExistIsNamed) {
  gpucore_device found = GPUCORE_NO_DEVICE;
  EXPECT_FAILS(gpucore_device_find("GPU-ffffffff-ffff", &found), ARGUMENT, info.uuid);
  EXPECT_FAILS(gpucore_device_find("", &found), ARGUMENT, "cpu");
  EXPECT_EQ(found, GPUCORE_NO_DEVICE);
  Context other;
  EXPECT_FAILS(gpucore_context_open(999, other.out()), ARGUMENT, "999");
  EXPECT_FAILS(gpucore_context_open(-7, other.out()), ARGUMENT, "-7");
  int32_t value = 0;
  EXPECT_FAILS(gpucore_device_find_attribute("colour", &value), ARGUMENT, "colour", "warp_size");
  EXPECT_FAILS(gpucore_device_get_attribute(info.device, 99999, &value), ARGUMENT, "99999");
}

using ContextTest = DeviceTest;

TEST_F(ContextTest, EveryOpeningSharesOneContextAndItsDefaults) {
  Context again;
  ASSERT_OK(gpucore_context_open(info.device, again.out()));
  EXPECT_NE(again.get().id, context.get().id);
  EXPECT_EQ(info_of(again).native, info_of(context).native);
  EXPECT_EQ(info_of(again).device, info.device);

  uint64_t natives[2] = {};
  for (const int which : {0, 1}) {
    Stream shared;
    ASSERT_OK(gpucore_context_get_default_stream(which == 0 ? context.get() : again.get(), shared.out()));
    ASSERT_OK(gpucore_stream_get_native(shared, &natives[which]));
  }
  EXPECT_EQ(natives[0], natives[1]);
  EXPECT_GT(natives[0], 2U) << "the default stream is one of CUDA's own";
}

TEST_F(ContextTest, ReportsFreeMemoryAndHealth) {
  uint64_t free = 0;
  ASSERT_OK(gpucore_context_get_free_memory(context, &free));
  EXPECT_GT(free, 0U);
  EXPECT_LE(free, info.memory);
  EXPECT_OK(gpucore_context_check(context));
}

TEST_F(ContextTest, SynchronizeCoversEveryStreamEvenAReleasedOne) {
  const Pinned host = pin(4, GPUCORE_MEMORY_ZEROED);
  const Buffer buffer = upload(stream, Words{7});
  synchronize(stream);
  Stream other = new_stream();
  Gate gate = hold(other);
  ASSERT_OK(gpucore_stream_download_async(other, host.data, buffer, 0, 4));
  other.reset();

  const gpucore_wait_options brief{sizeof brief, 5'000'000};
  EXPECT_FAILS(gpucore_context_synchronize(context, &brief), TIMEOUT);
  gate.open();
  settle();
  EXPECT_EQ(*host.as<uint32_t>(), 7U);
}

TEST_F(ContextTest, CallsLeaveAThreadWithNoCurrentDevice) {
  std::thread([&] {
    EXPECT_EQ(thread_device(), GPUCORE_NO_DEVICE);
    const Buffer buffer = upload(stream, Words{1, 2});
    affine(stream, buffer, buffer, 2, 1);
    EXPECT_EQ(download(stream, buffer), (Words{3, 5}));
    EXPECT_FAILS(gpucore_stream_fill_buffer(stream, buffer, 8, 4, "abcd", 4), ARGUMENT);
    EXPECT_EQ(thread_device(), GPUCORE_NO_DEVICE);
  }).join();
}

TEST_F(ContextTest, AThreadsDeviceCanBePushedPoppedAndSet) {
  std::thread([&] {
    EXPECT_FAILS(gpucore_thread_pop_device(), ARGUMENT);
    EXPECT_OK(gpucore_thread_push_device(info.device));
    EXPECT_EQ(thread_device(), info.device);
    EXPECT_FAILS(gpucore_thread_push_device(999), ARGUMENT, "999");
    EXPECT_FAILS(gpucore_thread_set_device(GPUCORE_NO_DEVICE), ARGUMENT, "pop");
    EXPECT_OK(gpucore_thread_pop_device());
    EXPECT_EQ(thread_device(), GPUCORE_NO_DEVICE);
    EXPECT_OK(gpucore_thread_set_device(info.device));
    EXPECT_EQ(thread_device(), info.device);
    EXPECT_OK(gpucore_thread_set_device(GPUCORE_NO_DEVICE));
    EXPECT_EQ(thread_device(), GPUCORE_NO_DEVICE);
  }).join();
  EXPECT_EQ(thread_device(), GPUCORE_NO_DEVICE);
}

using HandleTest = DeviceTest;

TEST_F(HandleTest, ANullStaleOrWronglyTypedOneIsAnError) {
  const gpucore_buffer stale = allocate(stream, 16).get();
  const Buffer successor = allocate(stream, 16);
  gpucore_buffer_info buffer{sizeof buffer};
  EXPECT_FAILS(gpucore_buffer_get_info({}, &buffer), HANDLE, "null");
  EXPECT_FAILS(gpucore_buffer_get_info(stale, &buffer), HANDLE, "buffer");
  EXPECT_FAILS(gpucore_buffer_release(stale), HANDLE, "buffer");
  EXPECT_FAILS(gpucore_buffer_release({stream.get().id}), HANDLE, "buffer", "stream");
  EXPECT_EQ(size_of(successor), 16U);
  synchronize(stream);
}

TEST_F(HandleTest, TheLeakReportListsLiveHandlesWithTheirSizes) {
  const Buffer buffer = allocate(stream, 12345);
  const Pinned host = pin(777);
  const gpucore_buffer released = allocate(stream, 1).get();

  std::vector<gpucore_live_handle> handles(live_handle_count());
  uint64_t count = 0;
  ASSERT_OK(gpucore_handles_list(handles.data(), handles.size(), &count));
  ASSERT_EQ(count, handles.size());
  const auto entry = [&](uint64_t id) -> std::string {
    const auto found =
        std::find_if(handles.begin(), handles.end(), [&](const auto& each) { return each.id == id; });
    return found == handles.end() ? "none" : found->type + (" of " + std::to_string(found->size));
  };
  EXPECT_EQ(entry(buffer.get().id), "buffer of 12345");
  EXPECT_TRUE(entry(host.handle.get().id).ends_with(" of 777"));
  EXPECT_EQ(entry(stream.get().id), "stream of 0");
  EXPECT_EQ(entry(released.id), "none");

  gpucore_live_handle two[2] = {};
  ASSERT_OK(gpucore_handles_list(two, 1, &count));
  EXPECT_EQ(count, handles.size());
  EXPECT_NE(two[0].id, 0U);
  EXPECT_EQ(two[1].id, 0U);
}

}  // namespace
}  // namespace gpucore::test
