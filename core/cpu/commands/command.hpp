// What streams and graphs run: a copy, a fill or a kernel.
#pragma once

#include <atomic>
#include <optional>

#include "core/cpu/memory_map.hpp"
#include "core/cpu/rejection.hpp"
#include "core/support/checks.hpp"
#include "core/support/finding_log.hpp"
#include "core/support/kernel_output.hpp"

namespace gpucore::cpu {

// Immutable, as a graph runs the same one many times.
class Command {
 public:
  struct Surroundings {
    const MemoryView& memory;
    const std::atomic<bool>& stop;  // Asks the command to end early.
    CheckSet checks;
    FindingLog& findings;
    KernelOutput& output;
  };

  virtual ~Command() = default;

  // Called without the driver's lock.
  virtual std::optional<ContextFault> run(const Surroundings& around) const = 0;
};

}  // namespace gpucore::cpu
