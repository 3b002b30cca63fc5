#include "core/memory/pointer_info.hpp"

#include <array>

#include "core/driver/result.hpp"
#include "core/memory/host_memory.hpp"

namespace gpucore {

PointerInfo ask_driver_about(const cu::Driver& driver, uint64_t address) {
  cu::MemoryType type{};
  unsigned managed = 0;
  int ordinal = 0;
  std::array attributes{cu::PointerAttribute::memory_type, cu::PointerAttribute::is_managed,
                        cu::PointerAttribute::device_ordinal};
  std::array<void*, 3> values{&type, &managed, &ordinal};
  cu::check(driver,
            driver.cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(), address),
            "asking about a pointer");
  const DeviceId device{&driver, ordinal};
  if (managed != 0) return {PointerKind::managed, device};
  if (type == cu::MemoryType::device) return {PointerKind::device, device};
  if (type == cu::MemoryType::host) return {PointerKind::pinned, device};
  return {};
}

void check_device_memory(Device& device, uint64_t address, uint64_t size, bool may_be_mapped) {
  if (size == 0) return;
  // Both ends, since one range of addresses may be backed by several of the driver's allocations.
  for (const cu::Address end : {address, address + size - 1}) {
    const PointerInfo found = ask_driver_about(device.driver(), end);
    if (found.kind == PointerKind::ordinary || (found.kind == PointerKind::pinned && !may_be_mapped)) {
      refuse("the ", ByteCount{size}, " at ", Hex{address}, " are not all memory of ", device.id(),
             "; host memory is uploaded or registered instead");
    }
    if (found.kind == PointerKind::device && found.device != device.id()) {
      refuse("the memory at ", Hex{address}, " is on ", found.device, ", not on ", device.id());
    }
  }
}

PointerInfo pointer_info(uint64_t address) {
  if (address == 0 || address == UINT64_MAX) return {};
  if (const auto ours = find_host_memory(address, 1).memory)
    return {ours->kind(), ours->device().id(), ours->flags()};
  device_count();  // Starts the driver, if there is one: another library may have made this pointer.
  for (const cu::Driver* driver : started_drivers()) {
    PointerInfo info = ask_driver_about(*driver, address);
    if (info.kind == PointerKind::ordinary) continue;
    if (info.kind == PointerKind::pinned) {
      const auto device = Device::open(info.device);
      const CurrentContext current(*device);
      device->check(driver->cuMemHostGetFlags(&info.flags, reinterpret_cast<void*>(address)),
                    "reading pinned memory's flags");
    }
    return info;
  }
  return {};
}

}  // namespace gpucore
