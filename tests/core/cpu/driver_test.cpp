// The CPU device's table, called as NVIDIA's driver would be. Mostly these are the refusals that make it a
// fair test bed, which the library above takes care never to meet.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <array>
#include <cstring>
#include <thread>
#include <vector>

#include "core/cpu/cpu_driver.hpp"
#include "core/cpu/hardware.hpp"
#include "core/driver/result.hpp"
#include "core/support/arithmetic.hpp"
#include "core/support/settings.hpp"

namespace gpucore::cu {
namespace {

#define EXPECT_RESULT(call, expected) EXPECT_EQ(cuda.call, Result::expected) << cuda.explain_failure()
#define EXPECT_SUCCESS(call) EXPECT_RESULT(call, success)

constexpr const char* kAddPtx = R"(.version 7.0
.target sm_80
.address_size 64
.visible .entry add(.param .u64 to, .param .u32 amount) {
  .reg .b32 %r<3>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd1, [to];
  ld.param.u32 %r1, [amount];
  atom.global.add.u32 %r2, [%rd1], %r1;
  ret;
}
.visible .entry forever() {
again:
  bra again;
}
)";

class CpuDriver : public testing::Test {
 protected:
  CpuDriver() {
    override_setting(Setting::cpu_devices, "3");
    override_setting(Setting::cpu_memory, std::to_string(16 * kMiB));
    override_setting(Setting::cpu_lazy, "1");
    EXPECT_SUCCESS(cuDevicePrimaryCtxRetain(&context, 0));
    EXPECT_SUCCESS(cuDevicePrimaryCtxRetain(&peer, 1));
    EXPECT_SUCCESS(cuCtxPushCurrent(context));
    const PoolProperties properties;
    EXPECT_SUCCESS(cuMemPoolCreate(&pool, &properties));
    EXPECT_SUCCESS(cuModuleLoadDataEx(&module, kAddPtx, 0, nullptr, nullptr));
    EXPECT_SUCCESS(cuModuleGetFunction(&add_function, module, "add"));
    EXPECT_SUCCESS(cuMemHostAlloc(reinterpret_cast<void**>(&word), sizeof *word, 0));
    *word = 0;
    stream = new_stream();
  }

  // Ending the contexts takes along whatever a test made in them.
  ~CpuDriver() override {
    for (const Address address : allocations_) cuda.cuMemFreeAsync(address, nullptr);
    EXPECT_SUCCESS(cuMemPoolDestroy(pool));
    EXPECT_SUCCESS(cuCtxPopCurrent(nullptr));
    EXPECT_SUCCESS(cuDevicePrimaryCtxRelease(0));
    EXPECT_SUCCESS(cuDevicePrimaryCtxRelease(1));
    for (const Setting setting :
         {Setting::cpu_devices, Setting::cpu_memory, Setting::cpu_lazy, Setting::cpu_fail_call}) {
      override_setting(setting, std::nullopt);
    }
  }

  Stream new_stream(unsigned flags = kStreamNonBlocking) {
    Stream created = nullptr;
    EXPECT_SUCCESS(cuStreamCreateWithPriority(&created, flags, 0));
    return created;
  }

  Event recorded_on(Stream on) {
    Event event = nullptr;
    EXPECT_SUCCESS(cuEventCreate(&event, kEventDisableTiming));
    EXPECT_SUCCESS(cuEventRecord(event, on));
    return event;
  }

  Address allocate(size_t size) {
    EXPECT_SUCCESS(cuMemAllocFromPoolAsync(&allocations_.emplace_back(), size, pool, stream));
    return allocations_.back();
  }

  // Queues *word += amount.
  Result add(Stream on, unsigned amount, unsigned threads = 1, unsigned shared_bytes = 0) {
    void* arguments[] = {&word, &amount};
    return cuda.cuLaunchKernel(add_function, 1, 1, 1, threads, 1, 1, shared_bytes, on, arguments, nullptr);
  }

  uint64_t reserved() {
    uint64_t bytes = 0;
    EXPECT_SUCCESS(cuMemPoolGetAttribute(pool, PoolAttribute::reserved_mem_current, &bytes));
    return bytes;
  }

  const Driver& cuda = cpu_driver();
  Context context = nullptr;
  Context peer = nullptr;
  Pool pool = nullptr;
  Module module = nullptr;
  Function add_function = nullptr;
  Stream stream = nullptr;
  unsigned* word = nullptr;

 private:
  std::vector<Address> allocations_;
};

TEST_F(CpuDriver, WorkNeedsItsOwnContextCurrent) {
  std::thread([&] {
    Stream created = nullptr;
    EXPECT_RESULT(cuStreamCreateWithPriority(&created, 0, 0), invalid_context);
    EXPECT_EQ(add(stream, 1), Result::invalid_context);
    EXPECT_SUCCESS(cuCtxSetCurrent(peer));
    EXPECT_EQ(add(stream, 1), Result::invalid_handle);
    EXPECT_EQ(add(new_stream(), 1), Result::invalid_handle);
    EXPECT_RESULT(cuEventRecord(recorded_on(new_stream()), stream), invalid_handle);
  }).join();
}

TEST_F(CpuDriver, PlainMemoryCountsAgainstTheDeviceUntilItIsFreed) {
  const auto free_bytes = [&] {
    size_t free = 0;
    size_t total = 0;
    EXPECT_SUCCESS(cuMemGetInfo(&free, &total));
    return free;
  };
  const size_t before = free_bytes();
  Address plain = 0;
  EXPECT_RESULT(cuMemAlloc(&plain, before + 1), out_of_memory);
  EXPECT_SUCCESS(cuMemAlloc(&plain, 4096));
  EXPECT_EQ(free_bytes(), before - 4096);
  EXPECT_SUCCESS(cuMemsetD8Async(plain, 1, 4096, stream));
  EXPECT_SUCCESS(cuStreamSynchronize(stream));
  EXPECT_RESULT(cuMemFreeAsync(plain, stream), invalid_value);
  EXPECT_SUCCESS(cuMemFree(plain));
  EXPECT_RESULT(cuMemFree(plain), invalid_value);
  EXPECT_EQ(free_bytes(), before);
}

TEST(CpuHardware, AnswersForItsOwnArchitecture) {
  EXPECT_EQ(cpu::kHopper.attribute(DeviceAttribute::compute_capability_major, 0), 9);
  EXPECT_EQ(cpu::kAmpere.attribute(DeviceAttribute::compute_capability_major, 0), 8);
  EXPECT_EQ(cpu::kHopper.resident_blocks({}, 32, 200 * kKiB), 1);
  EXPECT_EQ(cpu::kAmpere.resident_blocks({}, 32, 200 * kKiB), 0);
}

TEST_F(CpuDriver, AStaleHandleIsAnErrorAndADestroyedStreamFinishesItsWork) {
  EXPECT_EQ(add(stream, 5), Result::success);
  EXPECT_SUCCESS(cuStreamDestroy(stream));
  EXPECT_RESULT(cuStreamQuery(stream), invalid_handle);
  EXPECT_SUCCESS(cuCtxSynchronize());
  EXPECT_EQ(*word, 5U);
}

TEST_F(CpuDriver, AWaitStartsOnlyWhatItDependsOnAndAQueryNothing) {
  const Stream producer = new_stream();
  add(producer, 1);
  EXPECT_SUCCESS(cuStreamWaitEvent(stream, recorded_on(producer), 0));
  add(producer, 10);
  add(new_stream(), 100);
  const Event event = recorded_on(stream);
  EXPECT_RESULT(cuEventQuery(event), not_ready);
  EXPECT_RESULT(cuStreamQuery(producer), not_ready);
  EXPECT_EQ(*word, 0U);
  EXPECT_SUCCESS(cuEventSynchronize(event));
  EXPECT_EQ(*word, 1U);

  EXPECT_SUCCESS(cuCtxRecordEvent(context, event));
  override_setting(Setting::cpu_lazy, "0");
  while (cuda.cuEventQuery(event) == Result::not_ready) std::this_thread::yield();
  EXPECT_EQ(*word, 111U);
}

TEST_F(CpuDriver, OnlyBlockingStreamsAreOrderedWithTheLegacyOne) {
  add(stream, 1);
  add(new_stream(0), 10);
  add(reinterpret_cast<Stream>(kPerThreadStream), 100);
  EXPECT_RESULT(cuStreamQuery(nullptr), not_ready);
  EXPECT_SUCCESS(cuStreamSynchronize(reinterpret_cast<Stream>(kLegacyStream)));
  EXPECT_EQ(*word, 110U);
  add(nullptr, 1000);
  EXPECT_SUCCESS(cuEventSynchronize(recorded_on(new_stream(0))));
  EXPECT_EQ(*word, 1110U);
}

TEST_F(CpuDriver, TenThousandStreamsCanWaitInAChain) {
  Stream previous = stream;
  add(previous, 1);
  for (int link = 0; link < 10'000; ++link) {
    const Stream next = new_stream();
    EXPECT_SUCCESS(cuStreamWaitEvent(next, recorded_on(previous), 0));
    previous = next;
  }
  EXPECT_SUCCESS(cuStreamSynchronize(previous));
  EXPECT_EQ(*word, 1U);
}

TEST_F(CpuDriver, CopiesAreFinishedWithOrdinaryMemoryOnReturnAndNotWithPinned) {
  for (const size_t size : {size_t{4}, size_t{kMiB}}) {
    const Address device = allocate(size);
    std::vector<char> ordinary(size, 'a');
    EXPECT_SUCCESS(cuMemcpyHtoDAsync(device, ordinary.data(), size, stream));
    ordinary.assign(size, 'b');
    EXPECT_SUCCESS(cuMemcpyDtoHAsync(ordinary.data(), device, size, stream));
    EXPECT_TRUE(ordinary == std::vector(size, 'a'));
    EXPECT_SUCCESS(cuMemcpyDtoHAsync(word, device, 1, stream));
    EXPECT_EQ(*word, 0U);
    EXPECT_SUCCESS(cuStreamSynchronize(stream));
    EXPECT_EQ(std::exchange(*word, 0), unsigned{'a'});
  }
}

TEST_F(CpuDriver, RegistrationFollowsTheRealRules) {
  auto* page =
      static_cast<char*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  EXPECT_SUCCESS(cuMemHostRegister(page + 8, 100, 0));
  EXPECT_SUCCESS(cuMemHostRegister(page + 108, 32, 0));
  EXPECT_RESULT(cuMemHostRegister(page + 50, 70, 0), host_memory_already_registered);
  EXPECT_RESULT(cuMemHostRegister(page + 200, 0, 0), invalid_value);
  EXPECT_RESULT(cuMemcpyHtoDAsync(allocate(200), page + 8, 101, stream), invalid_value);
  EXPECT_RESULT(cuMemHostUnregister(page + 9), invalid_value);
  EXPECT_SUCCESS(cuMemHostUnregister(page + 8));
  EXPECT_RESULT(cuMemHostUnregister(page + 8), host_memory_not_registered);
  EXPECT_SUCCESS(cuMemHostUnregister(page + 108));
  munmap(page, 4096);
}

TEST_F(CpuDriver, FreeingWhatQueuedWorkNamesIsAStickyFault) {
  const Address device = allocate(64);
  const Stream other = new_stream();
  EXPECT_SUCCESS(cuMemsetD8Async(device, 0, 64, other));
  add(other, 1);
  EXPECT_SUCCESS(cuMemFreeAsync(device, stream));
  EXPECT_RESULT(cuStreamSynchronize(other), illegal_address);
  EXPECT_NE(cuda.describe_fault(context).find("64 bytes that was freed"), std::string::npos);
  EXPECT_EQ(*word, 0U);
  EXPECT_RESULT(cuStreamQuery(stream), illegal_address);
  EXPECT_EQ(cuda.describe_fault(peer), "");
}

TEST_F(CpuDriver, MarksTakeEffectInStreamOrder) {
  const Address block = allocate(1024);
  EXPECT_SUCCESS(cuMemsetD8Async(block, 0, 1024, stream));
  cuda.mark_freed(block, 1024, stream);
  cuda.mark_live(block, 100, stream);
  EXPECT_SUCCESS(cuMemsetD8Async(block, 0, 100, stream));
  EXPECT_SUCCESS(cuStreamSynchronize(stream));
  EXPECT_SUCCESS(cuMemsetD8Async(block, 0, 101, stream));
  EXPECT_RESULT(cuStreamSynchronize(stream), illegal_address);
}

TEST_F(CpuDriver, APoolKeepsFreedMemoryUntilItIsTrimmedOrPassesItsThreshold) {
  uint64_t threshold = 4 * kMiB;
  EXPECT_SUCCESS(cuMemPoolSetAttribute(pool, PoolAttribute::release_threshold, &threshold));
  const Address large = allocate(9 * kMiB);
  EXPECT_EQ(reserved(), 10 * kMiB);
  Address refused = 0;
  EXPECT_RESULT(cuMemAllocFromPoolAsync(&refused, 8 * kMiB, pool, stream), out_of_memory);
  add(stream, 1);
  EXPECT_SUCCESS(cuMemFreeAsync(large, stream));
  EXPECT_RESULT(cuMemFreeAsync(large, stream), invalid_value);
  EXPECT_SUCCESS(cuMemPoolTrimTo(pool, 0));
  EXPECT_EQ(reserved(), 10 * kMiB) << "the stream has not reached the free";
  EXPECT_SUCCESS(cuStreamSynchronize(stream));
  EXPECT_EQ(reserved(), 4 * kMiB);
  EXPECT_SUCCESS(cuMemPoolTrimTo(pool, 0));
  EXPECT_EQ(reserved(), 0U);
}

TEST_F(CpuDriver, APeerReachesAPoolOnlyByThePoolsOwnAccessList) {
  const Address address = allocate(4);
  EXPECT_SUCCESS(cuCtxSetCurrent(peer));
  EXPECT_SUCCESS(cuCtxEnablePeerAccess(context, 0));
  EXPECT_RESULT(cuMemsetD32Async(address, 0, 1, new_stream()), invalid_value);
  const AccessDescription linked{{.id = 1}};
  const AccessDescription apart{{.id = 2}};
  EXPECT_RESULT(cuMemPoolSetAccess(pool, &apart, 1), invalid_device);
  EXPECT_SUCCESS(cuMemPoolSetAccess(pool, &linked, 1));
  EXPECT_SUCCESS(cuMemsetD32Async(address, 0, 1, new_stream()));
  unsigned flags = 0;
  EXPECT_RESULT(cuMemHostGetFlags(&flags, word), invalid_value);
}

TEST_F(CpuDriver, LaunchesKeepToTheLimits) {
  EXPECT_EQ(add(stream, 1, 0), Result::invalid_value);
  EXPECT_EQ(add(stream, 1, 1025), Result::invalid_value);
  EXPECT_EQ(add(stream, 1, 1, 48 * kKiB + 1), Result::invalid_value);
  EXPECT_SUCCESS(
      cuFuncSetAttribute(add_function, FunctionAttribute::max_dynamic_shared_size_bytes, 64 * kKiB));
  EXPECT_EQ(add(stream, 1, 1024, 64 * kKiB), Result::success);
  EXPECT_SUCCESS(cuStreamSynchronize(stream));
  EXPECT_EQ(*word, 1024U);
}

TEST_F(CpuDriver, BinaryImagesAreRefusedByName) {
  for (const auto& [image, name] : {std::pair{"\177ELF", "cubin"}, std::pair{"\x50\xED\x55\xBA", "fatbin"}}) {
    std::array<char, 200> log{};
    JitOption options[] = {JitOption::error_log_buffer, JitOption::error_log_buffer_size_bytes};
    void* values[] = {log.data(), reinterpret_cast<void*>(log.size())};
    Module refused = nullptr;
    EXPECT_RESULT(cuModuleLoadDataEx(&refused, image, 2, options, values), no_binary_for_gpu);
    EXPECT_NE(std::strstr(log.data(), name), nullptr);
  }
}

TEST_F(CpuDriver, EachForbiddenCallSpoilsACapture) {
  const Event outside = recorded_on(new_stream());
  const auto spoils = [&](Result expected, auto call) {
    Graph graph = nullptr;
    EXPECT_SUCCESS(cuStreamBeginCapture(stream, CaptureMode::relaxed));
    EXPECT_EQ(call(), expected);
    EXPECT_EQ(add(stream, 1), Result::stream_capture_invalidated);
    EXPECT_RESULT(cuStreamEndCapture(stream, &graph), stream_capture_invalidated);
    EXPECT_EQ(graph, nullptr);
  };
  spoils(Result::stream_capture_unsupported, [&] { return cuda.cuStreamQuery(stream); });
  spoils(Result::stream_capture_unsupported, [&] { return cuda.cuStreamSynchronize(stream); });
  spoils(Result::stream_capture_unsupported, [&] { return cuda.cuCtxSynchronize(); });
  spoils(Result::stream_capture_unsupported, [&] { return cuda.cuCtxRecordEvent(context, outside); });
  spoils(Result::captured_event, [&] { return cuda.cuEventQuery(recorded_on(stream)); });
  spoils(Result::stream_capture_isolation, [&] { return cuda.cuStreamWaitEvent(stream, outside, 0); });
}

TEST_F(CpuDriver, AStreamThatJoinsACaptureMustBeWaitedFor) {
  const Stream other = new_stream();
  Graph graph = nullptr;
  EXPECT_SUCCESS(cuStreamBeginCapture(stream, CaptureMode::relaxed));
  EXPECT_SUCCESS(cuStreamWaitEvent(other, recorded_on(stream), 0));
  add(other, 1);
  EXPECT_RESULT(cuStreamEndCapture(stream, &graph), stream_capture_unjoined);
  EXPECT_SUCCESS(cuStreamSynchronize(other));
  EXPECT_EQ(*word, 0U);
}

TEST_F(CpuDriver, SeparateSplitsOverlapAndDoNotCombine) {
  DeviceResource whole{};
  DeviceResource leftover{};
  std::array<DeviceResource, 20> groups{};
  unsigned count = groups.size();
  EXPECT_SUCCESS(cuDeviceGetDevResource(0, &whole, ResourceType::sm));
  EXPECT_SUCCESS(cuDevSmResourceSplitByCount(groups.data(), &count, &whole, &leftover, 0, 1));
  EXPECT_EQ((std::array{count, groups[0].sm_count, leftover.sm_count}), (std::array{15U, 8U, 12U}));
  EXPECT_RESULT(cuDevSmResourceSplitByCount(nullptr, &count, &leftover, nullptr, 0, 1),
                invalid_resource_configuration);

  ResourceDescription first = nullptr;
  ResourceDescription second = nullptr;
  count = 1;
  EXPECT_SUCCESS(cuDevSmResourceSplitByCount(&groups[2], &count, &whole, nullptr, 0, 8));
  EXPECT_RESULT(cuDevResourceGenerateDesc(&first, &groups[1], 2), invalid_resource_configuration);
  EXPECT_SUCCESS(cuDevResourceGenerateDesc(&first, &groups[0], 1));
  EXPECT_SUCCESS(cuDevResourceGenerateDesc(&second, &groups[2], 1));
  EXPECT_EQ(first, second);
}

TEST_F(CpuDriver, AnInjectedFailureMakesNothingButStillDestroys) {
  const uint64_t objects = cpu_stats().live_objects;
  Stream created = nullptr;
  override_setting(Setting::cpu_fail_call, "2");
  EXPECT_SUCCESS(cuStreamQuery(stream));
  EXPECT_RESULT(cuStreamCreateWithPriority(&created, 0, 0), out_of_memory);
  EXPECT_SUCCESS(cuStreamQuery(stream));
  EXPECT_EQ(cpu_stats().live_objects, objects);
  override_setting(Setting::cpu_fail_call, "1");
  EXPECT_RESULT(cuStreamDestroy(stream), unknown);
  EXPECT_EQ(cpu_stats().live_objects, objects - 1);
}

TEST_F(CpuDriver, WhereADriverCannotExplainABadAddressTheStackIsASuspect) {
  Driver silent = cuda;
  silent.describe_fault = nullptr;
  const auto suspects_stack = [&](Result fault) {
    return describe_loss(silent, context, fault, "a GPU", "waiting").find("stack limit") != std::string::npos;
  };
  EXPECT_TRUE(suspects_stack(Result::illegal_address) && suspects_stack(Result::hardware_stack_error));
  EXPECT_FALSE(suspects_stack(Result::assertion));
}

TEST_F(CpuDriver, TheLastReleaseStopsAKernelThatNeverEnds) {
  Function forever = nullptr;
  override_setting(Setting::cpu_lazy, "0");
  const uint64_t launches = cpu_stats().launches;
  EXPECT_SUCCESS(cuModuleGetFunction(&forever, module, "forever"));
  EXPECT_SUCCESS(cuLaunchKernel(forever, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr));
  while (cpu_stats().launches == launches) std::this_thread::yield();
  EXPECT_SUCCESS(cuDevicePrimaryCtxRelease(0));
  EXPECT_SUCCESS(cuDevicePrimaryCtxRetain(&context, 0));
  EXPECT_SUCCESS(cuCtxSynchronize());
  EXPECT_RESULT(cuStreamQuery(stream), invalid_handle);
}

}  // namespace
}  // namespace gpucore::cu
