#include "probe.cuh"

// Which of two NaNs a double-precision result inherits depends on how the assembler orders the operands.
__device__ void keep_one_nan(Probe& t) {
  if (isnan(as<double>(t.a)) || isnan(as<double>(t.b))) t.c = 0;
  if (isnan(as<double>(t.a)) && isnan(as<double>(t.b))) t.b = t.a;
}

#define ROUNDED(bits, mode)                                                                 \
  BINARY(bits, "add" mode) BINARY(bits, "sub" mode) BINARY(bits, "mul" mode)                \
  TERNARY(bits, "fma" mode) BINARY(bits, "div" mode) UNARY(bits, bits, "rcp" mode)          \
  UNARY(bits, bits, "sqrt" mode)

KERNEL(float_rounding, kFloat) {
  ROUNDED(32, ".rn.f32") ROUNDED(32, ".rz.f32") ROUNDED(32, ".rm.f32") ROUNDED(32, ".rp.f32")
}

KERNEL(float_flushing, kFloat) {
  ROUNDED(32, ".rn.ftz.f32") ROUNDED(32, ".rp.ftz.f32")
  BINARY(32, "add.sat.f32") BINARY(32, "mul.sat.f32") TERNARY(32, "fma.rn.ftz.sat.f32")
  BINARY(32, "min.ftz.f32") UNARY(32, 32, "neg.ftz.f32") UNARY(32, 32, "abs.ftz.f32")
}

// Results within a few steps of the least normal number, where it matters whether rounding or flushing is first.
KERNEL(flushing_boundary, kFloat) {
  const u32 i = t.id % 32, j = t.id / 32;
  t.a = 0x800000 + i;
  t.b = 0x3f800000 - j;
  t.c = 0;
  BINARY(32, "mul.rn.ftz.f32") BINARY(32, "mul.rp.ftz.f32") TERNARY(32, "fma.rn.ftz.f32")
  t.a = 0xffffff - i;
  t.b = 0x40000000 - j;
  BINARY(32, "div.rn.ftz.f32") BINARY(32, "div.rp.ftz.f32")
  t.a = 0x3810000000000000 - (u64(t.id) << 24);
  UNARY(32, 64, "cvt.rn.ftz.f32.f64") UNARY(32, 64, "cvt.rp.ftz.f32.f64")
  t.a = 0x400 + i;
  t.b = 0x3c00 - j;
  BINARY(16, "mul.rn.ftz.f16") TERNARY(16, "fma.rn.ftz.f16")
}

KERNEL(double_rounding, kDouble) {
  keep_one_nan(t);
  ROUNDED(64, ".rn.f64") ROUNDED(64, ".rz.f64") ROUNDED(64, ".rm.f64") ROUNDED(64, ".rp.f64")
}

#define SIGNS(bits, type)                                                                            \
  UNARY(bits, bits, "neg" type) UNARY(bits, bits, "abs" type) BINARY(bits, "copysign" type)          \
  BINARY(bits, "min" type) BINARY(bits, "max" type)                                                  \
  PREDICATE(bits, "testp.finite" type " p, %1") PREDICATE(bits, "testp.infinite" type " p, %1")      \
  PREDICATE(bits, "testp.number" type " p, %1") PREDICATE(bits, "testp.notanumber" type " p, %1")    \
  PREDICATE(bits, "testp.normal" type " p, %1") PREDICATE(bits, "testp.subnormal" type " p, %1")

KERNEL(float_signs, kFloat) { SIGNS(32, ".f32") BINARY(32, "min.NaN.f32") BINARY(32, "max.NaN.f32") }

KERNEL(double_signs, kDouble) {
  keep_one_nan(t);
  SIGNS(64, ".f64")
}

#define COMPARE(bits, how, type) PREDICATE(bits, "setp" how type " p, %1, %2")
#define COMPARISONS(bits, type)                                                                           \
  COMPARE(bits, ".eq", type) COMPARE(bits, ".ne", type) COMPARE(bits, ".lt", type)                        \
  COMPARE(bits, ".le", type) COMPARE(bits, ".gt", type) COMPARE(bits, ".ge", type)                        \
  COMPARE(bits, ".equ", type) COMPARE(bits, ".neu", type) COMPARE(bits, ".ltu", type)                     \
  COMPARE(bits, ".leu", type) COMPARE(bits, ".gtu", type) COMPARE(bits, ".geu", type)                     \
  COMPARE(bits, ".num", type) COMPARE(bits, ".nan", type)

KERNEL(float_comparisons, kFloat) {
  COMPARISONS(32, ".f32") COMPARE(32, ".lt.ftz", ".f32")
  BINARY(32, "set.gtu.f32.f32") BINARY(32, "set.eq.s32.f32") TERNARY(32, "slct.f32.f32")
  TERNARY(32, "slct.ftz.b32.f32")
}

KERNEL(double_comparisons, kDouble) { COMPARISONS(64, ".f64") }

#define TO_INTEGERS(in, mode, from)                                                                       \
  UNARY(16, in, "cvt" mode ".u8" from) UNARY(16, in, "cvt" mode ".s8" from)                               \
  UNARY(16, in, "cvt" mode ".u16" from) UNARY(16, in, "cvt" mode ".s16" from)                             \
  UNARY(32, in, "cvt" mode ".u32" from) UNARY(32, in, "cvt" mode ".s32" from)                             \
  UNARY(64, in, "cvt" mode ".u64" from) UNARY(64, in, "cvt" mode ".s64" from)                             \
  UNARY(in, in, "cvt" mode from from)
#define TO_WHOLE(in, from)                                    \
  TO_INTEGERS(in, ".rni", from) TO_INTEGERS(in, ".rzi", from) \
  TO_INTEGERS(in, ".rmi", from) TO_INTEGERS(in, ".rpi", from)

KERNEL(float_to_integer, kFloat) { TO_WHOLE(32, ".f32") TO_INTEGERS(32, ".rpi.ftz", ".f32") }
KERNEL(double_to_integer, kDouble) { TO_WHOLE(64, ".f64") }
KERNEL(half_to_integer, kHalf) { TO_WHOLE(16, ".f16") }

#define IN_EACH_MODE(out, in, types)                                     \
  UNARY(out, in, "cvt.rn" types) UNARY(out, in, "cvt.rz" types)          \
  UNARY(out, in, "cvt.rm" types) UNARY(out, in, "cvt.rp" types)
#define TO_REALS(in, from) \
  IN_EACH_MODE(16, in, ".f16" from) IN_EACH_MODE(32, in, ".f32" from) IN_EACH_MODE(64, in, ".f64" from)

KERNEL(integer_to_real, kInt64) {
  TO_REALS(16, ".s8") TO_REALS(16, ".u16") TO_REALS(32, ".s32") TO_REALS(32, ".u32")
  TO_REALS(64, ".s64") TO_REALS(64, ".u64")
}

KERNEL(float_conversions, kFloat) {
  IN_EACH_MODE(16, 32, ".f16.f32")
  UNARY(16, 32, "cvt.rn.bf16.f32") UNARY(16, 32, "cvt.rz.bf16.f32") UNARY(16, 32, "cvt.rn.relu.f16.f32")
  UNARY(16, 32, "cvt.rn.sat.f16.f32") BINARY(32, "cvt.rn.f16x2.f32") BINARY(32, "cvt.rz.relu.bf16x2.f32")
  UNARY(32, 32, "cvt.rna.tf32.f32") UNARY(64, 32, "cvt.f64.f32") UNARY(64, 32, "cvt.ftz.f64.f32")
  UNARY(32, 32, "cvt.sat.f32.f32") UNARY(32, 32, "cvt.ftz.f32.f32")
}

KERNEL(double_conversions, kDouble) {
  IN_EACH_MODE(32, 64, ".f32.f64") IN_EACH_MODE(16, 64, ".f16.f64")
  UNARY(32, 64, "cvt.rn.ftz.f32.f64") UNARY(32, 64, "cvt.rn.sat.f32.f64") UNARY(64, 64, "cvt.sat.f64.f64")
}

#define HALF_COMMON(bits, type)                                                                        \
  TERNARY(bits, "fma.rn" type) TERNARY(bits, "fma.rn.relu" type) UNARY(bits, bits, "neg" type)         \
  UNARY(bits, bits, "abs" type) BINARY(bits, "min" type) BINARY(bits, "max" type)                      \
  BINARY(bits, "min.NaN" type) BINARY(bits, "max.NaN" type)
#define HALF_ONLY(bits, type)                                                                          \
  BINARY(bits, "add" type) BINARY(bits, "sub" type) BINARY(bits, "mul" type)                           \
  BINARY(bits, "add.sat" type) BINARY(bits, "mul.ftz" type) TERNARY(bits, "fma.rn.ftz.sat" type)       \
  BINARY(bits, "set.lt" type type) BINARY(bits, "set.neu" type type)

KERNEL(half_instructions, kHalf) {
  HALF_COMMON(16, ".f16") HALF_COMMON(32, ".f16x2") HALF_ONLY(16, ".f16") HALF_ONLY(32, ".f16x2")
  COMPARISONS(16, ".f16") PREDICATE(32, "setp.le.f16x2 p|q, %1, %2") BINARY(32, "set.ge.u32.f16x2")
  UNARY(32, 16, "cvt.f32.f16") UNARY(64, 16, "cvt.f64.f16")
}

KERNEL(bfloat_instructions, kBfloat) {
  HALF_COMMON(16, ".bf16") HALF_COMMON(32, ".bf16x2") UNARY(32, 16, "cvt.f32.bf16")
}

// Products that reach the assembler apart from their sums, and that it fuses or leaves alone.
#define PRODUCTS(bits, type, text) \
  draw_again(t, kind);             \
  PTX(bits, bits, ".reg .b" #bits " m, n, s; mul" type " m, %1, %2;" text)
#define CONTRACTIONS(bits, type)                                                                          \
  PRODUCTS(bits, type, "sub" type " %0, m, %3") PRODUCTS(bits, type, "sub" type " %0, %3, m")             \
  PRODUCTS(bits, type, "add.rn" type " %0, m, %3")                                                        \
  PRODUCTS(bits, type, "mul" type " n, %2, %3; sub" type " %0, m, n")                                     \
  PRODUCTS(bits, type, "add" type " s, m, %3; sub" type " n, m, %1; xor.b" #bits " %0, s, n")             \
  PRODUCTS(bits, type, "sub" type " s, m, %3; xor.b" #bits " %0, s, m")

// New random inputs, so that no two rows have a product in common.
__device__ void draw_again(Probe& t, Kind kind) {
  t.seed = scramble(t.seed);
  t.a = make_input(kind, t.id + kThreads, 0, t.seed);
  t.b = make_input(kind, t.id + kThreads, 1, t.seed);
  t.c = make_input(kind, t.id + kThreads, 2, t.seed);
}

KERNEL(contraction, kFloat) {
  Kind kind = kFloat;
  CONTRACTIONS(32, ".f32")
  kind = kDouble;
  CONTRACTIONS(64, ".f64")
  kind = kHalf;
  CONTRACTIONS(32, ".f16x2")
}

KERNEL(complex_products, kFloat) {
  draw_again(t, kFloat);
  float x = as<float>(t.a), y = as<float>(t.b);
  const float c = as<float>(t.c);
  for (int step = 0; step < 3; ++step) {
    const float next = x * x - y * y + c;
    y = 2 * x * y - c;
    x = next;
    t.put(x);
    t.put(y);
  }
}

// Instructions that the ISA calls approximate. Results are doubles, compared within a tolerance.
#define APPROXIMATE(text, x)                                        \
  {                                                                 \
    float result;                                                   \
    asm(text ";" : "=f"(result) : "f"(x), "f"(as<float>(t.b)));     \
    t.put(double(result));                                          \
  }

KERNEL(approximations, kFloat) {
  const float x = as<float>(t.a);
  APPROXIMATE("rcp.approx.ftz.f32 %0, %1", x) APPROXIMATE("sqrt.approx.f32 %0, %1", x)
  APPROXIMATE("rsqrt.approx.f32 %0, %1", x) APPROXIMATE("ex2.approx.f32 %0, %1", x)
  APPROXIMATE("div.approx.ftz.f32 %0, %1, %2", x) APPROXIMATE("div.full.f32 %0, %1, %2", x)
}

KERNEL(fast_functions, kFloat) {
  const float x = as<float>(t.a);
  const float angle = isfinite(x) ? fmodf(x, 3.0f) : x;
  APPROXIMATE("sin.approx.f32 %0, %1", angle) APPROXIMATE("cos.approx.f32 %0, %1", angle)
  APPROXIMATE("lg2.approx.f32 %0, %1", x) APPROXIMATE("tanh.approx.f32 %0, %1", x)
}
