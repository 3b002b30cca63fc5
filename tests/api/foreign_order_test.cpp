// Order between gpucore's streams and those of other libraries.
#include "tests/api/fixture/foreign.hpp"

namespace gpucore::test {
namespace {

class ForeignOrderTest : public DeviceTest {
 protected:
  ForeignOrderTest() { settle(); }

  // These name the word only by its address, so that nothing but the call under test orders them.
  Args step(uint32_t factor, uint32_t addend) const {
    return affine_args(word.arg(), word.arg(), factor, addend);
  }
  void queue(gpucore_stream on, uint32_t factor, uint32_t addend) const {
    must(launch(on, affine_kernel, covering(1), step(factor, addend)));
  }
  uint32_t result() const {
    settle();
    return download(stream, memory)[0];
  }
  gpucore_error* launch_lending(gpucore_kernel kernel, const Args& args, uint64_t blocks = 1) {
    const gpucore_launch_config config = grid_of(blocks, 1);
    const gpucore_foreign_options options{sizeof options, &native, 1, count_release, &releases};
    return gpucore_stream_launch_ordered(stream, kernel, &config, args.data(), args.size(), &options);
  }

  const Stream theirs = new_stream();
  const uint64_t native = native_of(theirs);
  const Buffer memory = upload(stream, Words{1});
  const Tensor word{*this, memory};
  std::atomic<int> releases = 0;
};

TEST_F(ForeignOrderTest, AStreamWaitsForAForeignStream) {
  Gate gate = hold(theirs);
  queue(theirs, 1, 1);
  ASSERT_OK(gpucore_stream_wait_foreign_stream(stream, native));
  queue(stream, 10, 0);
  EXPECT_TRUE(is_held_up(stream));
  gate.open();
  EXPECT_EQ(result(), 20U);
}

TEST_F(ForeignOrderTest, AStreamWaitsForAForeignEventAndNothingLater) {
  Gate gate = hold(theirs);
  queue(theirs, 1, 1);
  const Event event = record(theirs);
  const Gate later = hold(theirs);
  uint64_t native_event = 0;
  ASSERT_OK(gpucore_event_get_native(event, &native_event));
  ASSERT_OK(gpucore_stream_wait_foreign_event(stream, native_event));
  EXPECT_TRUE(is_held_up(stream));
  queue(stream, 10, 0);
  gate.open();
  EXPECT_EQ(download(stream, memory), Words{20});
  EXPECT_FALSE(is_done(theirs));
}

TEST_F(ForeignOrderTest, AConsumerWaitsForAStreamThatIsSharedWithIt) {
  Gate gate = hold(stream);
  queue(stream, 1, 1);
  ASSERT_OK(gpucore_stream_share(stream, native));
  queue(theirs, 10, 0);
  EXPECT_TRUE(is_held_up(theirs));
  gate.open();
  EXPECT_EQ(result(), 20U);
}

TEST_F(ForeignOrderTest, CudasStream0IsOrderedBothWays) {
  Stream zero;
  ASSERT_OK(gpucore_stream_adopt(context, 0, nullptr, nullptr, zero.out()));
  Gate gate = hold(stream);
  queue(stream, 1, 1);
  ASSERT_OK(gpucore_stream_share(stream, 0));
  queue(zero, 10, 0);
  ASSERT_OK(gpucore_stream_wait_foreign_stream(theirs, 1));
  queue(theirs, 1, 3);
  EXPECT_TRUE(is_held_up(theirs));
  gate.open();
  EXPECT_EQ(result(), 23U);
}

TEST_F(ForeignOrderTest, AStreamMayBeOrderedWithItself) {
  ASSERT_OK(gpucore_stream_wait_foreign_stream(theirs, native));
  ASSERT_OK(gpucore_stream_share(theirs, native));
  ASSERT_OK(launch_ordered(theirs, affine_kernel, step(7, 0), {native, native}));
  EXPECT_EQ(result(), 7U);
}

TEST_F(ForeignOrderTest, ALaunchWaitsForEachForeignStream) {
  const Stream idle = new_stream();
  Gate gate = hold(theirs);
  queue(theirs, 1, 1);
  ASSERT_OK(launch_ordered(stream, affine_kernel, step(10, 0), {native_of(idle), native}));
  EXPECT_TRUE(is_held_up(stream));
  gate.open();
  EXPECT_EQ(result(), 20U);
}

TEST_F(ForeignOrderTest, EachForeignStreamWaitsForALaunch) {
  const Stream second = new_stream();
  Gate gate = hold(stream);
  ASSERT_OK(launch_ordered(stream, affine_kernel, step(10, 0), {native_of(second), native}));
  queue(theirs, 1, 1);
  EXPECT_TRUE(is_held_up(theirs));
  EXPECT_TRUE(is_held_up(second));
  gate.open();
  EXPECT_EQ(result(), 11U);
}

TEST_F(ForeignOrderTest, TheReleaseComesOnceTheLaunchHasRun) {
  Gate gate = hold(theirs);
  ASSERT_OK(launch_lending(affine_kernel, step(2, 0)));
  EXPECT_TRUE(is_held_up(stream));
  EXPECT_EQ(releases, 0);
  gate.open();
  EXPECT_EQ(result(), 2U);
  EXPECT_EQ(releases, 1);
}

TEST_F(ForeignOrderTest, TheReleaseComesOnceAlsoIfNothingIsLaunched) {
  EXPECT_OK(launch_lending(affine_kernel, step(2, 0), 0));
  EXPECT_FAILS(launch_lending({}, step(2, 0)), HANDLE);
  EXPECT_FAILS(launch_lending(affine_kernel, {}), ARGUMENT);
  EXPECT_FAILS(launch_lending(affine_kernel, Args(5, word.arg())), ARGUMENT);
  EXPECT_FAILS(launch_lending(affine_kernel, step(2, 0), uint64_t{1} << 40), ARGUMENT);
  gpucore_foreign_options options{sizeof options, nullptr, 1, count_release, &releases};
  EXPECT_FAILS(call(affine_kernel, native, step(2, 0), &options), ARGUMENT, "streams");
  EXPECT_FAILS(call({}, native, step(2, 0), &options), HANDLE);
  EXPECT_EQ(result(), 1U);
  EXPECT_EQ(releases, 7);

  options.struct_size = 0;
  EXPECT_FAILS(call(affine_kernel, native, step(2, 0), &options), ARGUMENT, "struct_size");
  settle();
  EXPECT_EQ(releases, 7);
}

TEST_F(ForeignOrderTest, AGraphOfOursKeepsTheTensorsAndLeavesTheForeignStreamOut) {
  Graph graph = capture(stream, [&] {
    must(launch_lending(affine_kernel, step(2, 0)));
    must(gpucore_stream_share(stream, native));
    queue(theirs, 1, 2);
    synchronize(theirs);
  });
  ASSERT_OK(gpucore_stream_replay(stream, graph));
  EXPECT_EQ(result(), 6U);
  EXPECT_EQ(releases, 0);
  graph.reset();
  settle();
  EXPECT_EQ(releases, 1);
}

TEST_F(ForeignOrderTest, ALaunchGoesIntoTheForeignStreamsGraph) {
  Stream zero;
  ASSERT_OK(gpucore_stream_adopt(context, 0, nullptr, nullptr, zero.out()));
  const Graph graph = capture(theirs, [&] {
    queue(theirs, 1, 1);
    must(launch_ordered(stream, affine_kernel, step(2, 0), {native}));
    must(launch_ordered(zero, affine_kernel, step(5, 0), {native}));
    queue(theirs, 1, 3);
  });
  EXPECT_EQ(result(), 1U);
  ASSERT_OK(gpucore_stream_replay(theirs, graph));
  EXPECT_EQ(result(), 23U);
}

TEST_F(ForeignOrderTest, AStreamJoinsAForeignCaptureByItsStreamOrItsEvent) {
  for (const bool by_event : {false, true}) {
    const Stream joining = new_stream();
    const Graph graph = capture(theirs, [&] {
      queue(theirs, 0, 4);
      const Event event = record(theirs);
      uint64_t native_event = 0;
      must(gpucore_event_get_native(event, &native_event));
      must(by_event ? gpucore_stream_wait_foreign_event(joining, native_event)
                    : gpucore_stream_wait_foreign_stream(joining, native));
      queue(joining, 10, 0);
      EXPECT_FAILS(gpucore_stream_synchronize(joining, patient()), ARGUMENT, "capturing");
      must(gpucore_stream_share(joining, native));
      queue(theirs, 1, by_event ? 3 : 2);
    });
    ASSERT_OK(gpucore_stream_replay(joining, graph));
    EXPECT_EQ(result(), by_event ? 43U : 42U);
  }
}

TEST_F(ForeignOrderTest, Stream0IsRefusedWithoutSpoilingTheCapture) {
  Stream zero;
  ASSERT_OK(gpucore_stream_adopt(context, 0, nullptr, nullptr, zero.out()));
  const Graph graph = capture(theirs, [&] {
    EXPECT_FAILS(gpucore_stream_wait_foreign_stream(zero, native), ARGUMENT, "stream 0");
    queue(theirs, 3, 0);
  });
  ASSERT_OK(gpucore_stream_replay(theirs, graph));
  EXPECT_EQ(result(), 3U);
}

TEST_F(ForeignOrderTest, TwoCapturesStayApart) {
  Graph ours;
  const Graph foreign = capture(theirs, [&] {
    queue(theirs, 1, 1);
    ours = capture(stream, [&] {
      must(launch_ordered(stream, affine_kernel, step(10, 0), {native}));
      must(gpucore_stream_share(stream, native));
    });
  });
  ASSERT_OK(gpucore_stream_replay(stream, ours));
  ASSERT_OK(gpucore_stream_replay(stream, foreign));
  EXPECT_EQ(result(), 11U);
}

TEST_F(ForeignOrderTest, AConsumerThatIsBeingCapturedGetsFinishedData) {
  queue(stream, 1, 1);
  const Graph graph = capture(theirs, [&] {
    must(gpucore_stream_share(stream, native));
    EXPECT_TRUE(is_done(stream));
    fill(stream, memory, 4);
    must(gpucore_buffer_share(memory, native));
    EXPECT_TRUE(is_done(stream));
    queue(theirs, 10, 0);
  });
  ASSERT_OK(gpucore_stream_replay(theirs, graph));
  EXPECT_EQ(result(), 40U);
}

}  // namespace
}  // namespace gpucore::test
