// CUDA's math library. Functions that refine an approximate instruction are compared within a tolerance.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "probe.cuh"

// The payload of a NaN that passes through a library function depends on how the assembler orders operands.
__device__ double any_nan_alike(double x) { return isnan(x) ? as<double>(0x7ff8000000000000) : x; }

template <class Real>
__device__ void exact_functions(Probe& t) {
  const Real x = as<Real>(t.a), y = as<Real>(t.b);
  int exponent = 0;
  const Real results[] = {floor(x), ceil(x), round(x), rint(x), trunc(x), fmod(x, y), remainder(x, y),
                          fdim(x, y), nextafter(x, y), ldexp(x, int(t.id % 600) - 300),
                          frexp(x, &exponent), logb(x)};
  for (const Real result : results) t.put(any_nan_alike(result));
  t.put(exponent);
  t.put(ilogb(x));
  t.put(llround(x));
}

KERNEL(exact_float_math, kFloat) { exact_functions<float>(t); }
KERNEL(exact_double_math, kDouble) { exact_functions<double>(t); }

KERNEL(float_polynomials, kFloat) {
  const float x = as<float>(t.a);
  const float results[] = {sinf(x), cosf(x), logf(x), log2f(x), log1pf(x), sinpif(x)};
  for (const float result : results) t.put(any_nan_alike(result));
}

KERNEL(double_polynomials, kDouble) {
  const double x = as<double>(t.a);
  const double results[] = {sin(x), cos(x), exp(x), exp2(x), expm1(x), cospi(x)};
  for (const double result : results) t.put(any_nan_alike(result));
}

template <class Real>
__device__ void refined_functions(Probe& t) {
  const Real x = as<Real>(t.a), y = as<Real>(t.b);
  const Real results[] = {exp(x), log(x), pow(x, y), tan(x), atan2(x, y), asin(x), tanh(x), cbrt(x),
                          hypot(x, y), erf(x), rsqrt(x), tgamma(x)};
  for (const Real result : results) t.put(double(result));
}

KERNEL(float_math, kFloat) { refined_functions<float>(t); }
KERNEL(double_math, kDouble) { refined_functions<double>(t); }

template <class Half, class Pair>
__device__ void half_operators(Probe& t) {
  const Half x = as<Half>(t.a), y = as<Half>(t.b), z = as<Half>(t.c);
  t.put(x + y);
  t.put(x - z);
  t.put(x * y);
  t.put(__hfma(x, y, z));
  t.put(__hmax(x, y));
  t.put(x < y);
  t.put(__hisnan(x));
  t.put(hfloor(x));
  t.put(int(x));
  t.put(Half(float(x) * 1.25f));
  t.put(Half(int(t.id * t.id) - 5000));
  const Pair p = as<Pair>(t.a), q = as<Pair>(t.b);
  t.put(__hadd2(p, q));
  t.put(__hmul2(p, q));
  t.put(__hfma2_sat(p, q, p));
  t.put(__hgt2(p, q));
  t.put(__lowhigh2highlow(p));
  t.put(__shfl_xor_sync(~0u, p, 3));
}

KERNEL(half_library, kHalf) { half_operators<__half, __half2>(t); }
KERNEL(bfloat_library, kBfloat) { half_operators<__nv_bfloat16, __nv_bfloat162>(t); }

KERNEL(half_math, kHalf) {
  const __half x = as<__half>(t.a), y = as<__half>(t.b);
  const __half results[] = {x / y, hexp(x), hlog(x), hsqrt(x), hrcp(x), hsin(x)};
  for (const __half result : results) t.put(double(float(result)));
}

// Small whole numbers add exactly, in any order.
KERNEL(half_atomics, kInt32) {
  atomicAdd(t.take_row<__half>() + t.id % 37, __half(int(t.a % 8)));
  atomicAdd(t.take_row<__half2>() + t.id % 37, __half2(__half(int(t.a % 8)), __half(-1)));
  atomicAdd(t.take_row<__nv_bfloat16>() + t.id % 37, __nv_bfloat16(int(t.b % 4)));
}
