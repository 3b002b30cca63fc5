// wgmma. Shared memory is full of inputs, so any descriptor that stays within it names a matrix.
#include "probe.cuh"

constexpr u32 kWords = 3072;

__shared__ uint4 factors[kBlock];  // Each thread's part of an A in registers.

// Edge values are a few among many, or nearly every sum would be a NaN.
__device__ __noinline__ u64 fill_shared(const Probe& t, Kind kind, u32 mask) {
  __shared__ __align__(1024) u32 memory[kWords];
  for (u32 word = threadIdx.x; word < kWords; word += kBlock) {
    const u32 source = word % 97 == 0 ? t.id : kThreads + blockIdx.x * kWords + word;
    memory[word] = make_input(kind, source, 0, t.seed) & mask;
  }
  factors[threadIdx.x] = {u32(t.a), u32(t.b), u32(t.b) ^ 1, u32(t.a) ^ 2};
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  return __cvta_generic_to_shared(memory) / 16;
}

// `swizzle` is 0 for none, and 1 to 3 for 128, 64 and 32 bytes.
__device__ u64 describe(u64 start, u64 swizzle, u64 pattern_start = 0) {
  return start | u64{2048 / 16} << 16 | u64{1024 / 16} << 32 | pattern_start << 49 | swizzle << 62;
}

// Two rows from one product with four registers of sums. %4 and %5 are descriptors, and REGISTERS is an A.
// That is loaded first and stored after the wait, or CUDA 13.0's assembler would reuse its registers too soon.
#define REGISTERS "{a0, a1, a2, a3}"
#define WGMMA(form, a_descriptor, b_descriptor, operands)                                             \
  {                                                                                                   \
    u32 d[4] = {addend, addend ^ 0x80008000, 0, addend};                                              \
    asm volatile("{ .reg .b32 a<4>; ld.volatile.v4.b32 " REGISTERS ", [%6];"                          \
                 "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned." form " {%0, %1, %2, %3}, " \
                 operands "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"       \
                 "st.volatile.v4.b32 [%6], " REGISTERS "; }"                                          \
                 : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                                     \
                 : "l"(a_descriptor), "l"(b_descriptor), "l"(&factors[threadIdx.x])                   \
                 : "memory");                                                                         \
    t.put(u64{d[1]} << 32 | d[0]);                                                                    \
    t.put(u64{d[3]} << 32 | d[2]);                                                                    \
  }
#define FROM_BOTH(form, scales, transposed_a, transposed_b)                                   \
  WGMMA(form, describe(start, 1), describe(start + 512, 1), "%4, %5, 1" scales transposed_a transposed_b) \
  WGMMA(form, u64{0}, describe(start, 1), REGISTERS ", %5, 1" scales transposed_b)

// Integers show a wrong layout apart from a wrong rounding.
KERNEL(wgmma_integers, kInt32) {
  const u64 start = fill_shared(t, kInt32, ~0U);
  const u32 addend = t.c;
  FROM_BOTH("m64n8k32.s32.s8.u8", "", "", "")
  FROM_BOTH("m64n8k32.s32.u8.s8.satfinite", "", "", "")
  for (u64 swizzle = 0; swizzle < 4; ++swizzle)
    WGMMA("m64n8k32.s32.s8.s8", describe(start, swizzle), describe(start + 512, swizzle), "%4, %5, 0")
}

KERNEL(wgmma_base_offsets, kInt32) {
  const u64 start = fill_shared(t, kInt32, ~0U);
  const u32 addend = 0;
  for (u64 swizzle = 1; swizzle < 4; ++swizzle) {
    for (u64 offset = 1; offset < 8; offset += 2) {
      WGMMA("m64n8k32.s32.s8.s8", describe(start + 8 * offset, swizzle, offset), describe(start, swizzle), "%4, %5, 0")
      WGMMA("m64n8k32.s32.s8.s8", describe(start + 8 * offset, swizzle), describe(start, swizzle), "%4, %5, 0")
    }
  }
}

KERNEL(wgmma_halves, kHalf) {
  const u64 start = fill_shared(t, kHalf, ~0U);
  u32 addend = make_input(kFloat, t.id, 2, t.seed);
  FROM_BOTH("m64n8k16.f32.f16.f16", ", 1, 1", ", 0", ", 0")
  FROM_BOTH("m64n8k16.f32.f16.f16", ", -1, 1", ", 0", ", 0")
  WGMMA("m64n8k16.f32.f16.f16", describe(start, 1), describe(start, 1), "%4, %5, 0, 1, -1, 0, 0")
  for (u64 swizzle = 0; swizzle < 4; ++swizzle)
    WGMMA("m64n8k16.f32.f16.f16", describe(start, swizzle), describe(start + 512, swizzle), "%4, %5, 1, 1, 1, 1, 1")
  addend = t.c;
  FROM_BOTH("m64n16k16.f16.f16.f16", ", 1, 1", ", 0", ", 0")
}

KERNEL(wgmma_bfloats, kBfloat) {
  const u64 start = fill_shared(t, kBfloat, ~0U);
  const u32 addend = make_input(kFloat, t.id, 2, t.seed);
  FROM_BOTH("m64n8k16.f32.bf16.bf16", ", 1, 1", ", 0", ", 1")
}

KERNEL(wgmma_tf32, kFloat) {
  const u64 start = fill_shared(t, kFloat, ~0U);
  const u32 addend = t.c;
  FROM_BOTH("m64n8k8.f32.tf32.tf32", ", 1, 1", "", "")
}

// One bit less in each exponent keeps NaNs out of shared memory.
KERNEL(wgmma_fp8, kHalf) {
  const u64 start = fill_shared(t, kHalf, 0xf7f7f7f7);
  u32 addend = make_input(kFloat, t.id, 2, t.seed);
  FROM_BOTH("m64n8k32.f32.e4m3.e4m3", ", 1, 1", "", "")
  FROM_BOTH("m64n8k32.f32.e5m2.e4m3", ", 1, -1", "", "")
  addend = t.c;
  FROM_BOTH("m64n16k32.f16.e4m3.e4m3", ", 1, 1", "", "")
}
