// What higher layers keep for one stream, until that closes.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/support/spin_lock.hpp"

namespace gpucore {

class StreamAttachment {
 public:
  virtual ~StreamAttachment() = default;
  virtual void stream_closed() noexcept = 0;
};

class StreamAttachments {
 public:
  std::shared_ptr<StreamAttachment> find(const void* key) const noexcept;
  // Returns the attachment that the key has from now on, which may be an earlier one.
  std::shared_ptr<StreamAttachment> add(const void* key, std::shared_ptr<StreamAttachment> attachment);
  void remove(const void* key) noexcept;
  // Tells each that the stream has closed, and drops them all.
  void close() noexcept;

 private:
  mutable SpinLock lock_;
  std::vector<std::pair<const void*, std::shared_ptr<StreamAttachment>>> entries_;
};

}  // namespace gpucore
