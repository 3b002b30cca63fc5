#include "core/device/catalog.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "core/cpu/cpu_driver.hpp"
#include "core/driver/result.hpp"
#include "core/support/digits.hpp"
#include "core/support/error.hpp"
#include "core/support/settings.hpp"

namespace gpucore {
namespace {

constexpr int32_t kFirstCpuDevice = 65536;

std::string lower_case(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::optional<int> parse_index(std::string_view digits) {
  const auto index = whole_text_as<int>(digits);
  return index >= 0 ? index : std::nullopt;
}

bool indexes_count_cpu_devices() {
  return lower_case(setting_text(Setting::device).value_or("")).starts_with("cpu");
}

int count_devices(const cu::Driver& driver) {
  int count = 0;
  cu::check(driver, driver.cuDeviceGetCount(&count), "counting the devices");
  return count;
}

DeviceId device_at(const cu::Driver& driver, int ordinal) {
  const DeviceId device{&driver, ordinal};
  const int count = count_devices(driver);
  if (ordinal < 0 || ordinal >= count) {
    fail(count == 0 ? ErrorKind::unavailable : ErrorKind::argument, "there is no ", device, ": there ",
         count == 1 ? "is " : "are ", count, ", counted from 0");
  }
  return device;
}

DeviceId device_with_uuid(const std::string& start) {
  const cu::Driver& driver = default_driver();
  std::vector<std::string> known;
  std::vector<DeviceId> matches;
  for (int ordinal = 0, count = count_devices(driver); ordinal < count; ++ordinal) {
    const DeviceId device{&driver, ordinal};
    known.push_back(device.uuid());
    // A MIG instance goes by "MIG-" and the same digits.
    if (std::string_view(known.back()).substr(4).starts_with(start.substr(4))) matches.push_back(device);
  }
  if (matches.size() != 1) {
    refuse(matches.empty() ? "no device has" : "several devices have", " that UUID; there are ", join(known));
  }
  return matches.front();
}

}  // namespace

int32_t DeviceId::number() const { return is_cpu() && !indexes_count_cpu_devices() ? key() : ordinal; }

bool DeviceId::is_cpu() const noexcept { return driver->first_device_id == kFirstCpuDevice; }

int DeviceId::attribute(cu::DeviceAttribute attribute) const {
  int value = 0;
  const cu::Result result = driver->cuDeviceGetAttribute(&value, attribute, ordinal);
  if (result == cu::Result::invalid_value) {
    refuse(*this, " has no attribute ", static_cast<int>(attribute), "; use a CU_DEVICE_ATTRIBUTE_* value");
  }
  cu::check(*driver, result, "reading a device's attribute");
  return value;
}

int DeviceId::architecture() const {
  return 10 * attribute(cu::DeviceAttribute::compute_capability_major) +
         attribute(cu::DeviceAttribute::compute_capability_minor);
}

uint64_t DeviceId::memory() const {
  size_t bytes = 0;
  cu::check(*driver, driver->cuDeviceTotalMem(&bytes, ordinal), "reading a device's memory size");
  return bytes;
}

std::string DeviceId::name() const {
  std::array<char, 256> name{};
  cu::check(*driver, driver->cuDeviceGetName(name.data(), name.size() - 1, ordinal),
            "reading a device's name");
  return name.data();
}

std::string DeviceId::uuid() const {
  cu::Uuid uuid{};
  cu::check(*driver, driver->cuDeviceGetUuid(&uuid, ordinal), "reading a device's UUID");
  std::string written = "GPU";
  for (int index = 0; index < 16; ++index) {
    if (index == 0 || index == 4 || index == 6 || index == 8 || index == 10) written += '-';
    written += "0123456789abcdef"[uuid.bytes[index] >> 4];
    written += "0123456789abcdef"[uuid.bytes[index] & 15];
  }
  return written;
}

void append_text(std::string& out, DeviceId device) {
  out += text("device ", device.is_cpu() ? "cpu:" : "", device.ordinal);
}

const cu::Driver& default_driver() {
  return indexes_count_cpu_devices() ? cpu_driver() : cu::nvidia_driver();
}

std::vector<const cu::Driver*> started_drivers() {
  std::vector drivers{cu::nvidia_driver_if_started(), cpu_driver_if_started()};
  std::erase(drivers, nullptr);
  return drivers;
}

int device_count() {
  try {
    return count_devices(default_driver());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
    return 0;
  }
}

DeviceId resolve_device(int32_t number) {
  if (number >= kFirstCpuDevice) return device_at(cpu_driver(), number - kFirstCpuDevice);
  if (number >= 0) return device_at(default_driver(), number);
  if (number != kDefaultDevice) refuse("there is no device ", number, "; devices are counted from 0");
  const auto name = setting_text(Setting::device);
  if (!name) return device_at(cu::nvidia_driver(), 0);
  try {
    return find_device(*name);
  } catch (const Error& error) {
    throw Error(error.kind(), text("GPUCORE_DEVICE is \"", *name, "\", but ", error.what()),
                error.driver_code());
  }
}

DeviceId gpu_at(int ordinal) { return device_at(cu::nvidia_driver(), ordinal); }

DeviceId find_device(std::string_view name) {
  const std::string lower = lower_case(name);
  if (lower == "cpu") return device_at(cpu_driver(), 0);
  if (lower.starts_with("gpu-") || lower.starts_with("mig-")) return device_with_uuid(lower);
  if (lower == "cuda") {
    cu::Device current = 0;  // Stays 0 on a thread that has no context.
    default_driver().cuCtxGetDevice(&current);
    return device_at(default_driver(), current);
  }
  const bool on_cpu = lower.starts_with("cpu:");
  const auto index = parse_index(
      std::string_view(lower).substr(on_cpu || lower.starts_with("cuda:") ? lower.find(':') + 1 : 0));
  if (!index)
    refuse("\"", name,
           "\" names no device; use an index, \"cuda:N\", a UUID (GPU-...), \"cpu\" or \"cpu:N\"");
  return device_at(on_cpu ? cpu_driver() : default_driver(), *index);
}

cu::DeviceAttribute find_attribute(std::string_view name) {
  const std::string lower = lower_case(name);
  std::vector<const char*> known;
#define GPUCORE_MATCH(attribute, value)                           \
  if (lower == #attribute) return cu::DeviceAttribute::attribute; \
  known.push_back(#attribute);
  GPUCORE_DEVICE_ATTRIBUTES(GPUCORE_MATCH)
#undef GPUCORE_MATCH
  refuse("no attribute is known as \"", name, "\"; give its CU_DEVICE_ATTRIBUTE_* value, or one of ",
         join(known));
}

}  // namespace gpucore
