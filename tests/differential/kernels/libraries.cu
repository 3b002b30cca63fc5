// CUB's block algorithms, cooperative groups and libcu++.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>

#include "probe.cuh"

namespace cg = cooperative_groups;

KERNEL(block_reduce, kFloat) {
  __shared__ cub::BlockReduce<float, kBlock>::TempStorage floats;
  __shared__ cub::BlockReduce<int, kBlock>::TempStorage integers;
  const float sum = cub::BlockReduce<float, kBlock>(floats).Sum(as<float>(t.a));
  const int most = cub::BlockReduce<int, kBlock>(integers).Reduce(int(t.c), cuda::maximum<>{}, 100);
  if (threadIdx.x != 0) return;
  t.put(sum);
  t.put(most);
}

KERNEL(block_scan, kInt64) {
  using Scan = cub::BlockScan<u64, kBlock>;
  using WarpScans = cub::BlockScan<int, kBlock, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage longs;
  __shared__ WarpScans::TempStorage integers;
  u64 values[3] = {t.a, t.b, t.c};
  Scan(longs).ExclusiveSum(values, values);
  for (const u64 value : values) t.put(value);
  int small = short(t.c);
  WarpScans(integers).InclusiveSum(small, small);
  t.put(small);
}

KERNEL(block_radix_sort, kFloat) {
  using Sort = cub::BlockRadixSort<float, kBlock, 3, u32>;
  __shared__ Sort::TempStorage storage;
  float keys[3] = {as<float>(t.a), as<float>(t.b), as<float>(t.c)};
  u32 values[3] = {t.id, t.id + kThreads, t.id + 2 * kThreads};
  Sort(storage).Sort(keys, values);
  for (const float key : keys) t.put(key);
  for (const u32 value : values) t.put(value);
}

KERNEL(group_tiles, kInt32) {
  const auto block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<8>(block);
  t.put(tile.shfl_down(u32(t.c), 2));
  t.put(tile.ballot(t.c % 2));
  t.put(cg::reduce(tile, u32(t.c), cg::plus<u32>()));
  t.put(cg::reduce(tile, t.c * t.a, cg::greater<u64>()));
  t.put(cg::inclusive_scan(tile, u32(t.a)));
  const auto alike = cg::labeled_partition(cg::tiled_partition<32>(block), u32(t.c % 3));
  t.put(alike.thread_rank() + 100 * alike.size());
  t.put(cg::reduce(alike, u32(t.a), cg::bit_xor<u32>()));
}

KERNEL(wide_tiles, kInt32) {
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  t.put(cg::reduce(tile, u32(t.c), cg::plus<u32>()));
  tile.sync();
  t.put(tile.shfl(u32(t.c), 40));
}

KERNEL(grid_sync, kInt64) {
  u64 value = t.c;
  for (int round = 0; round < 3; ++round) {
    u64* const row = t.take_row<u64>();
    row[t.id] = value;
    cg::this_grid().sync();
    value += row[(t.id * 5 + 300) % kThreads];
  }
  t.put(value);
}

KERNEL(async_copies, kInt64) {
  const auto block = cg::this_thread_block();
  __shared__ alignas(16) u64 first[kBlock], second[kBlock];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  u64* const source = t.take_row<u64>() + blockIdx.x * kBlock;
  source[threadIdx.x] = t.c;
  if (threadIdx.x == 0) init(&barrier, kBlock);
  block.sync();
  cg::memcpy_async(block, first, source, sizeof first);
  cg::wait(block);
  t.put(first[kBlock - 1 - threadIdx.x]);
  cuda::memcpy_async(second + threadIdx.x, source + (threadIdx.x ^ 33), cuda::aligned_size_t<8>(8), barrier);
  barrier.arrive_and_wait();
  t.put(second[(threadIdx.x + 50) % kBlock]);
}

KERNEL(atomic_references, kInt32) {
  cuda::atomic_ref<u32, cuda::thread_scope_device> sum(t.take_row<u32>()[t.id % 5]);
  sum.fetch_add(u32(t.c), cuda::memory_order_acq_rel);
  cuda::atomic_ref<i64, cuda::thread_scope_system> most(t.take_row<i64>()[t.id % 5]);
  most.fetch_max(i64(t.c * t.a));
}
