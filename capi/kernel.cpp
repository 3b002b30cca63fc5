#include "capi/conversions.hpp"

using namespace gpucore;
using namespace gpucore::capi;

gpucore_error* gpucore_kernel_release(gpucore_kernel kernel) { return release(kernel); }

gpucore_error* gpucore_kernel_get_info(gpucore_kernel kernel, gpucore_kernel_info* info) {
  return guard([&] {
    write_result(info, "info", [&](gpucore_kernel_info& result) {
      const auto found = find(kernel);
      result.parameter_count = static_cast<uint32_t>(found->signature().parameters.size());
      result.registers = found->registers();
      result.max_block_threads = found->max_block_threads();
      result.static_shared_bytes = found->static_shared_bytes();
      result.max_dynamic_shared_bytes = found->max_dynamic_shared_bytes();
      result.local_bytes = found->local_bytes();
      result.name = found->signature().name.c_str();
      result.signature = found->description().c_str();
    });
  });
}

gpucore_error* gpucore_kernel_get_occupancy(gpucore_kernel kernel, uint64_t block_threads,
                                            uint64_t shared_bytes, uint32_t* blocks_per_sm) {
  return guard([&] {
    required(blocks_per_sm, "blocks_per_sm") = find(kernel)->blocks_per_sm(block_threads, shared_bytes);
  });
}

gpucore_error* gpucore_kernel_suggest_block_size(gpucore_kernel kernel, uint64_t shared_bytes,
                                                 uint32_t* block_threads) {
  return guard([&] {
    required(block_threads, "block_threads") = find(kernel)->suggested_block_threads(shared_bytes);
  });
}

gpucore_error* gpucore_launch_config_for_elements(uint64_t count, uint64_t block,
                                                  gpucore_launch_config* config) {
  return guard_pure([&] {
    const LaunchConfig made = LaunchConfig::for_elements(count, block);
    // The caller's struct_size may be unset, so this writes the first version's fields and no more, for good.
    const gpucore_launch_config result{
        offsetof(gpucore_launch_config, shared_bytes) + sizeof result.shared_bytes,
        0,
        {made.grid[0], 1, 1},
        {made.block[0], 1, 1}};
    std::memcpy(&required(config, "config"), &result, result.struct_size);
  });
}

gpucore_error* gpucore_stream_launch(gpucore_stream stream, gpucore_kernel kernel,
                                     const gpucore_launch_config* config, const gpucore_arg* args,
                                     uint64_t arg_count) {
  return guard([&] {
    const Borrowed on(stream);
    const Borrowed function(kernel);
    BorrowedArguments arguments(*function, args, arg_count);
    launch(on->stream, config_of(config), *arguments);
  });
}
