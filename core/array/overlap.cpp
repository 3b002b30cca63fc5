#include "core/array/overlap.hpp"

#include <cstdlib>
#include <numeric>

#include "core/support/arithmetic.hpp"
#include "core/support/error.hpp"

namespace gpucore {
namespace {

// Two bytes coincide where a sum of strides, each taken a bounded number of times, equals a distance.
class StrideSum {
 public:
  // Kept in rising order, and equal strides as one.
  void add(uint64_t stride, uint64_t most_times) {
    if (stride == 0 || most_times == 0) return;
    uint32_t place = 0;
    while (place < count_ && terms_[place].stride < stride) ++place;
    if (place == count_ || terms_[place].stride != stride) {
      std::copy_backward(terms_ + place, terms_ + count_, terms_ + count_ + 1);
      terms_[place] = {stride, 0, 0, 0};
      ++count_;
    }
    terms_[place].most_times += most_times;
  }

  void add(const Layout& layout) {
    add(1, layout.type.size - 1);
    for (uint32_t axis = 0; axis < layout.rank; ++axis) {
      if (layout.shape[axis] > 1) add(std::abs(layout.strides[axis]), layout.shape[axis] - 1);
    }
  }

  Overlap can_equal(uint64_t distance, uint32_t& effort) {
    uint32_t kept = 0;
    for (const Term& term : std::span(terms_, count_)) {
      Term* const below = kept > 0 ? &terms_[kept - 1] : nullptr;
      // A stride that the one below can make up for adds nothing but reach.
      if (below != nullptr && term.stride % below->stride == 0 &&
          term.stride / below->stride <= below->most_times + 1) {
        below->most_times += term.stride / below->stride * term.most_times;
      } else {
        terms_[kept++] = term;
      }
    }
    count_ = kept;
    uint64_t reach = 0;
    uint64_t divisor = 0;
    for (Term& term : std::span(terms_, count_)) {
      term.reach_below = reach;
      term.divisor = divisor = std::gcd(divisor, term.stride);
      reach += term.stride * term.most_times;
    }
    return search(count_, distance, effort);
  }

 private:
  struct Term {
    uint64_t stride;
    uint64_t most_times;
    uint64_t reach_below;  // The most that the smaller strides add up to.
    uint64_t divisor;      // Of this stride and all the smaller ones.
  };

  // Tries each count of the largest stride that leaves a rest within reach of the others.
  Overlap search(uint32_t terms, uint64_t distance, uint32_t& effort) const {
    if (distance == 0) return Overlap::some;
    if (terms == 0) return Overlap::none;
    const Term& term = terms_[terms - 1];
    if (distance % term.divisor != 0) return Overlap::none;
    const uint64_t fewest =
        distance > term.reach_below ? divide_up(distance - term.reach_below, term.stride) : 0;
    const uint64_t most = std::min(distance / term.stride, term.most_times);
    for (uint64_t times = fewest; times <= most; ++times) {
      if (effort == 0) return Overlap::undecided;
      --effort;
      const Overlap found = search(terms - 1, distance - times * term.stride, effort);
      if (found != Overlap::none) return found;
    }
    return Overlap::none;
  }

  Term terms_[2 * kMaxRank + 1];
  uint32_t count_ = 0;
};

}  // namespace

Overlap overlap_within(const Layout& layout) noexcept {
  struct Axis {
    uint64_t stride;
    uint64_t last;
  };
  Axis axes[kMaxRank];
  uint32_t rank = 0;
  for (uint32_t a = layout.rank; a-- > 0;) {
    if (layout.shape[a] == 0) return Overlap::none;
    if (layout.shape[a] == 1) continue;
    const Axis axis{static_cast<uint64_t>(std::abs(layout.strides[a])),
                    static_cast<uint64_t>(layout.shape[a] - 1)};
    uint32_t place = rank++;
    for (; place > 0 && axes[place - 1].stride > axis.stride; --place) axes[place] = axes[place - 1];
    axes[place] = axis;
  }

  // Undecided means refused, so it is worth some milliseconds to avoid.
  uint32_t effort = 1 << 20;
  uint64_t reach = layout.type.size - 1;
  for (uint32_t top = 0; top < rank; ++top) {
    // Can two elements meet whose largest difference is along this axis? Along the smaller ones, they may
    // differ either way.
    if (axes[top].stride <= reach) {
      StrideSum sum;
      sum.add(1, 2 * uint64_t{layout.type.size - 1});
      for (const Axis& axis : std::span(axes, top)) sum.add(axis.stride, 2 * axis.last);
      sum.add(axes[top].stride, axes[top].last - 1);
      const Overlap found = sum.can_equal(reach - axes[top].stride, effort);
      if (found != Overlap::none) return found;
    }
    reach += axes[top].stride * axes[top].last;
  }
  return Overlap::none;
}

Overlap overlap_between(uint64_t a, const Layout& a_layout, uint64_t b, const Layout& b_layout) noexcept {
  const Extent a_extent = extent_of(a_layout);
  const Extent b_extent = extent_of(b_layout);
  if (a_extent.size() == 0 || b_extent.size() == 0) return Overlap::none;
  if (a + a_extent.high <= b + b_extent.low || b + b_extent.high <= a + a_extent.low) return Overlap::none;

  // Steps up from a's lowest byte, and steps down from b's highest, must meet.
  StrideSum sum;
  sum.add(a_layout);
  sum.add(b_layout);
  uint32_t effort = 256;  // Undecided costs only a detour, which a longer search would outweigh.
  return sum.can_equal((b + b_extent.high - 1) - (a + a_extent.low), effort);
}

void check_distinct_elements(const Layout& layout) {
  const Overlap overlap = overlap_within(layout);
  if (overlap == Overlap::none) return;
  refuse("the destination is a ", layout, ", whose elements ",
         overlap == Overlap::some ? "overlap each other" : "interleave too intricately to rule out overlap",
         "; write to an array in which each has its own bytes");
}

}  // namespace gpucore
