// The CPU device: a second driver table, whose devices are the host's own cores and memory.
#pragma once

#include <cstdint>

#include "core/driver/driver.hpp"

namespace gpucore {

struct CpuStats {
  uint64_t calls = 0;
  uint64_t injected_failures = 0;
  uint64_t launches = 0;
  uint64_t live_objects = 0;  // One that was still alive when its context ended counts for good.
};

// Reads the GPUCORE_CPU_* settings, and refuses a bad one by name.
const cu::Driver& cpu_driver();

// The same table if cpu_driver() has returned it before, else null.
const cu::Driver* cpu_driver_if_started() noexcept;

CpuStats cpu_stats();

}  // namespace gpucore
