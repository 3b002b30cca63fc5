#include "probe.cuh"

#define ARITHMETIC(bits, type)   \
  BINARY(bits, "add" type)       \
  BINARY(bits, "sub" type)       \
  BINARY(bits, "mul.lo" type)    \
  BINARY(bits, "mul.hi" type)    \
  TERNARY(bits, "mad.lo" type)   \
  TERNARY(bits, "mad.hi" type)   \
  BINARY(bits, "min" type)       \
  BINARY(bits, "max" type)       \
  TERNARY(bits, "sad" type)

KERNEL(inputs, kInt32) {
  for (int kind = kInt32; kind <= kDouble; ++kind) {
    for (u32 operand = 0; operand < 3; ++operand) t.put(make_input(Kind(kind), t.id, operand, t.seed));
  }
}

KERNEL(arithmetic_16, kInt32) {
  ARITHMETIC(16, ".u16") ARITHMETIC(16, ".s16")
  UNARY(16, 16, "abs.s16") UNARY(16, 16, "neg.s16")
  PTX(32, 16, "mul.wide.u16 %0, %1, %2") PTX(32, 16, "mul.wide.s16 %0, %1, %2")
  PTX(32, 16, "mad.wide.s16 %0, %1, %2, %4")
}

KERNEL(arithmetic_32, kInt32) {
  ARITHMETIC(32, ".u32") ARITHMETIC(32, ".s32")
  UNARY(32, 32, "abs.s32") UNARY(32, 32, "neg.s32")
  BINARY(32, "add.sat.s32") BINARY(32, "sub.sat.s32")
  // With the operands of the plain mad.hi above, ptxas 13.0 reuses that result and loses the saturation.
  PTX(32, 32, "mad.hi.sat.s32 %0, %1, %3, %2")
  PTX(64, 32, "mul.wide.u32 %0, %1, %2") PTX(64, 32, "mul.wide.s32 %0, %1, %2")
  PTX(64, 32, "mad.wide.s32 %0, %1, %2, -5")
  BINARY(32, "mul24.lo.u32") BINARY(32, "mul24.hi.u32") BINARY(32, "mul24.lo.s32") BINARY(32, "mul24.hi.s32")
  TERNARY(32, "mad24.lo.s32") TERNARY(32, "mad24.hi.u32") TERNARY(32, "mad24.hi.sat.s32")
}

KERNEL(arithmetic_64, kInt64) {
  ARITHMETIC(64, ".u64") ARITHMETIC(64, ".s64")
  UNARY(64, 64, "abs.s64") UNARY(64, 64, "neg.s64")
}

#define DIVISIONS(bits)                                   \
  BINARY(bits, "div.u" #bits) BINARY(bits, "rem.u" #bits) \
  BINARY(bits, "div.s" #bits) BINARY(bits, "rem.s" #bits)

KERNEL(division_32, kInt32) {
  DIVISIONS(16) DIVISIONS(32)
  t.put(int(t.a) / 7);
  t.put(u32(t.a) % 1000);
}

KERNEL(division_64, kInt64) {
  DIVISIONS(64)
  t.put(i64(t.a) / -12345);
}

#define CHAIN(bits, first, second) \
  PTX(bits, bits, ".reg .b" #bits " x;" first "; " second)
#define CHAINS(bits, type)                                                                                  \
  CHAIN(bits, "add.cc" type " x, %1, %2", "addc" type " %0, %3, x")                                         \
  CHAIN(bits, "sub.cc" type " x, %1, %2", "subc" type " %0, %3, x")                                         \
  CHAIN(bits, "add.cc" type " x, %1, %3; addc.cc" type " x, %1, %2", "addc" type " %0, x, 0")               \
  CHAIN(bits, "sub.cc" type " x, %1, %3; subc.cc" type " x, %1, %2", "subc" type " %0, 0, 0")               \
  CHAIN(bits, "mad.lo.cc" type " x, %1, %2, %3", "madc.hi" type " %0, %1, %2, x")                           \
  CHAIN(bits, "mad.hi.cc" type " x, %1, %2, %3; madc.lo.cc" type " x, %1, %3, x", "addc" type " %0, x, 0") \
  CHAIN(bits, "sub.cc" type " x, %1, %2", "addc" type " %0, 0, 0")                                          \
  CHAIN(bits, "add.cc" type " x, %1, %2", "subc" type " %0, 0, 0")

KERNEL(carries_32, kInt32) { CHAINS(32, ".u32") CHAINS(32, ".s32") }
KERNEL(carries_64, kInt64) { CHAINS(64, ".u64") }

// A 128-bit schoolbook product whose carries cross separate asm statements, as in field arithmetic.
KERNEL(long_product, kInt64) {
  const u32 x[4] = {u32(t.a), u32(t.a >> 32), u32(t.c), u32(t.c >> 32)};
  const u32 y[4] = {u32(t.b), u32(t.b >> 32), ~u32(t.a), ~u32(t.b)};
  u32 z[9] = {};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    asm volatile("mad.lo.cc.u32 %0, %1, %2, %0;" : "+r"(z[i]) : "r"(x[0]), "r"(y[i]));
#pragma unroll
    for (int j = 1; j < 4; ++j) {
      asm volatile("madc.lo.cc.u32 %0, %1, %2, %0;" : "+r"(z[i + j]) : "r"(x[j]), "r"(y[i]));
    }
    asm volatile("addc.u32 %0, %0, 0;" : "+r"(z[i + 4]));
    asm volatile("mad.hi.cc.u32 %0, %1, %2, %0;" : "+r"(z[i + 1]) : "r"(x[0]), "r"(y[i]));
#pragma unroll
    for (int j = 1; j < 4; ++j) {
      asm volatile("madc.hi.cc.u32 %0, %1, %2, %0;" : "+r"(z[i + j + 1]) : "r"(x[j]), "r"(y[i]));
    }
    asm volatile("addc.u32 %0, %0, 0;" : "+r"(z[i + 5]));
  }
  for (const u32 limb : z) t.put(limb);
}

#define LOGIC(bits)                                                                                     \
  BINARY(bits, "and.b" #bits) BINARY(bits, "or.b" #bits) BINARY(bits, "xor.b" #bits)                    \
  UNARY(bits, bits, "not.b" #bits) UNARY(bits, bits, "cnot.b" #bits)                                    \
  PTX(bits, bits, "shl.b" #bits " %0, %1, %4") PTX(bits, bits, "shr.u" #bits " %0, %1, %4")             \
  PTX(bits, bits, "shr.s" #bits " %0, %1, %4") PTX(bits, bits, "shl.b" #bits " %0, %1, 5")              \
  PTX(bits, bits, "shr.s" #bits " %0, %1, 9") PTX(bits, bits, "shr.u" #bits " %0, %1, 40")

KERNEL(logic_and_shifts, kInt64) {
  LOGIC(16) LOGIC(32) LOGIC(64)
  BINARY(32, "shl.b32") BINARY(32, "shr.s32")
  TERNARY(32, "shf.l.wrap.b32") TERNARY(32, "shf.l.clamp.b32")
  TERNARY(32, "shf.r.wrap.b32") TERNARY(32, "shf.r.clamp.b32")
  PTX(32, 32, "lop3.b32 %0, %1, %2, %3, 0x96") PTX(32, 32, "lop3.b32 %0, %1, %2, %3, (0xf0 & 0xcc) | 0x1a")
}

#define FIELDS(bits)                                                                              \
  UNARY(32, bits, "popc.b" #bits) UNARY(32, bits, "clz.b" #bits) UNARY(bits, bits, "brev.b" #bits) \
  UNARY(32, bits, "bfind.u" #bits) UNARY(32, bits, "bfind.s" #bits)                               \
  UNARY(32, bits, "bfind.shiftamt.s" #bits)                                                       \
  PTX(bits, bits, "bfe.u" #bits " %0, %1, %4, %5") PTX(bits, bits, "bfe.s" #bits " %0, %1, %4, %5") \
  PTX(bits, bits, "bfi.b" #bits " %0, %1, %2, %4, %5")

KERNEL(bit_fields, kInt64) {
  FIELDS(32) FIELDS(64)
  PTX(32, 32, "bmsk.clamp.b32 %0, %4, %5") PTX(32, 32, "bmsk.wrap.b32 %0, %4, %5")
  PTX(32, 32, "szext.clamp.s32 %0, %1, %4") PTX(32, 32, "szext.wrap.s32 %0, %1, %4")
  PTX(32, 32, "szext.clamp.u32 %0, %1, %4") PTX(32, 32, "szext.wrap.u32 %0, %1, %4")
  t.put(__fns(u32(t.a), t.id % 32, int(t.id % 9) - 4));
}

KERNEL(bytes_and_halves, kInt32) {
  TERNARY(32, "prmt.b32") TERNARY(32, "prmt.b32.f4e") TERNARY(32, "prmt.b32.b4e") TERNARY(32, "prmt.b32.rc8")
  TERNARY(32, "prmt.b32.ecl") TERNARY(32, "prmt.b32.ecr") TERNARY(32, "prmt.b32.rc16")
  TERNARY(32, "dp4a.u32.u32") TERNARY(32, "dp4a.s32.u32") TERNARY(32, "dp4a.s32.s32")
  TERNARY(32, "dp2a.lo.u32.s32") TERNARY(32, "dp2a.hi.s32.s32") TERNARY(32, "dp2a.hi.u32.u32")
  PTX(64, 16, "mov.b64 %0, {%1, %2, %3, %1}")
  PTX(32, 32, ".reg .b16 x, y; mov.b32 {x, y}, %1; mov.b32 %0, {y, x}")
  PTX(32, 32, ".reg .b8 w, x, y, z; mov.b32 {w, x, y, z}, %1; mov.b32 %0, {z, x, w, y}")
}

#define PACKED(name) t.put(name##2(u32(t.a), u32(t.b))); t.put(name##4(u32(t.a), u32(t.b)));

KERNEL(simd_intrinsics, kInt32) {
  PACKED(__vadd) PACKED(__vaddss) PACKED(__vaddus) PACKED(__vsub) PACKED(__vsubss) PACKED(__vsubus)
  PACKED(__vabsdiffs) PACKED(__vabsdiffu) PACKED(__vsads) PACKED(__vsadu) PACKED(__vavgs) PACKED(__vavgu)
  PACKED(__vhaddu) PACKED(__vmaxs) PACKED(__vminu) PACKED(__vcmpeq) PACKED(__vcmplts) PACKED(__vsetgeu)
  t.put(__vabsss4(u32(t.a)));
  t.put(__vnegss2(u32(t.a)));
  t.put(__vimax3_s32(int(t.a), int(t.b), int(t.c)));
  t.put(__rhadd(int(t.a), int(t.b)));
}

#define ORDERINGS(bits, type)                                                              \
  PREDICATE(bits, "setp.eq" type " p, %1, %2") PREDICATE(bits, "setp.ne" type " p, %1, %2") \
  PREDICATE(bits, "setp.lt" type " p, %1, %2") PREDICATE(bits, "setp.le" type " p, %1, %2") \
  PREDICATE(bits, "setp.gt" type " p, %1, %2") PREDICATE(bits, "setp.ge" type " p|q, %1, %2")

KERNEL(integer_comparisons, kInt64) {
  ORDERINGS(16, ".u16") ORDERINGS(16, ".s16") ORDERINGS(32, ".u32") ORDERINGS(32, ".s32")
  ORDERINGS(64, ".u64") ORDERINGS(64, ".s64")
  PREDICATE(32, "setp.hi.and.u32 p|q, %1, %2, q") PREDICATE(32, "setp.ls.or.u32 p, %1, %2, !q")
  PREDICATE(32, "setp.lo.xor.u32 p|q, %1, %2, q")
  BINARY(32, "set.lt.u32.s32") BINARY(32, "set.ge.f32.u32") TERNARY(32, "slct.b32.s32")
}

#define RESIZE(out, in, to, from) UNARY(out, in, "cvt" to from) UNARY(out, in, "cvt.sat" to from)

KERNEL(integer_conversions, kInt64) {
  RESIZE(16, 16, ".u8", ".s16") RESIZE(16, 16, ".s8", ".u16") RESIZE(32, 32, ".s8", ".s32")
  RESIZE(32, 32, ".u16", ".s8") RESIZE(16, 32, ".s16", ".u32") RESIZE(32, 32, ".u32", ".s32")
  RESIZE(32, 32, ".s32", ".u32") RESIZE(32, 64, ".s32", ".s64") RESIZE(32, 64, ".u32", ".s64")
  RESIZE(16, 64, ".u16", ".u64") RESIZE(64, 64, ".s64", ".u64") RESIZE(64, 32, ".u64", ".s32")
  UNARY(64, 16, "cvt.s64.s8") UNARY(64, 64, "cvt.s64.s32") UNARY(64, 16, "cvt.u64.u16")
  UNARY(32, 16, "cvt.s32.s16") UNARY(64, 32, "cvt.s16.s32")
  BINARY(32, "cvt.pack.sat.s16.s32") BINARY(32, "cvt.pack.sat.u16.s32")
  TERNARY(32, "cvt.pack.sat.u8.s32.b32") TERNARY(32, "cvt.pack.sat.s4.s32.b32")
}
