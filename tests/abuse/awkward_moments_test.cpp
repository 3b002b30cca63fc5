// Fork and exit while other threads are in the middle of everything.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "tests/api/fixture/mixed_work.hpp"

namespace gpucore::test {
namespace {

// Threads that do mixed work until they are stopped, or the process ends under them.
class Crowd {
 public:
  Crowd(const Rig& rig, uint32_t first_seed) {
    for (uint32_t seed = first_seed; seed < first_seed + 3; ++seed)
      threads_.emplace_back([&, seed] { work(rig, seed); });
  }
  ~Crowd() {
    stopping_ = true;
    for (std::thread& thread : threads_) thread.join();
  }

  void let_run(uint64_t steps) const {
    for (const uint64_t goal = steps_ + steps; steps_ < goal && !failed;) usleep(200);
  }

  std::atomic<bool> failed = false;
  std::atomic<bool> exiting = false;

 private:
  void work(const Rig& rig, uint32_t seed) {
    std::unique_ptr<MixedWork> mixed;
    try {
      mixed = std::make_unique<MixedWork>(rig, seed, 600'000);
      for (; !stopping_; ++steps_) mixed->step();
      mixed->finish();
    } catch (const std::runtime_error& error) {
      // A driver that is shutting down may refuse calls. It is enough that nothing crashes or hangs.
      while (exiting) pause();
      ADD_FAILURE() << error.what();
      failed = true;
    }
  }

  std::atomic<bool> stopping_ = false;
  std::atomic<uint64_t> steps_ = 0;
  std::vector<std::thread> threads_;
};

// Runs the current test in children that are each told a number, and must exit with 3 and say nothing.
bool exits_quietly_in_children(int count) {
  if (in_child()) return false;
  for (int number = 0; number < count; ++number) {
    const ChildOutcome outcome = run_child({"MOMENT=" + std::to_string(number)});
    EXPECT_EQ(outcome.exit_code, 3) << "moment " << number;
    EXPECT_EQ(outcome.output, "");
  }
  return true;
}

TEST(AwkwardFork, EveryChildGetsAPromptErrorAndTheParentsWorkStaysRight) {
  if (kSanitized)
    GTEST_SKIP() << "a sanitizer's allocator may stay locked in a child that is forked amid work";
  if (passed_to_child()) return;
  const Rig rig;
  const Buffer buffer = allocate(rig.stream, 4);
  const Crowd crowd(rig, 1);
  for (int round = 0; round < 30; ++round) {
    crowd.let_run(20);
    const pid_t child = fork();
    if (child == 0) {
      alarm(10);
      gpucore_context context{};
      const bool refused =
          gpucore_error_kind(gpucore_context_open(GPUCORE_DEFAULT_DEVICE, &context)) ==
              GPUCORE_ERROR_UNAVAILABLE &&
          gpucore_error_kind(gpucore_stream_synchronize(rig.stream, nullptr)) == GPUCORE_ERROR_UNAVAILABLE;
      const bool released =
          gpucore_buffer_release(buffer) == nullptr && gpucore_stream_release(rig.stream) == nullptr;
      gpucore_error_release(gpucore_shutdown(nullptr));
      _exit(refused && released ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0) << "in round " << round;
  }
}

TEST(AwkwardExit, WhileOtherThreadsWork) {
  if (exits_quietly_in_children(3)) return;
  const auto moment = static_cast<uint32_t>(std::atoi(std::getenv("MOMENT")));
  const Rig rig;
  Crowd crowd(rig, 10 * moment);
  crowd.let_run(70 * moment);
  crowd.exiting = true;
  std::exit(3);
}

TEST(AwkwardExit, FromACallback) {
  if (exits_quietly_in_children(1)) return;
  const Rig rig;
  fill(rig.stream, allocate(rig.stream, kMiB), 1);
  ASSERT_OK(gpucore_stream_add_callback(
      rig.stream, [](void*, const gpucore_error*) { std::exit(3); }, nullptr));
  gpucore_error_release(gpucore_stream_synchronize(rig.stream, patient()));
  pause();
}

TEST(AwkwardExit, InTheMiddleOfACapture) {
  if (exits_quietly_in_children(1)) return;
  const Rig rig;
  ASSERT_OK(gpucore_stream_begin_capture(rig.stream));
  fill(rig.stream, allocate(rig.stream, 64), 1);
  std::exit(3);
}

TEST(AwkwardExit, ACaptureThatEndsMeanwhileDoesNotLoseTheDevice) {
  if (exits_quietly_in_children(1)) return;
  // Registered first, so it runs after the library's own handler. The CPU device still works by then.
  static std::unique_ptr<Rig> rig;
  std::atexit([] {
    Graph graph;
    const bool usable = gpucore_stream_end_capture(rig->stream, graph.out()) == nullptr &&
                        gpucore_context_check(rig->context) == nullptr;
    _exit(usable ? 3 : 1);
  });
  rig = std::make_unique<Rig>(GPUCORE_CPU_DEVICE);
  ASSERT_OK(gpucore_stream_begin_capture(rig->stream));
  std::exit(0);
}

TEST(AwkwardExit, WithHandlesThatAreReleasedAfterTheDriverHasGone) {
  if (exits_quietly_in_children(1)) return;
  // Exit handlers run in reverse, so this one follows those of the library and the driver.
  static std::unique_ptr<Rig> rig;
  static Buffer buffer;
  static Pinned pinned;
  static Registration registration;
  static uint32_t word;
  rig = std::make_unique<Rig>();
  buffer = allocate(rig->stream, 4);
  pinned = rig->pin(4);
  registration = rig->register_memory(&word, 4);
  ASSERT_OK(gpucore_stream_download_async(rig->stream, &word, buffer, 0, 4));
  std::exit(3);
}

}  // namespace
}  // namespace gpucore::test
