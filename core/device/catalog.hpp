// Which devices there are, and what they are called. The one place that chooses between drivers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/driver/driver.hpp"

namespace gpucore {

constexpr int32_t kDefaultDevice = -1;
constexpr int32_t kNoDevice = -2;

// A device that exists. Asking about it opens no context.
struct DeviceId {
  const cu::Driver* driver = nullptr;
  cu::Device ordinal = 0;

  // The same whatever the settings, and no other device's.
  int32_t key() const noexcept { return driver->first_device_id + ordinal; }
  // As the public API gives it out: the index, wherever an index would find it.
  int32_t number() const;
  bool is_cpu() const noexcept;
  int attribute(cu::DeviceAttribute attribute) const;
  int architecture() const;
  uint64_t memory() const;
  std::string name() const;
  std::string uuid() const;

  bool operator==(const DeviceId&) const = default;
};

// Writes "device 0" or "device cpu:0".
void append_text(std::string& out, DeviceId device);

// The devices that an index counts. A missing driver has none.
int device_count();

// By its number in the public API, which may be kDefaultDevice.
DeviceId resolve_device(int32_t number);

// By its ordinal in CUDA, whatever the settings.
DeviceId gpu_at(int ordinal);

// By an index, which may follow "cuda:"; "cuda" for the thread's current one; a UUID or a unique start of
// one; "cpu" or "cpu:N".
DeviceId find_device(std::string_view name);

cu::DeviceAttribute find_attribute(std::string_view name);

// The driver whose devices an index counts.
const cu::Driver& default_driver();

// The drivers that the process has used so far.
std::vector<const cu::Driver*> started_drivers();

}  // namespace gpucore
