// Comparisons, and choices between two values.
#include <utility>

#include "core/ptx/isa/float_arithmetic.hpp"
#include "core/ptx/isa/instruction_set.hpp"

namespace gpucore::ptx {
namespace {

// Every comparison is one of these, perhaps with its operands swapped and its answer negated.
enum class Relation : uint8_t { equal, less, at_most, apart, ordered };

struct Comparison {
  std::string_view name;
  Relation relation;
  bool swaps;
  bool inverts;
};

constexpr Comparison kComparisons[] = {
    {"eq", Relation::equal, false, false},    {"ne", Relation::apart, false, false},
    {"lt", Relation::less, false, false},     {"le", Relation::at_most, false, false},
    {"gt", Relation::less, true, false},      {"ge", Relation::at_most, true, false},
    {"lo", Relation::less, false, false},     {"ls", Relation::at_most, false, false},
    {"hi", Relation::less, true, false},      {"hs", Relation::at_most, true, false},
    {"equ", Relation::apart, false, true},    {"neu", Relation::equal, false, true},
    {"ltu", Relation::at_most, true, true},   {"leu", Relation::less, true, true},
    {"gtu", Relation::at_most, false, true},  {"geu", Relation::less, false, true},
    {"num", Relation::ordered, false, false}, {"nan", Relation::ordered, false, true},
};

template <class T, Relation kRelation>
bool relates(T a, T b) {
  if constexpr (kRelation == Relation::equal) return a == b;
  if constexpr (kRelation == Relation::less) return a < b;
  if constexpr (kRelation == Relation::at_most) return a <= b;
  if constexpr (kRelation == Relation::apart) return (a < b) != (b < a);
  return (a <= b) != (b < a);
}

Operand compare_integers(Decoder& d, Comparison how, Type type, Operand a, Operand b) {
  d.require(!how.inverts && how.relation != Relation::ordered);
  if (how.relation == Relation::at_most) how = {how.name, Relation::less, !how.swaps, true};
  if (how.relation == Relation::apart) how = {how.name, Relation::equal, false, true};
  if (how.swaps) std::swap(a, b);
  const auto choose = [&]<class T>(T) {
    return how.relation == Relation::less
               ? lanewise_tuned<relates<T, Relation::less>>()
               : lanewise_tuned<relates<std::make_unsigned_t<T>, Relation::equal>>();
  };
  return d.compute(with_integer(type, choose), {a, b}, {.invert = how.inverts});
}

Operand compare_reals(Decoder& d, Comparison how, Type type, Operand a, Operand b) {
  if (how.swaps) std::swap(a, b);
  const auto choose = [&]<class Real>(Real) {
    return std::array{lanewise<relates<Real, Relation::equal>>(), lanewise<relates<Real, Relation::less>>(),
                      lanewise<relates<Real, Relation::at_most>>(),
                      lanewise<relates<Real, Relation::apart>>(),
                      lanewise<relates<Real, Relation::ordered>>()}[static_cast<size_t>(how.relation)];
  };
  return d.compute(with_real(type, choose), {a, b}, {.invert = how.inverts});
}

float half_at(uint32_t pair, uint32_t shift, Mode mode) {
  return read_half(static_cast<uint16_t>(pair >> shift), mode);
}

LaneMask in_both(LaneMask a, LaneMask b) { return a & b; }
LaneMask in_either(LaneMask a, LaneMask b) { return a | b; }
LaneMask in_one(LaneMask a, LaneMask b) { return a ^ b; }

// What set and setp share: operands 1 and 2 are compared, and the answer may be combined with operand 3.
class Test {
 public:
  Test(Decoder& d, Type type)
      : d_(d),
        type_(type),
        how_(take_comparison(d)),
        combination_(d.take_one_of({"and", "or", "xor"})),
        flushes_(d.take("ftz")) {
    d.require(type != Type::pred && type != Type::tf32 && size_of(type) > 1);
    d.expect_arguments(combination_ ? 4 : 3);
  }

  // `half` picks one of a pair's halves.
  Operand compare(uint32_t half = 0) const {
    const Operand a = comparable(d_.input(1, type_), half);
    const Operand b = comparable(d_.input(2, type_), half);
    return is_integer(type_) ? compare_integers(d_, how_, type_, a, b) : compare_reals(d_, how_, type_, a, b);
  }

  Operand combine(Operand answer) const {
    if (!combination_) return answer;
    constexpr Operation kCombinations[] = {maskwise<in_both>(), maskwise<in_either>(), maskwise<in_one>()};
    return d_.compute(kCombinations[*combination_], {answer, d_.input(3, Type::pred)});
  }

 private:
  static Comparison take_comparison(Decoder& d) {
    for (const Comparison& comparison : kComparisons) {
      if (d.take(comparison.name)) return comparison;
    }
    d.unsupported();
  }

  Operand comparable(Operand value, uint32_t half) const {
    if (!is_half(type_)) return flushes_ && type_ == Type::f32 ? d_.apply<flush_subnormal>(value) : value;
    return d_.compute(lanewise<half_at>(), {value, d_.constant(Type::u32, uint64_t{16} * half)},
                      {.bfloat = is_bfloat(type_), .flush = flushes_});
  }

  Decoder& d_;
  Type type_;
  Comparison how_;
  std::optional<size_t> combination_;
  bool flushes_;
};

void decode_set_predicate(Decoder& d) {
  const Type type = d.take_type();
  const Test test(d, type);
  const Operand answer = test.compare();
  const Operand first = test.combine(answer);
  if (d.argument(0).shape != Argument::Shape::pair) return d.assign(0, Type::pred, first);
  d.assign_with_flag(Type::pred, first,
                     test.combine(is_half_pair(type) ? test.compare(1) : d.negate(answer)));
}

void decode_set(Decoder& d) {
  const Type result = d.take_type();
  const Type type = d.take_type();
  d.require(result != Type::pred && size_of(result) <= 4);
  const Test test(d, type);
  const uint32_t all_ones = is_half_pair(type) ? 0xffff : UINT32_MAX;
  const uint32_t truth = result == Type::f32 ? 0x3f800000
                         : is_bfloat(result) ? 0x3f80
                         : is_half(result)   ? 0x3c00
                                             : all_ones;
  const auto answer_of = [&](uint32_t half) {
    return d.select(result, d.constant(result, truth << (16 * half)), kZero,
                    test.combine(test.compare(half)));
  };
  const Operand low = answer_of(0);
  d.assign(0, result, is_half_pair(type) ? d.add(Type::u32, low, answer_of(1)) : low);
}

void decode_select(Decoder& d) {
  const Type type = d.take_type();
  d.require(type != Type::pred);
  const bool by_sign = d.opcode() == "slct";
  const bool flushes = by_sign && d.take("ftz");
  const Type condition_type = by_sign ? d.take_type({Type::s32, Type::f32}) : Type::pred;
  d.expect_arguments(4);
  Operand condition = d.input(3, condition_type);
  if (by_sign) {
    const auto compare = condition_type == Type::f32 ? compare_reals : compare_integers;
    if (flushes) condition = d.apply<flush_subnormal>(condition);
    condition = compare(d, {"le", Relation::at_most, false, false}, condition_type, kZero, condition);
  }
  const Operand if_true = d.input(1, type);
  d.assign(0, type, d.select(type, if_true, d.input(2, type), condition));
}

constexpr Opcode kComparisonOpcodes[] = {
    {"setp", decode_set_predicate},
    {"set", decode_set},
    {"selp", decode_select},
    {"slct", decode_select},
};

}  // namespace

std::span<const Opcode> comparison_opcodes() { return kComparisonOpcodes; }

}  // namespace gpucore::ptx
