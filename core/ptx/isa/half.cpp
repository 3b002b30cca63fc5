// Arithmetic on half and bfloat16 values, alone and in pairs.
#include "core/ptx/isa/f16c.hpp"
#include "core/ptx/isa/float_arithmetic.hpp"
#include "core/ptx/isa/instruction_set.hpp"

namespace gpucore::ptx {
namespace {

// The product is exact in a double. The sum need not be, so it is rounded to odd, which a second rounding
// to far fewer bits cannot tell from the exact value.
uint16_t half_fma(uint16_t a, uint16_t b, uint16_t c, Mode mode) {
  const double product = double{read_half(a, mode)} * read_half(b, mode) * (mode.negate_product ? -1 : 1);
  const double addend = mode.negate_addend ? -read_half(c, mode) : read_half(c, mode);
  double sum = product + addend;
  const double part = sum - product;
  const double error = (product - (sum - part)) + (addend - part);
  if (std::isfinite(sum) && error != 0 && std::bit_cast<uint64_t>(sum) % 2 == 0) {
    sum = std::nextafter(sum, error > 0 ? HUGE_VAL : -HUGE_VAL);
  }
  return write_half(sum, mode);
}

uint16_t half_difference(uint16_t a, uint16_t b, Mode mode) { return half_sum(a, b ^ 0x8000, mode); }

uint16_t half_product(uint16_t a, uint16_t b, Mode mode) {
  return write_half(double{read_half(a, mode)} * read_half(b, mode), mode);
}

template <bool kGreatest, bool kPropagates>
uint16_t half_extreme(uint16_t a, uint16_t b, Mode mode) {
  return write_half(real_extreme<float, kGreatest, kPropagates>(read_half(a, mode), read_half(b, mode)),
                    mode);
}

uint16_t half_negation(uint16_t a, Mode mode) { return write_half(-read_half(a, mode), mode); }
uint16_t half_magnitude(uint16_t a, Mode mode) { return write_half(std::fabs(read_half(a, mode)), mode); }
uint16_t half_exp2(uint16_t a, Mode mode) { return write_half(std::exp2(read_half(a, mode)), mode); }
uint16_t half_tanh(uint16_t a, Mode mode) { return write_half(std::tanh(read_half(a, mode)), mode); }

struct HalfOperation {
  std::string_view opcode;
  Operation single;
  Operation paired;
  size_t inputs;
  Fusion fusion;
  F16cOperation twin;
  bool propagates_nan = false;
};

template <auto kFunction, class... Pairs>
constexpr HalfOperation on_halves(std::string_view opcode, Fusion fusion = Fusion::none,
                                  F16cOperation twin = F16cOperation::none, bool propagates = false) {
  return {opcode,
          lanewise<kFunction>(),
          lanewise<&OnBothHalves<kFunction, Pairs...>::apply>(),
          sizeof...(Pairs),
          fusion,
          twin,
          propagates};
}

constexpr HalfOperation kHalfFma =
    on_halves<half_fma, uint32_t, uint32_t, uint32_t>("fma", Fusion::none, F16cOperation::fma);

constexpr HalfOperation kHalfOperations[] = {
    kHalfFma,
    on_halves<half_sum, uint32_t, uint32_t>("add", Fusion::add, F16cOperation::sum),
    on_halves<half_difference, uint32_t, uint32_t>("sub", Fusion::subtract, F16cOperation::difference),
    on_halves<half_product, uint32_t, uint32_t>("mul", Fusion::multiply, F16cOperation::product),
    on_halves<half_extreme<false, false>, uint32_t, uint32_t>("min"),
    on_halves<half_extreme<true, false>, uint32_t, uint32_t>("max"),
    on_halves<half_extreme<false, true>, uint32_t, uint32_t>("min", Fusion::none, F16cOperation::none, true),
    on_halves<half_extreme<true, true>, uint32_t, uint32_t>("max", Fusion::none, F16cOperation::none, true),
    on_halves<half_negation, uint32_t>("neg", Fusion::negate),
    on_halves<half_magnitude, uint32_t>("abs"),
    on_halves<half_exp2, uint32_t>("ex2"),
    on_halves<half_tanh, uint32_t>("tanh"),
};

}  // namespace

float read_half(uint16_t bits, Mode mode) {
  return widen_half(mode.flush ? static_cast<uint16_t>(half_format(mode).flush(bits)) : bits, mode.bfloat);
}

uint16_t write_half(double value, Mode mode) {
  if (mode.saturate) value = saturate(value);
  if (mode.relu && value <= 0) value = 0;
  const uint64_t bits = round_to(half_format(mode), value, mode.rounding);
  return static_cast<uint16_t>(
      mode.flush && underflows(half_format(mode), value, mode.rounding) ? bits & 0x8000 : bits);
}

uint16_t half_sum(uint16_t a, uint16_t b, Mode mode) {
  return write_half(double{read_half(a, mode)} + read_half(b, mode), mode);
}

void decode_half_arithmetic(Decoder& d) {
  const Type type = d.take_type();
  const bool rounds = d.take("rn");
  const bool propagates_nan = d.take("NaN");
  const Mode mode{
      .bfloat = is_bfloat(type), .flush = d.take("ftz"), .saturate = d.take("sat"), .relu = d.take("relu")};
  d.ignore({"approx"});
  for (const HalfOperation& operation : kHalfOperations) {
    if (operation.opcode != d.opcode() || operation.propagates_nan != propagates_nan) continue;
    d.expect_arguments(1 + operation.inputs);
    const auto input = [&](size_t index) { return index <= operation.inputs ? d.input(index, type) : kZero; };
    const auto form_of = [&](const HalfOperation& of) {
      return with_f16c(is_half_pair(type) ? of.paired : of.single, of.twin, mode);
    };
    const Operand result = d.compute(form_of(operation), {input(1), input(2), input(3)}, mode);
    if (!rounds && !(mode.saturate && operation.fusion == Fusion::multiply)) {
      d.latest().fusion = operation.fusion;
      d.latest().fusion_type = type;
      d.latest().inner = d.handler_of(form_of(kHalfFma));
    }
    return d.assign(0, type, result);
  }
  d.unsupported();
}

}  // namespace gpucore::ptx
