#include "core/copy/strided/walk_list.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/array/overlap.hpp"

namespace gpucore {
namespace {

Layout bytes_of_side(const Walk& walk, bool written) {
  Layout layout({ElementKind::untyped, 0, 1});
  for (const WalkAxis& axis : walk.all_axes()) {
    layout.append_axis(axis.length, written ? axis.dst_stride : axis.src_stride);
  }
  layout.append_axis(static_cast<int64_t>(walk.piece_bytes), 1);
  return layout;
}

bool sides_meet(const Walk& a, bool a_written, const Walk& b, bool b_written) {
  return overlap_between(a_written ? a.dst : a.src, bytes_of_side(a, a_written), b_written ? b.dst : b.src,
                         bytes_of_side(b, b_written)) != Overlap::none;
}

// One side of one walk.
struct Access {
  uint64_t low;
  uint64_t high;
  size_t walk;
  bool written;
  bool dense;
  // The side as bands of `width` bytes from `low` on, one every `period`. Columns and tiles of one array
  // interleave, and this tells them apart with a division.
  uint64_t period;
  uint64_t width;

  Access(const Walk& of, size_t index, bool is_written) : walk(index), written(is_written), period(0) {
    const Extent extent = written ? of.dst_extent() : of.src_extent();
    low = (written ? of.dst : of.src) + extent.low;
    high = low + extent.size();
    dense = written && extent.size() == of.bytes();
    width = extent.size();
    for (const WalkAxis& axis : of.all_axes()) {
      const uint64_t stride = std::abs(written ? axis.dst_stride : axis.src_stride);
      if (stride <= period) continue;
      period = stride;
      width = extent.size() - stride * (axis.length - 1);
    }
  }

  // `later` starts within this one's extent.
  bool in_other_bands(const Access& later) const {
    if (period == 0 || period != later.period) return false;
    const uint64_t distance = later.low - low;
    const uint64_t shift = distance < period ? distance : distance % period;
    return shift >= width && later.width <= period - shift;
  }
};

}  // namespace

bool overlaps_itself(const Walk& walk) noexcept {
  const Extent dst = walk.dst_extent();
  const Extent src = walk.src_extent();
  if (walk.dst + dst.high <= walk.src + src.low || walk.src + src.high <= walk.dst + dst.low) return false;
  return sides_meet(walk, true, walk, false);
}

void WalkList::reserve(size_t count) {
  entries_.reserve(count);
  axes_.reserve(2 * count);
}

void WalkList::add(const Walk& walk) {
  const size_t first_axis = axes_.size();
  axes_.insert(axes_.end(), walk.axes, walk.axes + walk.rank);
  entries_.push_back({walk.dst, walk.src, walk.piece_bytes, first_axis, walk.rank});
}

Walk WalkList::operator[](size_t index) const noexcept {
  const Entry& entry = entries_[index];
  Walk walk;
  walk.dst = entry.dst;
  walk.src = entry.src;
  walk.piece_bytes = entry.piece_bytes;
  walk.rank = entry.rank;
  std::copy_n(axes_.data() + entry.first_axis, entry.rank, walk.axes);
  return walk;
}

std::vector<size_t> WalkList::prerequisites() const {
  std::vector<Access> accesses;
  accesses.reserve(2 * size());
  for (size_t index = 0; index < size(); ++index) {
    const Walk walk = (*this)[index];
    accesses.emplace_back(walk, index, true);
    accesses.emplace_back(walk, index, false);
  }
  std::sort(accesses.begin(), accesses.end(), [](const Access& a, const Access& b) { return a.low < b.low; });

  // In about nanoseconds: the search may take as long as the launches that it could save.
  constexpr int64_t kLaunchEffort = 4000;
  constexpr int64_t kGlanceEffort = 3;
  constexpr int64_t kExactEffort = 200;
  int64_t effort = kLaunchEffort * static_cast<int64_t>(size());

  // A sweep up the addresses, which holds the reads and the writes whose extents are still open.
  std::vector<size_t> needed(size(), 0);
  std::vector<const Access*> open[2];
  for (const Access& access : accesses) {
    const auto compare = [&](const Access* other) {
      if (other->high <= access.low) return true;
      effort -= kGlanceEffort;
      const auto [first, second] = std::minmax(access.walk, other->walk);
      if (needed[second] > first || other->in_other_bands(access)) return false;
      effort -= kExactEffort;
      if ((access.dense && other->dense) ||
          sides_meet((*this)[access.walk], access.written, (*this)[other->walk], other->written)) {
        needed[second] = first + 1;
      }
      return false;
    };
    std::erase_if(open[1], compare);
    if (access.written) std::erase_if(open[0], compare);
    open[access.written].push_back(&access);
    if (effort < 0) {
      for (size_t index = 0; index < size(); ++index) needed[index] = index + 1;
      break;
    }
  }
  return needed;
}

}  // namespace gpucore
