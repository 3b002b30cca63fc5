#include "core/driver/nvml.hpp"

#include "core/driver/shared_library.hpp"
#include "core/support/error.hpp"

namespace gpucore::nvml {
namespace {

Library open_nvml() {
  std::string why_not;
  const auto file = SharedLibrary::open("libnvidia-ml.so.1", why_not);
  if (!file) {
    fail(ErrorKind::unavailable, "measuring energy needs NVML (", why_not,
         "); it comes with NVIDIA's driver, and a container needs the driver capability 'utility'");
  }
  Library table;
  Result (*initialise)() = nullptr;
  file->require("nvmlInit_v2", initialise);
  file->require("nvmlDeviceGetHandleByUUID", table.find_by_uuid);
  file->require("nvmlDeviceGetPowerUsage", table.power);
  file->require("nvmlErrorString", table.describe);
  file->find("nvmlDeviceGetTotalEnergyConsumption", table.total_energy);
  if (const Result result = initialise(); result != kSuccess) {
    fail(ErrorKind::unavailable, "NVML cannot start: ", table.describe(result),
         "; check that nvidia-smi works");
  }
  return table;
}

}  // namespace

const Library& library() {
  static const Library table = open_nvml();
  return table;
}

Card::Card(const Library& library, const std::string& uuid) : library_(&library) {
  if (const Result result = library.find_by_uuid(uuid.c_str(), &device_); result != kSuccess) {
    fail(ErrorKind::unavailable, "NVML does not know the card ", uuid, ": ", library.describe(result),
         "; energy can be measured only on a whole GPU, not on a MIG instance");
  }
}

std::optional<double> Card::joules() const {
  unsigned long long millijoules = 0;
  if (library_->total_energy == nullptr || !has_reading(library_->total_energy(device_, &millijoules))) {
    return std::nullopt;
  }
  return static_cast<double>(millijoules) / 1e3;
}

std::optional<double> Card::watts() const {
  unsigned milliwatts = 0;
  if (!has_reading(library_->power(device_, &milliwatts))) return std::nullopt;
  return milliwatts / 1e3;
}

bool Card::has_reading(Result result) const {
  if (result != kSuccess && result != kNotSupported) {
    fail(ErrorKind::unavailable, "NVML cannot read the card's sensor: ", library_->describe(result));
  }
  return result == kSuccess;
}

}  // namespace gpucore::nvml
