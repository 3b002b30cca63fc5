#include "tests/abuse/failing_new.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <utility>

namespace gpucore::test {
namespace {

thread_local uint64_t countdown = 0;
thread_local bool keeps_failing = false;
std::atomic<uint64_t> failed = 0;
std::atomic<int64_t> live = 0;

void* try_allocate(size_t size,
                   std::align_val_t alignment = std::align_val_t{alignof(std::max_align_t)}) noexcept {
  if (countdown != 0 && --countdown == 0) {
    countdown = keeps_failing ? 1 : 0;
    ++failed;
    return nullptr;
  }
  // A sanitizer would end the process over a size that no machine has.
  void* memory = nullptr;
  if (size >> 39 != 0 ||
      posix_memalign(&memory, std::max(static_cast<size_t>(alignment), sizeof memory), size) != 0) {
    return nullptr;
  }
  live.fetch_add(1, std::memory_order_relaxed);
  return memory;
}

void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

void deallocate(void* memory) noexcept {
  if (memory != nullptr) live.fetch_sub(1, std::memory_order_relaxed);
  std::free(memory);
}

}  // namespace

void fail_allocation(uint64_t number, bool and_later) {
  countdown = number;
  keeps_failing = and_later;
}

uint64_t stop_failing_allocations() { return std::exchange(countdown, 0); }

uint64_t allocations_failed() { return failed; }

int64_t live_allocations() { return live; }

}  // namespace gpucore::test

// Every form, as a sanitizer's runtime has its own of each.
#define REPLACE(allocator, deallocator)                                                          \
  void* allocator(size_t size) { return or_throw(try_allocate(size)); }                          \
  void* allocator(size_t size, std::align_val_t to) { return or_throw(try_allocate(size, to)); } \
  void* allocator(size_t size, const std::nothrow_t&) noexcept { return try_allocate(size); }    \
  void deallocator(void* memory) noexcept { deallocate(memory); }                                \
  void deallocator(void* memory, size_t) noexcept { deallocate(memory); }                        \
  void deallocator(void* memory, std::align_val_t) noexcept { deallocate(memory); }              \
  void deallocator(void* memory, size_t, std::align_val_t) noexcept { deallocate(memory); }

using gpucore::test::deallocate, gpucore::test::or_throw, gpucore::test::try_allocate;
REPLACE(operator new, operator delete)
REPLACE(operator new[], operator delete[])
