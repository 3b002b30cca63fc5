// Integer arithmetic, with carry chains and wide products.
#include <algorithm>

#include "core/ptx/isa/instruction_set.hpp"

namespace gpucore::ptx {
namespace {

// Twice as wide as T, or 64 bits if that is more.
template <class T>
using Doubled =
    std::conditional_t<sizeof(T) == 8, std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>,
                       std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;

template <class Word>
Word wrapped_difference(Word a, Word b) {
  return a - b;
}

template <class Word>
Word low_product(Word a, Word b) {
  return a * b;
}

template <class Word>
Word low_product_plus(Word a, Word b, Word c) {
  return a * b + c;
}

template <class T>
T high_product(T a, T b) {
  return static_cast<T>(Doubled<T>{a} * b >> (8 * sizeof(T)));
}

template <class T>
auto wide_product(T a, T b) {
  return static_cast<std::conditional_t<sizeof(T) == 2, uint32_t, uint64_t>>(Doubled<T>{a} * b);
}

template <class T, unsigned kShift>
uint32_t product_24(T a, T b) {
  const auto low_24 = [](T value) { return int64_t{static_cast<T>(static_cast<uint32_t>(value) << 8) >> 8}; };
  return static_cast<uint32_t>(low_24(a) * low_24(b) >> kShift);
}

template <int kSign>
int32_t saturated_sum(int32_t a, int32_t b) {
  return static_cast<int32_t>(std::clamp<int64_t>(a + int64_t{kSign} * b, INT32_MIN, INT32_MAX));
}

template <class T>
Lane<T> magnitude(T value) {
  return value < 0 ? 0 - to_lane(value) : to_lane(value);
}

// Where the host would trap, a GPU's quotient and remainder are all ones for a divisor of zero, and wrap
// for the least integer over -1.
template <class T>
T quotient(T a, T b) {
  if (b == 0) return static_cast<T>(-1);
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return static_cast<T>(0 - to_lane(a));
  return static_cast<T>(a / b);
}

template <class T>
T remainder_of(T a, T b) {
  if (b == 0) return static_cast<T>(-1);
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return 0;
  return static_cast<T>(a % b);
}

template <class T>
T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
Lane<T> distance_plus(T a, T b, T c) {
  return to_lane(greater(a, b)) - to_lane(lesser(a, b)) + to_lane(c);
}

// Sums the products of a's parts and as many bytes of b.
template <class PartOfA, class Byte>
uint32_t dot_product(uint32_t a, uint32_t b, uint32_t sum) {
  for (unsigned part = 0; part < 4 / sizeof(PartOfA); ++part) {
    sum += static_cast<PartOfA>(a >> (8 * sizeof(PartOfA) * part)) * static_cast<Byte>(b >> (8 * part));
  }
  return sum;
}

uint32_t upper_half(uint32_t value) { return value >> 16; }

// Operands: the sum, the carry out, a, b, the carry in. As in the hardware, a subtraction adds the
// complement, so its flag is set when nothing was borrowed. Code that follows sub.cc with addc relies on
// that.
template <class Word, bool kSubtracts>
void add_with_carry(Warp& warp, const Instruction& instruction) {
  const LaneInput<Word> a(warp, instruction, 2);
  const LaneInput<Word> b(warp, instruction, 3);
  const LaneInput<bool> carry(warp, instruction, 4);
  const auto addend = [=](unsigned lane) { return kSubtracts ? ~b[lane] : b[lane]; };
  const auto sum = [=](unsigned lane) { return a[lane] + addend(lane) + Word{carry[lane]}; };
  const LaneMask carries = lanes_where([=](unsigned lane) {
    return ((a[lane] & addend(lane)) | ((a[lane] | addend(lane)) & ~sum(lane))) >> (8 * sizeof(Word) - 1) !=
           0;
  });
  fill_active(warp, warp.out<Word>(instruction.operands[0]), sum);
  warp.set_predicate(instruction.operands[1], carries);
}

// What add, sub and mad and their carrying forms end with.
class Addition {
 public:
  explicit Addition(Decoder& d)
      : d_(d),
        reads_carry_(d.opcode().ends_with('c')),
        writes_carry_(d.take("cc")),
        saturates_(d.take("sat")) {}

  bool is_plain() const { return !reads_carry_ && !writes_carry_ && !saturates_; }

  Operand emit(Type type, Operand a, Operand b, bool subtracts) const {
    if (is_plain()) {
      if (!subtracts) return d_.add(type, a, b);
      return d_.compute(with_word(type, []<class W>(W) { return lanewise_tuned<wrapped_difference<W>>(); }),
                        {a, b});
    }
    if (saturates_) {
      d_.require(type == Type::s32 && !reads_carry_ && !writes_carry_);
      return subtracts ? d_.apply<saturated_sum<-1>>(a, b) : d_.apply<saturated_sum<1>>(a, b);
    }
    d_.require(size_of(type) >= 4);
    const Handler handler = with_word(type, [&]<class W>(W) -> Handler {
      return subtracts ? add_with_carry<W, true> : add_with_carry<W, false>;
    });
    const Operand sum = d_.temporary(width_of(type));
    d_.emit(handler, {sum, writes_carry_ ? d_.draft.carry() : d_.temporary(Width::predicate)},
            {a, b, reads_carry_ ? d_.draft.carry() : d_.constant(Type::pred, subtracts ? 1 : 0)});
    return sum;
  }

 private:
  Decoder& d_;
  bool reads_carry_;
  bool writes_carry_;
  bool saturates_;
};

void decode_integer_sum(Decoder& d) {
  const Addition addition(d);
  const Type type = d.take_integer_type();
  d.expect_arguments(3);
  const Operand a = d.input(1, type);
  d.assign(0, type, addition.emit(type, a, d.input(2, type), d.opcode().starts_with("sub")));
}

enum class ProductPart : uint8_t { low, high, wide };

Operation choose_product(Type type, ProductPart part, bool of_24_bits) {
  if (of_24_bits) {
    const auto choose = [&]<class T>(T) {
      return part == ProductPart::low ? lanewise<product_24<T, 0>>() : lanewise<product_24<T, 16>>();
    };
    return is_signed(type) ? choose(int32_t{}) : choose(uint32_t{});
  }
  if (part == ProductPart::low)
    return with_word(type, []<class W>(W) { return lanewise_tuned<low_product<W>>(); });
  return with_integer(type, [&]<class T>(T) {
    if constexpr (sizeof(T) < 8) {
      if (part == ProductPart::wide) return lanewise_tuned<wide_product<T>>();
    }
    return lanewise_tuned<high_product<T>>();
  });
}

void decode_integer_product(Decoder& d) {
  const bool adds = d.opcode().starts_with("mad");
  const bool of_24_bits = d.opcode().ends_with("24");
  const auto part = static_cast<ProductPart>(d.require_one_of({"lo", "hi", "wide"}));
  const Addition addition(d);
  const Type type = d.take_integer_type();
  d.require(part != ProductPart::wide || (size_of(type) < 8 && !of_24_bits));
  d.require((!of_24_bits || size_of(type) == 4) && (adds || addition.is_plain()));
  if (adds && part == ProductPart::low && !of_24_bits && addition.is_plain()) {
    return d.lower(with_word(type, []<class W>(W) { return lanewise_tuned<low_product_plus<W>>(); }), 3,
                   type);
  }
  d.expect_arguments(adds ? 4 : 3);
  const Type result = part != ProductPart::wide ? type : size_of(type) == 2 ? Type::b32 : Type::b64;
  const Operand product =
      d.compute(choose_product(type, part, of_24_bits), {d.input(1, type), d.input(2, type)});
  d.assign(0, result, adds ? addition.emit(result, product, d.input(3, result), false) : product);
}

void decode_integer_negation(Decoder& d) {
  const Type type = d.take_integer_type();
  d.expect_arguments(2);
  d.assign(0, type, Addition(d).emit(type, kZero, d.input(1, type), true));
}

void decode_dot_product(Decoder& d) {
  const bool of_halves = d.opcode() == "dp2a";
  const bool upper_bytes = of_halves && d.require_one_of({"lo", "hi"}) == 1;
  const bool signed_a = is_signed(d.take_type({Type::u32, Type::s32}));
  const bool signed_b = is_signed(d.take_type({Type::u32, Type::s32}));
  d.expect_arguments(4);
  const auto choose = [&]<class Part>(Part) {
    return signed_b ? lanewise<dot_product<Part, int8_t>>() : lanewise<dot_product<Part, uint8_t>>();
  };
  const Operation operation = of_halves ? (signed_a ? choose(int16_t{}) : choose(uint16_t{}))
                                        : (signed_a ? choose(int8_t{}) : choose(uint8_t{}));
  const Operand b = upper_bytes ? d.apply<upper_half>(d.input(2, Type::b32)) : d.input(2, Type::b32);
  d.assign(0, Type::b32, d.compute(operation, {d.input(1, Type::b32), b, d.input(3, Type::b32)}));
}

// The absolute differences of packed parts: kept apart, or summed onto c.
template <class Part, bool kSums>
uint32_t packed_distance(uint32_t a, uint32_t b, uint32_t c) {
  uint32_t result = kSums ? c : 0;
  for (unsigned shift = 0; shift < 32; shift += 8 * sizeof(Part)) {
    const uint32_t distance =
        distance_plus<Part>(static_cast<Part>(a >> shift), static_cast<Part>(b >> shift), 0);
    result += kSums ? distance : distance << shift;
  }
  return result;
}

// The video instructions that __vabsdiffu4, __vsadu4 and their kin compile to.
void decode_packed_distance(Decoder& d) {
  const bool sums = d.take("add");
  const Type result = d.take_type({Type::u32, Type::s32});
  const Type type = d.take_type({Type::u32, Type::s32});
  d.take_type({type});
  if (result == Type::u32) d.ignore({"sat"});  // No distance is out of an unsigned part's range.
  const auto choose = [&]<class Part>(Part) {
    return sums ? lanewise<packed_distance<Part, true>>() : lanewise<packed_distance<Part, false>>();
  };
  const bool of_bytes = d.opcode().ends_with('4');
  d.lower(of_bytes ? (is_signed(type) ? choose(int8_t{}) : choose(uint8_t{}))
                   : (is_signed(type) ? choose(int16_t{}) : choose(uint16_t{})),
          3, type);
}

template <class Choose>
void lower_integer(Decoder& d, size_t inputs, Choose choose) {
  const Type type = d.take_integer_type();
  d.lower(with_integer(type, choose), inputs, type);
}

constexpr Opcode kIntegerOpcodes[] = {
    {"add", decode_integer_sum},
    {"addc", decode_integer_sum},
    {"sub", decode_integer_sum},
    {"subc", decode_integer_sum},
    {"mul", decode_integer_product},
    {"mad", decode_integer_product},
    {"madc", decode_integer_product},
    {"mul24", decode_integer_product},
    {"mad24", decode_integer_product},
    {"neg", decode_integer_negation},
    {"dp4a", decode_dot_product},
    {"dp2a", decode_dot_product},
    {"vabsdiff2", decode_packed_distance},
    {"vabsdiff4", decode_packed_distance},
    {"abs", [](Decoder& d) { lower_integer(d, 1, []<class T>(T) { return lanewise<magnitude<T>>(); }); }},
    {"div", [](Decoder& d) { lower_integer(d, 2, []<class T>(T) { return lanewise<quotient<T>>(); }); }},
    {"rem", [](Decoder& d) { lower_integer(d, 2, []<class T>(T) { return lanewise<remainder_of<T>>(); }); }},
    {"min", [](Decoder& d) { lower_integer(d, 2, []<class T>(T) { return lanewise<lesser<T>>(); }); }},
    {"max", [](Decoder& d) { lower_integer(d, 2, []<class T>(T) { return lanewise<greater<T>>(); }); }},
    {"sad", [](Decoder& d) { lower_integer(d, 3, []<class T>(T) { return lanewise<distance_plus<T>>(); }); }},
};

}  // namespace

std::span<const Opcode> integer_opcodes() { return kIntegerOpcodes; }

}  // namespace gpucore::ptx
