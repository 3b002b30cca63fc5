// Single- and double-precision arithmetic. Instructions that the ISA calls approximate give the host's
// closest answer, which is within their stated error but need not be a GPU's bits.
#include <cfenv>
#include <limits>

#include "core/ptx/isa/float_arithmetic.hpp"
#include "core/ptx/isa/instruction_set.hpp"

namespace gpucore::ptx {
namespace {

template <class Real>
Real real_difference(Real a, Real b) {
  return settle_nan(a - b, b, a);
}

template <class Real>
Real real_product(Real a, Real b) {
  return settle_nan(a * b, b, a);
}

template <class Real>
Real real_fma(Real a, Real b, Real c) {
  return settle_nan(std::fma(a, b, c), b, c, a);
}

template <class Real>
Real contracted_fma(Real a, Real b, Real c, Mode mode) {
  return settle_nan(std::fma(mode.negate_product ? -a : a, b, mode.negate_addend ? -c : c), b, c, a);
}

template <class Real>
Real real_quotient(Real a, Real b) {
  return settle_nan(a / b, a, b);
}

template <class Real>
Real reciprocal(Real a) {
  return settle_nan(1 / a, a);
}

template <class Real>
Real square_root(Real a) {
  return settle_nan(std::sqrt(a), a);
}

template <class Real>
Real reciprocal_root(Real a) {
  return settle_nan(static_cast<Real>(1 / std::sqrt(double{a})), a);
}

template <class Real>
Real real_negation(Real a) {
  return settle_nan(-a, a);
}

template <class Real>
Real real_magnitude(Real a) {
  return settle_nan(std::fabs(a), a);
}

template <class Real>
Real with_sign_of(Real sign, Real value) {
  return std::copysign(value, sign);
}

// The hardware multiplies by a reciprocal, which is zero for the largest divisors.
float fast_quotient(float a, float b) {
  return settle_nan(std::fabs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b);
}

float fast_sine(float a) { return settle_nan(std::sin(a)); }
float fast_cosine(float a) { return settle_nan(std::cos(a)); }
float fast_log2(float a) { return settle_nan(std::log2(a)); }
float fast_exp2(float a) { return settle_nan(std::exp2(a)); }
float fast_tanh(float a) { return settle_nan(std::tanh(a)); }

// The first guesses that double-precision routines refine: only the upper 32 bits go in and come out.
template <double (*kFunction)(double)>
uint64_t coarsely(uint64_t bits) {
  constexpr uint64_t kUpper = ~uint64_t{0} << 32;
  const double result = kFunction(std::bit_cast<double>(kDouble.flush(bits & kUpper)));
  return (result != result ? kDouble.canonical_nan() : kDouble.flush(std::bit_cast<uint64_t>(result))) &
         kUpper;
}

// The call through a pointer keeps the compiler from moving the arithmetic across the changes of mode.
void with_directed_rounding(Warp& warp, const Instruction& instruction) {
  const Rounding rounding = instruction.mode.rounding;
  std::fesetround(rounding == Rounding::zero   ? FE_TOWARDZERO
                  : rounding == Rounding::down ? FE_DOWNWARD
                                               : FE_UPWARD);
  instruction.inner(warp, instruction);
  std::fesetround(FE_TONEAREST);
}

// A product or a quotient may have been rounded up to the least normal number from a value that is flushed.
template <bool kDivides>
float flush_rounded(float result, float a, float b, float c, Mode mode) {
  if (std::fabs(result) != std::numeric_limits<float>::min()) [[likely]]
    return flush_subnormal(result);
  const double exact = kDivides ? double{a} / b : double{a} * b + c;
  return underflows(kSingle, exact, mode.rounding) ? std::copysign(0.0F, result) : result;
}

// Emits an operation with the flushing, rounding and saturation that its modifiers ask for.
void lower_real(Decoder& d, Type type, Operation operation, size_t inputs, Fusion fusion = Fusion::none) {
  const std::optional<Rounding> rounding = d.take_rounding();
  const bool flushes = type == Type::f32 && d.take("ftz");
  const bool saturates = type == Type::f32 && d.take("sat");
  d.expect_arguments(1 + inputs);
  const auto flushed = [&](Operation flush, std::initializer_list<Operand> operands) {
    if (!flushes) return *operands.begin();
    const Operand value = d.compute(flush, operands, {.rounding = rounding.value_or(Rounding::nearest)});
    d.latest().fusion = Fusion::copy;
    return value;
  };
  std::array<Operand, 3> in{kZero, kZero, kZero};
  for (size_t index = 0; index < inputs; ++index)
    in[index] = flushed(lanewise<flush_subnormal>(), {d.input(index + 1, type)});

  Operand result = d.compute(operation, {in[0], in[1], in[2]});
  Instruction& instruction = d.latest();
  if (!rounding) {
    instruction.fusion = fusion;
    instruction.fusion_type = type;
    instruction.inner = d.handler_of(
        with_real(type, []<class Real>(Real) { return lanewise_tuned<contracted_fma<Real>>(); }));
  } else if (rounding != Rounding::nearest) {
    instruction.mode.rounding = *rounding;
    instruction.inner = std::exchange(instruction.execute, with_directed_rounding);
  }
  const bool multiplies = fusion == Fusion::multiply || inputs == 3;
  const Operation flush = multiplies            ? lanewise<flush_rounded<false>>()
                          : d.opcode() == "div" ? lanewise<flush_rounded<true>>()
                                                : lanewise<flush_subnormal>();
  result = flushed(flush, {result, in[0], in[1], in[2]});
  d.assign(0, type, saturates ? d.apply<saturate<float>>(result) : result);
}

template <auto kSingleForm, auto kDoubleForm, size_t kInputs, Fusion kFusion = Fusion::none>
void decode_real(Decoder& d) {
  const Type type = d.take_type();
  Operation single = lanewise<kSingleForm>();
  if constexpr (kFusion != Fusion::none)
    single = lanewise_tuned<kSingleForm>();  // These are the common ones.
  lower_real(d, type, type == Type::f32 ? single : lanewise<kDoubleForm>(), kInputs, kFusion);
}

void decode_fma(Decoder& d) {
  const Type type = d.take_type();
  lower_real(d, type, with_real(type, []<class Real>(Real) { return lanewise_tuned<real_fma<Real>>(); }), 3);
}

void decode_real_division(Decoder& d) {
  if (d.take("approx")) return lower_real(d, d.take_type({Type::f32}), lanewise<fast_quotient>(), 2);
  d.ignore({"full"});
  decode_real<real_quotient<float>, real_quotient<double>, 2>(d);
}

template <float (*kSingleForm)(float), double (*kDoubleForm)(double)>
void decode_root_or_reciprocal(Decoder& d) {
  if (d.take("approx") && d.peek_type() == Type::f64 && d.take("ftz")) {
    return d.lower(lanewise<coarsely<kDoubleForm>>(), 1, d.take_type());
  }
  decode_real<kSingleForm, kDoubleForm, 1>(d);
}

template <float (*kFunction)(float)>
void decode_approximation(Decoder& d) {
  d.require(d.take("approx"));
  lower_real(d, d.take_type({Type::f32}), lanewise<kFunction>(), 1);
}

template <bool kGreatest>
void decode_real_extreme(Decoder& d) {
  d.require(d.argument_count() != 4);
  if (!d.take("NaN")) {
    return decode_real<real_extreme<float, kGreatest, false>, real_extreme<double, kGreatest, false>, 2>(d);
  }
  lower_real(d, d.take_type({Type::f32}), lanewise<real_extreme<float, kGreatest, true>>(), 2);
}

// `classes` has a bit for each of: zero or normal, subnormal, infinite, NaN.
template <class Real>
bool is_in_classes(Real a, uint32_t classes) {
  const int kind = std::fpclassify(a);
  return (classes & (kind == FP_NAN ? 8 : kind == FP_INFINITE ? 4 : kind == FP_SUBNORMAL ? 2 : 1)) != 0;
}

void decode_class_test(Decoder& d) {
  constexpr uint32_t kClasses[] = {1, 2, 3, 4, 7, 8};
  const size_t test = d.require_one_of({"normal", "subnormal", "finite", "infinite", "number", "notanumber"});
  const Type type = d.take_type();
  d.expect_arguments(2);
  const Operation operation =
      with_real(type, []<class Real>(Real) { return lanewise<is_in_classes<Real>>(); });
  d.assign(0, Type::pred, d.compute(operation, {d.input(1, type), d.constant(Type::u32, kClasses[test])}));
}

constexpr Opcode kFloatOpcodes[] = {
    {"add", decode_real<real_sum<float>, real_sum<double>, 2, Fusion::add>},
    {"sub", decode_real<real_difference<float>, real_difference<double>, 2, Fusion::subtract>},
    {"mul", decode_real<real_product<float>, real_product<double>, 2, Fusion::multiply>},
    {"neg", decode_real<real_negation<float>, real_negation<double>, 1, Fusion::negate>},
    {"abs", decode_real<real_magnitude<float>, real_magnitude<double>, 1>},
    {"copysign", decode_real<with_sign_of<float>, with_sign_of<double>, 2>},
    {"fma", decode_fma},
    {"mad", decode_fma},
    {"div", decode_real_division},
    {"min", decode_real_extreme<false>},
    {"max", decode_real_extreme<true>},
    {"rcp", decode_root_or_reciprocal<reciprocal, reciprocal>},
    {"sqrt", decode_root_or_reciprocal<square_root, square_root>},
    {"rsqrt", decode_root_or_reciprocal<reciprocal_root, reciprocal_root>},
    {"sin", decode_approximation<fast_sine>},
    {"cos", decode_approximation<fast_cosine>},
    {"lg2", decode_approximation<fast_log2>},
    {"ex2", decode_approximation<fast_exp2>},
    {"tanh", decode_approximation<fast_tanh>},
    {"testp", decode_class_test},
};

}  // namespace

std::span<const Opcode> float_opcodes() { return kFloatOpcodes; }

}  // namespace gpucore::ptx
