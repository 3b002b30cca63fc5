// The driver's green contexts, be they gpucore's partitions or another library's.
#pragma once

#include "core/driver/driver.hpp"
#include "core/support/function_ref.hpp"

namespace gpucore {

class Device;

// The green context that a stream's kernels are confined to.
struct Confinement {
  cu::GreenContext green = nullptr;  // Null if they may use every SM.
  uint32_t sm_count = 0;
};

// Asks the driver about a stream that gpucore did not make.
Confinement confinement_of(Device& device, cu::Stream stream);

// Makes a driver call with another context current.
cu::Result call_within(const cu::Driver& driver, cu::Context context, FunctionRef<cu::Result()> call);
// A green context may be current on only one thread, so these calls take turns. A null one changes nothing.
cu::Result call_within(const cu::Driver& driver, cu::GreenContext green, FunctionRef<cu::Result()> call);

}  // namespace gpucore
