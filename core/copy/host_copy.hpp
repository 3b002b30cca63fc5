#pragma once

#include <cstddef>

namespace gpucore {

// A memcpy for data that this core will not read again. It writes around the cache, which saves reading the
// destination first: a third of the traffic.
void copy_past_cache(void* to, const void* from, size_t size) noexcept;

// The same for a source that the bus has just written, which is quicker to read straight through.
void copy_arrival_past_cache(void* to, const void* from, size_t size) noexcept;

}  // namespace gpucore
