// Turns a function of one thread's values into the handler that applies it to a warp. The function's
// signature says how each operand is held, and the handler is a loop over 32 lanes with the function inlined,
// which the compiler vectorises when the whole warp is active. Registers are stored lane after lane for that.
#pragma once

#include <bit>
#include <type_traits>
#include <utility>

#include "core/ptx/run/warp.hpp"

namespace gpucore::ptx {

// How a register holds a value of type T.
template <class T>
using Lane = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
constexpr Width kWidthOf = std::is_same_v<T, bool> ? Width::predicate
                           : sizeof(T) == 8        ? Width::wide
                                                   : Width::narrow;

template <class T>
[[gnu::always_inline]] inline T from_lane(Lane<T> bits) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

// Small integers are extended as their signedness says.
template <class T>
[[gnu::always_inline]] inline Lane<T> to_lane(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<Lane<T>>(value);
  } else {
    return static_cast<Lane<T>>(value);
  }
}

// A table rather than a shift, as baseline vector units cannot shift each element by its own count.
inline constexpr auto kLaneBits = [] {
  std::array<LaneMask, kLanes> bits{};
  for (unsigned lane = 0; lane < kLanes; ++lane) bits[lane] = lane_bit(lane);
  return bits;
}();

template <class Test>
[[gnu::always_inline]] inline LaneMask lanes_where(Test test) {
  LaneMask lanes = 0;
  for (unsigned lane = 0; lane < kLanes; ++lane) lanes |= kLaneBits[lane] & (0 - LaneMask{test(lane)});
  return lanes;
}

// Sets each active lane of `out`, which `compute` may read at that lane alone.
template <class Bits, class Compute>
[[gnu::always_inline]] inline void fill_active(const Warp& warp, Bits* out, Compute compute) {
  if (warp.active == kAllLanes) {
#if !defined(__clang__)
#pragma GCC ivdep
#pragma GCC unroll 4
#endif
    for (unsigned lane = 0; lane < kLanes; ++lane) out[lane] = compute(lane);
  } else {
    for (LaneMask rest = warp.active; rest != 0; rest &= rest - 1)
      out[first_lane(rest)] = compute(first_lane(rest));
  }
}

// One parameter of such a function, for any lane. A Mode, if there is one, comes last.
template <class T>
struct LaneInput {
  LaneInput(const Warp& warp, const Instruction& instruction, size_t slot)
      : lanes(warp.in<Lane<T>>(instruction.operands[slot])) {}
  T operator[](unsigned lane) const { return from_lane<T>(lanes[lane]); }
  const Lane<T>* lanes;
};

template <>
struct LaneInput<bool> {
  LaneInput(const Warp& warp, const Instruction& instruction, size_t slot)
      : bits(warp.predicate(instruction.operands[slot])) {}
  bool operator[](unsigned lane) const { return (bits & kLaneBits[lane]) != 0; }
  LaneMask bits;
};

template <>
struct LaneInput<Mode> {
  LaneInput(const Warp& /*warp*/, const Instruction& instruction, size_t /*slot*/) : mode(instruction.mode) {}
  Mode operator[](unsigned /*lane*/) const { return mode; }
  Mode mode;
};

template <auto kFunction, class = decltype(kFunction)>
struct Lanewise;

template <auto kFunction, class Result, class... Parameters>
struct Lanewise<kFunction, Result (*)(Parameters...)> {
  static constexpr Width kResult = kWidthOf<Result>;

  [[gnu::flatten]] static void execute(Warp& warp, const Instruction& instruction) {
    bind(warp, instruction, std::index_sequence_for<Parameters...>());
  }

 private:
  template <size_t... kIndex>
  static void bind(Warp& warp, const Instruction& instruction, std::index_sequence<kIndex...> /*indices*/) {
    apply(warp, instruction, LaneInput<Parameters>(warp, instruction, kIndex + 1)...);
  }

  static void apply(Warp& warp, const Instruction& instruction, LaneInput<Parameters>... inputs) {
    if constexpr (kResult == Width::predicate) {
      const LaneMask lanes = lanes_where([=](unsigned lane) { return kFunction(inputs[lane]...); });
      warp.set_predicate(instruction.operands[0], instruction.mode.invert ? ~lanes : lanes);
    } else {
      fill_active(warp, warp.out<Lane<Result>>(instruction.operands[0]),
                  [=](unsigned lane) { return to_lane(kFunction(inputs[lane]...)); });
    }
  }
};

// A handler, and the width of its output if it has just one.
struct Operation {
  Handler execute;
  Width result = Width::narrow;
  Handler with_avx2 = nullptr;  // A faster twin, for hosts that have AVX2, FMA and F16C.
};

template <auto kFunction>
constexpr Operation lanewise() {
  return {&Lanewise<kFunction>::execute, Lanewise<kFunction>::kResult};
}

#if defined(__x86_64__)
template <Handler kHandler>
[[gnu::target("avx2,fma"), gnu::flatten]] void execute_with_avx2(Warp& warp, const Instruction& instruction) {
  kHandler(warp, instruction);
}
#endif

// A handler that is compiled twice: for any host, and for one with AVX2.
template <Handler kHandler>
constexpr Operation tuned(Width result = Width::narrow) {
#if defined(__x86_64__)
  return {kHandler, result, execute_with_avx2<kHandler>};
#else
  return {kHandler, result};
#endif
}

// For an operation that is very common, or that baseline x86-64 cannot vectorise, such as a fused
// multiply-add.
template <auto kFunction>
constexpr Operation lanewise_tuned() {
  return tuned<&Lanewise<kFunction>::execute>(Lanewise<kFunction>::kResult);
}

// For a function of predicates, whose lanes are the bits of one word.
template <LaneMask (*kFunction)(LaneMask, LaneMask)>
constexpr Operation maskwise() {
  return {[](Warp& warp, const Instruction& instruction) {
            const auto& operands = instruction.operands;
            warp.set_predicate(operands[0],
                               kFunction(warp.predicate(operands[1]), warp.predicate(operands[2])));
          },
          Width::predicate};
}

template <class T>
void broadcast(Warp& warp, Operand output, T value) {
  fill_active(warp, warp.out<Lane<T>>(output), [=](unsigned) { return to_lane(value); });
}

// Each of these calls `choose` with a zero of the C++ type that stands for a PTX type.

template <class Choose>
auto with_word(Type type, Choose choose) {
  return size_of(type) == 8 ? choose(uint64_t{}) : choose(uint32_t{});
}

template <class Choose>
auto with_long_integer(Type type, Choose choose) {
  if (!is_signed(type)) return with_word(type, choose);
  return size_of(type) == 8 ? choose(int64_t{}) : choose(int32_t{});
}

template <class Choose>
auto with_integer(Type type, Choose choose) {
  if (size_of(type) != 2) return with_long_integer(type, choose);
  return is_signed(type) ? choose(int16_t{}) : choose(uint16_t{});
}

template <class Choose>
auto with_any_integer(Type type, Choose choose) {
  if (size_of(type) != 1) return with_integer(type, choose);
  return is_signed(type) ? choose(int8_t{}) : choose(uint8_t{});
}

template <class Choose>
auto with_real(Type type, Choose choose) {
  return type == Type::f64 ? choose(double{}) : choose(float{});
}

}  // namespace gpucore::ptx
