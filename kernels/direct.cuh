// Copies with no shared memory: for small arrays, for long aligned rows, and for sparse layouts where
// every unit costs a sector anyway. Threads follow the destination's order.

namespace gpucore::kernels {

// All loads come before the first store, so that they are in flight together.
template <class Unit>
__device__ __forceinline__ void move_units(const u64* dst, const u64* src, u32 first, u32 units) {
  Unit held[kDirectItemsPerThread];
#pragma unroll
  for (u32 i = 0; i < kDirectItemsPerThread; ++i) {
    if (first + i * kDirectThreads < units) held[i] = *global<const Unit>(src[i]);
  }
#pragma unroll
  for (u32 i = 0; i < kDirectItemsPerThread; ++i) {
    if (first + i * kDirectThreads < units) *global<Unit>(dst[i]) = held[i];
  }
}

template <u32 kAxes>
__device__ __forceinline__ void copy_direct(const DirectCopy<kAxes>& copy, u32 block) {
  const DirectHeader header = copy.header;
  const u32 first = block * kDirectItemsPerBlock + threadIdx.x;
  if (first >= header.units) return;

  u32 index[kDirectItemsPerThread];
  u64 dst[kDirectItemsPerThread];
  u64 src[kDirectItemsPerThread];
#pragma unroll
  for (u32 i = 0; i < kDirectItemsPerThread; ++i) {
    index[i] = first + i * kDirectThreads;
    dst[i] = header.dst;
    src[i] = header.src;
  }
#pragma unroll 1
  for (u32 a = 0; a < header.rank; ++a) {
    const DirectAxis axis = copy.axes[a];
#pragma unroll
    for (u32 i = 0; i < kDirectItemsPerThread; ++i) {
      const u64 coordinate = split_off(index[i], axis.length);
      dst[i] += coordinate * axis.dst_stride;
      src[i] += coordinate * axis.src_stride;
    }
  }

  if (header.unit_bytes == 16) {
    move_units<Vector>(dst, src, first, header.units);
  } else if (header.unit_bytes == 8) {
    move_units<u64>(dst, src, first, header.units);
  } else if (header.unit_bytes == 4) {
    move_units<u32>(dst, src, first, header.units);
  } else if (header.unit_bytes == 2) {
    move_units<u16>(dst, src, first, header.units);
  } else {
    move_units<u8>(dst, src, first, header.units);
  }
}

// For large copies of whole vectors. One for each thread keeps memory busy, and more in flight only
// spreads the accesses over more of its pages.
__device__ __forceinline__ void copy_vectors(const DirectCopy<kFewAxes>& copy) {
  u32 index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= copy.header.units) return;
  u64 dst = copy.header.dst;
  u64 src = copy.header.src;
#pragma unroll
  for (u32 a = 0; a < kFewAxes; ++a) {
    if (a == copy.header.rank) break;
    const u64 coordinate = split_off(index, copy.axes[a].length);
    dst += coordinate * copy.axes[a].dst_stride;
    src += coordinate * copy.axes[a].src_stride;
  }
  *global<Vector>(dst) = *global<const Vector>(src);
}

__device__ __forceinline__ void copy_batch(const u8* batch) {
  const BatchEntry entry = reinterpret_cast<const BatchEntry*>(batch)[blockIdx.x];
  copy_direct(*reinterpret_cast<const DirectCopy<kMostAxes>*>(batch + entry.record), entry.block);
}

}  // namespace gpucore::kernels
