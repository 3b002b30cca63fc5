// Checks the addresses that kernels use, and finds the host memory behind them.
#pragma once

#include <array>
#include <cstddef>

#include "core/ptx/run/warp.hpp"

namespace gpucore::ptx {

struct MemoryAccess {
  StateSpace space;
  uint32_t size;  // A power of two, to which the address must be aligned.
  bool writes;
};

// Where the active lanes' bytes are.
class Places {
 public:
  // For the addresses in the operand, plus the instruction's displacement. Faults unless all are valid.
  Places(Warp& warp, const Instruction& instruction, Operand address, MemoryAccess access,
         bool wants_run = false);

  // Not null if a run was wanted, the whole warp is active, and its lanes' bytes follow one another from
  // here.
  std::byte* run() const { return run_; }
  // Only if there is no run.
  std::byte* operator[](unsigned lane) const { return reinterpret_cast<std::byte*>(hosts_[lane]); }

 private:
  std::array<uint64_t, kLanes> hosts_;
  std::byte* run_;
};

// The same for one address of one lane.
std::byte* place_of(Warp& warp, const Instruction& instruction, unsigned lane, uint64_t address,
                    MemoryAccess access);

}  // namespace gpucore::ptx
