// Several devices, as CPU devices play them: the first two have a peer path, and the third has none.
#include <thread>

#include "tests/api/fixture/fixture.hpp"

namespace gpucore::test {
namespace {

class PeerTest : public CpuTest {
 protected:
  // Doubles a buffer in place.
  static gpucore_error* launch_on(const Rig& rig, gpucore_arg words, uint64_t count) {
    return launch(rig.stream, rig.affine_kernel, covering(count),
                  {words, words, gpucore_arg_uint(2), gpucore_arg_uint(0), gpucore_arg_uint(count)});
  }

  const Setting devices{"GPUCORE_CPU_DEVICES", "3"};
  const Setting lazy{"GPUCORE_CPU_LAZY", "1"};
  const Rig first{GPUCORE_CPU_DEVICE};
  const Rig linked{GPUCORE_CPU_DEVICE + 1};
  const Rig apart{GPUCORE_CPU_DEVICE + 2};
};

TEST_F(PeerTest, EachDeviceHasItsOwnNameAndMemory) {
  const Setting device("GPUCORE_DEVICE", "cpu:2");
  int32_t count = 0;
  ASSERT_OK(gpucore_device_count(&count));
  EXPECT_EQ(count, 3);
  EXPECT_STREQ(Rig().info.uuid, apart.info.uuid);
  EXPECT_STREQ(Rig(1).info.uuid, linked.info.uuid);
  EXPECT_STRNE(first.info.uuid, linked.info.uuid);

  const Buffer buffer = allocate(apart.stream, 100);
  gpucore_pointer_info found{sizeof found};
  ASSERT_OK(gpucore_pointer_get_info(address_of(buffer) + 99, &found));
  EXPECT_EQ(found.kind, GPUCORE_POINTER_DEVICE);
  EXPECT_EQ(found.device, 2);
}

TEST_F(PeerTest, CopiesWorkWithAndWithoutAPeerPath) {
  for (const size_t count : {1, 3'000'000}) {
    const Words words = random_words(count, 1);
    for (const Rig* target : {&linked, &apart}) {
      for (const Rig* runner : {&first, target}) {
        Buffer source = upload(first.stream, words);
        const Buffer copy = allocate(target->stream, count * 4);
        ASSERT_OK(gpucore_stream_wait_stream(runner->stream, first.stream));
        ASSERT_OK(gpucore_stream_copy_buffer(runner->stream, copy, 0, source, 0, count * 4));
        source.reset();
        fill(first.stream, allocate(first.stream, count * 4), 0xBAD);
        synchronize(first.stream);
        ASSERT_OK(gpucore_stream_wait_event(target->stream, record(runner->stream)));
        EXPECT_TRUE(same_words(download(target->stream, copy), words));
      }
    }
  }
}

TEST_F(PeerTest, AKernelTakesAPeersBufferOnlyOnceAccessIsOn) {
  const Buffer earlier = upload(linked.stream, Words{1});
  const Pool earlier_pool = linked.new_pool();
  synchronize(linked.stream);
  EXPECT_FAILS(launch_on(first, gpucore_arg_buffer(earlier), 1), ARGUMENT, "cpu:1", "cpu:0");

  int32_t can_access = 0;
  ASSERT_OK(gpucore_context_can_access_peer(first.context, linked.context, &can_access));
  EXPECT_EQ(can_access, 1);
  ASSERT_OK(gpucore_context_enable_peer_access(first.context, linked.context));
  ASSERT_OK(gpucore_context_enable_peer_access(first.context, linked.context));
  ASSERT_OK(launch_on(first, gpucore_arg_buffer(earlier), 1));
  synchronize(first.stream);
  EXPECT_EQ(download(linked.stream, earlier), Words{2});

  const Pool later_pool = linked.new_pool();
  for (const gpucore_pool pool : {earlier_pool.get(), later_pool.get()}) {
    ASSERT_OK(
        launch_on(first, gpucore_arg_buffer(allocate(linked.stream, 4, GPUCORE_MEMORY_ZEROED, pool)), 1));
    synchronize(first.stream);
  }
  EXPECT_FAILS(launch_on(linked, gpucore_arg_buffer(allocate(first.stream, 4)), 1), ARGUMENT, "cpu:0");
}

TEST_F(PeerTest, AccessNeedsAPath) {
  int32_t can_access = 1;
  ASSERT_OK(gpucore_context_can_access_peer(first.context, apart.context, &can_access));
  EXPECT_EQ(can_access, 0);
  EXPECT_FAILS(gpucore_context_enable_peer_access(first.context, apart.context), UNAVAILABLE, "cpu:2");
}

TEST_F(PeerTest, AnObjectOnTheWrongDeviceIsNamed) {
  const Buffer foreign = allocate(apart.stream, 4);
  uint32_t word = 0;
  EXPECT_FAILS(gpucore_stream_upload(first.stream, foreign, 0, &word, 4, patient()), ARGUMENT, "cpu:2",
               "cpu:0");
  EXPECT_FAILS(gpucore_stream_download(first.stream, &word, foreign, 0, 4, patient()), ARGUMENT, "cpu:2",
               "cpu:0");
  EXPECT_FAILS(gpucore_stream_fill_buffer(first.stream, foreign, 0, 4, &word, 4), ARGUMENT, "cpu:2", "cpu:0");
  Args args(5, gpucore_arg_uint(0));
  args[0] = args[1] = gpucore_arg_address(0);
  EXPECT_FAILS(launch(first.stream, apart.affine_kernel, covering(0), args), ARGUMENT, "cpu:2");

  const Pool pool = apart.new_pool();
  const gpucore_allocate_options options{sizeof options, 0, pool};
  Buffer refused;
  EXPECT_FAILS(gpucore_stream_allocate(first.stream, 4, &options, refused.out()), ARGUMENT, "cpu:2");
  EXPECT_FAILS(gpucore_buffer_adopt(first.context, address_of(foreign), 4, nullptr, refused.out()), ARGUMENT,
               "cpu:2");

  uint64_t native = 0;
  Stream adopted;
  ASSERT_OK(gpucore_stream_get_native(apart.stream, &native));
  EXPECT_FAILS(gpucore_stream_adopt(first.context, native, nullptr, nullptr, adopted.out()), ARGUMENT,
               "cpu:2");

  Graph graph;
  ASSERT_OK(gpucore_stream_begin_capture(apart.stream));
  ASSERT_OK(gpucore_stream_end_capture(apart.stream, graph.out()));
  EXPECT_FAILS(gpucore_stream_replay(first.stream, graph), ARGUMENT, "cpu:2");
}

TEST_F(PeerTest, OnlyPortableMemoryIsPinnedOnOtherDevices) {
  uint32_t own[2] = {};
  const Pinned pooled[] = {first.pin(4), first.pin(4, GPUCORE_MEMORY_PORTABLE)};
  const Registration registered[] = {first.register_memory(&own[0], 4),
                                     first.register_memory(&own[1], 4, GPUCORE_MEMORY_PORTABLE)};
  const Buffer buffer = allocate(apart.stream, 4);
  for (uint32_t* portable : {pooled[1].as<uint32_t>(), &own[1]}) {
    *portable = 5;
    ASSERT_OK(gpucore_stream_upload_async(apart.stream, buffer, 0, portable, 4));
    EXPECT_EQ(download(apart.stream, buffer), Words{5});
  }
  for (uint32_t* local : {pooled[0].as<uint32_t>(), &own[0]}) {
    *local = 6;
    EXPECT_FAILS(gpucore_stream_upload_async(apart.stream, buffer, 0, local, 4), ARGUMENT, "portable");
    ASSERT_OK(gpucore_stream_upload(apart.stream, buffer, 0, local, 4, patient()));
    EXPECT_EQ(download(apart.stream, buffer), Words{6});
  }
}

TEST_F(PeerTest, APortableRegistrationWaitsForEveryDevice) {
  Words results(3);
  Registration registration = first.register_memory(results.data(), 12, GPUCORE_MEMORY_PORTABLE);
  for (const Rig* rig : {&first, &linked, &apart}) {
    const auto index = static_cast<uint32_t>(rig->info.index);
    ASSERT_OK(gpucore_stream_download_async(rig->stream, &results[index],
                                            upload(rig->stream, Words{index + 10}), 0, 4));
  }
  registration.reset();
  EXPECT_EQ(results, (Words{10, 11, 12}));
}

TEST_F(PeerTest, CallsIgnoreAndKeepTheThreadsCurrentDevice) {
  std::thread([&] {
    ASSERT_OK(gpucore_thread_push_device(apart.info.device));
    const Buffer buffer = upload(first.stream, Words{1});
    first.affine(first.stream, buffer, buffer, 2, 1);
    EXPECT_EQ(download(first.stream, buffer), Words{3});
    EXPECT_FAILS(gpucore_stream_fill_buffer(first.stream, buffer, 9, 1, "x", 1), ARGUMENT);
    gpucore_device current = GPUCORE_NO_DEVICE;
    EXPECT_OK(gpucore_thread_get_device(&current));
    EXPECT_EQ(current, apart.info.device);
    EXPECT_OK(gpucore_thread_pop_device());
  }).join();
}

TEST_F(PeerTest, AFaultStaysOnItsDevice) {
  ASSERT_OK(launch_on(apart, gpucore_arg_address(0), 1));
  EXPECT_FAILS(gpucore_stream_synchronize(apart.stream, patient()), DEVICE_FAULT, "cpu:2");
  EXPECT_OK(gpucore_context_check(first.context));
  EXPECT_EQ(download(first.stream, upload(first.stream, Words{1})), Words{1});
}

}  // namespace
}  // namespace gpucore::test
