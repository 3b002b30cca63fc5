#include "bridge.h"

#include "_cgo_export.h"

_Static_assert(sizeof(gpucore_go_arg) == sizeof(gpucore_arg) &&
                   offsetof(gpucore_go_arg, element) == offsetof(gpucore_arg, type) &&
                   offsetof(gpucore_go_arg, value) == offsetof(gpucore_arg, value) &&
                   offsetof(gpucore_go_arg, data) == offsetof(gpucore_arg, data),
               "gpucore_go_arg mirrors gpucore_arg");

static const gpucore_arg* link_payload(gpucore_go_arg* packed, uint64_t count, const uint8_t* payload) {
  gpucore_arg* args = (gpucore_arg*)packed;
  for (uint64_t i = 0; payload != NULL && i < count; ++i) {
    gpucore_arg* arg = &args[i];
    if (arg->kind == GPUCORE_ARG_ARRAY ||
        (arg->kind == GPUCORE_ARG_VALUE && arg->type.size > sizeof arg->value)) {
      arg->data = payload + arg->value;
      arg->value = 0;
    }
  }
  return args;
}

gpucore_error* gpucore_go_launch(gpucore_stream stream, gpucore_kernel kernel,
                                 const gpucore_launch_config* config, gpucore_go_arg* args, uint64_t count,
                                 const uint8_t* payload, const uint64_t* foreign, uint64_t foreign_count) {
  const gpucore_arg* linked = link_payload(args, count, payload);
  if (foreign_count == 0) return gpucore_stream_launch(stream, kernel, config, linked, count);
  const gpucore_foreign_options options = {
      .struct_size = sizeof options, .streams = foreign, .stream_count = foreign_count};
  return gpucore_stream_launch_ordered(stream, kernel, config, linked, count, &options);
}

gpucore_error* gpucore_go_set_args(gpucore_graph graph, uint64_t launch, gpucore_go_arg* args, uint64_t count,
                                   const uint8_t* payload) {
  return gpucore_graph_set_args(graph, launch, link_payload(args, count, payload), count);
}

gpucore_error* gpucore_go_copy(gpucore_stream stream, gpucore_array* to, uint8_t* to_host,
                               gpucore_array* from, uint8_t* from_host, bool async,
                               const gpucore_wait_options* wait) {
  to->host = to_host;
  from->host = from_host;
  return async ? gpucore_stream_copy_async(stream, to, from) : gpucore_stream_copy(stream, to, from, wait);
}

int32_t gpucore_go_is_interrupted(void* flag) { return __atomic_load_n((int32_t*)flag, __ATOMIC_ACQUIRE); }

static void notify(void* function, const gpucore_error* error) {
  gpucoreGoNotify((uintptr_t)function, (gpucore_error*)error);
}

static void notify_release(void* function) { notify(function, NULL); }

gpucore_error* gpucore_go_add_callback(gpucore_stream stream, uintptr_t function) {
  return gpucore_stream_add_callback(stream, notify, (void*)function);
}

gpucore_error* gpucore_go_adopt_stream(gpucore_context context, uint64_t native, uintptr_t function,
                                       gpucore_stream* stream) {
  return gpucore_stream_adopt(context, native, function ? notify_release : NULL, (void*)function, stream);
}

gpucore_error* gpucore_go_adopt_buffer(gpucore_context context, uint64_t address, uint64_t size,
                                       uint32_t flags, uintptr_t function, gpucore_buffer* buffer) {
  const gpucore_adopt_options options = {sizeof options, flags, function ? notify_release : NULL,
                                         (void*)function};
  return gpucore_buffer_adopt(context, address, size, &options, buffer);
}

gpucore_error* gpucore_go_release_registration(gpucore_registration registration, uintptr_t function) {
  return gpucore_registration_release_async(registration, notify_release, (void*)function);
}
