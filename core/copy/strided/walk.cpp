#include "core/copy/strided/walk.hpp"

#include <cstdlib>

#include "kernels/parameters.hpp"

namespace gpucore {
namespace {

// Whether `outer` carries on where `length` steps of `inner` end. The product may pass 63 bits.
bool carries_on(int64_t outer, int64_t inner, int64_t length) {
  int64_t end = 0;
  return !__builtin_mul_overflow(inner, length, &end) && end == outer;
}

void merge_walk_axes(Walk& walk) {
  uint32_t kept = 0;
  for (const WalkAxis axis : walk.all_axes()) {
    const auto piece = static_cast<int64_t>(walk.piece_bytes);
    if (kept == 0 && axis.dst_stride == piece && axis.src_stride == piece) {
      walk.piece_bytes *= axis.length;
      continue;
    }
    if (kept > 0) {
      WalkAxis& inner = walk.axes[kept - 1];
      if (carries_on(axis.dst_stride, inner.dst_stride, inner.length) &&
          carries_on(axis.src_stride, inner.src_stride, inner.length)) {
        inner.length *= axis.length;
        continue;
      }
    }
    walk.axes[kept++] = axis;
  }
  walk.rank = kept;
}

Extent side_extent(const Walk& walk, int64_t WalkAxis::*stride) {
  Extent extent{0, static_cast<int64_t>(walk.piece_bytes)};
  for (const WalkAxis& axis : walk.all_axes()) {
    const int64_t reach = (axis.length - 1) * axis.*stride;
    (reach < 0 ? extent.low : extent.high) += reach;
  }
  return extent;
}

int64_t stride_on(Side side, const WalkAxis& axis) {
  return side == Side::dst ? axis.dst_stride : axis.src_stride;
}

}  // namespace

uint64_t Walk::pieces() const noexcept {
  uint64_t count = 1;
  for (const WalkAxis& axis : all_axes()) count *= axis.length;
  return count;
}

Extent Walk::dst_extent() const noexcept { return side_extent(*this, &WalkAxis::dst_stride); }
Extent Walk::src_extent() const noexcept { return side_extent(*this, &WalkAxis::src_stride); }

void Walk::normalize() noexcept {
  uint32_t kept = 0;
  for (WalkAxis axis : all_axes()) {
    if (axis.length == 1) continue;
    if (axis.dst_stride < 0) {
      dst += (axis.length - 1) * axis.dst_stride;
      src += (axis.length - 1) * axis.src_stride;
      axis = {axis.length, -axis.dst_stride, -axis.src_stride};
    }
    uint32_t place = kept++;
    for (; place > 0 && axes[place - 1].dst_stride > axis.dst_stride; --place) axes[place] = axes[place - 1];
    axes[place] = axis;
  }
  rank = kept;
  merge_walk_axes(*this);
}

Walk make_walk(uint64_t dst, const Layout& dst_layout, uint64_t src, const Layout& src_layout) noexcept {
  Walk walk;
  walk.dst = dst;
  walk.src = src;
  walk.piece_bytes = dst_layout.type.size;
  // Last axis first, so that the sort has nothing to move for a destination in C order.
  for (uint32_t a = dst_layout.rank; a-- > 0;) {
    walk.axes[walk.rank++] = {dst_layout.shape[a], dst_layout.strides[a], src_layout.strides[a]};
  }
  walk.normalize();
  return walk;
}

uint32_t unit_bytes_of(const Walk& walk) noexcept {
  uint64_t bits = walk.dst | walk.src | walk.piece_bytes;
  for (const WalkAxis& axis : walk.all_axes()) bits |= axis.dst_stride | axis.src_stride;
  return common_alignment(bits, kernels::kVectorBytes);
}

Walk in_units(const Walk& walk) noexcept {
  const uint32_t unit = unit_bytes_of(walk);
  Walk units = walk;
  if (walk.piece_bytes == unit) return units;
  // Lengths of 2 or more cannot fill 63 bits with as many as kMaxRank axes, so there is room.
  units.piece_bytes = unit;
  units.axes[0] = {static_cast<int64_t>(walk.piece_bytes / unit), unit, unit};
  std::copy_n(walk.axes, walk.rank, units.axes + 1);
  ++units.rank;
  return units;
}

std::pair<Walk, Walk> halves_of(const Walk& walk, Side side, uint64_t granule) noexcept {
  std::pair<Walk, Walk> halves{walk, walk};
  auto& [first, second] = halves;
  uint32_t outermost = 0;
  int64_t widest = 0;
  for (uint32_t a = 0; a < walk.rank; ++a) {
    if (const int64_t stride = std::abs(stride_on(side, walk.axes[a])); stride > widest) {
      outermost = a;
      widest = stride;
    }
  }
  if (widest == 0) {
    first.piece_bytes = walk.piece_bytes / 2 / granule * granule;
    second.piece_bytes -= first.piece_bytes;
    second.dst += first.piece_bytes;
    second.src += first.piece_bytes;
    return halves;
  }
  const WalkAxis& axis = walk.axes[outermost];
  const int64_t middle = axis.length / 2;
  first.axes[outermost].length = middle;
  second.axes[outermost].length -= middle;
  second.dst += middle * axis.dst_stride;
  second.src += middle * axis.src_stride;
  first.normalize();
  second.normalize();
  return halves;
}

Walk with_sides_swapped(const Walk& walk) noexcept {
  Walk back = walk;
  std::swap(back.dst, back.src);
  for (WalkAxis& axis : std::span(back.axes, back.rank)) std::swap(axis.dst_stride, axis.src_stride);
  back.normalize();
  return back;
}

Relay::Relay(const Walk& walk, Side order, uint64_t packed) noexcept : packing(walk), unpacking(walk) {
  for (uint32_t a = 0; a < walk.rank; ++a) {
    const int64_t own = stride_on(order, walk.axes[a]);
    auto stride = static_cast<int64_t>(own == 0 ? 0 : walk.piece_bytes);
    for (uint32_t b = 0; b < walk.rank; ++b) {
      const int64_t other = std::abs(stride_on(order, walk.axes[b]));
      const bool is_inner = other < std::abs(own) || (other == std::abs(own) && b < a);
      if (other != 0 && is_inner) stride *= walk.axes[b].length;
    }
    if (own < 0) packed += (walk.axes[a].length - 1) * stride;
    packing.axes[a].dst_stride = unpacking.axes[a].src_stride = own < 0 ? -stride : stride;
    if (own == 0) packing.axes[a].length = 1;
  }
  packing.dst = unpacking.src = packed;
  packing.normalize();
  unpacking.normalize();
}

}  // namespace gpucore
