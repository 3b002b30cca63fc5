// NVIDIA's management library, for its energy and power readings. Nothing here changes a setting.
#pragma once

#include <optional>
#include <string>

namespace gpucore::nvml {

using Result = int;
using Device = struct DeviceRecord*;

constexpr Result kSuccess = 0;
constexpr Result kNotSupported = 3;

struct Library {
  Result (*find_by_uuid)(const char* uuid, Device* device) = nullptr;
  Result (*total_energy)(Device device, unsigned long long* millijoules) = nullptr;
  Result (*power)(Device device, unsigned* milliwatts) = nullptr;
  const char* (*describe)(Result result) = nullptr;
};

// Opened and initialised at first need. Throws "unavailable" with the cause.
const Library& library();

// One card. NVML ignores CUDA_VISIBLE_DEVICES and numbers the cards in its own way, so only the UUID is safe.
class Card {
 public:
  Card(const Library& library, const std::string& uuid);

  // Since the driver was loaded. Each gives nothing if the card has no such sensor.
  std::optional<double> joules() const;
  std::optional<double> watts() const;

 private:
  bool has_reading(Result result) const;

  const Library* library_;
  Device device_ = nullptr;
};

}  // namespace gpucore::nvml
