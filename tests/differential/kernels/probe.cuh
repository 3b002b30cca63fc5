// What each thread of a differential kernel works with: three inputs, and a column of results.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

constexpr u32 kBlock = 128;
constexpr u32 kThreads = 1024;
constexpr u32 kEdges = 24;

enum Kind { kInt32, kInt64, kHalf, kBfloat, kFloat, kDouble };

__constant__ u64 kEdgeValues[6][kEdges] = {
    {0, 1, 2, 3, 7, 31, 32, 33, 64, 127, 128, 255, 0x7fff, 0x8000, 0xffff, 0x10000, 0x7fffff, 0x800000,
     0x7fffffff, 0x80000000, 0x80000001, 0xffff8000, 0xfffffffe, 0xffffffff},
    {0, 1, 2, 3, 31, 32, 63, 64, 65, 255, 0x7fffffff, 0x80000000, 0xffffffff, 0x100000000, 0x1000001,
     0x20000000000001, 0x7fffffffffffffff, 0x8000000000000000, 0x8000000000000001, 0x8000008000000001,
     0xffffffff00000000, 0xffffffff80000000, 0xfffffffffffffffe, 0xffffffffffffffff},
    // Zeros, subnormals, the least normal, ties, limits of integer types, the greatest, infinities and NaNs.
    {0, 0x8000, 1, 0x8001, 0x3ff, 0x400, 0x1000, 0x3800, 0xb800, 0x3bff, 0x3c00, 0xbc00, 0x3c01, 0x3e00,
     0x4100, 0x5bfc, 0x7800, 0x7bff, 0xfbff, 0x7c00, 0xfc00, 0x7e00, 0xfe55, 0x7c01},
    {0, 0x8000, 1, 0x8001, 0x7f, 0x80, 0x3b80, 0x3f00, 0xbf00, 0x3f7f, 0x3f80, 0xbf80, 0x3f81, 0x3fc0,
     0x4020, 0x4f00, 0x5f00, 0x7f7f, 0xff7f, 0x7f80, 0xff80, 0x7fc0, 0xffd5, 0x7f81},
    {0, 0x80000000, 1, 0x807fffff, 0x800000, 0x33800000, 0x3f000000, 0xbf000000, 0x3f7fffff, 0x3f800000,
     0xbf800000, 0x3f801000, 0x3fc00000, 0x40200000, 0x477ff000, 0x4f000000, 0xdf000000, 0x7f7fffff,
     0xff7fffff, 0x7f800000, 0xff800000, 0x7fc00000, 0xffd12345, 0x7f800001},
    {0, 0x8000000000000000, 1, 0x800fffffffffffff, 0x10000000000000, 0x36a0000000000000, 0x3ca0000000000000,
     0x3fe0000000000000, 0x3fefffffffffffff, 0x3ff0000000000000, 0xbff0000000000000, 0x3ff0000010000000,
     0xbff8000000000000, 0x4004000000000000, 0x41dfffffffe00000, 0x43e0000000000000, 0x47effffff0000000,
     0x7fefffffffffffff, 0xffefffffffffffff, 0x7ff0000000000000, 0xfff0000000000000, 0x7ff8000000000000,
     0xfffa123456789abc, 0x7ff0000000000001},
};

__device__ inline u64 scramble(u64 x) {
  x = (x ^ x >> 31) * 0x9e3779b97f4a7c15 + 1;
  x = (x ^ x >> 29) * 0xd6e8feb86659fd93;
  return x ^ x >> 32;
}

// Random bits whose exponent is mostly near zero, so that sums of them round in earnest.
__device__ inline u64 random_real(u64 bits, int exponent_bits, int fraction_bits) {
  const u64 bias = (1 << (exponent_bits - 1)) - 1;
  const u64 choice = scramble(bits);
  const u64 exponent = choice % 8 == 0 ? (choice >> 8) % (2 * bias + 1) : bias - 6 + (choice >> 8) % 12;
  return ((bits >> 63) << exponent_bits | exponent) << fraction_bits | bits % (1ull << fraction_bits);
}

// The first threads get every pair of edge values, and the rest random ones.
__device__ __noinline__ u64 make_input(Kind kind, u32 thread, u32 operand, u64 seed) {
  const u64 bits = scramble(scramble(seed) + 4 * thread + operand);
  const u32 edge = operand == 0 ? thread % kEdges : operand == 1 ? thread / kEdges : bits % kEdges;
  const bool on_edge = thread < kEdges * kEdges;
  if (kind == kHalf || kind == kBfloat) {
    const int exponent_bits = kind == kHalf ? 5 : 8;
    const u64 low = on_edge ? kEdgeValues[kind][edge] : random_real(bits, exponent_bits, 15 - exponent_bits);
    return random_real(scramble(bits), exponent_bits, 15 - exponent_bits) << 16 | low;
  }
  if (on_edge) return kEdgeValues[kind][edge];
  if (kind == kFloat) return random_real(bits, 8, 23);
  if (kind == kDouble) return random_real(bits, 11, 52);
  const u32 width = kind == kInt32 ? 32 : 64;
  return bits >> (64 - width) >> (thread % 2 == 0 ? 0 : scramble(bits) % width);
}

struct Probe {
  __device__ Probe(u64* results, u64 random_seed, Kind kind)
      : seed(random_seed),
        id(blockIdx.x * kBlock + threadIdx.x),
        a(make_input(kind, id, 0, seed)),
        b(make_input(kind, id, 1, seed)),
        c(make_input(kind, id, 2, seed)),
        next(results + id) {}

  // Each call fills one row of the results, with the value's bits.
  template <class T>
  __device__ void put(T value) {
    u64 bits = 0;
    memcpy(&bits, &value, sizeof value);
    *next = bits;
    next += kThreads;
  }

  // A zeroed row, which all threads share.
  template <class T>
  __device__ T* take_row() {
    next += kThreads;
    return reinterpret_cast<T*>(next - kThreads - id);
  }

  u64 seed;
  u32 id;
  u64 a, b, c;
  u64* next;
};

template <class T>
__device__ T as(u64 bits) {
  T value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

#define KERNEL(name, kind)                                  \
  __device__ __forceinline__ void name##_body(Probe& t);    \
  extern "C" __global__ void name(u64* results, u64 seed) { \
    Probe t(results, seed, kind);                           \
    name##_body(t);                                         \
  }                                                         \
  __device__ __forceinline__ void name##_body(Probe& t)

// One row from one PTX instruction. %0 has `out` bits; %1 to %3 are the inputs, cut to `in` bits; %4 and %5
// are counts from 0 to 70.
#define CONSTRAINT_16 "h"
#define CONSTRAINT_32 "r"
#define CONSTRAINT_64 "l"
#define PTX(out, in, text)                                                                         \
  {                                                                                                \
    u##out result;                                                                                 \
    asm volatile("{" text ";}"                                                                     \
                 : "=" CONSTRAINT_##out(result)                                                    \
                 : CONSTRAINT_##in(u##in(t.a)), CONSTRAINT_##in(u##in(t.b)),                       \
                   CONSTRAINT_##in(u##in(t.c)), "r"(t.id % 71), "r"(u32(scramble(t.id) >> 8) % 71)); \
    t.put(result);                                                                                 \
  }
#define UNARY(out, in, name) PTX(out, in, name " %0, %1")
#define BINARY(bits, name) PTX(bits, bits, name " %0, %1, %2")
#define TERNARY(bits, name) PTX(bits, bits, name " %0, %1, %2, %3")
// The instruction writes the predicate p, and perhaps q.
#define PREDICATE(in, text)                                          \
  PTX(32, in, ".reg .pred p, q; setp.lt.u32 q, %4, %5;" text ";"     \
              "selp.u32 %0, 1, 0, p; @q add.u32 %0, %0, 2")
