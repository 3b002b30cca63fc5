// Turns a tile's shape into the tiled kernel's parameters.
#pragma once

#include <optional>

#include "core/copy/strided/kernel_launch.hpp"
#include "core/copy/strided/tile_shape.hpp"

namespace gpucore {

// Takes a walk in units. Gives nothing where the kernel's tables or counters cannot describe the tile.
std::optional<KernelLaunch> plan_tiled(const Walk& walk, const SourceOrder& order, TileLimits limits,
                                       const TileShape& shape, kernels::TiledCopy& parameters) noexcept;

}  // namespace gpucore
