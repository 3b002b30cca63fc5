#include "core/device/green_context.hpp"

#include <mutex>

#include "core/device/device.hpp"

namespace gpucore {

Confinement confinement_of(Device& device, cu::Stream stream) {
  constexpr std::string_view kAction = "asking for a stream's SMs";
  const cu::Driver& driver = device.driver();
  cu::GreenContext green = nullptr;
  if (driver.cuStreamGetGreenCtx != nullptr)
    device.check(driver.cuStreamGetGreenCtx(stream, &green), kAction);
  if (green == nullptr) return {};
  cu::DeviceResource sms{};
  device.check(driver.cuGreenCtxGetDevResource(green, &sms, cu::ResourceType::sm), kAction);
  return {green, sms.sm_count};
}

cu::Result call_within(const cu::Driver& driver, cu::Context context, FunctionRef<cu::Result()> call) {
  if (const cu::Result pushed = driver.cuCtxPushCurrent(context); pushed != cu::Result::success)
    return pushed;
  const cu::Result result = call();
  driver.cuCtxPopCurrent(&context);
  return result;
}

cu::Result call_within(const cu::Driver& driver, cu::GreenContext green, FunctionRef<cu::Result()> call) {
  if (green == nullptr) return call();
  static constinit std::mutex one_thread;
  const std::lock_guard lock(one_thread);
  // Streams and graph nodes name this context too, but it cannot be made current before the conversion.
  cu::Context context = nullptr;
  const cu::Result result = driver.cuCtxFromGreenCtx(&context, green);
  return result == cu::Result::success ? call_within(driver, context, call) : result;
}

}  // namespace gpucore
