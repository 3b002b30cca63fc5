// The process's handles. An id is a slot's index, a type and a generation, so a stale or foreign one is
// recognised and never followed. Threads that use different handles share no cache line.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace gpucore::capi {

enum class HandleType : uint8_t {
  context = 1,
  stream,
  event,
  pool,
  buffer,
  pinned,
  registration,
  compiler,
  program,
  module,
  kernel,
  graph,
  partition,
  meter,
  tuning,
};

const char* name_of(HandleType type) noexcept;

// `size` is for the leak report.
uint64_t insert_handle(HandleType type, std::shared_ptr<void> object, uint64_t size);

// Both throw unless `id` is a live handle of that type. What they return keeps the object alive, whatever
// other threads release meanwhile.
std::shared_ptr<void> find_handle(HandleType type, uint64_t id);
std::shared_ptr<void> remove_handle(HandleType type, uint64_t id);

struct LiveHandle {
  uint64_t id;
  uint64_t size;
  HandleType type;
};

std::vector<LiveHandle> live_handles();

}  // namespace gpucore::capi
