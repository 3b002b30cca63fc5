// How a copy of ordinary memory is cut up. Pure.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/support/arithmetic.hpp"

namespace gpucore {

constexpr uint64_t kStagingSlot = 2 * kMiB;

struct StagingPlan {
  unsigned threads = 1;
  uint64_t chunk = kStagingSlot;  // At most a slot.
  uint64_t skew = 0;              // The first chunk is this much shorter.
};

// Chunks are small enough that the bus starts early and the threads end together, and large enough to pay for
// their driver calls. They start on multiples of their size in host memory, so that no two threads fault in
// one fresh huge page.
constexpr StagingPlan plan_staging(uint64_t size, unsigned most_threads, uint64_t host_address = 0) {
  const auto threads = static_cast<unsigned>(std::clamp<uint64_t>(size / (512 * kKiB), 1, most_threads));
  const uint64_t chunk = std::clamp(std::bit_floor(size / threads * 3 / 4), 256 * kKiB, kStagingSlot);
  return {threads, chunk, threads == 1 ? 0 : host_address % chunk};
}

}  // namespace gpucore
