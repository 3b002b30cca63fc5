#include "core/device/stream_attachments.hpp"

#include <mutex>

namespace gpucore {

std::shared_ptr<StreamAttachment> StreamAttachments::find(const void* key) const noexcept {
  const std::lock_guard lock(lock_);
  for (const auto& entry : entries_) {
    if (entry.first == key) return entry.second;
  }
  return nullptr;
}

std::shared_ptr<StreamAttachment> StreamAttachments::add(const void* key,
                                                         std::shared_ptr<StreamAttachment> attachment) {
  const std::lock_guard lock(lock_);
  for (const auto& entry : entries_) {
    if (entry.first == key) return entry.second;
  }
  return entries_.emplace_back(key, std::move(attachment)).second;
}

void StreamAttachments::remove(const void* key) noexcept {
  const auto outlives_the_lock = find(key);
  const std::lock_guard lock(lock_);
  std::erase_if(entries_, [&](const auto& entry) { return entry.first == key; });
}

void StreamAttachments::close() noexcept {
  std::unique_lock lock(lock_);
  const auto entries = std::move(entries_);
  lock.unlock();
  for (const auto& entry : entries) entry.second->stream_closed();
}

}  // namespace gpucore
