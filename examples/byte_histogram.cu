// The kernel that the entropy programs in C, Go and Python share.

#include <cstdint>

// A block counts one tile at a time in shared memory, so its 32-bit counters never overflow.
constexpr uint32_t kTileBytes = 256 * 1024;

__device__ void count_word(uint32_t* tile_counts, uint32_t word) {
  for (int shift = 0; shift < 32; shift += 8) atomicAdd(&tile_counts[(word >> shift) & 255], 1);
}

// Adds to counts[b], for each of the 256 bytes b, how often it occurs in the data. Any grid and block will
// do.
extern "C" __global__ void byte_histogram(uint64_t* counts, const uint8_t* data, uint64_t size) {
  __shared__ uint32_t tile_counts[256];
  const bool aligned = reinterpret_cast<uintptr_t>(data) % sizeof(uint4) == 0;
  const uint64_t step = uint64_t{gridDim.x} * kTileBytes;

  for (uint64_t start = uint64_t{blockIdx.x} * kTileBytes; start < size; start += step) {
    const uint8_t* tile = data + start;
    const uint32_t bytes = size - start < kTileBytes ? size - start : kTileBytes;
    const uint32_t vectors = aligned ? bytes / sizeof(uint4) : 0;

    for (uint32_t b = threadIdx.x; b < 256; b += blockDim.x) tile_counts[b] = 0;
    __syncthreads();

    for (uint32_t i = threadIdx.x; i < vectors; i += blockDim.x) {
      const uint4 words = reinterpret_cast<const uint4*>(tile)[i];
      count_word(tile_counts, words.x);
      count_word(tile_counts, words.y);
      count_word(tile_counts, words.z);
      count_word(tile_counts, words.w);
    }
    for (uint32_t i = vectors * sizeof(uint4) + threadIdx.x; i < bytes; i += blockDim.x) {
      atomicAdd(&tile_counts[tile[i]], 1);
    }
    __syncthreads();

    for (uint32_t b = threadIdx.x; b < 256; b += blockDim.x) {
      if (tile_counts[b]) atomicAdd(reinterpret_cast<unsigned long long*>(&counts[b]), tile_counts[b]);
    }
  }
}
