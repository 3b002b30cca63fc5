#include "capi/conversions.hpp"
#include "core/tune/device_testbed.hpp"

using namespace gpucore;
using namespace gpucore::capi;

gpucore_error* gpucore_meter_start(gpucore_device device, const gpucore_wait_options* wait,
                                   gpucore_meter* meter) {
  return create(meter, [&] {
    const Wait patience = wait_of(wait);
    auto started = std::make_shared<tune::EnergyMeter>(tune::sensor_of(resolve_device(device)));
    started->await_start(patience);
    return started;
  });
}

gpucore_error* gpucore_meter_read(gpucore_meter meter, const gpucore_wait_options* wait,
                                  gpucore_energy* energy) {
  return guard([&] {
    write_result(energy, "energy", [&](gpucore_energy& result) {
      const tune::EnergyReading reading = find(meter)->read(wait_of(wait));
      result.method = static_cast<int32_t>(reading.method);
      result.seconds = reading.seconds;
      result.joules = reading.joules;
      result.watts = reading.joules / reading.seconds;
      result.updates = reading.updates;
    });
  });
}

gpucore_error* gpucore_meter_release(gpucore_meter meter) { return release(meter); }
