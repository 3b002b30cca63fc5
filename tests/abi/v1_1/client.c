/* A program as it was written for version 1.1. Every later 1.x must run it unchanged. */

#include <gpucore/gpucore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(1)))

enum { N = 8 };

static const char* const source =
    "extern \"C\" __global__ void scale(float* values, float factor) { values[threadIdx.x] *= factor; }";

/* DLPack's DLTensor, as another library would fill it in. */
typedef struct tensor {
  void* data;
  int32_t device_type, device_id, ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} tensor;

static void check(gpucore_error* error) {
  if (error) fprintf(stderr, "%s\n", gpucore_error_message(error));
  REQUIRE(!error);
}

static void count(void* calls) { ++*(int*)calls; }

static void count_warning(void* calls, const char* warnings) {
  REQUIRE(strstr(warnings, "careful"));
  count(calls);
}

static int32_t sees_no_capture(void* calls) {
  count(calls);
  return 0;
}

/* Gets the kernel by the longest way round. */
static gpucore_kernel load_kernel(gpucore_context context) {
  gpucore_module compiled, loaded, retained, again;
  gpucore_program program, read;
  gpucore_kernel kernel;
  const void* bytes;
  uint64_t size;
  check(gpucore_module_compile(context, source, NULL, &compiled));
  check(gpucore_module_get_program(compiled, &program));
  check(gpucore_program_serialize(program, &bytes, &size));
  check(gpucore_program_load(bytes, size, &read));
  check(gpucore_program_serialize(read, &bytes, &size));
  check(gpucore_module_load(context, bytes, size, &loaded));
  check(gpucore_module_retain(loaded, &retained));
  check(gpucore_module_get_kernel(retained, "scale", &kernel));
  check(gpucore_kernel_get_module(kernel, &again));

  gpucore_module_info first = {.struct_size = sizeof first}, last = first;
  gpucore_kernel_info info = {.struct_size = sizeof info};
  gpucore_parameter_info values = {.struct_size = sizeof values};
  check(gpucore_module_get_info(loaded, &first));
  check(gpucore_module_get_info(again, &last));
  check(gpucore_kernel_get_info(kernel, &info));
  check(gpucore_kernel_get_parameter(kernel, 0, &values));
  REQUIRE(first.native == last.native && strcmp(info.symbol, "scale") == 0);
  REQUIRE(values.form == GPUCORE_PARAMETER_POINTER && values.type.kind == GPUCORE_KIND_FLOAT &&
          !values.is_const);

  const char *of_program, *of_kernel;
  gpucore_kernel original;
  int32_t carveout;
  check(gpucore_module_get_kernel(compiled, "scale", &original));
  check(gpucore_program_get_ptx(program, &of_program));
  check(gpucore_kernel_get_ptx(original, &of_kernel));
  REQUIRE(strstr(of_kernel, ".entry scale") && strcmp(of_kernel, of_program) == 0);
  check(gpucore_kernel_release(original));
  check(gpucore_kernel_set_shared_carveout(kernel, 50));
  check(gpucore_kernel_get_shared_carveout(kernel, &carveout));
  REQUIRE(carveout == 50);

  check(gpucore_program_release(program));
  check(gpucore_program_release(read));
  check(gpucore_module_release(compiled));
  check(gpucore_module_release(loaded));
  check(gpucore_module_release(retained));
  check(gpucore_module_release(again));
  return kernel;
}

static void call_with_a_wait(gpucore_context context) {
  int warned = 0;
  const gpucore_wait_options wait = {.struct_size = sizeof wait, .timeout_ns = 60000000000};
  const gpucore_compile_options options = {
      .struct_size = sizeof options, .wait = &wait, .warn = count_warning, .user_data = &warned};
  gpucore_program program;
  gpucore_program_info info = {.struct_size = sizeof info};
  gpucore_module module;
  gpucore_kernel kernel;
  const void* bytes;
  uint64_t size;
  check(
      gpucore_program_compile("#warning careful\n__global__ void k() {}", "compute_80", &options, &program));
  check(gpucore_program_get_info(program, &info));
  REQUIRE(strcmp(info.architectures, "compute_80") == 0 && info.header_count == 0);
  REQUIRE(warned == 1 && strstr(info.warnings, "careful"));
  const char* path;
  gpucore_error* error = gpucore_program_get_header(program, 0, &path);
  REQUIRE(gpucore_error_kind(error) == GPUCORE_ERROR_ARGUMENT);
  gpucore_error_release(error);
  error = gpucore_module_load_file_cancellable(context, "/dev/null/module", &wait, &module);
  REQUIRE(gpucore_error_kind(error) == GPUCORE_ERROR_IO);
  gpucore_error_release(error);

  static char memory[4096];
  gpucore_registration registration;
  check(gpucore_registration_create_cancellable(context, memory, sizeof memory, 0, &wait, &registration));
  check(gpucore_registration_release(registration, &wait));

  check(gpucore_program_serialize(program, &bytes, &size));
  check(gpucore_module_load_cancellable(context, bytes, size, &wait, &module));
  check(gpucore_module_get_kernel_cancellable(module, "k", &wait, &kernel));
  check(gpucore_kernel_release(kernel));
  check(gpucore_module_release(module));
  check(gpucore_program_release(program));
}

/* `theirs` and `memory` stand for another library's stream and tensor. */
static void run_beside_another_library(gpucore_context context, gpucore_kernel scale) {
  gpucore_stream ours, theirs;
  gpucore_buffer memory;
  gpucore_event event;
  gpucore_device_info device = {.struct_size = sizeof device};
  gpucore_buffer_info buffer = {.struct_size = sizeof buffer};
  uint64_t native, native_event;
  float values[N] = {0, 1, 2, 3, 4, 5, 6, 7};
  int releases = 0, probes = 0;
  check(gpucore_capture_probe_set(sees_no_capture, &probes));
  check(gpucore_device_get_info(GPUCORE_DEFAULT_DEVICE, &device));
  check(gpucore_stream_create(context, NULL, &ours));
  check(gpucore_stream_create(context, NULL, &theirs));
  check(gpucore_stream_get_native(theirs, &native));
  check(gpucore_stream_allocate(ours, sizeof values, NULL, &memory));
  check(gpucore_stream_upload(ours, memory, 0, values, sizeof values, NULL));
  check(gpucore_buffer_get_info(memory, &buffer));
  check(gpucore_buffer_share(memory, GPUCORE_UNKNOWN_STREAM));
  check(gpucore_stream_share(ours, native));

  int64_t length = N;
  const tensor floats = {(void*)(uintptr_t)buffer.address, 2, device.index, 1, 2, 32, 1, &length, NULL, 0};
  const gpucore_arg args[] = {gpucore_arg_tensor(&floats), gpucore_arg_real(2)};
  const gpucore_launch_config config = {.struct_size = sizeof config, .grid = {1}, .block = {N}};
  const gpucore_foreign_options options = {.struct_size = sizeof options,
                                           .streams = &native,
                                           .stream_count = 1,
                                           .release = count,
                                           .user_data = &releases};
  check(gpucore_kernel_call(scale, native, &config, args, 2, NULL));
  check(gpucore_stream_launch_ordered(ours, scale, &config, args, 2, &options));
  check(gpucore_kernel_call(scale, GPUCORE_DEFAULT_STREAM, &config, args, 2, &options));
  check(gpucore_stream_record(theirs, 0, &event));
  check(gpucore_event_get_native(event, &native_event));
  check(gpucore_stream_wait_foreign_event(ours, native_event));
  check(gpucore_stream_wait_foreign_stream(ours, native));
  check(gpucore_stream_wait_buffer(theirs, memory));
  uint64_t calls = 0;
  check(gpucore_stream_await_room(ours, NULL, &calls));
  REQUIRE(calls > 0);
  check(gpucore_stream_download(ours, values, memory, 0, sizeof values, NULL));
  for (int i = 0; i < N; i++) REQUIRE(values[i] == 8 * i);

  check(gpucore_buffer_release(memory));
  check(gpucore_context_synchronize(context, NULL));
  REQUIRE(releases == 2 && probes > 0);
  check(gpucore_capture_probe_set(NULL, NULL));
  check(gpucore_event_release(event));
  check(gpucore_stream_release(ours));
  check(gpucore_stream_release(theirs));
}

static void describe_host_memory(void) {
  uint8_t bytes[N];
  int64_t length = N;
  struct {
    tensor described;
    void *manager, *deleter;
  } managed = {{bytes, 1, 0, 1, 12, 8, 1, &length, NULL, 0}, NULL, NULL};
  const gpucore_context none = {0};
  gpucore_array array;
  gpucore_array_extent extent = {.struct_size = sizeof extent};
  check(gpucore_array_from_dlpack(none, &managed, GPUCORE_DLPACK_UNVERSIONED | GPUCORE_DLPACK_HOST, &array));
  check(gpucore_array_get_extent(&array, &extent));
  REQUIRE(array.host == bytes && array.type.kind == GPUCORE_KIND_FLOAT8_E5M2 && extent.size == N);
}

static void read_and_pass_a_struct(gpucore_context context) {
  const gpucore_compile_options options = {.struct_size = sizeof options, .backend = "nvrtc"};
  gpucore_module module;
  gpucore_program program;
  gpucore_kernel kernel;
  check(
      gpucore_module_compile(context,
                             "struct Job { int count; float gain; }; __device__ float total;"
                             "__global__ void add(Job job) { total += job.count * job.gain; } int main() {}",
                             &options, &module));
  check(gpucore_module_get_program(module, &program));
  check(gpucore_module_get_kernel(module, "add", &kernel));

  const char* symbol;
  uint32_t parameter_count, index;
  gpucore_parameter_info job = {.struct_size = sizeof job};
  gpucore_type_info type = {.struct_size = sizeof type};
  gpucore_member_info gain = {.struct_size = sizeof gain};
  gpucore_variable_info variable = {.struct_size = sizeof variable};
  check(gpucore_program_get_kernel_symbol(program, 0, &symbol, &parameter_count));
  check(gpucore_program_get_parameter(program, 0, 0, &job));
  check(gpucore_program_get_type(program, job.declared, &type));
  check(gpucore_program_get_member(program, job.declared, 1, &gain));
  check(gpucore_program_find_variable(program, "total", &index));
  check(gpucore_program_get_variable(program, index, &variable));
  REQUIRE(strcmp(symbol, "_Z3add3Job") == 0 && parameter_count == 1 && strcmp(job.name, "job") == 0);
  REQUIRE(type.form == GPUCORE_FORM_STRUCT && gain.offset == 4 && variable.declared == gain.declared);

  const struct {
    int32_t count;
    float gain;
  } mine = {1, 100};
  const gpucore_type real = gpucore_type_of(GPUCORE_KIND_FLOAT, 4);
  const gpucore_field fields[] = {{"count", 0, gpucore_type_of(GPUCORE_KIND_INT, 4)}, {"gain", 4, real}};
  gpucore_type declared;
  check(gpucore_type_declare(fields, 2, sizeof mine, &declared));
  const gpucore_arg items[] = {gpucore_arg_int(2), gpucore_arg_real(10)};
  const gpucore_named_arg named[] = {{"gain", gpucore_arg_real(1)}, {"count", gpucore_arg_int(3)}};
  const gpucore_arg jobs[] = {gpucore_arg_value(&mine, declared), gpucore_arg_list(items, 2),
                              gpucore_arg_fields(named, 2)};
  const gpucore_launch_config one = {.struct_size = sizeof one, .grid = {1}, .block = {1}};
  gpucore_stream stream;
  gpucore_buffer total;
  float sum;
  check(gpucore_stream_create(context, NULL, &stream));
  for (int i = 0; i < 3; i++) check(gpucore_stream_launch(stream, kernel, &one, &jobs[i], 1));
  check(gpucore_module_get_variable_as(module, "total", real, GPUCORE_STRICT_TYPES, &total));
  check(gpucore_stream_download(stream, &sum, total, 0, sizeof sum, NULL));
  REQUIRE(sum == 123);

  check(gpucore_buffer_release(total));
  check(gpucore_stream_release(stream));
  check(gpucore_kernel_release(kernel));
  check(gpucore_program_release(program));
  check(gpucore_module_release(module));
}

static void read_details_and_counters(gpucore_context context, gpucore_kernel kernel) {
  const gpucore_header file = {"kernels/broken.cu", "\n__device__ int x = y;", 0};
  const gpucore_compile_options options = {
      .struct_size = sizeof options, .headers = &file, .header_count = 1, .files_in_memory = 1};
  gpucore_module module;
  gpucore_error* error = gpucore_module_compile_file(context, file.name, &options, &module);
  REQUIRE(strcmp(gpucore_error_file(error), file.name) == 0 && gpucore_error_line(error) == 2);
  REQUIRE(gpucore_error_system_code(error) == 0);
  gpucore_error_release(error);

  const gpucore_launch_config one = {.struct_size = sizeof one, .grid = {1}, .block = {1}};
  error = gpucore_kernel_call(kernel, GPUCORE_DEFAULT_STREAM, &one, NULL, 0, NULL);
  REQUIRE(strcmp(gpucore_error_kernel(error), "scale") == 0);
  REQUIRE(gpucore_error_argument(error) == 0 && *gpucore_error_parameter(error) == 0);
  gpucore_error_release(error);

  int32_t is_profiled = -1;
  check(gpucore_trace_is_on(&is_profiled));
  REQUIRE(is_profiled == (getenv("NVTX_INJECTION64_PATH") != NULL));
  check(gpucore_trace_push_range("client"));
  gpucore_stream stream;
  check(gpucore_stream_create(context, NULL, &stream));
  check(gpucore_stream_set_name(stream, "client"));
  check(gpucore_stream_release(stream));
  check(gpucore_trace_pop_range());

  gpucore_counters counters = {.struct_size = sizeof counters};
  check(gpucore_counters_get(&counters));
  REQUIRE(counters.launches >= 3 && counters.downloaded_bytes >= 4);
}

static void grow_and_export(gpucore_context context) {
  gpucore_buffer growing, shared, imported;
  gpucore_buffer_info info = {.struct_size = sizeof info};
  check(gpucore_buffer_reserve(context, 1 << 30, &growing));
  check(gpucore_buffer_grow(growing, 100, NULL));
  check(gpucore_buffer_get_info(growing, &info));
  REQUIRE(info.size == 100);

  const gpucore_pool_options shareable = {.struct_size = sizeof shareable, .flags = GPUCORE_POOL_SHAREABLE};
  gpucore_allocate_options options = {.struct_size = sizeof options};
  gpucore_stream stream;
  char ticket[GPUCORE_TICKET_SIZE];
  int32_t descriptor;
  check(gpucore_context_get_default_stream(context, &stream));
  check(gpucore_pool_create(context, &shareable, &options.pool));
  check(gpucore_stream_allocate(stream, 40, &options, &shared));
  check(gpucore_buffer_export(shared, ticket, &descriptor));
  check(gpucore_buffer_release(shared));
  check(gpucore_buffer_import(context, ticket, sizeof ticket, descriptor, NULL, &imported));
  check(gpucore_buffer_get_info(imported, &info));
  REQUIRE(info.size == 40 && close(descriptor) == 0);

  check(gpucore_buffer_release(imported));
  check(gpucore_buffer_release(growing));
  check(gpucore_pool_release(options.pool));
  check(gpucore_stream_release(stream));
}

static void adopt_a_pool(gpucore_context context) {
  gpucore_pool own;
  gpucore_pool adopted;
  uint64_t native;
  check(gpucore_context_get_pool(context, &own));
  gpucore_error* const error = gpucore_pool_get_native(own, &native);
  if (gpucore_error_kind(error) == GPUCORE_ERROR_UNAVAILABLE) {
    gpucore_error_release(error);
  } else {
    check(error);
    check(gpucore_pool_adopt(context, native, NULL, NULL, &adopted));
    check(gpucore_pool_release(adopted));
  }
  check(gpucore_pool_release(own));
}

static void count_atomically(void* counter) { __atomic_add_fetch((int*)counter, 1, __ATOMIC_RELEASE); }

static void resume_a_waiting_allocation(gpucore_context context) {
  const gpucore_pool_options limited = {sizeof limited, 256};
  gpucore_wait_options wait = {.struct_size = sizeof wait, .suspend_after_ns = 1};
  gpucore_allocate_options options = {sizeof options, GPUCORE_MEMORY_WAIT_AT_LIMIT, {0}, &wait};
  gpucore_stream stream;
  gpucore_buffer first, second;
  int notices = 0;
  check(gpucore_stream_create(context, NULL, &stream));
  check(gpucore_pool_create(context, &limited, &options.pool));
  check(gpucore_stream_allocate(stream, 256, &options, &first));
  wait.resumes = gpucore_stream_allocate(stream, 256, &options, &second);
  REQUIRE(gpucore_error_flags(wait.resumes) == GPUCORE_ERROR_IS_SUSPENDED);
  check(gpucore_error_notify(wait.resumes, count_atomically, &notices));
  check(gpucore_buffer_release(first));
  while (__atomic_load_n(&notices, __ATOMIC_ACQUIRE) == 0) continue;
  wait.suspend_after_ns = 0;
  check(gpucore_stream_allocate(stream, 256, &options, &second));

  gpucore_error_release(wait.resumes);
  check(gpucore_buffer_release(second));
  check(gpucore_pool_release(options.pool));
  check(gpucore_stream_release(stream));
}

static void allow_32_threads(void* unused, gpucore_candidate* candidate) {
  (void)unused;
  candidate->answer = candidate->values[0][0] == '3' ? GPUCORE_CANDIDATE_ACCEPT : GPUCORE_CANDIDATE_REJECT;
}

static void tune_for_another_size_and_time(gpucore_context context) {
  const char* const threads[] = {"32", "64"};
  const char* const size[] = {"64"};
  const gpucore_tune_parameter parameters[] = {{"threads", threads, 2, 0}, {"n", size, 1, 0}};
  const gpucore_arg tuned_size = gpucore_arg_int(64), larger = gpucore_arg_int(256);
  const gpucore_tune_job job = {.struct_size = sizeof job,
                                .source = "__global__ void idle(int n) {}",
                                .kernel = "idle",
                                .parameters = parameters,
                                .parameter_count = 2,
                                .grid = "n // threads",
                                .block = "threads",
                                .args = &tuned_size,
                                .arg_count = 1,
                                .allows = allow_32_threads};
  const gpucore_tune_options tuning_options = {.struct_size = sizeof tuning_options, .timing_seconds = 1e-4};
  const gpucore_time_options time_options = {.struct_size = sizeof time_options, .timing_seconds = 1e-4};
  gpucore_tuning tuning, winner;
  gpucore_tuned tuned = {.struct_size = sizeof tuned};
  gpucore_launch_config config = {.struct_size = sizeof config};
  gpucore_timing timing = {.struct_size = sizeof timing};
  const char* warning;
  check(gpucore_tuning_create(context, &job, &tuning_options, NULL, &tuning));
  check(gpucore_tuning_run(tuning, NULL, NULL, NULL));
  check(gpucore_tuning_get_warnings(tuning, &warning));
  REQUIRE(*warning == 0);
  check(gpucore_tuning_extract(tuning, GPUCORE_BEST_TRIAL, &winner));
  check(gpucore_tuning_release(tuning));
  gpucore_program program;
  check(gpucore_tuning_compile(winner, 0, "compute_80", NULL, &config, &program));
  check(gpucore_program_release(program));
  REQUIRE(config.grid[0] == 2);
  check(gpucore_tuning_apply_cancellable(winner, context, 0, NULL, &tuned, &config));
  check(gpucore_tuning_configure(winner, 0, tuned.kernel, &larger, 1, NULL, NULL, &config, &warning));
  REQUIRE(config.grid[0] == 8 && *warning == 0);
  check(gpucore_stream_time(tuned.stream, tuned.kernel, &config, &larger, 1, &time_options, NULL, &timing));
  REQUIRE(timing.samples >= 3);

  gpucore_graph graph;
  gpucore_kernel captured;
  gpucore_kernel_info info = {.struct_size = sizeof info};
  check(gpucore_stream_begin_capture(tuned.stream));
  check(gpucore_stream_launch(tuned.stream, tuned.kernel, &config, &larger, 1));
  check(gpucore_stream_end_capture(tuned.stream, &graph));
  check(gpucore_graph_get_kernel(graph, 0, &captured));
  check(gpucore_kernel_get_info(captured, &info));
  REQUIRE(strcmp(info.name, "idle") == 0);
  check(gpucore_kernel_release(captured));
  check(gpucore_graph_release(graph));

  check(gpucore_stream_release(tuned.stream));
  check(gpucore_kernel_release(tuned.kernel));
  check(gpucore_module_release(tuned.module));
  check(gpucore_tuning_release(winner));
}

static void find_a_race_and_start_afresh(void) {
  gpucore_context context;
  gpucore_module module;
  gpucore_kernel kernel;
  gpucore_stream stream;
  gpucore_event event;
  const gpucore_launch_config two = {.struct_size = sizeof two, .grid = {1}, .block = {2}};
  check(gpucore_setting_set("GPUCORE_CHECK", "races"));
  check(gpucore_context_open(GPUCORE_CPU_DEVICE, &context));
  check(gpucore_module_compile(
      context, "__device__ int cell; __global__ void race() { cell = threadIdx.x; printf(\"!\"); }", NULL,
      &module));
  check(gpucore_module_get_kernel(module, "race", &kernel));
  check(gpucore_stream_create(context, NULL, &stream));
  check(gpucore_context_hold_printf(context, 1));
  check(gpucore_stream_launch(stream, kernel, &two, NULL, 0));
  check(gpucore_stream_record(stream, 0, &event));
  check(gpucore_event_await(event, NULL));

  char printed[8];
  uint64_t size;
  check(gpucore_context_hold_printf(context, 0));
  check(gpucore_context_take_printf(context, printed, sizeof printed, &size));
  REQUIRE(size == 2 && printed[1] == '!');

  gpucore_finding finding = {.struct_size = sizeof finding};
  gpucore_finding_site site = {.struct_size = sizeof site};
  gpucore_error* const error = gpucore_stream_synchronize(stream, NULL);
  REQUIRE(gpucore_error_kind(error) == GPUCORE_ERROR_HAZARD && gpucore_error_finding_count(error) == 1);
  check(gpucore_error_get_finding(error, 0, &finding));
  check(gpucore_error_get_finding_site(error, 0, 1, &site));
  REQUIRE(strcmp(finding.kind, "data race") == 0 && site.line == 1 && site.thread[0] == 1);
  check(gpucore_context_suppress(context, finding.kind, site.file));
  check(gpucore_context_get_findings(context));
  gpucore_error_release(error);

  check(gpucore_context_set_limit(context, GPUCORE_LIMIT_HEAP, 1 << 24, NULL));
  check(gpucore_context_get_limit(context, GPUCORE_LIMIT_HEAP, &size));
  REQUIRE(size == 1 << 24);

  check(gpucore_context_reset(context));
  check(gpucore_setting_set("GPUCORE_CHECK", NULL));
  check(gpucore_event_release(event));
  check(gpucore_stream_release(stream));
  check(gpucore_kernel_release(kernel));
  check(gpucore_module_release(module));
  check(gpucore_context_release(context));
}

static void autotune_and_ship(gpucore_context context) {
  const char* const threads[] = {"8"};
  const gpucore_tune_parameter parameter = {"threads", threads, 1, 0};
  const gpucore_tune_job job = {.struct_size = sizeof job,
                                .source = source,
                                .kernel = "scale",
                                .parameters = &parameter,
                                .parameter_count = 1,
                                .grid = "values.size // threads",
                                .block = "threads"};
  const gpucore_tune_options options = {.struct_size = sizeof options, .timing_seconds = 1e-4};
  const gpucore_key_part key = {"values.size", GPUCORE_KEY_IN_BUCKETS};
  const gpucore_autotune_job autotuning = {sizeof autotuning, &job, &options, &key, 1, NULL, 0};
  float values[N] = {1};
  gpucore_autotuned tuned, second, shipped;
  gpucore_stream stream;
  gpucore_buffer buffer;
  gpucore_program program;
  gpucore_kernel model;
  const char* warning = "";
  check(gpucore_context_get_default_stream(context, &stream));
  check(gpucore_stream_allocate(stream, sizeof values, NULL, &buffer));
  check(gpucore_stream_upload(stream, buffer, 0, values, sizeof values, NULL));
  const gpucore_arg args[] = {gpucore_arg_buffer(buffer), gpucore_arg_real(3)};

  check(gpucore_autotuned_create(context, &autotuning, NULL, &tuned));
  check(gpucore_autotuned_retain(tuned, &second));
  check(gpucore_autotuned_launch(tuned, stream, args, 2, NULL, &warning));
  check(gpucore_autotuned_compile(second, NULL, NULL, &program));
  check(gpucore_autotuned_load(context, program, NULL, &shipped));
  check(gpucore_autotuned_call(shipped, GPUCORE_DEFAULT_STREAM, args, 2, NULL, NULL));
  check(gpucore_stream_download(stream, values, buffer, 0, sizeof values, NULL));
  REQUIRE(values[0] == 9 && warning == NULL);

  gpucore_autotuned_info info = {.struct_size = sizeof info};
  gpucore_winner_info winner = {.struct_size = sizeof winner};
  check(gpucore_autotuned_get_info(shipped, &info));
  check(gpucore_autotuned_get_winner(shipped, 0, &winner));
  check(gpucore_autotuned_get_kernel(shipped, &model));
  REQUIRE(info.is_shipped && info.winner_count == 1 && winner.origin == GPUCORE_WINNER_SHIPPED);
  REQUIRE(strcmp(winner.values[0], "8") == 0);

  check(gpucore_kernel_release(model));
  check(gpucore_program_release(program));
  check(gpucore_autotuned_release(tuned));
  check(gpucore_autotuned_release(second));
  check(gpucore_autotuned_release(shipped));
  check(gpucore_buffer_release(buffer));
  check(gpucore_stream_release(stream));
}

/* A device before architecture 90 has none. */
static void make_tensor_maps(gpucore_context context) {
  int64_t shape[] = {4, N}, box[] = {2, N};
  gpucore_stream stream;
  gpucore_array array;
  uint64_t size;
  check(gpucore_array_init(&array, gpucore_type_of(GPUCORE_KIND_FLOAT, 4), shape, 2, &size));
  check(gpucore_stream_create(context, NULL, &stream));
  check(gpucore_stream_allocate(stream, size, NULL, &array.buffer));
  const gpucore_tensor_map_options options = {
      .struct_size = sizeof options, .flags = GPUCORE_TENSOR_MAP_NAN_FILL, .swizzle = 32};
  gpucore_tensor_map map, of_tensor;
  gpucore_error* error = gpucore_tensor_map_create(&array, box, 2, &options, &map);
  if (gpucore_error_kind(error) == GPUCORE_ERROR_UNAVAILABLE) {
    gpucore_error_release(error);
  } else {
    check(error);
    gpucore_buffer_info buffer = {.struct_size = sizeof buffer};
    check(gpucore_buffer_get_info(array.buffer, &buffer));
    const tensor theirs = {(void*)(uintptr_t)buffer.address, 2, 0, 2, 2, 32, 1, shape, NULL, 0};
    check(gpucore_tensor_map_create_foreign(&theirs, array.type, box, 2, &options, &of_tensor));
    gpucore_tensor_map_info info = {.struct_size = sizeof info};
    check(gpucore_tensor_map_get_info(of_tensor, &info));
    REQUIRE(info.box_bytes == 2 * N * 4 && gpucore_arg_tensor_map(map).kind == GPUCORE_ARG_TENSOR_MAP);
    check(gpucore_tensor_map_release(of_tensor));
    check(gpucore_tensor_map_release(map));
  }
  check(gpucore_buffer_release(array.buffer));
  check(gpucore_stream_release(stream));
}

static void loop_over_managed_memory(gpucore_context context) {
  gpucore_stream stream;
  gpucore_managed managed;
  gpucore_buffer zero;
  gpucore_graph graph;
  gpucore_array flag, source;
  void* data;
  const gpucore_allocate_options zeroed = {.struct_size = sizeof zeroed, .flags = GPUCORE_MEMORY_ZEROED};
  check(gpucore_stream_create(context, NULL, &stream));
  check(gpucore_stream_allocate(stream, 4, &zeroed, &zero));
  check(gpucore_managed_allocate(context, 4, &managed, &data));
  *(int32_t*)data = 1;
  check(gpucore_context_advise(context, data, 4, GPUCORE_ADVICE_PREFER_DEVICE));
  check(gpucore_stream_prefetch(stream, data, 4, 0));
  check(gpucore_array_init(&flag, gpucore_type_of(GPUCORE_KIND_INT, 4), NULL, 0, NULL));
  source = flag;
  source.buffer = zero;
  flag.host = data;

  check(gpucore_stream_begin_capture(stream));
  gpucore_error* error = gpucore_stream_begin_while(stream, &flag);
  if (gpucore_error_kind(error) == GPUCORE_ERROR_UNAVAILABLE) {
    gpucore_error_release(error);
    check(gpucore_stream_copy_async(stream, &flag, &source));
  } else {
    check(error);
    check(gpucore_stream_begin_if(stream, &flag));
    check(gpucore_stream_copy_async(stream, &flag, &source));
    check(gpucore_stream_end_body(stream, 0));
    check(gpucore_stream_end_body(stream, 0));
  }
  check(gpucore_stream_end_capture(stream, &graph));
  check(gpucore_stream_replay(stream, graph));
  check(gpucore_stream_synchronize(stream, NULL));
  REQUIRE(*(int32_t*)data == 0);

  check(gpucore_graph_release(graph));
  check(gpucore_managed_release(managed));
  check(gpucore_buffer_release(zero));
  check(gpucore_stream_release(stream));
}

int main(void) {
  REQUIRE(gpucore_version() >= 10100 && gpucore_version() < 20000);
  gpucore_context context;
  check(gpucore_context_open(GPUCORE_DEFAULT_DEVICE, &context));
  const gpucore_kernel scale = load_kernel(context);
  run_beside_another_library(context, scale);
  describe_host_memory();
  call_with_a_wait(context);
  read_and_pass_a_struct(context);
  read_details_and_counters(context, scale);
  adopt_a_pool(context);
  grow_and_export(context);
  resume_a_waiting_allocation(context);
  tune_for_another_size_and_time(context);
  autotune_and_ship(context);
  make_tensor_maps(context);
  loop_over_managed_memory(context);
  check(gpucore_kernel_release(scale));
  check(gpucore_context_release(context));
  find_a_race_and_start_afresh();

  uint64_t live;
  check(gpucore_handles_list(NULL, 0, &live));
  REQUIRE(live == 0);
  puts("ok");
  return 0;
}
