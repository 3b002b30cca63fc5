#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/ptx/code.hpp"
#include "core/support/arithmetic.hpp"

namespace gpucore::ptx {

// Valid addresses in one space, and the host memory behind them: a block of global memory, a shared variable,
// a thread's stack or the kernel's parameters.
struct Segment {
  uint64_t begin = 0;
  uint64_t size = 0;
  uint64_t host = 0;         // Of `begin`, for lane 0.
  uint64_t lane_stride = 0;  // Only in local memory does each lane have its own bytes.
  bool writable = false;

  bool allows(uint64_t address, MemoryAccess access) const {
    return fits_within(address - begin, access.size, size) && (address & (access.size - 1U)) == 0 &&
           (writable || !access.writes());
  }
  std::byte* place_of(uint64_t address, unsigned lane) const {
    return reinterpret_cast<std::byte*>(host + (address - begin) + lane * lane_stride);
  }
};

inline uint64_t host_address(const std::byte* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// The space that an address is really in, and where that space starts.
inline std::pair<StateSpace, uint64_t> resolve_space(StateSpace space, uint64_t address) {
  if (space != StateSpace::generic) return {space, 0};
  for (const StateSpace windowed : {StateSpace::shared, StateSpace::local, StateSpace::parameter}) {
    if (in_window(windowed, address)) return {windowed, window_base(windowed)};
  }
  return {StateSpace::global, 0};
}

}  // namespace gpucore::ptx
