#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace gpucore::tune {

// SplitMix64. The standard library's shuffles differ between implementations, and a seed should mean the same
// search everywhere.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t below(uint64_t bound) {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return (bits ^ (bits >> 31)) % bound;
  }

  template <class Item>
  void shuffle(std::vector<Item>& items) {
    for (size_t count = items.size(); count > 1; --count) std::swap(items[count - 1], items[below(count)]);
  }

 private:
  uint64_t state_;
};

}  // namespace gpucore::tune
