#include <thread>

#include "tests/abuse/tour.hpp"

namespace gpucore::test {
namespace {

void devices_and_streams(Tour& tour) {
  static std::atomic<int> calls;
  calls = 0;
  int32_t number = 0;
  uint64_t bytes = 0;
  gpucore_device_info device{sizeof device};
  STEP(gpucore_device_find("cpu:1", &number));
  STEP(gpucore_device_get_info(number, &device));
  Opened gpu(tour);
  STEP(gpucore_context_get_free_memory(gpu.context, &bytes));
  STEP(gpucore_context_set_limit(gpu.context, GPUCORE_LIMIT_STACK, 2048, patient()));
  STEP(gpucore_context_get_limit(gpu.context, GPUCORE_LIMIT_STACK, &bytes));
  require(bytes == 2048, "the limit was not set");
  STEP(gpucore_context_check(gpu.context));
  STEP(gpucore_thread_push_device(GPUCORE_CPU_DEVICE));
  STEP(gpucore_thread_get_device(&number));
  STEP(gpucore_thread_pop_device());
  STEP(gpucore_trace_is_on(&number));
  STEP(gpucore_trace_push_range("a range whose name is not short"));
  STEP(gpucore_stream_set_name(gpu.stream, "a stream whose name is not short"));
  STEP(gpucore_trace_pop_range());
  gpucore_counters counters{sizeof counters};
  STEP(gpucore_counters_get(&counters));

  Stream shared;
  Stream adopted;
  Event start;
  Event end;
  double milliseconds = 0;
  STEP(gpucore_context_get_default_stream(gpu.context, shared.out()));
  STEP(gpucore_stream_get_native(shared, &bytes));
  STEP(gpucore_stream_adopt(gpu.context, bytes, count_call, &calls, adopted.out()));
  STEP(gpucore_stream_record(adopted, GPUCORE_EVENT_TIMING, start.out()));
  STEP(gpucore_stream_wait_event(gpu.stream, start));
  STEP(gpucore_stream_wait_stream(gpu.stream, shared));
  STEP(gpucore_stream_add_callback(
      gpu.stream, [](void* counter, const gpucore_error*) { count_call(counter); }, &calls));
  STEP(gpucore_stream_record(gpu.stream, GPUCORE_EVENT_TIMING, end.out()));
  STEP(gpucore_stream_query(gpu.stream, &number));
  STEP(gpucore_event_elapsed_ms(start, end, patient(), &milliseconds));
  RELEASE(event, start);
  RELEASE(stream, adopted);
  gpu.close();
  STEP(gpucore_shutdown(patient()));
  require(calls == 2, "a callback did not run exactly once");
}

void foreign_streams(Tour& tour) {
  static std::atomic<int> releases;
  releases = 0;
  int lent = 0;
  Opened gpu(tour);
  Stream theirs;
  Event event;
  uint64_t native = 0;
  uint64_t native_event = 0;
  STEP(gpucore_module_compile(gpu.context, kAssigningSource, nullptr, gpu.module.out()));
  STEP(gpucore_module_get_kernel(gpu.module, "assign", gpu.kernel.out()));
  STEP(gpucore_stream_create(gpu.context, nullptr, theirs.out()));
  STEP(gpucore_stream_get_native(theirs, &native));

  // The first word is passed along, by another kind of call each time.
  const Buffer buffer = gpu.upload({7, 0, 0, 0, 0});
  Tensor from(reinterpret_cast<void*>(address_of(buffer)), {dlpack::DeviceType::cuda, 0}, {1});
  Tensor to(from.data, from.device, {1});
  gpucore_arg args[] = {to.arg(), from.arg()};
  const auto move_on = [&] { from.byte_offset = std::exchange(to.byte_offset, to.byte_offset + 4); };
  const gpucore_launch_config config = grid_of(1, 1);
  const gpucore_foreign_options options{sizeof options, &native, 1, count_call, &releases};
  STEP(gpucore_capture_probe_set([](void*) { return 0; }, nullptr));
  STEP(gpucore_stream_share(gpu.stream, native));
  move_on();
  STEP(gpucore_kernel_call(gpu.kernel, native, &config, args, 2, nullptr));
  move_on();
  STEP((++lent, gpucore_stream_launch_ordered(gpu.stream, gpu.kernel, &config, args, 2, &options)));
  move_on();
  STEP((++lent, gpucore_kernel_call(gpu.kernel, GPUCORE_DEFAULT_STREAM, &config, args, 2, &options)));
  move_on();
  args[0] = gpucore_arg_typed_buffer(buffer, to.byte_offset, gpucore_type_of(GPUCORE_KIND_UINT, 4));
  STEP(gpucore_kernel_call(gpu.kernel, native, &config, args, 2, nullptr));

  STEP(gpucore_stream_record(theirs, 0, event.out()));
  STEP(gpucore_event_get_native(event, &native_event));
  STEP(gpucore_stream_wait_foreign_event(gpu.stream, native_event));
  STEP(gpucore_stream_wait_foreign_stream(gpu.stream, native));
  STEP(gpucore_stream_wait_buffer(theirs, buffer));
  uint64_t calls = 0;
  STEP(gpucore_stream_await_room(gpu.stream, patient(), &calls));
  gpu.expect(buffer, Words(5, 7));
  STEP(gpucore_capture_probe_set(nullptr, nullptr));
  gpu.close();
  STEP(gpucore_shutdown(patient()));
  require(releases == lent, "a release did not run once for each call");
}

void several_devices(Tour& tour) {
  Opened first(tour, 0);
  const Buffer source = first.upload({3, 4});
  STEP(gpucore_stream_synchronize(first.stream, patient()));
  for (const gpucore_device index : {1, 2}) {
    Opened other(tour, index);
    if (index == 1) STEP(gpucore_context_enable_peer_access(other.context, first.context));
    Buffer copy = other.upload({0, 0});
    STEP(gpucore_stream_copy_buffer(other.stream, copy, 0, source, 0, 8));
    other.expect(copy, {3, 4});
    RELEASE(buffer, copy);
    other.close();
  }
  first.close();
}

void suspended_call(Tour& tour) {
  static std::atomic<int> notices;
  notices = 0;
  Opened gpu(tour);
  Pool pool;
  const gpucore_pool_options limited{sizeof limited, 256};
  STEP(gpucore_pool_create(gpu.context, &limited, pool.out()));
  gpucore_allocate_options options{sizeof options, GPUCORE_MEMORY_WAIT_AT_LIMIT, pool, patient()};
  Buffer first;
  Buffer second;
  STEP(gpucore_stream_allocate(gpu.stream, 256, &options, first.out()));

  gpucore_wait_options wait{.struct_size = sizeof wait, .suspend_after_ns = 1};
  options.wait = &wait;
  KeptError suspended;
  STEP(suspended.keep(gpucore_stream_allocate(gpu.stream, 256, &options, second.out()),
                      GPUCORE_ERROR_TIMEOUT));
  require(gpucore_error_flags(suspended.get()) == GPUCORE_ERROR_IS_SUSPENDED, "the call was not suspended");
  STEP(gpucore_error_notify(suspended.get(), count_call, &notices));
  RELEASE(buffer, first);
  while (notices == 0) std::this_thread::yield();
  wait = *patient();
  wait.resumes = suspended.get();
  STEP(gpucore_stream_allocate(gpu.stream, 256, &options, second.out()));
  gpu.close();
  require(notices == 1, "a suspended call was not woken exactly once");
}

TOUR(Streams, Leg{"SuspendedCall", suspended_call}, Leg{"DevicesAndStreams", devices_and_streams},
     Leg{"ForeignStreams", foreign_streams}, Leg{"SeveralDevices", several_devices});

}  // namespace
}  // namespace gpucore::test
