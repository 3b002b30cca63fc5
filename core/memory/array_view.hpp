#pragma once

#include <cstddef>
#include <memory>

#include "core/array/layout.hpp"
#include "core/memory/buffer.hpp"

namespace gpucore {

// A checked array: its layout is sound, and one in a buffer lies within it.
struct ArrayView {
  std::shared_ptr<Buffer> buffer;  // Null for host memory.
  uint64_t first = 0;              // The address of the element at index 0, on the device or on the host.
  bool read_only = false;          // By its own flag or its buffer's.
  Layout layout;
};

}  // namespace gpucore
