// gpucore beside the CUDA runtime and other users of the driver, on a GPU.
#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

#include <cstring>
#include <memory>

#include "tests/api/fixture/fixture.hpp"

namespace gpucore::test {
namespace {

#define ASSERT_CUDA(call) ASSERT_EQ(static_cast<int>(call), 0)

// Through the runtime, so that this program starts where there is no driver.
#define DRIVER_CALL(name, version) reinterpret_cast<PFN_##name##_v##version>(driver_call(#name, version))

void* driver_call(const char* name, unsigned version) {
  void* function = nullptr;
  EXPECT_EQ(cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault, nullptr),
            cudaSuccess);
  return function;
}

cudaMemoryType type_of(const void* data) {
  cudaPointerAttributes attributes{};
  EXPECT_EQ(cudaPointerGetAttributes(&attributes, data), cudaSuccess);
  return attributes.type;
}

int32_t kind_of(const void* data) {
  gpucore_pointer_info info{sizeof info};
  must(gpucore_pointer_get_info(reinterpret_cast<uintptr_t>(data), &info));
  return info.kind;
}

class RuntimeTest : public LeakCheckedTest {
 protected:
  void SetUp() override {
    gpucore_device_info info{sizeof info};
    must(gpucore_device_get_info(GPUCORE_DEFAULT_DEVICE, &info));
    if (info.is_cpu != 0) GTEST_SKIP() << "needs a GPU";
    ASSERT_CUDA(cudaSetDevice(info.index));
    rig = std::make_unique<Rig>();
  }

  std::unique_ptr<Rig> rig;
};

TEST_F(RuntimeTest, ReadsBackTheFlagsOfOurPinnedMemory) {
  static_assert(GPUCORE_MEMORY_PORTABLE == cudaHostAllocPortable &&
                GPUCORE_MEMORY_MAPPED == cudaHostAllocMapped &&
                GPUCORE_MEMORY_WRITE_COMBINED == cudaHostAllocWriteCombined);
  for (const uint64_t size : {kKiB, 8 * kMiB}) {
    for (uint32_t flags = 0; flags < 8; ++flags) {
      const Pinned block = rig->pin(size, flags);
      unsigned seen = 0;
      ASSERT_CUDA(cudaHostGetFlags(&seen, block.as<char>() + size - 1));
      // With unified addressing the driver calls all pinned memory mapped. Only it can make write-combined
      // memory, and of a small piece of that it forgets whether it is portable.
      const bool forgotten = size == kKiB && (flags & cudaHostAllocWriteCombined) != 0;
      const unsigned unknown = cudaHostAllocMapped | (forgotten ? cudaHostAllocPortable : 0);
      EXPECT_EQ(seen | unknown, flags | unknown) << size << " bytes";
      EXPECT_EQ(type_of(block.data), cudaMemoryTypeHost);
    }
  }
}

TEST_F(RuntimeTest, SeesOurRegistrationsUntilTheirRelease) {
  Words words(100'000);
  for (const uint32_t flags :
       {0, +GPUCORE_MEMORY_PORTABLE, GPUCORE_MEMORY_PORTABLE | GPUCORE_MEMORY_MAPPED}) {
    Registration registration = rig->register_memory(words.data(), 400'000, flags);
    unsigned seen = 0;
    ASSERT_CUDA(cudaHostGetFlags(&seen, words.data()));
    EXPECT_EQ(seen | cudaHostRegisterMapped, flags | cudaHostRegisterMapped);
    EXPECT_EQ(type_of(&words.back()), cudaMemoryTypeHost);
    registration.reset();
    EXPECT_EQ(type_of(&words.back()), cudaMemoryTypeUnregistered);
  }
}

TEST_F(RuntimeTest, ItsPinnedMemoryIsCopiedWithoutStaging) {
  const Words words = random_words(4 * kMiB, 1);
  void* pinned = nullptr;
  ASSERT_CUDA(cudaMallocHost(&pinned, 16 * kMiB));
  std::memcpy(pinned, words.data(), 16 * kMiB);
  EXPECT_EQ(kind_of(pinned), GPUCORE_POINTER_PINNED);

  gpucore_context_info before{sizeof before};
  gpucore_context_info after{sizeof after};
  const Buffer buffer = allocate(rig->stream, 16 * kMiB);
  ASSERT_OK(gpucore_context_get_info(rig->context, &before));
  ASSERT_OK(gpucore_stream_upload(rig->stream, buffer, 0, pinned, 16 * kMiB, patient()));
  ASSERT_OK(gpucore_context_get_info(rig->context, &after));
  EXPECT_EQ(after.staging_memory, before.staging_memory);
  EXPECT_TRUE(same_words(download(rig->stream, buffer), words));

  Registration refused;
  EXPECT_FAILS(gpucore_registration_create(rig->context, pinned, 16, 0, refused.out()), ARGUMENT);
  ASSERT_CUDA(cudaFreeHost(pinned));
}

TEST_F(RuntimeTest, ARangeThatItRegisteredInPartIsCopiedRight) {
  const Words expected = random_words(5 * kMiB, 2);
  Words words = expected;
  uint32_t* within_a_cache_line = &words[1];
  ASSERT_CUDA(cudaHostRegister(words.data(), kMiB, cudaHostRegisterDefault));
  for (const uint64_t size : {kMiB, 19 * kMiB}) {
    const Buffer buffer = allocate(rig->stream, size);
    EXPECT_OK(gpucore_stream_upload(rig->stream, buffer, 0, within_a_cache_line, size, patient()));
    std::memset(within_a_cache_line, 0, size);
    EXPECT_OK(gpucore_stream_download(rig->stream, within_a_cache_line, buffer, 0, size, patient()));
    EXPECT_TRUE(same_words(words, expected)) << size;
  }
  ASSERT_CUDA(cudaHostUnregister(words.data()));
}

TEST_F(RuntimeTest, ItsMemoryAndStreamsMixWithOurs) {
  cudaStream_t theirs = nullptr;
  void* memory = nullptr;
  void* managed = nullptr;
  ASSERT_CUDA(cudaStreamCreate(&theirs));
  ASSERT_CUDA(cudaMalloc(&memory, 8));
  ASSERT_CUDA(cudaMallocManaged(&managed, 8, cudaMemAttachGlobal));
  EXPECT_EQ(kind_of(memory), GPUCORE_POINTER_DEVICE);
  EXPECT_EQ(kind_of(managed), GPUCORE_POINTER_MANAGED);
  {
    Stream adopted;
    Buffer buffer;
    ASSERT_OK(gpucore_stream_adopt(rig->context, reinterpret_cast<uintptr_t>(theirs), nullptr, nullptr,
                                   adopted.out()));
    ASSERT_OK(
        gpucore_buffer_adopt(rig->context, reinterpret_cast<uintptr_t>(memory), 8, nullptr, buffer.out()));
    ASSERT_CUDA(cudaMemsetAsync(memory, 1, 8, theirs));
    rig->affine(adopted, buffer, buffer, 2, 1);
    Words result(2);
    ASSERT_CUDA(cudaMemcpyAsync(result.data(), memory, 8, cudaMemcpyDeviceToHost, theirs));
    ASSERT_CUDA(cudaStreamSynchronize(theirs));
    EXPECT_EQ(result, Words(2, 0x02020203));
  }

  // Letting go of the context must not reset it under its other users.
  rig.reset();
  ASSERT_OK(gpucore_shutdown(patient()));
  uint32_t word = 0;
  ASSERT_CUDA(cudaMemcpy(&word, memory, 4, cudaMemcpyDeviceToHost));
  EXPECT_EQ(word, 0x02020203U);
  ASSERT_CUDA(cudaFree(managed));
  ASSERT_CUDA(cudaFree(memory));
  ASSERT_CUDA(cudaStreamDestroy(theirs));
}

TEST_F(RuntimeTest, AGraphOnAForeignGreenContextTakesNewArguments) {
  CUdevResource whole{};
  CUdevResource part{};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUstream theirs = nullptr;
  unsigned parts = 1;
  ASSERT_CUDA(DRIVER_CALL(cuDeviceGetDevResource, 12040)(rig->info.index, &whole, CU_DEV_RESOURCE_TYPE_SM));
  ASSERT_CUDA(DRIVER_CALL(cuDevSmResourceSplitByCount, 12040)(&part, &parts, &whole, nullptr, 0, 8));
  ASSERT_CUDA(DRIVER_CALL(cuDevResourceGenerateDesc, 12040)(&description, &part, 1));
  ASSERT_CUDA(DRIVER_CALL(cuGreenCtxCreate, 12040)(&green, description, rig->info.index,
                                                   CU_GREEN_CTX_DEFAULT_STREAM));
  ASSERT_CUDA(DRIVER_CALL(cuGreenCtxStreamCreate, 12050)(&theirs, green, CU_STREAM_NON_BLOCKING, 0));
  {
    Stream adopted;
    ASSERT_OK(gpucore_stream_adopt(rig->context, reinterpret_cast<uintptr_t>(theirs), nullptr, nullptr,
                                   adopted.out()));
    gpucore_stream_info info{sizeof info};
    ASSERT_OK(gpucore_stream_get_info(adopted, &info));
    EXPECT_EQ(info.sm_count, part.sm.smCount);

    const Buffer buffer = upload(adopted, Words{1});
    const Graph graph = capture(adopted, [&] { rig->affine(adopted, buffer, buffer, 2, 1); });
    const Args args{gpucore_arg_buffer(buffer), gpucore_arg_buffer(buffer), gpucore_arg_uint(5),
                    gpucore_arg_uint(2), gpucore_arg_uint(1)};
    ASSERT_OK(gpucore_graph_set_args(graph, 0, args.data(), args.size()));
    ASSERT_OK(gpucore_stream_replay(adopted, graph));
    EXPECT_EQ(download(adopted, buffer), Words{7});
  }
  rig.reset();
  ASSERT_OK(gpucore_shutdown(patient()));
  ASSERT_CUDA(cudaStreamDestroy(theirs));
  ASSERT_CUDA(DRIVER_CALL(cuGreenCtxDestroy, 12040)(green));
}

TEST_F(RuntimeTest, AForeignContextStaysCurrentThroughGoodAndFailingCalls) {
  const auto current = [] {
    CUcontext context = nullptr;
    EXPECT_EQ(DRIVER_CALL(cuCtxGetCurrent, 4000)(&context), CUDA_SUCCESS);
    return context;
  };
  const auto destroy = DRIVER_CALL(cuCtxDestroy, 4000);
  CUcontext foreign = nullptr;
  ASSERT_CUDA(DRIVER_CALL(cuCtxCreate, 12050)(&foreign, nullptr, 0, rig->info.index));
  {
    const Buffer buffer = upload(rig->stream, Words{1});
    rig->affine(rig->stream, buffer, buffer, 2, 1);
    EXPECT_EQ(download(rig->stream, buffer), Words{3});
    EXPECT_EQ(current(), foreign);
    Buffer refused;
    EXPECT_FAILS(gpucore_stream_allocate(rig->stream, rig->info.memory, nullptr, refused.out()),
                 OUT_OF_MEMORY);
  }
  EXPECT_EQ(current(), foreign);
  ASSERT_CUDA(destroy(foreign));
}

}  // namespace
}  // namespace gpucore::test
