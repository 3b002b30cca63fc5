#include <pthread.h>

#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>

#include "tests/api/fixture/fixture.hpp"

namespace gpucore::test {
namespace {

gpucore_stream_info info_of(gpucore_stream stream) {
  gpucore_stream_info info{sizeof info};
  must(gpucore_stream_get_info(stream, &info));
  return info;
}

bool has_happened(gpucore_event event) {
  int32_t done = 0;
  must(gpucore_event_query(event, &done));
  return done != 0;
}

// Queues a callback that runs `action`, which must outlive it.
template <class Action>
void call_back(gpucore_stream stream, Action& action) {
  must(gpucore_stream_add_callback(
      stream,
      [](void* data, const gpucore_error* error) {
        EXPECT_EQ(error, nullptr) << gpucore_error_message(error);
        (*static_cast<Action*>(data))();
      },
      &action));
}

using StreamTest = DeviceTest;

TEST_F(StreamTest, DescribesItselfAndClampsItsPriority) {
  EXPECT_EQ(info_of(stream).device, info.device);
  EXPECT_EQ(info_of(stream).sm_count, static_cast<uint32_t>(info.sm_count));
  EXPECT_EQ(info_of(stream).is_capturing, 0);
  const auto granted = [&](int32_t priority) {
    const gpucore_stream_options options{sizeof options, priority};
    Stream created;
    must(gpucore_stream_create(context, &options, created.out()));
    return info_of(created).priority;
  };
  EXPECT_EQ(granted(-1), -1);
  EXPECT_EQ(granted(INT32_MAX), 0);
  EXPECT_LE(granted(INT32_MIN), -1);
  EXPECT_GE(granted(INT32_MIN), -100);
}

TEST_F(StreamTest, RunsWorkInOrder) {
  Words expected = random_words(1000, 1);
  const Buffer buffer = upload(stream, expected);
  for (uint32_t step = 1; step <= 20; ++step) {
    affine(stream, buffer, buffer, 2 * step + 1, step);
    expected = affine_of(expected, 2 * step + 1, step);
  }
  EXPECT_TRUE(same_words(download(stream, buffer), expected));
}

TEST_F(StreamTest, AWaitTimesOutAndLeavesTheWorkRunning) {
  EXPECT_TRUE(is_done(stream));
  const Buffer buffer = upload(stream, Words{1});
  Gate gate = hold(stream);
  affine(stream, buffer, buffer, 1, 1);
  EXPECT_FALSE(is_done(stream));
  EXPECT_FAILS(gpucore_stream_synchronize(stream, &kBrief), TIMEOUT, "5 ms");
  gate.open();
  synchronize(stream);
  EXPECT_TRUE(is_done(stream));
  EXPECT_EQ(download(stream, buffer), Words{2});
}

TEST_F(StreamTest, AWaitAsksItsOwnThreadWhetherToStop) {
  struct Asked {
    pthread_t caller = pthread_self();
    int times = 0;
  } asked;
  const auto interrupted = [](void* data) -> int32_t {
    auto& state = *static_cast<Asked*>(data);
    EXPECT_TRUE(pthread_equal(state.caller, pthread_self()));
    return ++state.times == 3 ? 1 : 0;
  };
  const gpucore_wait_options wait{sizeof wait, 0, interrupted, &asked};
  const Gate gate = hold(stream);
  EXPECT_FAILS(gpucore_stream_synchronize(stream, &wait), INTERRUPTED);
  EXPECT_EQ(asked.times, 3);
}

TEST_F(StreamTest, AHeldStreamDoesNotHoldUpAnother) {
  const Stream other = new_stream();
  const Buffer buffer = upload(other, Words{20});
  const Gate gate = hold(stream);
  affine(other, buffer, buffer, 2, 2);
  EXPECT_EQ(download(other, buffer), Words{42});
  EXPECT_FALSE(is_done(stream));
}

TEST_F(StreamTest, WaitsForWhatAnotherHasQueuedSoFar) {
  const Stream consumer = new_stream();
  const Buffer buffer = upload(stream, Words{1});
  Gate first = hold(stream);
  affine(stream, buffer, buffer, 10, 0);
  ASSERT_OK(gpucore_stream_wait_stream(consumer, stream));
  ASSERT_OK(gpucore_stream_wait_stream(consumer, consumer));
  affine(consumer, buffer, buffer, 1, 5);
  EXPECT_FAILS(gpucore_stream_synchronize(consumer, &kBrief), TIMEOUT);
  first.open();
  EXPECT_EQ(download(consumer, buffer), Words{15});
}

TEST_F(StreamTest, AThousandPassAValueAlong) {
  const Buffer buffer = upload(stream, Words{0});
  std::vector<Stream> chain;
  for (int link = 0; link < 1000; ++link) chain.push_back(new_stream());
  gpucore_stream previous = stream;
  for (const Stream& link : chain) {
    ASSERT_OK(gpucore_stream_wait_stream(link, previous));
    affine(link, buffer, buffer, 1, 1);
    previous = link;
  }
  EXPECT_EQ(download(previous, buffer), Words{1000});
}

TEST_F(StreamTest, AnAdoptedOneIsTheSameStreamAndIsGivenBackOnce) {
  uint64_t native = 0;
  ASSERT_OK(gpucore_stream_get_native(stream, &native));
  std::atomic<int> releases = 0;
  const auto count_release = [](void* data) { ++*static_cast<std::atomic<int>*>(data); };
  Stream adopted;
  ASSERT_OK(gpucore_stream_adopt(context, native, count_release, &releases, adopted.out()));

  const Buffer buffer = upload(stream, Words{3});
  Gate gate = hold(stream);
  affine(stream, buffer, buffer, 2, 0);
  affine(adopted, buffer, buffer, 1, 1);
  EXPECT_FALSE(is_done(adopted));
  gate.open();
  EXPECT_EQ(download(stream, buffer), Words{7});
  EXPECT_EQ(releases, 0);
  adopted.reset();
  settle();
  EXPECT_EQ(releases, 1);
}

TEST_F(StreamTest, CudasOwnStreamsCanBeAdoptedAndAreNotOrderedWithOurs) {
  const Gate gate = hold(stream);
  for (const uint64_t native : {0, 1, 2}) {
    Stream adopted;
    ASSERT_OK(gpucore_stream_adopt(context, native, nullptr, nullptr, adopted.out()));
    const Buffer buffer = upload(adopted, Words{5});
    affine(adopted, buffer, buffer, 3, 0);
    EXPECT_EQ(download(adopted, buffer), Words{15});
  }
  EXPECT_FALSE(is_done(stream));
}

using EventTest = DeviceTest;

TEST_F(EventTest, IsDoneWhenTheWorkBeforeItIs) {
  const Event before = record(stream);
  Gate gate = hold(stream);
  const Event after = record(stream);
  EXPECT_OK(gpucore_event_synchronize(before, patient()));
  EXPECT_TRUE(has_happened(before));
  EXPECT_FALSE(has_happened(after));
  EXPECT_FAILS(gpucore_event_synchronize(after, &kBrief), TIMEOUT);
  gate.open();
  EXPECT_OK(gpucore_event_synchronize(after, patient()));
  EXPECT_TRUE(has_happened(after));
}

TEST_F(EventTest, OrdersAnotherStreamEvenOnceItAndItsStreamAreReleased) {
  Stream producer = new_stream();
  const Buffer buffer = upload(producer, Words{4});
  Gate gate = hold(producer);
  affine(producer, buffer, buffer, 10, 0);
  Event produced = record(producer);
  producer.reset();
  ASSERT_OK(gpucore_stream_wait_event(stream, produced));
  produced.reset();
  affine(stream, buffer, buffer, 1, 2);
  EXPECT_FALSE(is_done(stream));
  gate.open();
  EXPECT_EQ(download(stream, buffer), Words{42});
}

TEST_F(EventTest, ElapsedTimeCoversTheWorkBetweenTwo) {
  const Event start = record(stream, GPUCORE_EVENT_TIMING);
  ASSERT_OK(gpucore_event_synchronize(start, patient()));
  Gate gate = hold(stream);
  const Event end = record(stream, GPUCORE_EVENT_TIMING);
  double milliseconds = -1;
  EXPECT_FAILS(gpucore_event_elapsed_ms(start, end, &kBrief, &milliseconds), TIMEOUT);
  EXPECT_EQ(milliseconds, -1);
  gate.open();
  ASSERT_OK(gpucore_event_elapsed_ms(start, end, patient(), &milliseconds));
  EXPECT_GE(milliseconds, 4.9) << "the gate was shut for the whole of the brief wait";
}

TEST_F(EventTest, TimingMustBeAskedFor) {
  double milliseconds = 0;
  EXPECT_FAILS(gpucore_event_elapsed_ms(record(stream), record(stream, GPUCORE_EVENT_TIMING), patient(),
                                        &milliseconds),
               ARGUMENT, "timing");
  Event event;
  EXPECT_FAILS(gpucore_stream_record(stream, 0x80, event.out()), ARGUMENT, "flag");
}

using CallbackTest = DeviceTest;

TEST_F(CallbackTest, RunsOnceAfterEarlierWorkOnAThreadOfTheLibrarys) {
  const Pinned host = pin(4, GPUCORE_MEMORY_ZEROED);
  const Buffer buffer = upload(stream, Words{9});
  Gate gate = hold(stream);
  ASSERT_OK(gpucore_stream_download_async(stream, host.data, buffer, 0, 4));
  std::atomic<int> runs = 0;
  auto action = [&] {
    char name[16] = {};
    pthread_getname_np(pthread_self(), name, sizeof name);
    EXPECT_STREQ(name, "gpucore-notify");
    EXPECT_EQ(*host.as<uint32_t>(), 9U);
    ++runs;
  };
  call_back(stream, action);
  EXPECT_FAILS(gpucore_stream_synchronize(stream, &kBrief), TIMEOUT);
  EXPECT_EQ(runs, 0);
  gate.open();
  settle();
  settle();
  EXPECT_EQ(runs, 1);
}

TEST_F(CallbackTest, DoesNotHoldUpItsStreamAndMayCallTheLibrary) {
  const Buffer buffer = upload(stream, Words{1});
  std::atomic<bool> later_work_done = false;
  auto action = [&] {
    later_work_done.wait(false);
    affine(stream, buffer, buffer, 1, 100);
    settle();
  };
  call_back(stream, action);
  affine(stream, buffer, buffer, 5, 0);
  EXPECT_EQ(download(stream, buffer), Words{5});
  later_work_done = true;
  later_work_done.notify_one();
  settle();
  EXPECT_EQ(download(stream, buffer), Words{105});
}

TEST_F(CallbackTest, AThousandRunInOrderWhileAnotherThreadCallsIn) {
  std::atomic<bool> finished = false;
  std::thread caller([&] {
    const Stream own = new_stream();
    while (!finished) EXPECT_EQ(download(own, upload(own, Words{6})), Words{6});
  });
  struct Step {
    void operator()() {
      order->push_back(number);
      last_reference.reset();
    }
    std::vector<int>* order;
    int number;
    Buffer last_reference;
  };
  std::vector<int> order;
  std::vector<Step> steps;
  for (int number = 0; number < 1000; ++number) steps.push_back({&order, number, allocate(stream, 64)});
  for (Step& step : steps) {
    fill(stream, step.last_reference, 1);
    call_back(stream, step);
  }
  settle();
  finished = true;
  caller.join();
  std::vector<int> expected(steps.size());
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(order, expected);
}

TEST_F(CallbackTest, OneBehindAHeldStreamDoesNotHoldUpAnothers) {
  const Stream other = new_stream();
  std::atomic<int> runs = 0;
  auto action = [&] {
    ++runs;
    runs.notify_one();
  };
  Gate gate = hold(stream);
  call_back(stream, action);
  call_back(other, action);
  runs.wait(0);
  EXPECT_EQ(runs, 1);
  EXPECT_FALSE(is_done(stream));
  gate.open();
  settle();
  EXPECT_EQ(runs, 2);
}

}  // namespace
}  // namespace gpucore::test
