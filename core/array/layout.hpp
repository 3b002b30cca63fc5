// Where an array's elements lie, relative to its first one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

#include "core/array/element_type.hpp"

namespace gpucore {

constexpr uint32_t kMaxRank = 64;

// A layout is a kilobyte and lies on every hot path, so nothing reads, writes or copies the entries
// beyond `rank`.
struct Layout {
  ElementType type;
  uint32_t rank = 0;
  int64_t shape[kMaxRank];
  int64_t strides[kMaxRank];  // In bytes. May be negative, zero or no multiple of the element's size.

  Layout() noexcept {}  // NOLINT(modernize-use-equals-default): `Layout{}` would then zero the arrays.
  explicit Layout(ElementType element) noexcept : type(element) {}
  Layout(const Layout& other) noexcept { *this = other; }
  Layout& operator=(const Layout& other) noexcept {
    if (this == &other) return *this;
    type = other.type;
    rank = other.rank;
    std::copy_n(other.shape, rank, shape);
    std::copy_n(other.strides, rank, strides);
    return *this;
  }

  // Adds a last axis. The rank must be below kMaxRank.
  void append_axis(int64_t length, int64_t stride) noexcept {
    shape[rank] = length;
    strides[rank++] = stride;
  }

  std::span<const int64_t> lengths() const noexcept { return {shape, rank}; }
};

// The bytes [low, high) that an array touches, counted from its first element. {0, 0} if it is empty.
struct Extent {
  int64_t low = 0;
  int64_t high = 0;

  uint64_t size() const noexcept { return static_cast<uint64_t>(high - low); }
};

// Builds a layout from a caller's description, and checks it as `check_layout` does. Null `strides`
// mean C order.
Layout make_layout(ElementType type, uint32_t rank, const int64_t* shape, const int64_t* strides = nullptr);

// Refuses a bad element type, too many axes, a negative length, and a byte count or an extent beyond
// 63 bits. The functions below take only layouts that have passed, and cannot overflow on them.
void check_layout(const Layout& layout);

// The same type and shape, in C order.
Layout contiguous_like(const Layout& layout) noexcept;

uint64_t element_count(const Layout& layout) noexcept;

// The size of the elements alone, without the gaps between them.
inline uint64_t byte_count(const Layout& layout) noexcept { return element_count(layout) * layout.type.size; }

Extent extent_of(const Layout& layout) noexcept;

// Refuses an array whose first element is `offset` bytes into a buffer, if it leaves that buffer.
void check_within(const Layout& layout, uint64_t offset, uint64_t capacity);

// C order, as NumPy judges it: axes of length 1 are ignored, and an empty array is contiguous.
bool is_contiguous(const Layout& layout) noexcept;

// For launches, which cannot afford a Layout: the span of an unchecked description that is contiguous and not
// empty, else 0. `unit` is an element's size in the unit of the strides, and of the result. Null
// strides stand for C order.
inline int64_t dense_span(int64_t unit, uint32_t rank, const int64_t* shape,
                          const int64_t* strides) noexcept {
  if (rank > kMaxRank) return 0;
  for (uint32_t axis = rank; axis-- > 0;) {
    if (shape[axis] <= 0 || (shape[axis] != 1 && strides != nullptr && strides[axis] != unit) ||
        __builtin_mul_overflow(unit, shape[axis], &unit))
      return 0;
  }
  return unit;
}

bool same_shape(const Layout& a, const Layout& b) noexcept;

// Writes "(2, 3)".
struct Tuple {
  std::span<const int64_t> values;
};
void append_text(std::string& out, Tuple tuple);

// Writes "float32 array of shape (2, 3)", with its strides unless it is contiguous.
void append_text(std::string& out, const Layout& layout);

}  // namespace gpucore
