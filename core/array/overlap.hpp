// Whether elements share bytes, within one array or between two.
#pragma once

#include <cstdint>

#include "core/array/layout.hpp"

namespace gpucore {

// The question is NP-hard in general. The search is exact for all that slicing and transposing usually make,
// and gives up on strides that interleave too intricately.
enum class Overlap : uint8_t { none, some, undecided };

Overlap overlap_within(const Layout& layout) noexcept;

// `a` and `b` are the addresses of the first elements.
Overlap overlap_between(uint64_t a, const Layout& a_layout, uint64_t b, const Layout& b_layout) noexcept;

// Refuses a destination in which one write could undo another.
void check_distinct_elements(const Layout& layout);

}  // namespace gpucore
