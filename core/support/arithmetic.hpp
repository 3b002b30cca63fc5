#pragma once

#include <cstdint>

namespace gpucore {

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;
constexpr uint64_t kGiB = 1024 * kMiB;

constexpr uint64_t divide_up(uint64_t value, uint64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr uint64_t round_up(uint64_t value, uint64_t step) { return divide_up(value, step) * step; }

// Whether `size` bytes from `offset` lie within `capacity` bytes. Safe from overflow.
constexpr bool fits_within(uint64_t offset, uint64_t size, uint64_t capacity) {
  return offset <= capacity && size <= capacity - offset;
}

}  // namespace gpucore
