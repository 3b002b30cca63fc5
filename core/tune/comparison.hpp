// Whether a candidate's output is right.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/array/element_type.hpp"

namespace gpucore::tune {

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

// What an array must hold. Floating-point elements may be off by the tolerance, and all others must be equal.
class ExpectedOutput {
 public:
  // With no tolerance, the relative one suits the type, and the absolute one is that share of the median
  // magnitude: a sum that cancels is no more exact than its terms, whatever their unit.
  ExpectedOutput(ElementType type, std::vector<std::byte> bytes, std::optional<Tolerance> tolerance);

  const std::vector<std::byte>& bytes() const noexcept { return bytes_; }

  // Nothing if `found`, which is as long, is right. Otherwise how many elements differ, and the first.
  std::optional<std::string> find_difference(const std::byte* found) const;

 private:
  ElementType type_;
  std::vector<std::byte> bytes_;
  Tolerance tolerance_;
};

}  // namespace gpucore::tune
