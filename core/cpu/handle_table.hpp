#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <utility>

#include "core/cpu/rejection.hpp"

namespace gpucore::cpu {

// Handles are this far apart, which leaves a graph room to number its nodes.
constexpr uintptr_t kHandleStep = uintptr_t{1} << 24;

// The live objects of one type. No handle is ever issued twice, so a stale or wrongly typed one, which would
// crash NVIDIA's driver, is always an error.
template <class Handle, class Object>
class HandleTable {
 public:
  // `last_issued` is shared by all tables.
  HandleTable(const char* noun, uintptr_t& last_issued) : noun_(noun), last_issued_(last_issued) {}

  Handle add(std::shared_ptr<Object> object) {
    const auto handle = reinterpret_cast<Handle>(last_issued_ += kHandleStep);
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  std::shared_ptr<Object> find(Handle handle) const noexcept {
    const auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : found->second;
  }

  std::shared_ptr<Object> at(Handle handle) const {
    if (auto object = find(handle)) return object;
    reject(Result::invalid_handle, Hex{reinterpret_cast<uintptr_t>(handle)}, " is no live ", noun_);
  }

  std::shared_ptr<Object> take(Handle handle) {
    auto object = at(handle);
    remove(handle);
    return object;
  }

  void remove(Handle handle) noexcept { objects_.erase(handle); }

  // Returns how many it removed.
  template <class Predicate>
  size_t remove_if(Predicate predicate) {
    return std::erase_if(objects_, [&](const auto& entry) { return predicate(*entry.second); });
  }

  template <class Visitor>
  void for_each(Visitor visit) const {
    for (const auto& entry : objects_) visit(*entry.second);
  }

  size_t size() const noexcept { return objects_.size(); }

 private:
  const char* noun_;
  uintptr_t& last_issued_;
  std::unordered_map<Handle, std::shared_ptr<Object>> objects_;
};

}  // namespace gpucore::cpu
