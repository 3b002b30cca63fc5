// The entries used most recently, up to a size. The caller locks.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string_view>
#include <unordered_map>

#include "core/compile/cache/cache_entry.hpp"

namespace gpucore {

class MemoryCache {
 public:
  explicit MemoryCache(uint64_t limit) : limit_(limit) {}

  // Null where there is none.
  std::shared_ptr<const CacheEntry> find(std::string_view key);

  // Replaces any entry of the same key.
  void store(std::shared_ptr<const CacheEntry> entry);

  void clear() noexcept;
  uint64_t bytes() const { return bytes_; }

 private:
  using Entries = std::list<std::shared_ptr<const CacheEntry>>;

  void remove(Entries::iterator entry) noexcept;

  uint64_t limit_;
  uint64_t bytes_ = 0;
  Entries newest_first_;
  std::unordered_map<std::string_view, Entries::iterator> by_key_;  // The keys lie in the entries.
};

}  // namespace gpucore
