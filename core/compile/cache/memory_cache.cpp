#include "core/compile/cache/memory_cache.hpp"

namespace gpucore {

std::shared_ptr<const CacheEntry> MemoryCache::find(std::string_view key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  newest_first_.splice(newest_first_.begin(), newest_first_, found->second);
  return *found->second;
}

void MemoryCache::store(std::shared_ptr<const CacheEntry> entry) {
  if (const auto old = by_key_.find(entry->key); old != by_key_.end()) remove(old->second);
  const uint64_t size = entry->size_in_memory();
  if (size > limit_) return;
  // Both allocations come before the entry joins the list, so that a failed one changes nothing.
  Entries added{std::move(entry)};
  by_key_.emplace(added.front()->key, added.begin());
  newest_first_.splice(newest_first_.begin(), added);
  bytes_ += size;
  while (bytes_ > limit_) remove(std::prev(newest_first_.end()));
}

void MemoryCache::clear() noexcept {
  by_key_.clear();
  newest_first_.clear();
  bytes_ = 0;
}

void MemoryCache::remove(Entries::iterator entry) noexcept {
  bytes_ -= (*entry)->size_in_memory();
  by_key_.erase((*entry)->key);
  newest_first_.erase(entry);
}

}  // namespace gpucore
