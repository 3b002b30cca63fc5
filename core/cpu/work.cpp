#include "core/cpu/work.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <numeric>

#include "core/ptx/run/launch.hpp"

namespace gpucore::cpu {
namespace {

constexpr auto kEverySm = [] {
  std::array<uint32_t, kSmCount> ids{};
  std::iota(ids.begin(), ids.end(), 0U);
  return ids;
}();

// A range that was valid at the call may be gone by its turn on the stream.
std::optional<Fault> check_range(const MemoryView& memory, const char* action, uint64_t address,
                                 uint64_t size) {
  const auto dead = memory.first_dead_byte(address, size);
  if (!dead) return std::nullopt;
  return Fault{Result::illegal_address, text(action, " ", size, " bytes at ", Hex{address}, " reaches ",
                                             Hex{*dead}, ", which is ", memory.describe(*dead))};
}

Result code_of(ptx::FaultKind kind) {
  switch (kind) {
    case ptx::FaultKind::illegal_address:
      return Result::illegal_address;
    case ptx::FaultKind::misaligned_address:
      return Result::misaligned_address;
    case ptx::FaultKind::assertion:
      return Result::assertion;
    case ptx::FaultKind::stack_overflow:
      return Result::hardware_stack_error;
    case ptx::FaultKind::invalid_call:
      return Result::invalid_pc;
    case ptx::FaultKind::deadlock:
      return Result::launch_timeout;
    default:
      return Result::launch_failed;
  }
}

void print_for_kernel(std::string_view output) {
  std::fwrite(output.data(), 1, output.size(), stdout);
  std::fflush(stdout);
}

}  // namespace

std::optional<Fault> Copy::run(const MemoryView& memory, const std::atomic<bool>&) const {
  if (!from.pageable) {
    if (auto fault = check_range(memory, "a copy that reads", from.address, size)) return fault;
  }
  if (!to.pageable) {
    if (auto fault = check_range(memory, "a copy that writes", to.address, size)) return fault;
  }
  std::memmove(bytes_at(to.address), bytes_at(from.address), size);
  return std::nullopt;
}

std::optional<Fault> Fill::run(const MemoryView& memory, const std::atomic<bool>&) const {
  if (auto fault = check_range(memory, "a fill of", to, size)) return fault;
  std::array<uint32_t, 1024> tile;
  tile.fill(pattern);
  for (uint64_t done = 0; done < size; done += sizeof tile) {
    std::memcpy(bytes_at(to + done), tile.data(), std::min<uint64_t>(sizeof tile, size - done));
  }
  return std::nullopt;
}

std::optional<Fault> Launch::run(const MemoryView& memory, const std::atomic<bool>& stop) const {
  if (module->unloaded) {
    return Fault{Result::invalid_pc,
                 text("the module of kernel ", kernel->name, " was unloaded before it ran")};
  }
  ++runner->launches;
  ptx::Launch launch;
  launch.grid = grid;
  launch.block = block;
  launch.dynamic_shared_bytes = shared_bytes;
  launch.parameters = parameters;
  launch.cooperative = cooperative;
  launch.sm_ids = partition ? std::span<const uint32_t>(partition->sm_ids) : kEverySm;
  launch.sm_count = kSmCount;
  launch.host_threads = runner->threads;
  launch.stop = &stop;
  launch.print = print_for_kernel;
  auto fault = ptx::run(module->program, *kernel, launch, memory);
  if (!fault) return std::nullopt;
  return Fault{code_of(fault->kind), std::move(fault->message)};
}

}  // namespace gpucore::cpu
