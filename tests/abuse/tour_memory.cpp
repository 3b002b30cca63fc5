#include "tests/abuse/tour.hpp"

namespace gpucore::test {
namespace {

void device_memory(Tour& tour) {
  Opened gpu(tour);
  Pool pool;
  Stream other;
  Buffer zeroed;
  Buffer large;
  STEP(gpucore_pool_create(gpu.context, nullptr, pool.out()));
  STEP(gpucore_stream_create(gpu.context, nullptr, other.out()));
  const gpucore_allocate_options options{sizeof options, GPUCORE_MEMORY_ZEROED, pool, patient()};
  STEP(gpucore_stream_allocate(other, 16, &options, zeroed.out()));
  Buffer source = gpu.upload({1, 2});
  STEP(gpucore_stream_copy_buffer(gpu.stream, zeroed, 4, source, 0, 8));
  STEP(gpucore_stream_fill_buffer(gpu.stream, zeroed, 12, 1, "\x03", 1));
  STEP(gpucore_buffer_share(source, GPUCORE_UNKNOWN_STREAM));
  RELEASE(buffer, source);
  gpu.expect(zeroed, {0, 1, 2, 3});
  RELEASE(buffer, zeroed);

  // The second fits only once the first has been given back.
  for (const gpucore_pool from : {gpucore_pool{}, pool.get()}) {
    const gpucore_allocate_options plain{sizeof plain, 0, from, patient()};
    STEP(gpucore_stream_allocate(other, 40 * kMiB, &plain, large.out()));
    STEP(gpucore_stream_keep_alive(gpu.stream, large));
    RELEASE(buffer, large);
  }
  int32_t attribute = 0;
  int32_t has_pools = 0;
  STEP(gpucore_device_find_attribute("memory_pools_supported", &attribute));
  STEP(gpucore_device_get_attribute(GPUCORE_CPU_DEVICE, attribute, &has_pools));
  if (has_pools != 0) {
    uint64_t native = 0;
    Pool own;
    Pool adopted;
    STEP(gpucore_context_get_pool(gpu.context, own.out()));
    STEP(gpucore_pool_get_native(own, &native));
    STEP(gpucore_pool_adopt(gpu.context, native, nullptr, nullptr, adopted.out()));
    RELEASE(pool, adopted);
    RELEASE(pool, own);
  }
  gpucore_pool_stats stats{sizeof stats};
  STEP(gpucore_pool_set_release_threshold(pool, kMiB));
  STEP(gpucore_pool_trim(pool, 0, patient()));
  STEP(gpucore_pool_get_stats(pool, &stats));
  require(stats.used == 0, "the pool's books are wrong");
  RELEASE(pool, pool);
  RELEASE(stream, other);
  gpu.close();
}

void host_memory(Tour& tour) {
  static std::atomic<int> releases;
  static uint32_t own[2];
  releases = 0;
  own[0] = own[1] = 0;
  Opened gpu(tour);
  const Buffer buffer = gpu.upload({0});
  for (const uint64_t size : {uint64_t{4}, 300 * kKiB}) {
    Pinned pinned;
    STEP(gpucore_pinned_allocate(gpu.context, size, 0, patient(), pinned.handle.out(), &pinned.data));
    *pinned.as<uint32_t>() = 7;
    STEP(gpucore_stream_upload_async(gpu.stream, buffer, 0, pinned.data, 4));
    RELEASE(pinned, pinned.handle);
  }
  Registration registrations[2];
  STEP(gpucore_registration_create(gpu.context, &own[0], 4, 0, registrations[0].out()));
  STEP(
      gpucore_registration_create_cancellable(gpu.context, &own[1], 4, 0, patient(), registrations[1].out()));
  for (uint32_t& word : own) STEP(gpucore_stream_download_async(gpu.stream, &word, buffer, 0, 4));
  STEP(gpucore_registration_release_async(registrations[1], count_call, &releases));
  registrations[1].take();
  STEP(gpucore_registration_release(registrations[0], patient()));
  registrations[0].take();
  require(own[0] == 7, "a registration's release did not wait");
  gpu.close();
  STEP(gpucore_shutdown(patient()));
  require(own[1] == 7 && releases == 1, "an asynchronous release went wrong");
}

void managed_memory(Tour& tour) {
  Opened gpu(tour);
  const Buffer buffer = gpu.upload({0});
  Managed managed;
  void* data = nullptr;
  STEP(gpucore_managed_allocate(gpu.context, 4, managed.out(), &data));
  *static_cast<uint32_t*>(data) = 7;
  STEP(gpucore_context_advise(gpu.context, data, 4, GPUCORE_ADVICE_NONE));
  STEP(gpucore_stream_prefetch(gpu.stream, data, 4, 0));
  STEP(gpucore_stream_upload_async(gpu.stream, buffer, 0, data, 4));
  RELEASE(managed, managed);
  gpu.expect(buffer, {7});
  gpu.close();
}

TOUR(Memory, Leg{"ManagedMemory", managed_memory}, Leg{"DeviceMemory", device_memory},
     Leg{"HostMemory", host_memory});

}  // namespace
}  // namespace gpucore::test
