/* The ABI of this version, as tests/abi/header.py wrote it. Every later header must compile it unchanged. */
/* clang-format off */
#include <gpucore/gpucore.h>

#define VALUE(name, value) _Static_assert(name == value, #name " has changed");
#define FIXED(type, size) _Static_assert(sizeof(type) == size, #type " has changed its size");
#define GROWING(type, size) _Static_assert(sizeof(type) >= size, #type " has shrunk");
#define FIELD(type, field, offset, size) \
  _Static_assert(offsetof(type, field) == offset && sizeof(((type*)0)->field) == size, #field " has moved");

VALUE(GPUCORE_ERROR_ARGUMENT, 1)
VALUE(GPUCORE_ERROR_HANDLE, 2)
VALUE(GPUCORE_ERROR_COMPILE, 3)
VALUE(GPUCORE_ERROR_OUT_OF_MEMORY, 4)
VALUE(GPUCORE_ERROR_DEVICE_FAULT, 5)
VALUE(GPUCORE_ERROR_UNAVAILABLE, 6)
VALUE(GPUCORE_ERROR_TIMEOUT, 7)
VALUE(GPUCORE_ERROR_INTERRUPTED, 8)
VALUE(GPUCORE_ERROR_IO, 9)
VALUE(GPUCORE_ERROR_DRIVER, 10)
VALUE(GPUCORE_ERROR_INTERNAL, 11)
VALUE(GPUCORE_DEFAULT_DEVICE, -1)
VALUE(GPUCORE_NO_DEVICE, -2)
VALUE(GPUCORE_CPU_DEVICE, 65536)
VALUE(GPUCORE_PARTITION_SMS, 0)
VALUE(GPUCORE_PARTITION_PERCENT, 1)
VALUE(GPUCORE_PARTITION_REST, 2)
VALUE(GPUCORE_EVENT_TIMING, 1)
VALUE(GPUCORE_MEMORY_PORTABLE, 1)
VALUE(GPUCORE_MEMORY_MAPPED, 2)
VALUE(GPUCORE_MEMORY_WRITE_COMBINED, 4)
VALUE(GPUCORE_MEMORY_READ_ONLY, 8)
VALUE(GPUCORE_MEMORY_ZEROED, 16)
VALUE(GPUCORE_POINTER_ORDINARY, 0)
VALUE(GPUCORE_POINTER_DEVICE, 1)
VALUE(GPUCORE_POINTER_PINNED, 2)
VALUE(GPUCORE_POINTER_REGISTERED, 3)
VALUE(GPUCORE_POINTER_MANAGED, 4)
VALUE(GPUCORE_KIND_UNTYPED, 0)
VALUE(GPUCORE_KIND_BOOL, 1)
VALUE(GPUCORE_KIND_INT, 2)
VALUE(GPUCORE_KIND_UINT, 3)
VALUE(GPUCORE_KIND_FLOAT, 4)
VALUE(GPUCORE_KIND_BFLOAT, 5)
VALUE(GPUCORE_KIND_COMPLEX, 6)
VALUE(GPUCORE_KIND_STRUCT, 7)
VALUE(GPUCORE_MAX_RANK, 64)
VALUE(GPUCORE_DLPACK_UNVERSIONED, 1)
VALUE(GPUCORE_LAUNCH_COOPERATIVE, 1)
VALUE(GPUCORE_ARG_INT, 1)
VALUE(GPUCORE_ARG_UINT, 2)
VALUE(GPUCORE_ARG_REAL, 3)
VALUE(GPUCORE_ARG_VALUE, 4)
VALUE(GPUCORE_ARG_BUFFER, 5)
VALUE(GPUCORE_ARG_ARRAY, 6)
VALUE(GPUCORE_ARG_ADDRESS, 7)
VALUE(GPUCORE_ENERGY_COUNTER, 1)
VALUE(GPUCORE_ENERGY_SAMPLED, 2)
VALUE(GPUCORE_PARAMETER_MACRO, 1)
VALUE(GPUCORE_AIM_TIME, 0)
VALUE(GPUCORE_AIM_ENERGY, 1)
VALUE(GPUCORE_AIM_ENERGY_WITHIN, 2)
VALUE(GPUCORE_AIM_SMS_WITHIN, 3)
VALUE(GPUCORE_SEARCH_EXHAUSTIVE, 0)
VALUE(GPUCORE_SEARCH_RANDOM, 1)
VALUE(GPUCORE_SEARCH_ADAPTIVE, 2)
VALUE(GPUCORE_TUNE_ENERGY, 1)
VALUE(GPUCORE_TUNE_COLD_L2, 2)
VALUE(GPUCORE_TUNE_FRESH_INPUTS, 4)
VALUE(GPUCORE_TUNE_RESTART, 8)
VALUE(GPUCORE_RESULTS_GPUCORE, 0)
VALUE(GPUCORE_RESULTS_KERNEL_TUNER, 1)
VALUE(GPUCORE_TRIAL_MEASURED, 0)
VALUE(GPUCORE_TRIAL_COMPILE_FAILED, 1)
VALUE(GPUCORE_TRIAL_LAUNCH_FAILED, 2)
VALUE(GPUCORE_TRIAL_WRONG, 3)
VALUE(GPUCORE_TRIAL_FAULTED, 4)
VALUE(GPUCORE_TRIAL_HUNG, 5)
VALUE(GPUCORE_TRIAL_CRASHED, 6)
VALUE(GPUCORE_BEST_TRIAL, -1)
VALUE(GPUCORE_UNLIMITED, 18446744073709551615u)
VALUE(GPUCORE_UNKNOWN_STREAM, 18446744073709551615u)

FIXED(gpucore_context, 8)
FIELD(gpucore_context, id, 0, 8)

FIXED(gpucore_stream, 8)
FIELD(gpucore_stream, id, 0, 8)

FIXED(gpucore_event, 8)
FIELD(gpucore_event, id, 0, 8)

FIXED(gpucore_pool, 8)
FIELD(gpucore_pool, id, 0, 8)

FIXED(gpucore_buffer, 8)
FIELD(gpucore_buffer, id, 0, 8)

FIXED(gpucore_pinned, 8)
FIELD(gpucore_pinned, id, 0, 8)

FIXED(gpucore_registration, 8)
FIELD(gpucore_registration, id, 0, 8)

FIXED(gpucore_compiler, 8)
FIELD(gpucore_compiler, id, 0, 8)

FIXED(gpucore_program, 8)
FIELD(gpucore_program, id, 0, 8)

FIXED(gpucore_module, 8)
FIELD(gpucore_module, id, 0, 8)

FIXED(gpucore_kernel, 8)
FIELD(gpucore_kernel, id, 0, 8)

FIXED(gpucore_graph, 8)
FIELD(gpucore_graph, id, 0, 8)

FIXED(gpucore_partition, 8)
FIELD(gpucore_partition, id, 0, 8)

FIXED(gpucore_live_handle, 24)
FIELD(gpucore_live_handle, id, 0, 8)
FIELD(gpucore_live_handle, size, 8, 8)
FIELD(gpucore_live_handle, type, 16, 8)

GROWING(gpucore_wait_options, 32)
FIELD(gpucore_wait_options, struct_size, 0, 4)
FIELD(gpucore_wait_options, timeout_ns, 8, 8)
FIELD(gpucore_wait_options, interrupted, 16, 8)
FIELD(gpucore_wait_options, user_data, 24, 8)

GROWING(gpucore_device_info, 344)
FIELD(gpucore_device_info, struct_size, 0, 4)
FIELD(gpucore_device_info, device, 4, 4)
FIELD(gpucore_device_info, index, 8, 4)
FIELD(gpucore_device_info, is_cpu, 12, 4)
FIELD(gpucore_device_info, sm_count, 16, 4)
FIELD(gpucore_device_info, architecture, 20, 4)
FIELD(gpucore_device_info, driver_version, 24, 4)
FIELD(gpucore_device_info, memory, 32, 8)
FIELD(gpucore_device_info, name, 40, 256)
FIELD(gpucore_device_info, uuid, 296, 48)

GROWING(gpucore_cpu_stats, 40)
FIELD(gpucore_cpu_stats, struct_size, 0, 4)
FIELD(gpucore_cpu_stats, calls, 8, 8)
FIELD(gpucore_cpu_stats, injected_failures, 16, 8)
FIELD(gpucore_cpu_stats, launches, 24, 8)
FIELD(gpucore_cpu_stats, live_objects, 32, 8)

GROWING(gpucore_context_info, 24)
FIELD(gpucore_context_info, struct_size, 0, 4)
FIELD(gpucore_context_info, device, 4, 4)
FIELD(gpucore_context_info, native, 8, 8)
FIELD(gpucore_context_info, staging_memory, 16, 8)

FIXED(gpucore_partition_request, 16)
FIELD(gpucore_partition_request, kind, 0, 4)
FIELD(gpucore_partition_request, amount, 8, 8)

GROWING(gpucore_partition_info, 16)
FIELD(gpucore_partition_info, struct_size, 0, 4)
FIELD(gpucore_partition_info, sm_count, 4, 4)
FIELD(gpucore_partition_info, native, 8, 8)

GROWING(gpucore_stream_options, 16)
FIELD(gpucore_stream_options, struct_size, 0, 4)
FIELD(gpucore_stream_options, priority, 4, 4)
FIELD(gpucore_stream_options, partition, 8, 8)

GROWING(gpucore_stream_info, 20)
FIELD(gpucore_stream_info, struct_size, 0, 4)
FIELD(gpucore_stream_info, device, 4, 4)
FIELD(gpucore_stream_info, priority, 8, 4)
FIELD(gpucore_stream_info, sm_count, 12, 4)
FIELD(gpucore_stream_info, is_capturing, 16, 4)

GROWING(gpucore_pool_options, 16)
FIELD(gpucore_pool_options, struct_size, 0, 4)
FIELD(gpucore_pool_options, limit, 8, 8)

GROWING(gpucore_pool_stats, 64)
FIELD(gpucore_pool_stats, struct_size, 0, 4)
FIELD(gpucore_pool_stats, used, 8, 8)
FIELD(gpucore_pool_stats, cached, 16, 8)
FIELD(gpucore_pool_stats, reserved, 24, 8)
FIELD(gpucore_pool_stats, peak_used, 32, 8)
FIELD(gpucore_pool_stats, peak_reserved, 40, 8)
FIELD(gpucore_pool_stats, limit, 48, 8)
FIELD(gpucore_pool_stats, release_threshold, 56, 8)

GROWING(gpucore_allocate_options, 24)
FIELD(gpucore_allocate_options, struct_size, 0, 4)
FIELD(gpucore_allocate_options, flags, 4, 4)
FIELD(gpucore_allocate_options, pool, 8, 8)
FIELD(gpucore_allocate_options, wait, 16, 8)

GROWING(gpucore_adopt_options, 24)
FIELD(gpucore_adopt_options, struct_size, 0, 4)
FIELD(gpucore_adopt_options, flags, 4, 4)
FIELD(gpucore_adopt_options, release, 8, 8)
FIELD(gpucore_adopt_options, user_data, 16, 8)

GROWING(gpucore_buffer_info, 32)
FIELD(gpucore_buffer_info, struct_size, 0, 4)
FIELD(gpucore_buffer_info, device, 4, 4)
FIELD(gpucore_buffer_info, flags, 8, 4)
FIELD(gpucore_buffer_info, address, 16, 8)
FIELD(gpucore_buffer_info, size, 24, 8)

GROWING(gpucore_pointer_info, 16)
FIELD(gpucore_pointer_info, struct_size, 0, 4)
FIELD(gpucore_pointer_info, kind, 4, 4)
FIELD(gpucore_pointer_info, device, 8, 4)
FIELD(gpucore_pointer_info, flags, 12, 4)

FIXED(gpucore_type, 8)
FIELD(gpucore_type, kind, 0, 2)
FIELD(gpucore_type, alignment, 2, 2)
FIELD(gpucore_type, size, 4, 4)

FIXED(gpucore_array, 1064)
FIELD(gpucore_array, buffer, 0, 8)
FIELD(gpucore_array, host, 8, 8)
FIELD(gpucore_array, offset, 16, 8)
FIELD(gpucore_array, type, 24, 8)
FIELD(gpucore_array, flags, 32, 4)
FIELD(gpucore_array, rank, 36, 4)
FIELD(gpucore_array, shape, 40, 512)
FIELD(gpucore_array, strides, 552, 512)

FIXED(gpucore_header, 24)
FIELD(gpucore_header, name, 0, 8)
FIELD(gpucore_header, text, 8, 8)
FIELD(gpucore_header, size, 16, 8)

GROWING(gpucore_compile_options, 112)
FIELD(gpucore_compile_options, struct_size, 0, 4)
FIELD(gpucore_compile_options, compiler, 8, 8)
FIELD(gpucore_compile_options, name, 16, 8)
FIELD(gpucore_compile_options, source_size, 24, 8)
FIELD(gpucore_compile_options, options, 32, 8)
FIELD(gpucore_compile_options, option_count, 40, 8)
FIELD(gpucore_compile_options, macros, 48, 8)
FIELD(gpucore_compile_options, macro_count, 56, 8)
FIELD(gpucore_compile_options, include_dirs, 64, 8)
FIELD(gpucore_compile_options, include_dir_count, 72, 8)
FIELD(gpucore_compile_options, headers, 80, 8)
FIELD(gpucore_compile_options, header_count, 88, 8)
FIELD(gpucore_compile_options, kernels, 96, 8)
FIELD(gpucore_compile_options, kernel_count, 104, 8)

GROWING(gpucore_compiler_options, 32)
FIELD(gpucore_compiler_options, struct_size, 0, 4)
FIELD(gpucore_compiler_options, no_disk_cache, 4, 4)
FIELD(gpucore_compiler_options, cache_dir, 8, 8)
FIELD(gpucore_compiler_options, disk_limit, 16, 8)
FIELD(gpucore_compiler_options, memory_limit, 24, 8)

GROWING(gpucore_compiler_stats, 32)
FIELD(gpucore_compiler_stats, struct_size, 0, 4)
FIELD(gpucore_compiler_stats, hits, 8, 8)
FIELD(gpucore_compiler_stats, disk_hits, 16, 8)
FIELD(gpucore_compiler_stats, misses, 24, 8)

GROWING(gpucore_cache_info, 5152)
FIELD(gpucore_cache_info, struct_size, 0, 4)
FIELD(gpucore_cache_info, entries, 8, 8)
FIELD(gpucore_cache_info, size, 16, 8)
FIELD(gpucore_cache_info, limit, 24, 8)
FIELD(gpucore_cache_info, dir, 32, 4096)
FIELD(gpucore_cache_info, problem, 4128, 1024)

GROWING(gpucore_toolchain_info, 12296)
FIELD(gpucore_toolchain_info, struct_size, 0, 4)
FIELD(gpucore_toolchain_info, nvrtc_version, 4, 4)
FIELD(gpucore_toolchain_info, nvrtc_path, 8, 4096)
FIELD(gpucore_toolchain_info, include_dir, 4104, 4096)
FIELD(gpucore_toolchain_info, problem, 8200, 4096)

GROWING(gpucore_program_info, 16)
FIELD(gpucore_program_info, struct_size, 0, 4)
FIELD(gpucore_program_info, kernel_count, 4, 4)
FIELD(gpucore_program_info, log, 8, 8)

GROWING(gpucore_kernel_info, 56)
FIELD(gpucore_kernel_info, struct_size, 0, 4)
FIELD(gpucore_kernel_info, parameter_count, 4, 4)
FIELD(gpucore_kernel_info, registers, 8, 4)
FIELD(gpucore_kernel_info, max_block_threads, 12, 4)
FIELD(gpucore_kernel_info, static_shared_bytes, 16, 8)
FIELD(gpucore_kernel_info, max_dynamic_shared_bytes, 24, 8)
FIELD(gpucore_kernel_info, local_bytes, 32, 8)
FIELD(gpucore_kernel_info, name, 40, 8)
FIELD(gpucore_kernel_info, signature, 48, 8)

GROWING(gpucore_launch_config, 88)
FIELD(gpucore_launch_config, struct_size, 0, 4)
FIELD(gpucore_launch_config, flags, 4, 4)
FIELD(gpucore_launch_config, grid, 8, 24)
FIELD(gpucore_launch_config, block, 32, 24)
FIELD(gpucore_launch_config, cluster, 56, 24)
FIELD(gpucore_launch_config, shared_bytes, 80, 8)

FIXED(gpucore_arg, 40)
FIELD(gpucore_arg, kind, 0, 4)
FIELD(gpucore_arg, flags, 4, 4)
FIELD(gpucore_arg, type, 8, 8)
FIELD(gpucore_arg, value, 16, 8)
FIELD(gpucore_arg, offset, 24, 8)
FIELD(gpucore_arg, data, 32, 8)

FIXED(gpucore_meter, 8)
FIELD(gpucore_meter, id, 0, 8)

FIXED(gpucore_tuning, 8)
FIELD(gpucore_tuning, id, 0, 8)

GROWING(gpucore_energy, 40)
FIELD(gpucore_energy, struct_size, 0, 4)
FIELD(gpucore_energy, method, 4, 4)
FIELD(gpucore_energy, seconds, 8, 8)
FIELD(gpucore_energy, joules, 16, 8)
FIELD(gpucore_energy, watts, 24, 8)
FIELD(gpucore_energy, updates, 32, 8)

FIXED(gpucore_tune_parameter, 32)
FIELD(gpucore_tune_parameter, name, 0, 8)
FIELD(gpucore_tune_parameter, values, 8, 8)
FIELD(gpucore_tune_parameter, value_count, 16, 8)
FIELD(gpucore_tune_parameter, flags, 24, 4)

GROWING(gpucore_tune_job, 208)
FIELD(gpucore_tune_job, struct_size, 0, 4)
FIELD(gpucore_tune_job, source, 8, 8)
FIELD(gpucore_tune_job, path, 16, 8)
FIELD(gpucore_tune_job, compile, 24, 8)
FIELD(gpucore_tune_job, kernel, 32, 8)
FIELD(gpucore_tune_job, parameters, 40, 8)
FIELD(gpucore_tune_job, parameter_count, 48, 8)
FIELD(gpucore_tune_job, partitions, 56, 8)
FIELD(gpucore_tune_job, partition_count, 64, 8)
FIELD(gpucore_tune_job, constraints, 72, 8)
FIELD(gpucore_tune_job, constraint_count, 80, 8)
FIELD(gpucore_tune_job, grid, 88, 8)
FIELD(gpucore_tune_job, block, 96, 8)
FIELD(gpucore_tune_job, cluster, 104, 8)
FIELD(gpucore_tune_job, shared_bytes, 112, 8)
FIELD(gpucore_tune_job, launch_flags, 120, 4)
FIELD(gpucore_tune_job, args, 128, 8)
FIELD(gpucore_tune_job, arg_count, 136, 8)
FIELD(gpucore_tune_job, expected, 144, 8)
FIELD(gpucore_tune_job, reference_kernel, 152, 8)
FIELD(gpucore_tune_job, reference_grid, 160, 8)
FIELD(gpucore_tune_job, reference_block, 168, 8)
FIELD(gpucore_tune_job, scratch, 176, 8)
FIELD(gpucore_tune_job, scratch_count, 184, 8)
FIELD(gpucore_tune_job, relative_tolerance, 192, 8)
FIELD(gpucore_tune_job, absolute_tolerance, 200, 8)

GROWING(gpucore_tune_options, 96)
FIELD(gpucore_tune_options, struct_size, 0, 4)
FIELD(gpucore_tune_options, flags, 4, 4)
FIELD(gpucore_tune_options, aim, 8, 4)
FIELD(gpucore_tune_options, search, 12, 4)
FIELD(gpucore_tune_options, slowdown, 16, 8)
FIELD(gpucore_tune_options, seed, 24, 8)
FIELD(gpucore_tune_options, max_trials, 32, 8)
FIELD(gpucore_tune_options, max_seconds, 40, 8)
FIELD(gpucore_tune_options, results_path, 48, 8)
FIELD(gpucore_tune_options, target_spread, 56, 8)
FIELD(gpucore_tune_options, timing_seconds, 64, 8)
FIELD(gpucore_tune_options, energy_seconds, 72, 8)
FIELD(gpucore_tune_options, launch_timeout_seconds, 80, 8)
FIELD(gpucore_tune_options, compile_threads, 88, 4)

GROWING(gpucore_tuning_info, 80)
FIELD(gpucore_tuning_info, struct_size, 0, 4)
FIELD(gpucore_tuning_info, aim, 4, 4)
FIELD(gpucore_tuning_info, slowdown, 8, 8)
FIELD(gpucore_tuning_info, trial_count, 16, 8)
FIELD(gpucore_tuning_info, best, 24, 8)
FIELD(gpucore_tuning_info, is_checked, 32, 4)
FIELD(gpucore_tuning_info, device_sm_count, 36, 4)
FIELD(gpucore_tuning_info, seconds, 40, 8)
FIELD(gpucore_tuning_info, device_name, 48, 8)
FIELD(gpucore_tuning_info, kernel, 56, 8)
FIELD(gpucore_tuning_info, parameter_names, 64, 8)
FIELD(gpucore_tuning_info, parameter_count, 72, 8)

GROWING(gpucore_trial_info, 88)
FIELD(gpucore_trial_info, struct_size, 0, 4)
FIELD(gpucore_trial_info, status, 4, 4)
FIELD(gpucore_trial_info, values, 8, 8)
FIELD(gpucore_trial_info, message, 16, 8)
FIELD(gpucore_trial_info, sm_count, 24, 4)
FIELD(gpucore_trial_info, samples, 28, 4)
FIELD(gpucore_trial_info, milliseconds, 32, 8)
FIELD(gpucore_trial_info, time_spread, 40, 8)
FIELD(gpucore_trial_info, joules, 48, 8)
FIELD(gpucore_trial_info, energy_spread, 56, 8)
FIELD(gpucore_trial_info, watts, 64, 8)
FIELD(gpucore_trial_info, rank, 72, 8)
FIELD(gpucore_trial_info, is_tied, 80, 4)
FIELD(gpucore_trial_info, is_on_front, 84, 4)

GROWING(gpucore_tuned, 48)
FIELD(gpucore_tuned, struct_size, 0, 4)
FIELD(gpucore_tuned, module, 8, 8)
FIELD(gpucore_tuned, kernel, 16, 8)
FIELD(gpucore_tuned, stream, 24, 8)
FIELD(gpucore_tuned, partition, 32, 8)
FIELD(gpucore_tuned, rest, 40, 8)

typedef int32_t (*gpucore_interrupt_callback)(void* user_data);
typedef void (*gpucore_stream_callback)(void* user_data, const gpucore_error* error);
typedef void (*gpucore_release_callback)(void* user_data);
typedef int32_t (*gpucore_tune_callback)(void* user_data, uint64_t done, uint64_t planned);

uint32_t gpucore_version(void);
int32_t gpucore_error_kind(const gpucore_error* error);
int32_t gpucore_error_driver_code(const gpucore_error* error);
const char* gpucore_error_message(const gpucore_error* error);
void gpucore_error_release(gpucore_error* error);
gpucore_error* gpucore_handles_list(gpucore_live_handle* handles, uint64_t capacity, uint64_t* count);
gpucore_error* gpucore_setting_set(const char* name, const char* value);
gpucore_error* gpucore_shutdown(const gpucore_wait_options* wait);
gpucore_error* gpucore_device_count(int32_t* count);
gpucore_error* gpucore_device_find(const char* name, gpucore_device* device);
gpucore_error* gpucore_device_get_info(gpucore_device device, gpucore_device_info* info);
gpucore_error* gpucore_device_get_attribute(gpucore_device device, int32_t attribute, int32_t* value);
gpucore_error* gpucore_device_find_attribute(const char* name, int32_t* attribute);
gpucore_error* gpucore_cpu_get_stats(gpucore_cpu_stats* stats);
gpucore_error* gpucore_context_open(gpucore_device device, gpucore_context* context);
gpucore_error* gpucore_context_release(gpucore_context context);
gpucore_error* gpucore_context_get_info(gpucore_context context, gpucore_context_info* info);
gpucore_error* gpucore_context_get_free_memory(gpucore_context context, uint64_t* bytes);
gpucore_error* gpucore_context_get_default_stream(gpucore_context context, gpucore_stream* stream);
gpucore_error* gpucore_context_get_pool(gpucore_context context, gpucore_pool* pool);
gpucore_error* gpucore_context_get_pinned_pool(gpucore_context context, gpucore_pool* pool);
gpucore_error* gpucore_context_get_compiler(gpucore_context context, gpucore_compiler* compiler);
gpucore_error* gpucore_context_check(gpucore_context context);
gpucore_error* gpucore_context_synchronize(gpucore_context context, const gpucore_wait_options* wait);
gpucore_error* gpucore_context_can_access_peer(gpucore_context context, gpucore_context peer, int32_t* can_access);
gpucore_error* gpucore_context_enable_peer_access(gpucore_context context, gpucore_context peer);
gpucore_error* gpucore_thread_get_device(gpucore_device* device);
gpucore_error* gpucore_thread_set_device(gpucore_device device);
gpucore_error* gpucore_thread_push_device(gpucore_device device);
gpucore_error* gpucore_thread_pop_device(void);
gpucore_error* gpucore_partition_create(gpucore_context context, const gpucore_partition_request* requests, uint64_t count, gpucore_partition* partitions);
gpucore_error* gpucore_partition_release(gpucore_partition partition);
gpucore_error* gpucore_partition_get_info(gpucore_partition partition, gpucore_partition_info* info);
gpucore_error* gpucore_stream_create(gpucore_context context, const gpucore_stream_options* options, gpucore_stream* stream);
gpucore_error* gpucore_stream_adopt(gpucore_context context, uint64_t native, gpucore_release_callback release, void* user_data, gpucore_stream* stream);
gpucore_error* gpucore_stream_release(gpucore_stream stream);
gpucore_error* gpucore_stream_get_info(gpucore_stream stream, gpucore_stream_info* info);
gpucore_error* gpucore_stream_get_native(gpucore_stream stream, uint64_t* native);
gpucore_error* gpucore_stream_query(gpucore_stream stream, int32_t* is_done);
gpucore_error* gpucore_stream_synchronize(gpucore_stream stream, const gpucore_wait_options* wait);
gpucore_error* gpucore_stream_add_callback(gpucore_stream stream, gpucore_stream_callback callback, void* user_data);
gpucore_error* gpucore_stream_record(gpucore_stream stream, uint32_t flags, gpucore_event* event);
gpucore_error* gpucore_stream_wait_event(gpucore_stream stream, gpucore_event event);
gpucore_error* gpucore_stream_wait_stream(gpucore_stream stream, gpucore_stream other);
gpucore_error* gpucore_event_release(gpucore_event event);
gpucore_error* gpucore_event_query(gpucore_event event, int32_t* is_done);
gpucore_error* gpucore_event_synchronize(gpucore_event event, const gpucore_wait_options* wait);
gpucore_error* gpucore_event_elapsed_ms(gpucore_event start, gpucore_event end, const gpucore_wait_options* wait, double* milliseconds);
gpucore_error* gpucore_event_get_native(gpucore_event event, uint64_t* native);
gpucore_error* gpucore_pool_create(gpucore_context context, const gpucore_pool_options* options, gpucore_pool* pool);
gpucore_error* gpucore_pool_release(gpucore_pool pool);
gpucore_error* gpucore_pool_get_stats(gpucore_pool pool, gpucore_pool_stats* stats);
gpucore_error* gpucore_pool_set_limit(gpucore_pool pool, uint64_t bytes);
gpucore_error* gpucore_pool_set_release_threshold(gpucore_pool pool, uint64_t bytes);
gpucore_error* gpucore_pool_trim(gpucore_pool pool, uint64_t keep, const gpucore_wait_options* wait);
gpucore_error* gpucore_pool_get_native(gpucore_pool pool, uint64_t* native);
gpucore_error* gpucore_stream_allocate(gpucore_stream stream, uint64_t size, const gpucore_allocate_options* options, gpucore_buffer* buffer);
gpucore_error* gpucore_buffer_adopt(gpucore_context context, uint64_t address, uint64_t size, const gpucore_adopt_options* options, gpucore_buffer* buffer);
gpucore_error* gpucore_buffer_release(gpucore_buffer buffer);
gpucore_error* gpucore_buffer_get_info(gpucore_buffer buffer, gpucore_buffer_info* info);
gpucore_error* gpucore_buffer_share(gpucore_buffer buffer, uint64_t consumer);
gpucore_error* gpucore_pinned_allocate(gpucore_context context, uint64_t size, uint32_t flags, const gpucore_wait_options* wait, gpucore_pinned* pinned, void** data);
gpucore_error* gpucore_pinned_release(gpucore_pinned pinned);
gpucore_error* gpucore_registration_create(gpucore_context context, const void* data, uint64_t size, uint32_t flags, gpucore_registration* registration);
gpucore_error* gpucore_registration_release(gpucore_registration registration, const gpucore_wait_options* wait);
gpucore_error* gpucore_registration_release_async(gpucore_registration registration, gpucore_release_callback released, void* user_data);
gpucore_error* gpucore_pointer_get_info(uint64_t address, gpucore_pointer_info* info);
gpucore_error* gpucore_stream_keep_alive(gpucore_stream stream, gpucore_buffer buffer);
gpucore_error* gpucore_stream_keep_alive_host(gpucore_stream stream, const void* data);
gpucore_error* gpucore_stream_upload(gpucore_stream stream, gpucore_buffer destination, uint64_t offset, const void* source, uint64_t size, const gpucore_wait_options* wait);
gpucore_error* gpucore_stream_download(gpucore_stream stream, void* destination, gpucore_buffer source, uint64_t offset, uint64_t size, const gpucore_wait_options* wait);
gpucore_error* gpucore_stream_upload_async(gpucore_stream stream, gpucore_buffer destination, uint64_t offset, const void* source, uint64_t size);
gpucore_error* gpucore_stream_download_async(gpucore_stream stream, void* destination, gpucore_buffer source, uint64_t offset, uint64_t size);
gpucore_error* gpucore_stream_copy_buffer(gpucore_stream stream, gpucore_buffer destination, uint64_t destination_offset, gpucore_buffer source, uint64_t source_offset, uint64_t size);
gpucore_error* gpucore_stream_fill_buffer(gpucore_stream stream, gpucore_buffer destination, uint64_t offset, uint64_t size, const void* pattern, uint32_t pattern_size);
gpucore_error* gpucore_array_init(gpucore_array* array, gpucore_type type, const int64_t* shape, uint32_t rank, uint64_t* size);
gpucore_error* gpucore_array_slice(gpucore_array* array, uint32_t axis, int64_t start, int64_t count, int64_t step);
gpucore_error* gpucore_array_select(gpucore_array* array, uint32_t axis, int64_t index);
gpucore_error* gpucore_array_transpose(gpucore_array* array, const uint32_t* axes, uint32_t count);
gpucore_error* gpucore_array_reshape(gpucore_array* array, const int64_t* shape, uint32_t rank);
gpucore_error* gpucore_array_broadcast(gpucore_array* array, const int64_t* shape, uint32_t rank);
gpucore_error* gpucore_array_reinterpret(gpucore_array* array, gpucore_type type);
gpucore_error* gpucore_stream_copy(gpucore_stream stream, const gpucore_array* destination, const gpucore_array* source, const gpucore_wait_options* wait);
gpucore_error* gpucore_stream_copy_async(gpucore_stream stream, const gpucore_array* destination, const gpucore_array* source);
gpucore_error* gpucore_stream_copy_many(gpucore_stream stream, const gpucore_array* const* destinations, const gpucore_array* const* sources, uint64_t count);
gpucore_error* gpucore_stream_fill(gpucore_stream stream, const gpucore_array* destination, const void* value);
gpucore_error* gpucore_array_to_dlpack(const gpucore_array* array, uint64_t consumer, uint32_t flags, void** tensor);
gpucore_error* gpucore_array_from_dlpack(gpucore_context context, void* tensor, uint32_t flags, gpucore_array* array);
gpucore_error* gpucore_compiler_create(const gpucore_compiler_options* options, gpucore_compiler* compiler);
gpucore_error* gpucore_compiler_release(gpucore_compiler compiler);
gpucore_error* gpucore_compiler_get_stats(gpucore_compiler compiler, gpucore_compiler_stats* stats);
gpucore_error* gpucore_compiler_get_cache_info(gpucore_compiler compiler, gpucore_cache_info* info);
gpucore_error* gpucore_compiler_clear_cache(gpucore_compiler compiler);
gpucore_error* gpucore_toolchain_get_info(gpucore_toolchain_info* info);
gpucore_error* gpucore_toolchain_add_root(const char* dir);
gpucore_error* gpucore_program_compile(const char* source, const char* architecture, const gpucore_compile_options* options, gpucore_program* program);
gpucore_error* gpucore_program_compile_file(const char* path, const char* architecture, const gpucore_compile_options* options, gpucore_program* program);
gpucore_error* gpucore_program_release(gpucore_program program);
gpucore_error* gpucore_program_get_info(gpucore_program program, gpucore_program_info* info);
gpucore_error* gpucore_program_describe_kernel(gpucore_program program, uint32_t index, const char** name, const char** signature);
gpucore_error* gpucore_program_serialize(gpucore_program program, const void** bytes, uint64_t* size);
gpucore_error* gpucore_program_save(gpucore_program program, const char* path);
gpucore_error* gpucore_module_compile(gpucore_context context, const char* source, const gpucore_compile_options* options, gpucore_module* module);
gpucore_error* gpucore_module_compile_file(gpucore_context context, const char* path, const gpucore_compile_options* options, gpucore_module* module);
gpucore_error* gpucore_module_load(gpucore_context context, const void* image, uint64_t size, gpucore_module* module);
gpucore_error* gpucore_module_load_file(gpucore_context context, const char* path, gpucore_module* module);
gpucore_error* gpucore_module_release(gpucore_module module);
gpucore_error* gpucore_module_get_program(gpucore_module module, gpucore_program* program);
gpucore_error* gpucore_module_get_kernel(gpucore_module module, const char* name, gpucore_kernel* kernel);
gpucore_error* gpucore_module_get_variable(gpucore_module module, const char* name, gpucore_buffer* buffer);
gpucore_error* gpucore_kernel_release(gpucore_kernel kernel);
gpucore_error* gpucore_kernel_get_info(gpucore_kernel kernel, gpucore_kernel_info* info);
gpucore_error* gpucore_kernel_get_occupancy(gpucore_kernel kernel, uint64_t block_threads, uint64_t shared_bytes, uint32_t* blocks_per_sm);
gpucore_error* gpucore_kernel_suggest_block_size(gpucore_kernel kernel, uint64_t shared_bytes, uint32_t* block_threads);
gpucore_error* gpucore_launch_config_for_elements(uint64_t count, uint64_t block, gpucore_launch_config* config);
gpucore_error* gpucore_stream_launch(gpucore_stream stream, gpucore_kernel kernel, const gpucore_launch_config* config, const gpucore_arg* args, uint64_t arg_count);
gpucore_error* gpucore_stream_begin_capture(gpucore_stream stream);
gpucore_error* gpucore_stream_end_capture(gpucore_stream stream, gpucore_graph* graph);
gpucore_error* gpucore_stream_replay(gpucore_stream stream, gpucore_graph graph);
gpucore_error* gpucore_graph_release(gpucore_graph graph);
gpucore_error* gpucore_graph_get_launch_count(gpucore_graph graph, uint64_t* count);
gpucore_error* gpucore_graph_set_args(gpucore_graph graph, uint64_t launch, const gpucore_arg* args, uint64_t arg_count);
gpucore_error* gpucore_meter_start(gpucore_device device, const gpucore_wait_options* wait, gpucore_meter* meter);
gpucore_error* gpucore_meter_read(gpucore_meter meter, const gpucore_wait_options* wait, gpucore_energy* energy);
gpucore_error* gpucore_meter_release(gpucore_meter meter);
gpucore_error* gpucore_tuning_create(gpucore_context context, const gpucore_tune_job* job, const gpucore_tune_options* options, const gpucore_wait_options* wait, gpucore_tuning* tuning);
gpucore_error* gpucore_tuning_run(gpucore_tuning tuning, gpucore_tune_callback progress, void* user_data, const gpucore_wait_options* wait);
gpucore_error* gpucore_tuning_load(const char* path, gpucore_tuning* tuning);
gpucore_error* gpucore_tuning_release(gpucore_tuning tuning);
gpucore_error* gpucore_tuning_save(gpucore_tuning tuning, const char* path, int32_t format);
gpucore_error* gpucore_tuning_get_info(gpucore_tuning tuning, gpucore_tuning_info* info);
gpucore_error* gpucore_tuning_get_trial(gpucore_tuning tuning, uint64_t index, gpucore_trial_info* info);
gpucore_error* gpucore_tuning_apply(gpucore_tuning tuning, gpucore_context context, int64_t trial, gpucore_tuned* tuned, gpucore_launch_config* config);
