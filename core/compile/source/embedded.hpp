// The headers that the library carries, from kernels/standard and kernels/include.
#pragma once

namespace gpucore {

// For each header, its name and then its text, each ending in a NUL. An empty name ends the list.
const char* embedded_headers() noexcept;

}  // namespace gpucore
