// Ordinary host memory that kernels may touch for now: the tensors of the calls under way.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "core/ptx/memory/address_space.hpp"
#include "core/support/arithmetic.hpp"
#include "core/support/text.hpp"

namespace gpucore::cpu {

class OpenedRanges {
 public:
  void add(uint64_t address, uint64_t size) { ranges_.emplace(address, address + size); }
  void remove(uint64_t address, uint64_t size) noexcept {
    ranges_.erase(ranges_.find({address, address + size}));
  }

  // Ranges that overlap, as two views of one tensor do, count as one.
  ptx::MemoryRange find(uint64_t address) const noexcept {
    ptx::MemoryRange joined{.writable = true};
    for (const auto& [begin, end] : ranges_) {
      if (begin >= joined.end && begin > address) break;
      if (begin >= joined.end) joined.begin = begin;
      joined.end = std::max(joined.end, end);
    }
    return address < joined.end ? joined : ptx::MemoryRange{};
  }

  // Where an address lies that has just missed one.
  std::optional<std::string> describe(uint64_t address) const {
    std::optional<std::string> nearest;
    uint64_t least = 4 * kKiB;
    for (const auto& [begin, end] : ranges_) {
      const uint64_t distance = address < begin ? begin - address : address - std::min(address, end);
      if (distance >= least) continue;
      least = distance;
      const std::string side = address < begin ? text(distance, " bytes before")
                               : address < end ? "in"
                                               : text(distance, " bytes past the end of");
      nearest = text(side, " a host array of ", end - begin, " bytes");
    }
    return nearest;
  }

 private:
  std::multiset<std::pair<uint64_t, uint64_t>> ranges_;  // Begin and end.
};

}  // namespace gpucore::cpu
