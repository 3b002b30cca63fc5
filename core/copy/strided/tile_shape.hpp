// Chooses the box that each block of a tiled copy moves.
//
// Memory is fast for long stretches, on both sides. So a tile first takes axes in the destination's order
// until its runs have some length, and then in the source's order until it is full. Several run lengths
// are tried, and a cost model picks one.
#pragma once

#include <cstdint>
#include <optional>

#include "core/copy/strided/walk.hpp"

namespace gpucore {

// Everything here takes a walk whose pieces are single units: see in_units.

struct TileLimits {
  uint32_t threads;
  uint32_t bytes;  // For the tile's rows, counted in whole vectors.
};

struct TileShape {
  static constexpr uint32_t kNoAxis = ~0U;

  uint32_t extent[kMaxRank];     // How much of each axis a tile takes.
  uint32_t seam_axis = kNoAxis;  // Along which tiles overlap, so as to meet at sector boundaries.
  uint32_t seam_overlap = 0;

  uint32_t step(uint32_t axis) const { return extent[axis] - (axis == seam_axis ? seam_overlap : 0); }
  int64_t tiles_along(const Walk& walk, uint32_t axis) const;
};

// The walk's axes from the smallest source stride to the largest, with broadcast axes last.
struct SourceOrder {
  explicit SourceOrder(const Walk& walk) noexcept;
  std::span<const uint8_t> all() const noexcept { return {axes, rank}; }

  uint8_t axes[kMaxRank];
  uint32_t rank;
};

// How a tile's source falls into rows. Gaps that lie within sectors that are fetched anyway are read too.
struct TileRows {
  TileRows(const Walk& walk, const SourceOrder& order, const TileShape& shape) noexcept;

  uint64_t inner_axes = 0;  // A bit for each axis that runs within a row.
  uint64_t bytes;
  uint64_t count = 1;
  uint32_t alignment;  // Of every row's start, in every tile; at most a sector.
  uint64_t vectors;    // The most aligned vectors that one row touches.
};

// The count of leading axes along which the destination is contiguous, and their size in bytes.
struct ContiguousAxes {
  uint32_t rank;
  uint64_t bytes;
};
ContiguousAxes contiguous_in_destination(const Walk& walk) noexcept;

// The longest run that a block can write at once.
uint32_t longest_run(const Walk& walk, TileLimits limits) noexcept;

// One candidate, with runs of about `run_bytes`. Nothing if that does not fit, or has no use for a seam.
std::optional<TileShape> grow_tile(const Walk& walk, const SourceOrder& order, TileLimits limits,
                                   uint32_t run_bytes, bool with_seam) noexcept;

// The time that the copy is expected to take with this tile, where 1 stands for a plain copy.
double tile_cost(const Walk& walk, const SourceOrder& order, TileLimits limits,
                 const TileShape& shape) noexcept;

std::optional<TileShape> choose_tile(const Walk& walk, const SourceOrder& order, TileLimits limits) noexcept;

}  // namespace gpucore
