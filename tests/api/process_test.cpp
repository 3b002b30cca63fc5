// What affects a whole process: faults, forks, exit, shutdown and unloading. Each runs in a process of its
// own.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <functional>

#include "tests/api/fixture/fixture.hpp"

static bool is_forked = false;

// In a forked child, LeakSanitizer would report all that only the parent's other threads point to.
extern "C" [[gnu::visibility("default")]] int __lsan_is_turned_off() { return is_forked ? 1 : 0; }

namespace gpucore::test {
namespace {

// Gives the library reason to start every kind of thread that it has.
void use_every_thread(const Rig& rig) {
  const Words words = random_words(8 * kMiB, 1);
  const Stream other = rig.new_stream();
  const Buffer buffer = upload(rig.stream, words);
  must(gpucore_stream_wait_stream(other, rig.stream));
  must(gpucore_stream_add_callback(
      other, [](void*, const gpucore_error*) {}, nullptr));
  EXPECT_TRUE(same_words(download(other, buffer), words));
}

// The exit code of a forked child that runs the action, and then its exit handlers.
int exit_code_after_fork(const std::function<void()>& action) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(15);
    is_forked = true;
    action();
    std::exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

TEST(Fault, EveryLaterCallCitesTheFirstAndReleasesStillWork) {
  if (passed_to_child()) return;
  const Rig rig;
  const Stream other = rig.new_stream();
  const Buffer buffer = allocate(other, 4);
  const Pinned pinned = rig.pin(4);
  uint32_t word = 0;
  const Registration registration = rig.register_memory(&word, 4);
  const Pool pool = rig.new_pool();

  Gate gate = rig.hold(rig.stream);
  ASSERT_OK(launch(rig.stream, rig.affine_kernel, covering(1),
                   {gpucore_arg_address(0), gpucore_arg_buffer(buffer), gpucore_arg_uint(1),
                    gpucore_arg_uint(1), gpucore_arg_uint(1)}));
  ASSERT_OK(gpucore_stream_download_async(rig.stream, &word, buffer, 0, 4));
  const Event event = record(rig.stream);
  std::atomic<int32_t> kind_seen = -1;
  const auto note_kind = [](void* data, const gpucore_error* error) {
    auto& seen = *static_cast<std::atomic<int32_t>*>(data);
    seen = gpucore_error_kind(error);
    seen.notify_one();
  };
  ASSERT_OK(gpucore_stream_add_callback(rig.stream, note_kind, &kind_seen));
  gate.open();

  gpucore_error* first = gpucore_stream_synchronize(rig.stream, patient());
  const std::string message = gpucore_error_message(first);
  EXPECT_EQ(gpucore_error_driver_code(first), 700);
  EXPECT_FAILS(first, DEVICE_FAULT, "ILLEGAL_ADDRESS", "restart");
  kind_seen.wait(-1);
  EXPECT_EQ(kind_seen, GPUCORE_ERROR_DEVICE_FAULT);

  Buffer more;
  Stream another;
  EXPECT_FAILS(gpucore_context_check(rig.context), DEVICE_FAULT, message);
  EXPECT_FAILS(gpucore_context_synchronize(rig.context, patient()), DEVICE_FAULT, message);
  EXPECT_FAILS(gpucore_event_synchronize(event, patient()), DEVICE_FAULT, message);
  EXPECT_FAILS(gpucore_stream_synchronize(other, patient()), DEVICE_FAULT, message);
  EXPECT_FAILS(gpucore_stream_allocate(other, 4, nullptr, more.out()), DEVICE_FAULT, message);
  EXPECT_FAILS(gpucore_stream_upload(other, buffer, 0, "abcd", 4, patient()), DEVICE_FAULT, message);
  EXPECT_FAILS(gpucore_stream_create(rig.context, nullptr, another.out()), DEVICE_FAULT, message);
}

TEST(Fault, TheHealthQueryFindsOneThatNoCallHasMet) {
  if (passed_to_child({"GPUCORE_CPU_LAZY=0"})) return;
  {
    const Rig rig;
    const Kernel trap =
        kernel_of(rig.compile(R"(extern "C" __global__ void give_up() { __trap(); })"), "give_up");
    ASSERT_OK(launch(rig.stream, trap, grid_of(1, 1), {}));
    gpucore_error* fault = nullptr;
    for (int turn = 0; turn < 10'000 && fault == nullptr; ++turn, usleep(1000))
      fault = gpucore_context_check(rig.context);
    EXPECT_FAILS(fault, DEVICE_FAULT, "restart");
  }
  EXPECT_OK(gpucore_shutdown(patient()));
  EXPECT_EQ(threads_named("gpucore").size(), 0U);
}

TEST(Process, AChildForkedBeforeFirstUseCanUseTheDevice) {
  if (passed_to_child()) return;
  EXPECT_EQ(threads_named("").size(), 1U);
  EXPECT_EQ(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), nullptr)
      << "loading the library opened the driver";
  // Compiling needs no device, and must not spoil the fork.
  Program program;
  ASSERT_OK(gpucore_program_compile(("__global__ void unique_" + std::to_string(getpid()) + "() {}").c_str(),
                                    "sm_80", nullptr, program.out()));
  EXPECT_EQ(exit_code_after_fork([] { use_every_thread(Rig()); }), 0);
}

TEST(Process, AChildForkedAfterUseIsToldToSpawnAndHarmsNothing) {
  if (passed_to_child()) return;
  const Rig rig;
  use_every_thread(rig);
  Buffer buffer = upload(rig.stream, Words{1});
  Gate gate = rig.hold(rig.stream);
  rig.affine(rig.stream, buffer, buffer, 2, 0);
  EXPECT_EQ(exit_code_after_fork([&] {
              Context context;
              uint32_t word = 0;
              EXPECT_FAILS(gpucore_context_open(GPUCORE_DEFAULT_DEVICE, context.out()), UNAVAILABLE, "fork",
                           "spawn");
              EXPECT_FAILS(gpucore_stream_download(rig.stream, &word, buffer, 0, 4, patient()), UNAVAILABLE,
                           "spawn");
              buffer.reset();
            }),
            0);
  gate.open();
  EXPECT_EQ(download(rig.stream, buffer), Words{2});
}

TEST(Process, AForkedChildCanReadSmallPinnedBlocks) {
  if (passed_to_child()) return;
  const Rig rig;
  for (const uint64_t size : {uint64_t{4}, 256 * kKiB, kMiB}) {
    const Pinned block = rig.pin(size, GPUCORE_MEMORY_PORTABLE);
    *block.as<uint32_t>() = 7;
    EXPECT_EQ(exit_code_after_fork([&] { EXPECT_EQ(*block.as<uint32_t>(), 7U); }), 0) << size;
  }
}

TEST(Process, ExitWithLiveHandlesAndAKernelRunningIsPromptAndSilent) {
  if (!in_child()) {
    for (const int code : {0, 3}) {
      const ChildOutcome outcome = run_child({"EXIT_CODE=" + std::to_string(code)});
      EXPECT_EQ(outcome.exit_code, code);
      EXPECT_EQ(outcome.output, "");
    }
    return;
  }
  const Rig rig;
  use_every_thread(rig);
  const Gate gate = rig.hold(rig.stream);
  fill(rig.stream, allocate(rig.new_stream(), kMiB), 1);
  ASSERT_OK(gpucore_stream_add_callback(
      rig.stream, [](void*, const gpucore_error*) {}, nullptr));
  EXPECT_FALSE(is_done(rig.stream));
  std::exit(std::atoi(std::getenv("EXIT_CODE")));
}

TEST(Process, ThreadsStartAtNeedBlockSignalsAndEndAtShutdown) {
  if (passed_to_child({"GPUCORE_COPY_THREADS=3"})) return;
  for (int life = 0; life < 2; ++life) {
    std::atomic<bool> called = false;
    {
      const Rig rig;
      EXPECT_EQ(download(rig.stream, upload(rig.stream, Words{1})), Words{1});
      EXPECT_EQ(threads_named("gpucore-copy").size(), 0U);
      use_every_thread(rig);
      EXPECT_EQ(threads_named("gpucore-copy").size(), 2U);
      const auto check_signals = [](void* data, const gpucore_error*) {
        sigset_t blocked;
        pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
        EXPECT_TRUE(sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGTERM));
        *static_cast<std::atomic<bool>*>(data) = true;
      };
      fill(rig.stream, allocate(rig.stream, 16 * kMiB), 1);
      ASSERT_OK(gpucore_stream_add_callback(rig.stream, check_signals, &called));
    }
    ASSERT_OK(gpucore_shutdown(patient()));
    EXPECT_TRUE(called);
    EXPECT_EQ(threads_named("gpucore"), std::vector<std::string>());
  }
}

TEST(Process, HandlesKeepWorkingAfterAShutdown) {
  if (passed_to_child()) return;
  const Rig rig;
  const Buffer buffer = upload(rig.stream, Words{20});
  {
    const Gate gate = rig.hold(rig.stream);
    const gpucore_wait_options brief{sizeof brief, 5'000'000};
    EXPECT_FAILS(gpucore_shutdown(&brief), TIMEOUT);
  }
  ASSERT_OK(gpucore_shutdown(patient()));
  use_every_thread(rig);
  const Rig reopened;
  reopened.affine(reopened.stream, buffer, buffer, 2, 2);
  EXPECT_EQ(download(reopened.stream, buffer), Words{42});
}

TEST(Process, NoVisibleGpuIsACleanResultAndNeverTheCpuDevice) {
  if (!in_child()) {
    passed_to_child({"GPUCORE_DEVICE=0", "CUDA_VISIBLE_DEVICES="});
    passed_to_child({"GPUCORE_DEVICE=0", "CUDA_VISIBLE_DEVICES=-1"});
    return;
  }
  unsetenv("GPUCORE_DEVICE");
  int32_t count = -1;
  EXPECT_OK(gpucore_device_count(&count));
  EXPECT_EQ(count, 0);
  Context context;
  EXPECT_FAILS(gpucore_context_open(GPUCORE_DEFAULT_DEVICE, context.out()), UNAVAILABLE,
               "GPUCORE_DEVICE=cpu");
  EXPECT_OK(gpucore_context_open(GPUCORE_CPU_DEVICE, context.out()));
}

TEST(Process, AGpuMadeVisibleByItsUuidIsTheOnlyOne) {
  gpucore_device_info info{sizeof info};
  ASSERT_OK(gpucore_device_get_info(GPUCORE_DEFAULT_DEVICE, &info));
  if (info.is_cpu != 0) GTEST_SKIP() << "needs a GPU";
  if (passed_to_child({"GPUCORE_DEVICE=0", std::string("CUDA_VISIBLE_DEVICES=") + info.uuid})) return;
  int32_t count = 0;
  EXPECT_OK(gpucore_device_count(&count));
  EXPECT_EQ(count, 1);
  EXPECT_STREQ(info.uuid, std::getenv("CUDA_VISIBLE_DEVICES"));
}

TEST(Process, TheLibraryCanBeClosedWhileItsThreadsRun) {
  if (passed_to_child()) return;
  // This program is linked to the library, and so could never unload it.
  Dl_info library{};
  ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, "gpucore_stream_upload_async"), &library), 0);
  const std::string client = program_folder() + "unloading_client";
  execl(client.c_str(), client.c_str(), library.dli_fname, nullptr);
  FAIL() << "cannot run " << client;
}

}  // namespace
}  // namespace gpucore::test
