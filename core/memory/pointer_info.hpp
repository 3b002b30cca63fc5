// What kind of memory an address points into.
#pragma once

#include <cstdint>

#include "core/device/device.hpp"

namespace gpucore {

// The values are those of the public GPUCORE_POINTER_* constants.
enum class PointerKind : int32_t { ordinary = 0, device = 1, pinned = 2, registered = 3, managed = 4 };

struct PointerInfo {
  PointerKind kind = PointerKind::ordinary;
  DeviceId device;  // Without a driver for ordinary memory.
  uint32_t flags = 0;
};

// One quick driver call, which leaves out the flags and calls all pinned memory `pinned`.
PointerInfo ask_driver_about(const cu::Driver& driver, uint64_t address);

// Refuses a range that is not this device's memory, managed memory or, if `may_be_mapped`, pinned memory.
void check_device_memory(Device& device, uint64_t address, uint64_t size, bool may_be_mapped);

PointerInfo pointer_info(uint64_t address);

}  // namespace gpucore
