// Many copies in their order, and which of them depend on each other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/copy/strided/walk.hpp"

namespace gpucore {

// Whether a walk may write bytes that it also reads.
bool overlaps_itself(const Walk& walk) noexcept;

// Keeps only the axes that each walk has: a thousand whole Walks would take more time to allocate than to
// run.
class WalkList {
 public:
  void reserve(size_t count);
  void add(const Walk& walk);

  size_t size() const noexcept { return entries_.size(); }
  Walk operator[](size_t index) const noexcept;

  // For each walk, how many from the list's start must be done before it begins, because one of the two
  // writes what the other touches. A count above the walk's own index says that it overlaps itself.
  // Where many extents interleave, the search gives up and counts more than it has to.
  std::vector<size_t> prerequisites() const;

 private:
  struct Entry {
    uint64_t dst;
    uint64_t src;
    uint64_t piece_bytes;
    size_t first_axis;
    uint32_t rank;
  };

  std::vector<Entry> entries_;
  std::vector<WalkAxis> axes_;
};

}  // namespace gpucore
