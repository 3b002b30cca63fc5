// The sizes in which small blocks are kept for reuse: steps of 256 bytes up to 2 KiB, then eight to each
// doubling, so that at most an eighth of a larger block is wasted.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace gpucore {

struct SizeClass {
  uint32_t index;
  uint64_t size;
};

// `size` is at least 1.
constexpr SizeClass size_class_of(uint64_t size) {
  const auto step_bits = static_cast<uint32_t>(std::max<uint64_t>(std::bit_width(size - 1), 12) - 4);
  const uint64_t steps = ((size - 1) >> step_bits) + 1;
  return {static_cast<uint32_t>(steps - 1) + 8 * (step_bits - 8), steps << step_bits};
}

}  // namespace gpucore
