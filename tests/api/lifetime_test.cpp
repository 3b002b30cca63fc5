// Release is always safe: whenever it comes, queued work keeps what it names.
#include <algorithm>
#include <atomic>
#include <functional>
#include <thread>

#include "tests/api/fixture/fixture.hpp"

namespace gpucore::test {
namespace {

class LifetimeTest : public DeviceTest {
 protected:
  // Allocates `count` words on the stream, has `read` queue a copy of them on a held stream, and releases
  // them. Then does its best to get the same memory again and overwrite it.
  void expect_survival(size_t count,
                       const std::function<void(gpucore_buffer to, gpucore_buffer from)>& read) {
    const Words contents = random_words(count, 1);
    const Buffer result = allocate(reader, count * 4);
    Buffer source = upload(stream, contents);
    synchronize(stream);

    Gate gate = hold(reader);
    read(result, source);
    source.reset();
    std::vector<Buffer> rivals;
    for (int rival = 0; rival < 4; ++rival)
      fill(stream, rivals.emplace_back(allocate(stream, count * 4)), 0xBAD);
    const gpucore_wait_options brief{sizeof brief, 50'000'000};
    gpucore_error_release(gpucore_stream_synchronize(stream, &brief));
    gate.open();
    EXPECT_TRUE(same_words(download(reader, result), contents)) << count << " words";
  }

  void copy_by_address(gpucore_buffer to, gpucore_buffer from) {
    const uint64_t count = size_of(from) / 4;
    must(launch(reader, affine_kernel, covering(count),
                {gpucore_arg_buffer(to), gpucore_arg_address(address_of(from)), gpucore_arg_uint(1),
                 gpucore_arg_uint(0), gpucore_arg_uint(count)}));
  }

  const Stream reader = new_stream();
};

TEST_F(LifetimeTest, ABufferOutlivesACopyOnAnotherStream) {
  for (const size_t count : {1, 1000, 5'000'000}) {
    expect_survival(count, [&](gpucore_buffer to, gpucore_buffer from) {
      must(gpucore_stream_copy_buffer(reader, to, 0, from, 0, size_of(from)));
    });
  }
}

TEST_F(LifetimeTest, ABufferOutlivesALaunchOnAnotherStream) {
  expect_survival(1000, [&](gpucore_buffer to, gpucore_buffer from) { affine(reader, to, from, 1, 0); });
}

TEST_F(LifetimeTest, KeepAliveCoversWorkQueuedAfterIt) {
  expect_survival(1000, [&](gpucore_buffer to, gpucore_buffer from) {
    must(gpucore_stream_keep_alive(reader, from));
    copy_by_address(to, from);
  });
}

TEST_F(LifetimeTest, ASharedBufferOutlivesItsConsumersWork) {
  uint64_t native = 0;
  ASSERT_OK(gpucore_stream_get_native(reader, &native));
  for (const uint64_t consumer : {native, GPUCORE_UNKNOWN_STREAM}) {
    expect_survival(1000, [&](gpucore_buffer to, gpucore_buffer from) {
      must(gpucore_buffer_share(from, consumer));
      copy_by_address(to, from);
    });
  }
}

TEST_F(LifetimeTest, AFirstUseOnAnotherStreamWaitsForTheBlocksEarlierLife) {
  const Pool pool = new_pool();
  Buffer earlier = allocate(stream, 4096, 0, pool);
  Gate gate = hold(stream);
  fill(stream, earlier, 0xBAD);
  earlier.reset();
  const Buffer later = allocate(stream, 4096, 0, pool);
  fill(reader, later, 7);
  const gpucore_wait_options brief{sizeof brief, 20'000'000};
  gpucore_error_release(gpucore_stream_synchronize(reader, &brief));
  gate.open();
  settle();
  EXPECT_TRUE(same_words(download(reader, later), Words(1024, 7)));
}

TEST_F(LifetimeTest, AZeroedBufferIsZeroOnAnyStreamAtOnce) {
  const Buffer result = allocate(reader, 4096);
  fill(stream, allocate(stream, 4096), 0xBAD);
  Gate gate = hold(stream);
  const Buffer zeroed = allocate(stream, 4096, GPUCORE_MEMORY_ZEROED);
  affine(reader, result, zeroed, 1, 1);
  const gpucore_wait_options brief{sizeof brief, 20'000'000};
  gpucore_error_release(gpucore_stream_synchronize(reader, &brief));
  gate.open();
  EXPECT_TRUE(same_words(download(reader, result), Words(1024, 1)));
}

TEST_F(LifetimeTest, APinnedBlockOutlivesWorkOnAnyPartOfIt) {
  const Buffer result = allocate(reader, 8);
  const uint64_t size = 4096;
  Pinned copied = pin(size, GPUCORE_MEMORY_MAPPED);
  Pinned addressed = pin(size, GPUCORE_MEMORY_MAPPED);
  copied.as<uint32_t>()[500] = 11;
  addressed.as<uint32_t>()[500] = 22;
  Gate gate = hold(reader);
  ASSERT_OK(gpucore_stream_upload_async(reader, result, 4, copied.as<uint32_t>() + 500, 4));
  ASSERT_OK(gpucore_stream_keep_alive_host(reader, addressed.as<char>() + 7));
  ASSERT_OK(launch(
      reader, affine_kernel, covering(1),
      {gpucore_arg_buffer(result), gpucore_arg_address(reinterpret_cast<uintptr_t>(addressed.data) + 2000),
       gpucore_arg_uint(1), gpucore_arg_uint(0), gpucore_arg_uint(1)}));
  copied.handle.reset();
  addressed.handle.reset();
  std::vector<Pinned> rivals;
  for (int rival = 0; rival < 4; ++rival)
    rivals.push_back(pin(size, GPUCORE_MEMORY_MAPPED | GPUCORE_MEMORY_ZEROED));
  gate.open();
  EXPECT_EQ(download(reader, result), (Words{22, 11}));
  EXPECT_FAILS(gpucore_stream_keep_alive_host(reader, &size), ARGUMENT);
}

TEST_F(LifetimeTest, AModuleOutlivesItsLaunchesAndItsVariables) {
  Module module = compile(R"(
    __device__ unsigned total = 40;
    extern "C" __global__ void add(unsigned* out) { *out = total += 2; })");
  Kernel kernel = kernel_of(module, "add");
  const Buffer result = allocate(reader, 4);
  Gate gate = hold(reader);
  ASSERT_OK(launch(reader, kernel, grid_of(1, 1), {gpucore_arg_buffer(result)}));
  Buffer variable;
  ASSERT_OK(gpucore_module_get_variable(module, "total", variable.out()));
  module.reset();
  kernel.reset();
  const Buffer copy = allocate(reader, 4);
  ASSERT_OK(gpucore_stream_copy_buffer(reader, copy, 0, variable, 0, 4));
  variable.reset();
  EXPECT_FALSE(is_done(reader));
  gate.open();
  EXPECT_EQ(download(reader, result), Words{42});
  EXPECT_EQ(download(reader, copy), Words{42});
}

TEST_F(LifetimeTest, AContextPoolStreamAndBufferCloseInAnyOrder) {
  const Pinned host = pin(4);
  int order[] = {0, 1, 2, 3};
  uint32_t round = 0;
  do {
    gpucore_context opened{};
    gpucore_pool pool{};
    gpucore_stream own{};
    ASSERT_OK(gpucore_context_open(info.device, &opened));
    ASSERT_OK(gpucore_pool_create(opened, nullptr, &pool));
    ASSERT_OK(gpucore_stream_create(opened, nullptr, &own));
    const gpucore_buffer buffer = allocate(own, 4, 0, pool).take();
    fill(own, buffer, ++round);
    ASSERT_OK(gpucore_stream_download_async(own, host.data, buffer, 0, 4));
    const std::function<gpucore_error*()> releases[] = {
        [&] { return gpucore_context_release(opened); }, [&] { return gpucore_pool_release(pool); },
        [&] { return gpucore_stream_release(own); }, [&] { return gpucore_buffer_release(buffer); }};
    for (const int which : order) {
      EXPECT_OK(releases[which]());
      EXPECT_FAILS(releases[which](), HANDLE);
    }
    settle();
    EXPECT_EQ(*host.as<uint32_t>(), round);
  } while (std::next_permutation(std::begin(order), std::end(order)));
}

TEST_F(LifetimeTest, ABufferIsUsableAfterItsPoolAndStreamAreReleased) {
  Buffer buffer;
  {
    const Stream own = new_stream();
    buffer = allocate(own, 8, GPUCORE_MEMORY_ZEROED, new_pool());
  }
  affine(stream, buffer, buffer, 1, 3);
  EXPECT_EQ(download(stream, buffer), (Words{3, 3}));
}

TEST_F(LifetimeTest, AReleaseMayRaceWithAnotherThreadsUse) {
  for (int round = 0; round < 100; ++round) {
    const gpucore_stream own = new_stream().take();
    const gpucore_buffer buffer = allocate(own, 256).take();
    std::atomic<bool> started = false;
    std::thread user([&] {
      gpucore_error* error = nullptr;
      for (int use = 0; use < 200 && error == nullptr; ++use) {
        error = gpucore_stream_fill_buffer(own, buffer, 0, 256, "x", 1);
        started = true;
        started.notify_one();
      }
      if (error != nullptr) {
        EXPECT_FAILS(error, HANDLE);
      }
    });
    started.wait(false);
    if (round % 2 == 0) must(gpucore_stream_release(own));
    must(gpucore_buffer_release(buffer));
    if (round % 2 != 0) must(gpucore_stream_release(own));
    user.join();
  }
  settle();
}

TEST_F(LifetimeTest, SixtyFourThreadsShareAContextAndAKernel) {
  std::vector<std::thread> threads;
  for (uint32_t seed = 0; seed < 64; ++seed) {
    threads.emplace_back([&, seed] {
      const Stream own = new_stream();
      const gpucore_stream on = seed % 8 == 0 ? stream : own;
      for (uint32_t round = 0; round < 20; ++round) {
        const Words words = random_words(1 + (seed * 31 + round) % 200, seed + round);
        const Buffer buffer = upload(on, words);
        affine(on, buffer, buffer, seed, round);
        ASSERT_TRUE(same_words(download(on, buffer), affine_of(words, seed, round)));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace gpucore::test
