// Control flow, calls, every state space, and threads that work together.
#include "probe.cuh"

constexpr u32 kAll = ~0u;

#define SPECIAL(name) PTX(32, 32, "mov.u32 %0, %%" name)

KERNEL(special_registers, kInt32) {
  SPECIAL("laneid") SPECIAL("lanemask_eq") SPECIAL("lanemask_lt") SPECIAL("lanemask_le")
  SPECIAL("lanemask_gt") SPECIAL("lanemask_ge") SPECIAL("dynamic_smem_size")
  t.put(gridDim.x + 100 * blockDim.x + threadIdx.y + blockIdx.z + blockDim.z);
}

KERNEL(collatz, kInt32) {
  u64 value = t.a | 1;
  u32 steps = 0;
  for (; value != 1 && steps < 300; ++steps) value = value % 2 != 0 ? 3 * value + 1 : value / 2;
  t.put(steps);
  t.put(value);
}

KERNEL(tangled_loops, kInt32) {
  u32 sum = 0;
  for (u32 i = 0; i < t.a % 9; ++i) {
    if ((t.b >> i & 1) != 0) continue;
    for (u32 j = i; j < 12; ++j) {
      switch ((t.c + i * j) % 11) {
        case 0: sum += j; break;
        case 1: sum ^= u32(t.b); [[fallthrough]];
        case 2: sum *= 3; break;
        case 3: goto next;
        case 4: if (sum % 5 == 4) goto done; break;
        case 7: sum = __brev(sum); break;
        default: sum -= i;
      }
    }
  next:
    sum = sum * 7 + 1;
  }
done:
  t.put(sum);
}

KERNEL(branch_table, kInt32) {
  PTX(32, 32, ".reg .b32 i; rem.u32 i, %4, 3; T: .branchtargets A, B, C; brx.idx i, T;"
              "A: mov.b32 %0, %1; bra D; B: mov.b32 %0, %2; bra D; C: mov.b32 %0, %3; D: add.u32 %0, %0, 1")
}

__device__ __noinline__ u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__device__ __noinline__ void descend(u32 depth, u32* total) {
  u32 own[3] = {depth, *total, 7};
  if (depth != 0) descend(depth - 1, own + depth % 3);
  *total += own[0] * 3 + own[1] * 5 + own[2];
}

KERNEL(recursion, kInt32) {
  t.put(fibonacci(t.a % 11));
  u32 total = u32(t.c);
  descend(t.b % 7, &total);
  t.put(total);
}

struct Record {
  u8 tag;
  short small;
  double real;
  u32 words[3];
};

__device__ __noinline__ Record revise(Record record, signed char by) {
  record.words[record.tag % 3] += by;
  record.small *= by;
  record.real = -record.real;
  return record;
}

KERNEL(structures_by_value, kInt32) {
  const Record record = revise({u8(t.a), short(t.b), double(t.c), {1, u32(t.a), u32(t.b)}}, t.c);
  t.put(record.small);
  t.put(record.real);
  for (const u32 word : record.words) t.put(word);
}

__device__ u32 doubled(u32 x) { return 2 * x; }
__device__ u32 squared(u32 x) { return x * x; }
__device__ u32 mirrored(u32 x) { return __brev(x); }
__device__ u32 (*functions[])(u32) = {doubled, squared, mirrored, fibonacci};

struct Shape {
  __device__ virtual u32 measure(u32 x) const { return x; }
};
struct Square : Shape {
  __device__ u32 measure(u32 x) const override { return x * side; }
  u32 side = 9;
};
__device__ __noinline__ u32 measure(const Shape& shape, u32 x) { return shape.measure(x); }

KERNEL(function_pointers, kInt32) {
  t.put(functions[t.id % 4](t.a % 10));
  const Shape shape;
  const Square square;
  t.put(measure(t.b % 2 == 0 ? shape : square, u32(t.a)));
}

KERNEL(local_arrays, kInt32) {
  short values[40];
  for (int i = 0; i < 40; ++i) values[i] = short(scramble(t.a + i));
  for (int i = 1; i < 40; ++i) {
    const short value = values[i];
    int j = i;
    for (; j > 0 && values[j - 1] > value; --j) values[j] = values[j - 1];
    values[j] = value;
  }
  t.put(int(values[t.b % 40]));
}

__constant__ float weights[] = {0.5f, -1.25f, 3e-40f};
__device__ int primes[2][3] = {{2, 3, 5}, {7, 11}};
__device__ const int* pointers[] = {&primes[1][1], primes[0]};
__device__ const char* names[] = {"alpha", "beta"};

KERNEL(module_variables, kInt32) {
  t.put(weights[t.a % 3]);
  t.put(primes[t.a % 2][t.b % 3]);
  t.put(*pointers[t.b % 2]);
  t.put(names[t.a % 2][t.b % 5]);
}

__device__ __noinline__ u32 bump(u32* word) {
  return (*word += 3) + (__isShared(word) << 8) + (__isLocal(word) << 9) + (__isGlobal(word) << 10);
}

KERNEL(generic_addresses, kInt32) {
  __shared__ u32 shared[kBlock];
  u32 local = u32(t.a);
  shared[threadIdx.x] = u32(t.b);
  u32* const global = t.take_row<u32>() + t.id;
  t.put(bump(t.c % 3 == 0 ? &local : t.c % 3 == 1 ? shared + threadIdx.x : global));
  t.put(local + shared[threadIdx.x]);
}

KERNEL(vector_accesses, kInt64) {
  extern __shared__ uint4 quads[];
  quads[threadIdx.x] = make_uint4(u32(t.a), u32(t.a >> 32), u32(t.b), u32(t.c));
  __syncthreads();
  const u32 other = (threadIdx.x * 37 + 5) % kBlock;
  const char4 bytes = reinterpret_cast<char4*>(quads)[other * 3];
  const ushort4 halves = reinterpret_cast<ushort4*>(quads)[other];
  const ulonglong2 longs = reinterpret_cast<ulonglong2*>(quads)[other];
  t.put(i64(bytes.x) + bytes.y * 3 + bytes.w * 5);
  t.put(halves.x + halves.z * 3 - halves.w);
  t.put(longs.x ^ longs.y);
  t.put(i64(reinterpret_cast<short*>(quads)[other * 7]));
  t.take_row<uchar4>()[t.id] = make_uchar4(t.a, t.b, t.c, 1);
  t.take_row<uint2>()[t.id ^ 1] = make_uint2(halves.y, bytes.z);
  t.put(__ldg(&primes[0][t.a % 3]));
}

KERNEL(tiled_product, kFloat) {
  __shared__ float left[8][17], right[16][8];
  left[threadIdx.x / 16][threadIdx.x % 16] = as<float>(t.a);
  right[threadIdx.x % 16][threadIdx.x / 16] = as<float>(t.b);
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 16; ++k) sum += left[threadIdx.x % 8][k] * right[k][threadIdx.x / 8 % 8];
  t.put(sum);
}

KERNEL(bitonic_sort, kInt64) {
  __shared__ u64 keys[kBlock];
  keys[threadIdx.x] = t.c;
  for (u32 size = 2; size <= kBlock; size *= 2) {
    for (u32 step = size / 2; step > 0; step /= 2) {
      __syncthreads();
      const u32 i = threadIdx.x, j = i ^ step;
      if (i < j && (keys[i] > keys[j]) == ((i & size) == 0)) {
        const u64 key = keys[i];
        keys[i] = keys[j];
        keys[j] = key;
      }
    }
  }
  __syncthreads();
  t.put(keys[threadIdx.x]);
}

KERNEL(barriers, kInt32) {
  t.put(__syncthreads_count(t.a % 3 == 0));
  t.put(__syncthreads_and(t.b < 0x8000));
  t.put(__syncthreads_or(t.b == 31));
  // Two warps feed the other two, and leave without waiting.
  __shared__ u32 passed[64];
  if (threadIdx.x < 64) {
    passed[threadIdx.x] = u32(t.c);
    asm volatile("bar.arrive 1, 128;" ::: "memory");
    return;
  }
  asm volatile("bar.sync 1, 128;" ::: "memory");
  t.put(passed[127 - threadIdx.x]);
}

KERNEL(shuffles, kInt64) {
  for (int width = 4; width <= 32; width *= 2) {
    t.put(__shfl_sync(kAll, u32(t.c), int(t.a), width));
    t.put(__shfl_up_sync(kAll, t.c, t.id % 5, width));
    t.put(__shfl_down_sync(kAll, as<float>(t.c), 3, width));
    t.put(__shfl_xor_sync(kAll, u32(t.c), t.id / 32, width));
  }
  PREDICATE(32, ".reg .b32 x; shfl.sync.up.b32 x|p, %1, 2, 0x1800, -1")
}

KERNEL(votes, kInt32) {
  t.put(__ballot_sync(kAll, t.c % 2));
  t.put(__all_sync(kAll, t.b < 200));
  t.put(__any_sync(kAll, t.b == 7));
  t.put(__uni_sync(kAll, t.b > 32));
  t.put(__match_any_sync(kAll, u32(t.c) % 5));
  t.put(__match_any_sync(kAll, t.c << 31));
  int same = 0;
  t.put(__match_all_sync(kAll, t.id / 48, &same));
  t.put(same);
  t.put(__reduce_add_sync(kAll, u32(t.c)));
  t.put(__reduce_min_sync(kAll, int(t.c)));
  t.put(__reduce_max_sync(kAll, u32(t.c)));
  t.put(__reduce_xor_sync(kAll, u32(t.c)));
}

KERNEL(divergent_collectives, kInt32) {
  const bool odd = t.c % 2 != 0;
  const u32 odds = __ballot_sync(kAll, odd);
  u32 value;
  if (odd) {
    value = __reduce_add_sync(odds, u32(t.a)) + __ballot_sync(odds, t.a > 99);
  } else {
    value = __shfl_sync(~odds, u32(t.a), __ffs(~odds) - 1);
  }
  t.put(value);
  // The two halves meet in one shuffle from different instructions.
  if (threadIdx.x % 32 < 16) {
    asm volatile("shfl.sync.bfly.b32 %0, %1, 16, 31, -1;" : "=r"(value) : "r"(u32(t.a)));
  } else {
    asm volatile("shfl.sync.bfly.b32 %0, %1, 17, 31, -1;" : "=r"(value) : "r"(u32(t.c)));
  }
  t.put(value);
}

template <class T>
__device__ void integer_atomics_on(Probe& t) {
  const u32 slot = t.id % 13;
  atomicMin(t.take_row<T>() + slot, T(t.c));
  atomicMax(t.take_row<T>() + slot, T(t.c));
  atomicOr(t.take_row<T>() + t.id / 2, T(t.c));
  atomicXor(t.take_row<T>() + slot, T(t.c));
}

KERNEL(global_atomics, kInt64) {
  integer_atomics_on<int>(t);
  integer_atomics_on<u32>(t);
  integer_atomics_on<i64>(t);
  integer_atomics_on<u64>(t);
  atomicAdd(t.take_row<u64>() + t.id % 7, t.c);
  atomicInc(t.take_row<u32>() + t.id % 3, 100);
  atomicDec(t.take_row<u32>() + t.id % 3, 100);
  u64* const own = t.take_row<u64>() + t.id;
  t.put(atomicExch(own, t.a));
  t.put(atomicCAS(own, t.b, t.c));
  t.put(atomicAnd(own, t.b));
  t.put(atomicCAS(reinterpret_cast<u16*>(own) + 1, u16(0), u16(t.c)));
}

// Each thread adds to its own word, so that the order plays no part.
template <class Real>
__device__ void real_atomics_on(Probe& t) {
  __shared__ Real shared[kBlock];
  Real* const global = t.take_row<Real>() + t.id;
  const Real x = as<Real>(t.a);
  const Real y = isnan(x) ? 1 : as<Real>(t.b);
  *global = shared[threadIdx.x] = x;
  t.put(atomicAdd(global, y));
  atomicAdd(shared + threadIdx.x, y);
  t.put(shared[threadIdx.x]);
}

KERNEL(float_atomics, kFloat) { real_atomics_on<float>(t); }
KERNEL(double_atomics, kDouble) { real_atomics_on<double>(t); }

KERNEL(histogram, kInt32) {
  __shared__ u32 bins[kBlock];
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (u32 i = 0; i < t.a % 20; ++i) atomicAdd(bins + scramble(t.b + i) % kBlock, 1);
  __syncthreads();
  atomicAdd(t.take_row<u32>() + threadIdx.x, bins[threadIdx.x]);
}

KERNEL(spin_lock, kInt32) {
  u32* const lock = t.take_row<u32>() + t.id % 16;
  volatile u64* const total = t.take_row<u64>() + t.id % 16;
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  *total = *total + t.c;
  __threadfence();
  atomicExch(lock, 0);
}

// Each block waits for the total of those before it.
KERNEL(chained_blocks, kInt32) {
  volatile u64* const totals = t.take_row<u64>();
  if (threadIdx.x != 0) return;
  u64 earlier = 1;
  while (blockIdx.x != 0 && (earlier = totals[blockIdx.x - 1]) == 0) __nanosleep(100);
  totals[blockIdx.x] = earlier + t.c;
}
