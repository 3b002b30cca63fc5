/* A program as it was written for version 1.0. Every later 1.x must run it unchanged. Usage: client FOLDER */

#include <gpucore/gpucore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(1)))

enum { N = 1000 };

static void check(gpucore_error* error) {
  if (error) fprintf(stderr, "%s\n", gpucore_error_message(error));
  REQUIRE(!error);
}

static void expect(int32_t kind, gpucore_error* error) {
  REQUIRE(gpucore_error_kind(error) == kind && *gpucore_error_message(error));
  gpucore_error_release(error);
}

static void run_saxpy(gpucore_context context, gpucore_module module) {
  gpucore_stream stream;
  gpucore_kernel saxpy;
  gpucore_buffer x, y;
  gpucore_allocate_options zeroed = {.struct_size = sizeof zeroed, .flags = GPUCORE_MEMORY_ZEROED};
  float values[N];
  for (int i = 0; i < N; i++) values[i] = (float)i;
  check(gpucore_stream_create(context, NULL, &stream));
  check(gpucore_module_get_kernel(module, "saxpy", &saxpy));
  check(gpucore_module_release(module));
  check(gpucore_stream_allocate(stream, sizeof values, NULL, &x));
  check(gpucore_stream_allocate(stream, sizeof values, &zeroed, &y));
  check(gpucore_stream_upload(stream, x, 0, values, sizeof values, NULL));

  gpucore_launch_config config;
  gpucore_arg args[] = {gpucore_arg_buffer(y), gpucore_arg_buffer(x), gpucore_arg_real(2),
                        gpucore_arg_int(N)};
  check(gpucore_launch_config_for_elements(N, 256, &config));
  check(gpucore_stream_launch(stream, saxpy, &config, args, 4));
  expect(GPUCORE_ERROR_ARGUMENT, gpucore_stream_launch(stream, saxpy, &config, args, 3));

  gpucore_graph graph;
  check(gpucore_stream_begin_capture(stream));
  check(gpucore_stream_launch(stream, saxpy, &config, args, 4));
  check(gpucore_stream_end_capture(stream, &graph));
  check(gpucore_stream_replay(stream, graph));

  gpucore_pinned pinned;
  void* result;
  check(gpucore_pinned_allocate(context, sizeof values, GPUCORE_MEMORY_PORTABLE, NULL, &pinned, &result));
  check(gpucore_stream_download_async(stream, result, y, 0, sizeof values));
  check(gpucore_stream_synchronize(stream, NULL));
  for (int i = 0; i < N; i++) REQUIRE(((float*)result)[i] == 4 * values[i]);

  check(gpucore_pinned_release(pinned));
  check(gpucore_graph_release(graph));
  check(gpucore_buffer_release(x));
  check(gpucore_buffer_release(y));
  expect(GPUCORE_ERROR_HANDLE, gpucore_buffer_release(y));
  check(gpucore_kernel_release(saxpy));
  check(gpucore_stream_release(stream));
}

static void read_tuning(const char* path) {
  gpucore_tuning tuning;
  gpucore_tuning_info info = {.struct_size = sizeof info};
  gpucore_trial_info best = {.struct_size = sizeof best};
  check(gpucore_tuning_load(path, &tuning));
  check(gpucore_tuning_get_info(tuning, &info));
  REQUIRE(info.trial_count == 3 && strcmp(info.parameter_names[0], "BLOCK") == 0);
  check(gpucore_tuning_get_trial(tuning, (uint64_t)info.best, &best));
  REQUIRE(best.status == GPUCORE_TRIAL_MEASURED && best.milliseconds > 0);
  check(gpucore_tuning_release(tuning));
}

static const char* within(const char* folder, const char* name) {
  static char path[4096];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return path;
}

int main(int argc, char** argv) {
  REQUIRE(argc == 2 && gpucore_version() / 10000 == 1);
  gpucore_context context;
  gpucore_module module;
  check(gpucore_context_open(GPUCORE_DEFAULT_DEVICE, &context));
  check(gpucore_module_compile_file(context, within(argv[1], "saxpy.cu"), NULL, &module));
  run_saxpy(context, module);
  check(gpucore_module_load_file(context, within(argv[1], "saxpy.module"), &module));
  run_saxpy(context, module);
  read_tuning(within(argv[1], "tuning.json"));
  check(gpucore_context_release(context));

  uint64_t live;
  check(gpucore_handles_list(NULL, 0, &live));
  REQUIRE(live == 0);
  puts("ok");
  return 0;
}
