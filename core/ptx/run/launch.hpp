// Runs a kernel's grid on the host's cores.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/ptx/executable.hpp"
#include "core/ptx/memory/address_space.hpp"
#include "core/support/argument_range.hpp"
#include "core/support/checks.hpp"
#include "core/support/error_details.hpp"

namespace gpucore {
class FindingLog;
class FootprintQueue;
}  // namespace gpucore

namespace gpucore::ptx {

class HeapAllocator;
class Observer;

// CUDA's defaults.
constexpr uint64_t kDefaultStackBytes = 1 << 10;
constexpr uint64_t kDefaultPrintBufferBytes = 1 << 20;

enum class FaultKind {
  illegal_address,
  misaligned_address,
  assertion,
  trap,
  deadlock,
  stack_overflow,
  invalid_call,  // Through a pointer to no function, or to one with other parameters.
  stopped,
  illegal_instruction,  // One that was used against its rules.
};

struct Fault {
  FaultKind kind;
  std::string message;  // Names the kernel, block, thread and source line.
  ErrorDetails details;
};

// The caller checks the grid, the block, the cluster and the shared memory against its device's limits.
struct GridLaunch {
  Dim3 grid;
  Dim3 block;
  std::optional<Dim3> cluster;  // In blocks. Without one, each block is a cluster of its own.
  uint32_t dynamic_shared_bytes = 0;
  std::span<const std::byte> parameters;  // Packed as KernelEntry::parameters says.
  // All blocks are resident at once, so they may wait for each other. Memory grows with the grid.
  bool cooperative = false;
  // Block b reports sm_ids[b % size] as %smid, or 0 if there are none.
  std::span<const uint32_t> sm_ids;
  uint32_t sm_count = 1;  // %nsmid.
  // The most host threads to use, the caller's included. Others start only once a grid has proved long.
  unsigned host_threads = 1;
  // Once it is true, the launch ends promptly with the fault `stopped`. May be null.
  const std::atomic<bool>* stop = nullptr;
  // Receives the text of each printf, one call at a time, on any of the launch's threads. May be empty.
  std::function<void(std::string_view)> print;
  // Its blocks must be known to the AddressSpace. Without one, malloc returns null.
  HeapAllocator* heap = nullptr;
  // The limits of a GPU, which `limits` holds the kernel to. The engine's own stack grows with the first.
  uint64_t stack_limit = kDefaultStackBytes;
  uint64_t print_buffer_limit = kDefaultPrintBufferBytes;
  // Serves cudaGraphSetConditional, and says whether the handle is of the launch's graph. May be empty.
  std::function<bool(uint64_t handle, bool value)> set_condition;
  Observer* observer = nullptr;  // One beside those of the checks, through which a test sees the events.
  // A checked launch runs on one host thread, so that the same input gives the same findings.
  CheckSet checks;
  FindingLog* findings = nullptr;            // Needed if there are checks.
  std::span<const ArgumentRange> arguments;  // As far as they are known.
  // How many blocks a GPU would hold at once, which `sync` keeps to.
  uint64_t resident_blocks = UINT64_MAX;
  // What launches have printed since the host last waited, which `limits` adds to. May be null.
  std::atomic<uint64_t>* unflushed_bytes = nullptr;
  FootprintQueue* footprints = nullptr;  // Gets what the launch touched, under the `streams` check.
};

// Returns when every block has finished or one has faulted. Any number of launches may run at once.
// Throws for a refused kernel or parameters of the wrong size, and when the host runs out of memory.
std::optional<Fault> run(const Executable& executable, const KernelEntry& kernel, const GridLaunch& launch,
                         const AddressSpace& memory);

}  // namespace gpucore::ptx
