// A download that the driver writes straight into the user's memory.
#pragma once

#include "core/memory/buffer.hpp"
#include "core/support/arithmetic.hpp"

namespace gpucore {

// The bus writes about 5% slower to a range that starts within a cache line, as large arrays from malloc and
// NumPy do. A long download therefore sends the bytes before its first whole line by themselves. Those may be
// queued even if this fails.
inline cu::Result enqueue_download(const cu::Driver& driver, void* destination, BufferRange source,
                                   cu::Stream stream) {
  constexpr uint64_t kCacheLine = 64;
  constexpr uint64_t kSmallestWorthTwoCopies = 16 * kMiB;
  const auto address = reinterpret_cast<uint64_t>(destination);
  const uint64_t head = source.size() < kSmallestWorthTwoCopies ? 0 : round_up(address, kCacheLine) - address;
  if (head != 0) {
    const cu::Result result = driver.cuMemcpyDtoHAsync(destination, source.address(), head, stream);
    if (result != cu::Result::success) return result;
  }
  return driver.cuMemcpyDtoHAsync(static_cast<std::byte*>(destination) + head, source.address() + head,
                                  source.size() - head, stream);
}

}  // namespace gpucore
