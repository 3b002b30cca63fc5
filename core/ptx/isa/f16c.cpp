// F16C only converts, so the arithmetic is done in single precision and then rounded to half. For a sum or a
// product that second rounding is harmless, as 24 bits are at least twice 11 and two more. For a multiply-add
// it is not: there the product is exact, and the sum is rounded to odd, which keeps a trace of what was
// dropped.
#include "core/ptx/isa/f16c.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace gpucore::ptx {

#if defined(__x86_64__)
namespace {

#define GPUCORE_F16C [[gnu::target("avx2,fma,f16c")]]

constexpr unsigned kVectorLanes = 8;

// A GPU has one NaN, with every bit set but the sign. Narrowing keeps it so.
GPUCORE_F16C __m256 settle_nans(__m256 values) {
  const __m256 nan = _mm256_castsi256_ps(_mm256_set1_epi32(INT32_MAX));
  return _mm256_blendv_ps(values, nan, _mm256_cmp_ps(values, values, _CMP_UNORD_Q));
}

GPUCORE_F16C __m128i to_halves(__m256 values) {
  return _mm256_cvtps_ph(settle_nans(values), _MM_FROUND_TO_NEAREST_INT);
}

GPUCORE_F16C __m128i four_lanes(const uint32_t* lanes) {
  return _mm_load_si128(reinterpret_cast<const __m128i*>(lanes));
}

GPUCORE_F16C __m256 negated_if(bool negates, __m256 values) {
  return _mm256_xor_ps(values, _mm256_set1_ps(negates ? -0.0F : 0.0F));
}

// Knuth's two-sum gives the rounding error. Where there is one, the sum is cut towards zero and made odd.
GPUCORE_F16C __m256 sum_rounded_to_odd(__m256 a, __m256 b) {
  const __m256 sum = a + b;
  const __m256 part = sum - a;
  const __m256 error = (a - (sum - part)) + (b - part);
  const __m256i inexact = _mm256_castps_si256(_mm256_cmp_ps(error, _mm256_setzero_ps(), _CMP_NEQ_OQ));
  const __m256i grew = _mm256_srai_epi32(_mm256_castps_si256(_mm256_xor_ps(error, sum)), 31) & inexact;
  return _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(sum), grew) |
                             _mm256_srli_epi32(inexact, 31));
}

using LaneValues = std::array<uint32_t, kLanes>;

[[gnu::always_inline]] inline void set_result(Warp& warp, const Instruction& instruction,
                                              const LaneValues& results) {
  fill_active(warp, warp.out<uint32_t>(instruction.operands[0]),
              [&](unsigned lane) { return results[lane]; });
}

// Works on both halves of every lane. For a single half, the upper one means nothing before or after.
template <F16cOperation kOperation>
GPUCORE_F16C void compute_halves(Warp& warp, const Instruction& instruction) {
  const uint32_t* const first = warp.in<uint32_t>(instruction.operands[1]);
  const uint32_t* const second = warp.in<uint32_t>(instruction.operands[2]);
  const uint32_t* const third = warp.in<uint32_t>(instruction.operands[3]);
  const Mode mode = instruction.mode;
  alignas(32) LaneValues results;
  for (unsigned lane = 0; lane < kLanes; lane += kVectorLanes / 2) {
    const __m256 a = _mm256_cvtph_ps(four_lanes(first + lane));
    const __m256 b = _mm256_cvtph_ps(four_lanes(second + lane));
    __m256 result = kOperation == F16cOperation::sum          ? a + b
                    : kOperation == F16cOperation::difference ? a - b
                                                              : a * b;
    if constexpr (kOperation == F16cOperation::fma) {
      const __m256 c = _mm256_cvtph_ps(four_lanes(third + lane));
      result = sum_rounded_to_odd(negated_if(mode.negate_product, result), negated_if(mode.negate_addend, c));
    }
    _mm_store_si128(reinterpret_cast<__m128i*>(&results[lane]), to_halves(result));
  }
  set_result(warp, instruction, results);
}

GPUCORE_F16C void widen_halves(Warp& warp, const Instruction& instruction) {
  const uint32_t* const lanes = warp.in<uint32_t>(instruction.operands[1]);
  const __m128i low = _mm_set1_epi32(0xffff);
  alignas(32) LaneValues results;
  for (unsigned lane = 0; lane < kLanes; lane += kVectorLanes) {
    const __m128i halves =
        _mm_packus_epi32(four_lanes(lanes + lane) & low, four_lanes(lanes + lane + 4) & low);
    _mm256_store_ps(reinterpret_cast<float*>(&results[lane]), settle_nans(_mm256_cvtph_ps(halves)));
  }
  set_result(warp, instruction, results);
}

// Of two inputs, the first makes the upper half.
template <size_t kInputs>
GPUCORE_F16C void narrow_singles(Warp& warp, const Instruction& instruction) {
  alignas(32) LaneValues results;
  for (unsigned lane = 0; lane < kLanes; lane += kVectorLanes) {
    __m256i packed = _mm256_setzero_si256();
    for (size_t input = 1; input <= kInputs; ++input) {
      const __m256 singles = _mm256_load_ps(warp.in<float>(instruction.operands[input]) + lane);
      packed = _mm256_slli_epi32(packed, 16) | _mm256_cvtepu16_epi32(to_halves(singles));
    }
    _mm256_store_si256(reinterpret_cast<__m256i*>(&results[lane]), packed);
  }
  set_result(warp, instruction, results);
}

#undef GPUCORE_F16C

}  // namespace

Operation with_f16c(Operation portable, F16cOperation twin, Mode mode) {
  using enum F16cOperation;
  constexpr Handler kTwins[] = {
      compute_halves<sum>, compute_halves<difference>, compute_halves<product>, compute_halves<fma>,
      widen_halves,        narrow_singles<1>,          narrow_singles<2>,       nullptr};
  const bool plain =
      !mode.bfloat && !mode.flush && !mode.saturate && !mode.relu && mode.rounding == Rounding::nearest;
  return {portable.execute, portable.result, plain ? kTwins[static_cast<size_t>(twin)] : nullptr};
}

#else

Operation with_f16c(Operation portable, F16cOperation /*twin*/, Mode /*mode*/) { return portable; }

#endif

}  // namespace gpucore::ptx
