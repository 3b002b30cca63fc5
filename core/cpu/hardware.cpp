#include "core/cpu/hardware.hpp"

#include <unistd.h>

#include <algorithm>
#include <string>

#include "core/ptx/code.hpp"
#include "core/support/arithmetic.hpp"
#include "core/support/error.hpp"
#include "core/support/settings.hpp"

namespace gpucore::cpu {
namespace {

constexpr uint32_t kWarpThreads = 32;
constexpr uint32_t kThreadsPerSm = 2048;
constexpr uint32_t kBlocksPerSm = 32;
constexpr uint32_t kRegistersPerSm = 65536;
constexpr int kTensorMapAttribute = 127;
constexpr int kLastAttribute = 147;  // As of CUDA 13.0.

// An SM parts its memory between the L1 cache and shared memory in a few ways only. It takes the least that
// has the percentage asked for, and room for one block.
uint64_t carved_out(uint64_t most, int percent, uint64_t block_bytes) {
  if (percent == cu::kDefaultCarveout) return most;
  const uint64_t wanted = std::max(most * static_cast<uint64_t>(percent) / 100, block_bytes);
  for (const uint64_t kibibytes : {8, 16, 32, 64, 100, 132, 164, 196}) {
    if (kibibytes * kKiB >= wanted) return std::min(kibibytes * kKiB, most);
  }
  return most;
}

}  // namespace

uint32_t Hardware::shared_bytes_per_sm() const { return opt_in_shared_bytes + ptx::kReservedSharedBytes; }

std::optional<int> Hardware::attribute(cu::DeviceAttribute which, int device) const {
  using enum cu::DeviceAttribute;
  // clang-format off
  switch (which) {
    case max_threads_per_block:                return kMostBlockThreads;
    case max_block_dim_x:                      return kLargestBlock.x;
    case max_block_dim_y:                      return kLargestBlock.y;
    case max_block_dim_z:                      return kLargestBlock.z;
    case max_grid_dim_x:                       return kLargestGrid.x;
    case max_grid_dim_y:                       return kLargestGrid.y;
    case max_grid_dim_z:                       return kLargestGrid.z;
    case max_shared_memory_per_block:          return kDefaultSharedBytes;
    case max_shared_memory_per_block_optin:    return opt_in_shared_bytes;
    case max_shared_memory_per_multiprocessor: return shared_bytes_per_sm();
    case total_constant_memory:                return 64 * kKiB;
    case warp_size:                            return kWarpThreads;
    case max_registers_per_block:
    case max_registers_per_multiprocessor:     return kRegistersPerSm;
    case max_threads_per_multiprocessor:       return kThreadsPerSm;
    case max_blocks_per_multiprocessor:        return kBlocksPerSm;
    case multiprocessor_count:                 return kSmCount;
    case clock_rate:
    case memory_clock_rate:                    return 1'000'000;  // In kHz.
    case global_memory_bus_width:              return 64;
    case l2_cache_size:                        return kMiB;
    case async_engine_count:                   return 2;
    case pci_bus_id:                           return device;
    case compute_capability_major:             return architecture / 10;
    case compute_capability_minor:             return architecture % 10;
    case cluster_launch:                       return has_clusters() ? 1 : 0;
    case can_map_host_memory:
    case concurrent_kernels:
    case managed_memory:
    case concurrent_managed_access:
    case unified_addressing:
    case cooperative_launch:
    case virtual_memory_management_supported:
    case handle_type_posix_file_descriptor_supported:
    case host_register_supported:
    case read_only_host_register_supported:
    case memory_pools_supported:               return 1;
    default:                                   break;
  }
  // clang-format on
  const auto number = static_cast<int>(which);
  if (number == kTensorMapAttribute) return architecture >= 90 ? 1 : 0;
  return number >= 1 && number <= kLastAttribute ? std::optional(0) : std::nullopt;
}

uint32_t Hardware::resident_blocks(const ptx::KernelEntry& kernel, uint32_t block_threads,
                                   uint64_t dynamic_shared_bytes, int shared_carveout) const {
  if (block_threads > kernel.max_threads || dynamic_shared_bytes > opt_in_shared_bytes) return 0;
  const uint64_t threads = round_up(block_threads, kWarpThreads);
  const uint64_t registers = threads * round_up(std::max(kernel.registers, 1U), 8);
  const uint64_t shared_bytes = kernel.static_shared_bytes + dynamic_shared_bytes + ptx::kReservedSharedBytes;
  return static_cast<uint32_t>(
      std::min<uint64_t>({kBlocksPerSm, kThreadsPerSm / threads, kRegistersPerSm / registers,
                          carved_out(shared_bytes_per_sm(), shared_carveout, shared_bytes) / shared_bytes}));
}

Hardware chosen_hardware() {
  const std::string name = setting_text(Setting::cpu_arch).value_or("80");
  for (const Hardware& hardware : {kAmpere, kHopper}) {
    if (name == text(hardware.architecture)) return hardware;
  }
  refuse("GPUCORE_CPU_ARCH is \"", name, "\"; set it to 80 for an A100 or to 90 for an H100, or unset it");
}

uint64_t physical_memory() {
  return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
}

}  // namespace gpucore::cpu
