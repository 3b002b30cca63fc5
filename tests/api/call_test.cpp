// gpucore_kernel_call: the stream and the device that it runs on, and what it waits for.
#include "tests/api/fixture/foreign.hpp"

namespace gpucore::test {
namespace {

// Its variable keeps it out of the cache of modules, so it is unloaded once nothing holds it.
constexpr const char* kCounter = R"(
__device__ unsigned runs;
extern "C" __global__ void count(unsigned* out) { if (threadIdx.x == 0) *out = ++runs; })";

class CallTest : public DeviceTest {
 protected:
  const Stream theirs = new_stream();
  const uint64_t native = native_of(theirs);
};

TEST_F(CallTest, TakesItsTurnOnTheForeignStream) {
  const Buffer memory = upload(theirs, Words{1, 2, 3});
  const Tensor words(*this, memory);
  Gate gate = hold(theirs);
  affine(theirs, memory, memory, 1, 1);
  ASSERT_OK(call(affine_kernel, native, affine_args(words.arg(), words.arg(), 10, 0, 3)));
  affine(theirs, memory, memory, 1, 5);
  EXPECT_TRUE(is_held_up(theirs));
  gate.open();
  EXPECT_EQ(download(theirs, memory), (Words{25, 35, 45}));
}

TEST_F(CallTest, RunsOnCudasOwnStreamsToo) {
  const Buffer memory = upload(stream, Words{1});
  synchronize(stream);
  const Tensor word(*this, memory);
  for (const uint64_t special : {0, 1, 2}) {
    ASSERT_OK(call(affine_kernel, special, affine_args(word.arg(), word.arg(), 2, 0)));
    ASSERT_OK(call(affine_kernel, special, affine_args(gpucore_arg_buffer(memory), word.arg(), 1, 1)));
  }
  EXPECT_EQ(download(stream, memory), Words{15});
}

TEST_F(CallTest, WithNoForeignStreamItRunsOnTheDefaultOne) {
  Stream shared;
  ASSERT_OK(gpucore_context_get_default_stream(context, shared.out()));
  const Buffer buffer = upload(shared, Words{1});
  const gpucore_arg word = gpucore_arg_buffer(buffer);
  Gate gate = hold(shared);
  affine(shared, buffer, buffer, 1, 1);
  ASSERT_OK(call(affine_kernel, GPUCORE_DEFAULT_STREAM, affine_args(word, word, 10, 0)));
  EXPECT_TRUE(is_held_up(shared));
  gate.open();
  EXPECT_EQ(download(shared, buffer), Words{20});
}

TEST_F(CallTest, WaitsForEveryStreamThatHasUsedABuffer) {
  const Stream second = new_stream();
  const Buffer result = upload(theirs, Words{0});
  const Buffer buffer = upload(stream, Words{1});
  synchronize(stream);
  Gate gate = hold(second);
  affine(second, buffer, buffer, 1, 6);
  ASSERT_OK(call(affine_kernel, native,
                 affine_args(Tensor(*this, result).arg(), gpucore_arg_buffer(buffer), 6, 0)));
  EXPECT_TRUE(is_held_up(theirs));
  gate.open();
  EXPECT_EQ(download(theirs, result), Words{42});
}

TEST_F(CallTest, ABuffersStreamWaitsForIt) {
  const Buffer input = upload(theirs, Words{7});
  const Buffer buffer = upload(stream, Words{0});
  Gate gate = hold(theirs);
  ASSERT_OK(
      call(affine_kernel, native, affine_args(gpucore_arg_buffer(buffer), Tensor(*this, input).arg(), 6, 0)));
  EXPECT_TRUE(is_held_up(stream));
  gate.open();
  EXPECT_EQ(download(stream, buffer), Words{42});
}

TEST_F(CallTest, CallsOnTwoForeignStreamsTakeTurnsWithABuffer) {
  const Stream second = new_stream();
  // Its own stream is gone, so only the calls can order each other.
  const Buffer buffer = upload(new_stream(), Words{1});
  const gpucore_arg word = gpucore_arg_buffer(buffer);
  Words expected{1};
  Gate gate = hold(theirs);
  for (uint32_t round = 0; round < 9; ++round) {
    ASSERT_OK(
        call(affine_kernel, round % 3 == 0 ? native : native_of(second), affine_args(word, word, 3, round)));
    expected = affine_of(expected, 3, round);
  }
  EXPECT_TRUE(is_held_up(second));
  gate.open();
  EXPECT_EQ(download(second, buffer), expected);
}

TEST_F(CallTest, ABufferOutlivesIt) {
  const Stream rival = new_stream();
  const Pool pool = new_pool();
  const Buffer result = allocate(theirs, 4);
  Buffer source = allocate(stream, 4, 0, pool);
  fill(stream, source, 42);
  const uint64_t address = address_of(source);
  Gate gate = hold(theirs);
  ASSERT_OK(call(affine_kernel, native,
                 affine_args(Tensor(*this, result).arg(), gpucore_arg_buffer(source), 1, 0)));
  source.reset();
  const Buffer next = allocate(rival, 4, 0, pool);
  EXPECT_NE(address_of(next), address);
  fill(rival, next, 0xBAD);
  gate.open();
  EXPECT_EQ(download(theirs, result), Words{42});
}

TEST_F(CallTest, AKernelOutlivesIt) {
  Kernel kernel = kernel_of(compile(kCounter), "count");
  const Buffer result = allocate(theirs, 4);
  Gate gate = hold(theirs);
  ASSERT_OK(call(kernel, native, {Tensor(*this, result).arg()}));
  kernel.reset();
  EXPECT_TRUE(is_held_up(theirs));
  gate.open();
  EXPECT_EQ(download(theirs, result), Words{1});
}

TEST_F(CallTest, TakesATurnWithFurtherStreamsAndThenReleases) {
  const Stream second = new_stream();
  const uint64_t other = native_of(second);
  std::atomic<int> releases = 0;
  const gpucore_foreign_options options{sizeof options, &other, 1, count_release, &releases};
  const Buffer memory = upload(second, Words{1});
  const Tensor word(*this, memory);
  for (const uint64_t own : {native, GPUCORE_DEFAULT_STREAM}) {
    Gate gate = hold(second);
    fill(second, memory, 4);
    EXPECT_OK(call(affine_kernel, own, affine_args(word.arg(), word.arg(), 10, 0), &options));
    affine(second, memory, memory, 1, 2);
    EXPECT_TRUE(is_held_up(second));
    EXPECT_EQ(releases, 0);
    gate.open();
    EXPECT_EQ(download(second, memory), Words{42});
    settle();
    EXPECT_EQ(releases.exchange(0), 1);
  }
}

TEST_F(CallTest, AKernelInAForeignGraphStaysLoaded) {
  const Buffer result = upload(theirs, Words{0});
  Kernel kernel = kernel_of(compile(kCounter), "count");
  const Graph graph = capture(theirs, [&] { must(call(kernel, native, {Tensor(*this, result).arg()})); });
  EXPECT_EQ(download(theirs, result), Words{0});
  kernel.reset();
  settle();
  for (int replay = 0; replay < 3; ++replay) ASSERT_OK(gpucore_stream_replay(theirs, graph));
  EXPECT_EQ(download(theirs, result), Words{3});
}

TEST_F(CallTest, ABufferGoesIntoAForeignGraph) {
  const Buffer buffer = upload(stream, Words{1});
  synchronize(stream);
  const gpucore_arg word = gpucore_arg_buffer(buffer);
  const Graph graph = capture(theirs, [&] {
    must(call(affine_kernel, native, affine_args(word, word, 2, 0)));
    must(call(affine_kernel, native, affine_args(word, word, 1, 1)));
  });
  EXPECT_EQ(download(stream, buffer), Words{1});
  for (int replay = 0; replay < 2; ++replay) ASSERT_OK(gpucore_stream_replay(theirs, graph));
  EXPECT_EQ(download(theirs, buffer), Words{7});
}

TEST_F(CallTest, RefusesWhatALaunchDoes) {
  const Buffer buffer = upload(theirs, Words{1});
  const gpucore_arg word = gpucore_arg_buffer(buffer);
  const Args args = affine_args(word, word, 2, 0);
  const gpucore_launch_config one = grid_of(1, 1);
  const gpucore_launch_config wide = grid_of(1, 2048);
  EXPECT_FAILS(gpucore_kernel_call(affine_kernel, native, &one, args.data(), 4, nullptr), ARGUMENT,
               "takes 5");
  EXPECT_FAILS(gpucore_kernel_call(affine_kernel, native, &one, args.data(), UINT32_MAX, nullptr), ARGUMENT,
               "takes 5");
  EXPECT_FAILS(gpucore_kernel_call(affine_kernel, native, &wide, args.data(), 5, nullptr), ARGUMENT, "block");
  const gpucore_buffer stale = allocate(stream, 4).get();
  EXPECT_FAILS(call(affine_kernel, native, affine_args(gpucore_arg_buffer(stale), word, 2, 0)), HANDLE,
               "argument 1");

  const Tensor tensor(*this, buffer);
  const Args tensors = affine_args(tensor.arg(), tensor.arg(), 2, 0);
  const gpucore_launch_config none = grid_of(0, 1);
  EXPECT_FAILS(gpucore_kernel_call(affine_kernel, native, &wide, tensors.data(), 5, nullptr), ARGUMENT,
               "block");
  EXPECT_OK(gpucore_kernel_call(affine_kernel, native, &none, tensors.data(), 5, nullptr));
  EXPECT_EQ(download(theirs, buffer), Words{1});
}

TEST_F(CallTest, AGpuRefusesHostTensorsAndTensorsOfTwoDevices) {
  if (is_cpu()) GTEST_SKIP() << "needs a GPU";
  const Words host{1};
  const Buffer memory = upload(theirs, Words{1});
  const Tensor here(*this, memory);
  Tensor elsewhere(*this, memory);
  ++elsewhere.device.id;
  EXPECT_FAILS(call(affine_kernel, native, affine_args(here.arg(), Tensor(host).arg(), 2, 0)), ARGUMENT,
               "argument 2", "CPU tensor");
  EXPECT_FAILS(call(affine_kernel, native, affine_args(here.arg(), elsewhere.arg(), 2, 0)), ARGUMENT,
               "argument 2", "one device");
  EXPECT_EQ(download(theirs, memory), Words{1});
}

class CpuCallTest : public CpuTest {
 protected:
  const Setting devices{"GPUCORE_CPU_DEVICES", "3"};
  const Setting lazy{"GPUCORE_CPU_LAZY", "1"};
  const Rig first{GPUCORE_CPU_DEVICE};
  const Rig second{GPUCORE_CPU_DEVICE + 2};
};

TEST_F(CpuCallTest, RunsOnItsArgumentsDeviceWhereItIsLoadedOnce) {
  const Kernel kernel = kernel_of(first.compile(kCounter), "count");
  const Buffer here = allocate(first.stream, 4);
  const Buffer there = allocate(second.stream, 4);
  const int64_t length = 1;
  gpucore_array array;
  ASSERT_OK(gpucore_array_init(&array, gpucore_type_of(GPUCORE_KIND_UINT, 4), &length, 1, nullptr));
  array.buffer = there;
  const Tensor tensor(second, there);
  for (const gpucore_arg& out : {tensor.arg(), gpucore_arg_buffer(there), gpucore_arg_array(&array)})
    ASSERT_OK(call(kernel, native_of(second.stream), {out}));
  EXPECT_EQ(download(second.stream, there), Words{3});
  ASSERT_OK(call(kernel, GPUCORE_DEFAULT_STREAM, {gpucore_arg_buffer(there)}));
  second.settle();
  EXPECT_EQ(download(second.stream, there), Words{4});

  // Each device has its own variables.
  ASSERT_OK(call(kernel, native_of(first.stream), {Tensor(first, here).arg()}));
  EXPECT_EQ(download(first.stream, here), Words{1});
}

TEST_F(CpuCallTest, RefusesArgumentsOnTwoDevices) {
  const Buffer here = upload(first.stream, Words{1});
  const Buffer there = upload(second.stream, Words{2});
  const Tensor out(first, here);
  const uint64_t launches = cpu_stats().launches;
  const uint64_t native = native_of(first.stream);
  EXPECT_FAILS(call(first.affine_kernel, native, affine_args(out.arg(), Tensor(second, there).arg(), 1, 0)),
               ARGUMENT, "argument 2", "cpu:2");
  EXPECT_FAILS(call(first.affine_kernel, native, affine_args(out.arg(), gpucore_arg_buffer(there), 1, 0)),
               ARGUMENT, "argument 2", "cpu:2");
  EXPECT_EQ(download(first.stream, here), Words{1});
  EXPECT_EQ(cpu_stats().launches, launches);
}

TEST_F(CpuCallTest, CostsTheSameHoweverManyAreQueued) {
  const Stream theirs = first.new_stream();
  const uint64_t native = native_of(theirs);
  const Buffer buffer = upload(first.stream, Words{0});
  const gpucore_arg word = gpucore_arg_buffer(buffer);
  // The clean-up thread's polls are counted too, so the cheapest of some calls stands for them.
  const auto cheapest_of = [&](int count) {
    uint64_t least = UINT64_MAX;
    for (int made = 0; made < count; ++made) {
      const uint64_t before = cpu_stats().calls;
      must(call(first.affine_kernel, native, affine_args(word, word, 1, 1)));
      least = std::min(least, cpu_stats().calls - before);
    }
    return least;
  };
  const uint64_t at_first = cheapest_of(100);
  EXPECT_LT(cheapest_of(100), at_first + 50);
  EXPECT_EQ(download(theirs, buffer), Words{200});
}

TEST_F(CpuCallTest, HostTensorsAreFinishedWithOnReturn) {
  const Words input = random_words(32, 1);
  Words output(32);
  for (const uint64_t native : {GPUCORE_DEFAULT_STREAM, uint64_t{0}}) {
    std::ranges::fill(output, 0);
    ASSERT_OK(
        call(first.affine_kernel, native, affine_args(Tensor(output).arg(), Tensor(input).arg(), 3, 1, 32)));
    EXPECT_EQ(output, affine_of(input, 3, 1));
  }
  const Tensor both(output);
  ASSERT_OK(call(first.affine_kernel, 0, affine_args(both.arg(), both.arg(), 2, 0, 32)));
  EXPECT_EQ(output, affine_of(input, 6, 2));
}

TEST_F(CpuCallTest, HostTensorsMixWithMemoryThatHasWorkQueued) {
  Words output(1);
  const Buffer memory = allocate(first.stream, 4);
  fill(first.stream, memory, 6);
  ASSERT_OK(call(first.affine_kernel, GPUCORE_DEFAULT_STREAM,
                 affine_args(Tensor(output).arg(), gpucore_arg_buffer(memory), 7, 0)));
  EXPECT_EQ(output, Words{42});
  fill(first.stream, memory, 7);
  ASSERT_OK(call(first.affine_kernel, native_of(first.stream),
                 affine_args(Tensor(output).arg(), Tensor(first, memory).arg(), 7, 0)));
  EXPECT_EQ(output, Words{49});
}

TEST_F(CpuCallTest, AWaitThatEndsEarlyLeavesHostTensorsToTheRelease) {
  Words words{21};
  std::atomic<int> releases = 0;
  const gpucore_wait_options brief{sizeof brief, 10'000'000};
  const gpucore_foreign_options options{sizeof options, nullptr, 0, count_release, &releases, &brief};
  const Tensor tensor(words);
  Gate gate = first.hold(first.stream);
  EXPECT_FAILS(call(first.affine_kernel, native_of(first.stream),
                    affine_args(tensor.arg(), tensor.arg(), 2, 0), &options),
               TIMEOUT);
  EXPECT_EQ(releases, 0);
  gate.open();
  first.settle();
  EXPECT_EQ(releases, 1);
  EXPECT_EQ(words, Words{42});
}

TEST_F(CpuCallTest, HostTensorsAreRefusedByALaunchAndInACapture) {
  Words words{1};
  const Tensor tensor(words);
  const Args args = affine_args(tensor.arg(), tensor.arg(), 2, 0);
  EXPECT_FAILS(launch(first.stream, first.affine_kernel, covering(1), args), ARGUMENT, "CPU tensor");
  const uint64_t native = native_of(first.stream);
  capture(first.stream, [&] { EXPECT_FAILS(call(first.affine_kernel, native, args), ARGUMENT, "captured"); });
  EXPECT_EQ(words, Words{1});
}

TEST(HostTensorBounds, AnAccessPastTheEndIsAFault) {
  if (passed_to_child()) return;
  const Rig rig(GPUCORE_CPU_DEVICE);
  Words words(32);
  const Tensor half(words.data(), {dlpack::DeviceType::cpu, 0}, {16});
  EXPECT_FAILS(call(rig.affine_kernel, 0, affine_args(half.arg(), half.arg(), 1, 1, 17)), DEVICE_FAULT,
               "past the end of a host array of 64 bytes");
  EXPECT_EQ(words[16], 0U);
}

TEST(HostTensorBounds, ATensorIsClosedOnceItsCallHasReturned) {
  if (passed_to_child()) return;
  const Rig rig(GPUCORE_CPU_DEVICE);
  Words words{1};
  const Tensor tensor(words);
  ASSERT_OK(call(rig.affine_kernel, 0, affine_args(tensor.arg(), tensor.arg(), 2, 0)));
  const gpucore_arg raw = gpucore_arg_address(reinterpret_cast<uintptr_t>(words.data()));
  ASSERT_OK(launch(rig.stream, rig.affine_kernel, covering(1), affine_args(raw, raw, 2, 0)));
  EXPECT_FAILS(gpucore_stream_synchronize(rig.stream, patient()), DEVICE_FAULT);
  EXPECT_EQ(words, Words{2});
}

}  // namespace
}  // namespace gpucore::test
