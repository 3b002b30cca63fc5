// Views: other descriptions of the same bytes. Each takes a checked layout and gives a checked one whose
// extent lies within the old, or refuses and changes nothing.
#pragma once

#include <cstdint>
#include <span>

#include "core/array/layout.hpp"

namespace gpucore {

// Keeps the elements at start, start + step and so on. Returns the bytes by which the first element moves.
int64_t slice_axis(Layout& layout, uint32_t axis, int64_t start, int64_t count, int64_t step);

// Keeps one position and drops the axis. Returns the bytes by which the first element moves.
int64_t select_index(Layout& layout, uint32_t axis, int64_t index);

// The new axis i is the old axes[i].
Layout transposed(const Layout& layout, std::span<const uint32_t> axes);
Layout with_axes_reversed(const Layout& layout) noexcept;

// The same elements in C order under another shape, of which one length may be -1.
Layout reshaped(const Layout& layout, std::span<const int64_t> shape);

// By NumPy's rules: axes are matched from the last, and those of length 1 repeat.
Layout broadcast_to(const Layout& layout, std::span<const int64_t> shape);

// A change of size rescales the last axis, which must be contiguous.
Layout reinterpreted(const Layout& layout, ElementType type);

}  // namespace gpucore
