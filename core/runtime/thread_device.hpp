// The calling thread's current device, which only other CUDA libraries care about.
#pragma once

#include <optional>

#include "core/device/catalog.hpp"

namespace gpucore {

std::optional<DeviceId> thread_device();
void set_thread_device(DeviceId id);
void clear_thread_device();
void push_thread_device(DeviceId id);
void pop_thread_device();

}  // namespace gpucore
