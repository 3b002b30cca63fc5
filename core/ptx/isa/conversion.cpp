// cvt, between any two numeric types.
#include <algorithm>
#include <limits>

#include "core/ptx/isa/f16c.hpp"
#include "core/ptx/isa/float_arithmetic.hpp"
#include "core/ptx/isa/instruction_set.hpp"

namespace gpucore::ptx {
namespace {

template <class T>
T clamp_integer(T value, T least, T most) {
  return std::clamp(value, least, most);
}

template <class Real, class T>
Real nearest_real(T value) {
  return static_cast<Real>(value);
}

template <class Word, class T>
Word round_integer(T value, uint32_t exponent_bits, uint32_t fraction_bits, Mode mode) {
  const bool negative = std::cmp_less(value, 0);
  const FloatFormat format{static_cast<int>(exponent_bits), static_cast<int>(fraction_bits)};
  return static_cast<Word>(
      round_to(format, negative, negative ? 0 - to_lane(value) : to_lane(value), 0, mode.rounding));
}

// Rounds towards zero, and saturates. A NaN gives 0, or only the top bit if either type has 64 bits.
template <class T, class Real>
T truncate_real(Real value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value))
    return sizeof(T) == 8 || sizeof(Real) == 8 ? static_cast<T>(Lane<T>{1} << (8 * sizeof(T) - 1)) : 0;
  if (value <= static_cast<Real>(Limits::min())) return Limits::min();
  return value >= static_cast<Real>(Limits::max()) ? Limits::max() : static_cast<T>(value);
}

template <class Real>
Real round_to_whole(Real value, Mode mode) {
  switch (mode.rounding) {
    case Rounding::zero:
      return settle_nan(std::trunc(value), value);
    case Rounding::down:
      return settle_nan(std::floor(value), value);
    case Rounding::up:
      return settle_nan(std::ceil(value), value);
    default:
      return settle_nan(std::rint(value), value);
  }
}

// To and from double precision a NaN keeps its sign and as much of its payload as fits.
double to_double(float value) { return value; }

float to_single(double value, Mode mode) {
  if (mode.flush && underflows(kSingle, value, mode.rounding)) return std::signbit(value) ? -0.0F : 0.0F;
  if (mode.rounding == Rounding::nearest || std::isnan(value)) return static_cast<float>(value);
  return std::bit_cast<float>(static_cast<uint32_t>(round_to(kSingle, value, mode.rounding)));
}

double half_to_double(uint16_t bits) {
  const float value = widen_half(bits, false);
  if (!std::isnan(value)) return value;
  return std::bit_cast<double>(uint64_t{bits} >> 15 << 63 | uint64_t{0xfff} << 51 |
                               uint64_t{bits & 0x3ffU} << 42);
}

uint16_t double_to_half(double value, Mode mode) {
  if (!std::isnan(value) || mode.saturate) return write_half(value, mode);
  const auto bits = std::bit_cast<uint64_t>(value);
  const uint64_t magnitude = mode.bfloat ? 0x7fc0 | (bits >> 45 & 0x7f) : 0x7e00 | (bits >> 42 & 0x3ff);
  return static_cast<uint16_t>(bits >> 63 << 15 | magnitude);
}

uint16_t single_to_half(float value, Mode mode) { return write_half(value, mode); }

float flush_single(float value) { return settle_nan(flush_subnormal(value)); }

uint32_t to_half_pair(float high, float low, Mode mode) {
  return uint32_t{write_half(high, mode)} << 16 | write_half(low, mode);
}

// The assembler makes .rna from integer instructions, which only cut a NaN short.
uint32_t to_tensor_float(float value, Mode mode) {
  if (std::isnan(value) && mode.rounding == Rounding::nearest_away)
    return std::bit_cast<uint32_t>(value) & 0xffffe000;
  if (mode.relu && value <= 0) return 0;
  return static_cast<uint32_t>(round_to(kTensorFloat, value, mode.rounding) << 13);
}

// So is its .satfinite, which steps back from a NaN as it does from an infinity.
uint32_t finite_tensor_float(uint32_t bits) {
  return (~bits & kSingle.infinity()) == 0 ? bits - 0x2000 : bits;
}

// A NaN stays one.
float clamp_magnitude(float value, float most) { return value > most ? most : value < -most ? -most : value; }

// Appends two saturated values of the given number of bits to what `rest` holds.
uint32_t pack_saturated(int32_t high, int32_t low, uint32_t rest, uint32_t bits, int32_t least) {
  const uint32_t mask = (1U << bits) - 1;
  const auto field = [&](int32_t value) {
    return static_cast<uint32_t>(std::clamp(value, least, least + static_cast<int32_t>(mask))) & mask;
  };
  return (rest << bits | field(high)) << bits | field(low);
}

void decode_packing(Decoder& d) {
  d.require(d.take("sat"));
  const size_t choice = d.require_one_of({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"});
  const uint32_t bits = 2U << (choice / 2);
  d.take_type({Type::s32});
  if (bits < 16) d.take_type({Type::b32});
  d.expect_arguments(bits < 16 ? 4 : 3);
  const Operand least = d.constant(Type::s32, choice % 2 == 0 ? 0 : 0 - (1U << (bits - 1)));
  d.assign(
      0, Type::b32,
      d.apply<pack_saturated>(d.input(1, Type::s32), d.input(2, Type::s32),
                              bits < 16 ? d.input(3, Type::b32) : kZero, d.constant(Type::u32, bits), least));
}

class Conversion {
 public:
  explicit Conversion(Decoder& d) : d_(d), to_(d.take_type()), from_(d.take_type()) {
    d.require(to_ != Type::pred && from_ != Type::pred && from_ != Type::tf32 && !is_half_pair(from_));
    const auto to_whole = d.take_one_of({"rni", "rzi", "rmi", "rpi"});
    to_whole_ = to_whole.has_value();
    mode_.rounding =
        to_whole ? static_cast<Rounding>(*to_whole) : d.take_rounding().value_or(Rounding::nearest);
    if (d.take("rna")) mode_.rounding = Rounding::nearest_away;
    mode_.bfloat = is_bfloat(to_);
    mode_.saturate = d.take("sat");
    mode_.relu = (is_half(to_) || to_ == Type::tf32) && d.take("relu");
    stays_finite_ = from_ == Type::f32 && (is_half(to_) || to_ == Type::tf32) && d.take("satfinite");
    flushes_ = d.take("ftz");
    d.expect_arguments(is_half_pair(to_) ? 3 : 2);
  }

  void emit() {
    const Operand value = input(1);
    if (is_half_pair(to_)) {
      d_.require(from_ == Type::f32);
      const Operation narrow = with_f16c(lanewise<to_half_pair>(), F16cOperation::narrow_pair, mode_);
      return d_.assign(0, to_, d_.compute(narrow, {value, input(2)}, mode_));
    }
    if (is_integer(from_))
      return d_.assign(0, to_, is_integer(to_) ? resize_integer(value) : integer_to_real(value));
    const Operand real = prepare_real(value);
    d_.assign(0, to_, is_integer(to_) ? real_to_integer(real) : finish_real(real_to_real(real)));
  }

 private:
  Operand input(size_t index) {
    const Operand value = d_.input(index, from_);
    if (!stays_finite_ || to_ == Type::tf32) return value;
    const float most = mode_.bfloat ? 0x1.fep127F : 0x1.ffcp15F;
    return d_.apply<clamp_magnitude>(value, d_.constant(Type::f32, to_lane(most)));
  }

  Operand resize_integer(Operand value) {
    if (mode_.saturate) {
      const uint64_t most = UINT64_MAX >> (64 - 8 * size_of(to_) + (is_signed(to_) ? 1 : 0));
      value = d_.extend(value, from_, Width::wide);
      value =
          is_signed(from_)
              ? d_.apply<clamp_integer<int64_t>>(value, d_.constant(Type::s64, is_signed(to_) ? ~most : 0),
                                                 d_.constant(Type::s64, std::min<uint64_t>(most, INT64_MAX)))
              : d_.apply<clamp_integer<uint64_t>>(value, kZero, d_.constant(Type::u64, most));
      from_ = Type::b64;
    }
    if (size_of(to_) == 8) return d_.extend(value, from_, Width::wide);
    if (size_of(from_) == 8) value = d_.truncate(value);
    if (size_of(from_) < size_of(to_)) value = d_.extend(value, from_, Width::narrow);
    return d_.extend(value, to_, Width::narrow);  // The register may be larger than the type.
  }

  Operand integer_to_real(Operand value) {
    d_.require(to_ != Type::tf32 && (is_real(to_) || !mode_.saturate));
    if (is_real(to_) && mode_.rounding == Rounding::nearest) {
      const auto choose = [&]<class T>(T) {
        return with_real(to_, []<class Real>(Real) { return lanewise<nearest_real<Real, T>>(); });
      };
      return finish_real(
          d_.compute(with_long_integer(from_, choose), {d_.extend(value, from_, width_of(from_))}));
    }
    const FloatFormat format = to_ == Type::f64 ? kDouble : to_ == Type::f32 ? kSingle : half_format(mode_);
    const auto choose = [&]<class Word>(Word) {
      return is_signed(from_) ? lanewise<round_integer<Word, int64_t>>()
                              : lanewise<round_integer<Word, uint64_t>>();
    };
    return finish_real(
        d_.compute(with_word(to_, choose),
                   {d_.extend(value, from_, Width::wide), d_.constant(Type::u32, format.exponent_bits),
                    d_.constant(Type::u32, format.fraction_bits)},
                   mode_));
  }

  // Leaves `from_` as f32 or f64.
  Operand prepare_real(Operand value) {
    if (from_ == Type::f16 && to_ == Type::f64) {
      value = d_.apply<half_to_double>(value);
      from_ = Type::f64;
    } else if (is_half(from_)) {
      const Mode mode{.bfloat = is_bfloat(from_)};
      value = d_.compute(with_f16c(lanewise<read_half>(), F16cOperation::widen, mode), {value}, mode);
      if (flushes_ && mode.bfloat) value = d_.apply<flush_single>(value);
      from_ = Type::f32;
    } else if (from_ == Type::f32 && flushes_) {
      value = d_.apply<flush_single>(value);
    }
    if (!to_whole_ || (is_integer(to_) && mode_.rounding == Rounding::zero)) return value;
    return d_.compute(
        with_real(from_, []<class Real>(Real) { return lanewise_tuned<round_to_whole<Real>>(); }), {value},
        mode_);
  }

  Operand real_to_integer(Operand value) {
    const auto choose = [&]<class T>(T) {
      return with_real(from_, []<class Real>(Real) { return lanewise<truncate_real<T, Real>>(); });
    };
    return d_.compute(with_any_integer(to_, choose), {value});
  }

  Operand real_to_real(Operand value) {
    if (to_ == from_) return value;
    if (to_ == Type::f64) return d_.apply<to_double>(value);
    if (to_ == Type::f32)
      return d_.compute(lanewise<to_single>(), {value}, {.rounding = mode_.rounding, .flush = flushes_});
    if (is_half(to_)) {
      if (from_ == Type::f64) return d_.compute(lanewise<double_to_half>(), {value}, mode_);
      return d_.compute(with_f16c(lanewise<single_to_half>(), F16cOperation::narrow, mode_), {value}, mode_);
    }
    d_.require(from_ == Type::f32);
    value = d_.compute(lanewise<to_tensor_float>(), {value}, mode_);
    return stays_finite_ ? d_.apply<finite_tensor_float>(value) : value;
  }

  Operand finish_real(Operand value) {
    if (!mode_.saturate || !is_real(to_)) return value;
    return d_.compute(with_real(to_, []<class Real>(Real) { return lanewise<saturate<Real>>(); }), {value});
  }

  Decoder& d_;
  Type to_;
  Type from_;
  Mode mode_;
  bool to_whole_ = false;
  bool flushes_ = false;
  bool stays_finite_ = false;
};

void decode_conversion(Decoder& d) {
  if (d.take("pack")) return decode_packing(d);
  if (const auto format = d.take_one_of({"e4m3x2", "e5m2x2"})) return decode_fp8_conversion(d, *format == 0);
  Conversion(d).emit();
}

constexpr Opcode kConversionOpcodes[] = {{"cvt", decode_conversion}};

}  // namespace

std::span<const Opcode> conversion_opcodes() { return kConversionOpcodes; }

}  // namespace gpucore::ptx
