// Any bytes as a cache entry; and as the payload of one, since no mutation gets past the checksum.
#include <cstdint>
#include <cstdlib>

#include "core/compile/cache/cache_entry.hpp"
#include "core/support/error.hpp"

namespace {

void read_entry(std::string_view bytes) {
  gpucore::CacheEntry entry;
  try {
    entry = gpucore::CacheEntry::from_bytes(bytes);
  } catch (const gpucore::Error&) {
    return;
  }
  const std::string written = entry.to_bytes();
  if (gpucore::CacheEntry::from_bytes(written).to_bytes() != written) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  read_entry(bytes);
  read_entry(gpucore::kCacheEntryFormat.seal(bytes));
  return 0;
}
