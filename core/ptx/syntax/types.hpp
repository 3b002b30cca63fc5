// PTX's scalar types and state spaces.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace gpucore::ptx {

// clang-format off
enum class Type : uint8_t {
  b8, b16, b32, b64, u8, u16, u32, u64, s8, s16, s32, s64, f16, bf16, f16x2, bf16x2, tf32, f32, f64, pred,
};
// clang-format on

struct TypeFacts {
  std::string_view name;
  uint32_t size;
};

inline constexpr std::array<TypeFacts, 20> kTypeFacts{{
    {"b8", 1},    {"b16", 2},    {"b32", 4},  {"b64", 8}, {"u8", 1},  {"u16", 2},  {"u32", 4},
    {"u64", 8},   {"s8", 1},     {"s16", 2},  {"s32", 4}, {"s64", 8}, {"f16", 2},  {"bf16", 2},
    {"f16x2", 4}, {"bf16x2", 4}, {"tf32", 4}, {"f32", 4}, {"f64", 8}, {"pred", 1},
}};

constexpr std::optional<Type> type_named(std::string_view name) {
  for (size_t index = 0; index < kTypeFacts.size(); ++index) {
    if (kTypeFacts[index].name == name) return static_cast<Type>(index);
  }
  return std::nullopt;
}

constexpr uint32_t size_of(Type type) { return kTypeFacts[static_cast<size_t>(type)].size; }
constexpr bool is_integer(Type type) { return type <= Type::s64; }
constexpr bool is_signed(Type type) { return type >= Type::s8 && type <= Type::s64; }
constexpr bool is_half(Type type) { return type >= Type::f16 && type <= Type::bf16x2; }
constexpr bool is_half_pair(Type type) { return type == Type::f16x2 || type == Type::bf16x2; }
constexpr bool is_bfloat(Type type) { return type == Type::bf16 || type == Type::bf16x2; }
constexpr bool is_real(Type type) { return type == Type::f32 || type == Type::f64; }

// How a warp holds a register: one bit a lane, 32 bits a lane or 64. The bits of a narrow register beyond
// its declared size mean nothing.
enum class Width : uint8_t { predicate, narrow, wide };

constexpr Width width_of(Type type) {
  if (type == Type::pred) return Width::predicate;
  return size_of(type) == 8 ? Width::wide : Width::narrow;
}

// Constant memory is global memory that is not writable. The parameters of device functions are local.
enum class StateSpace : uint8_t { generic, global, shared, local, parameter };

enum class Rounding : uint8_t { nearest, zero, down, up, nearest_away };

}  // namespace gpucore::ptx
