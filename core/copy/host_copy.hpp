#pragma once

#include <cstddef>

namespace gpucore {

// A memcpy for data that this core will not read again. It writes around the cache, which saves reading the
// destination first: a third of the traffic.
void copy_past_cache(void* to, const void* from, size_t size) noexcept;

}  // namespace gpucore
