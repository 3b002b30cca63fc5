// A copy reduced to its essentials: which bytes go where, with no trace of types or of the axes' order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "core/array/layout.hpp"

namespace gpucore {

struct WalkAxis {
  int64_t length;
  int64_t dst_stride;
  int64_t src_stride;
};

enum class Side : uint8_t { dst, src };

// Visits pieces of `piece_bytes` that are contiguous on both sides, in the destination's address order.
// The first axis varies fastest, every length is at least 2, and no destination stride is negative.
struct Walk {
  uint64_t dst = 0;  // The addresses of the first piece.
  uint64_t src = 0;
  uint64_t piece_bytes = 0;
  uint32_t rank = 0;
  WalkAxis axes[kMaxRank];  // As in Layout, those beyond `rank` are never touched.

  Walk() noexcept {}  // NOLINT(modernize-use-equals-default): `Walk{}` would then zero the axes.
  Walk(const Walk& other) noexcept { *this = other; }
  Walk& operator=(const Walk& other) noexcept {
    if (this == &other) return *this;
    dst = other.dst;
    src = other.src;
    piece_bytes = other.piece_bytes;
    rank = other.rank;
    std::copy_n(other.axes, rank, axes);
    return *this;
  }

  std::span<const WalkAxis> all_axes() const noexcept { return {axes, rank}; }
  uint64_t pieces() const noexcept;
  uint64_t bytes() const noexcept { return pieces() * piece_bytes; }

  // Counted from `dst` and from `src`.
  Extent dst_extent() const noexcept;
  Extent src_extent() const noexcept;

  // Restores the rules above after the axes were changed: drops those of length 1, flips those that run
  // backwards in the destination, sorts the rest and merges what it can.
  void normalize() noexcept;
};

// The layouts have the same shape and element size, and are not empty.
Walk make_walk(uint64_t dst, const Layout& dst_layout, uint64_t src, const Layout& src_layout) noexcept;

// The widest access, up to 16 bytes, for which every piece is aligned on both sides.
uint32_t unit_bytes_of(const Walk& walk) noexcept;

// The same walk with pieces of one such unit.
Walk in_units(const Walk& walk) noexcept;

// Two walks that together do this one's work, cut across the axis that is outermost on one side. Where that
// side has none, the piece is cut at a multiple of `granule`, of which it must hold two.
std::pair<Walk, Walk> halves_of(const Walk& walk, Side side = Side::dst, uint64_t granule = 1) noexcept;

// The walk that copies back.
Walk with_sides_swapped(const Walk& walk) noexcept;

// A walk done in two legs, through memory in which the pieces lie densely in one side's address order.
// What the source repeats by broadcasting is packed once, if it is the source's order.
struct Relay {
  Relay(const Walk& walk, Side order, uint64_t packed) noexcept;

  Walk packing;
  Walk unpacking;
};

// The largest power of two, up to `most`, that divides all the numbers that were or-ed into `bits`.
constexpr uint32_t common_alignment(uint64_t bits, uint32_t most) {
  bits |= most;
  return static_cast<uint32_t>(bits & (0 - bits));
}

}  // namespace gpucore
