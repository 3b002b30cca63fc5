#include "core/runtime/thread_device.hpp"

#include "core/driver/result.hpp"
#include "core/runtime/context.hpp"

namespace gpucore {
namespace {

// Each driver has a stack of its own. This one says whose to pop, and keeps the pushed contexts alive.
std::vector<std::shared_ptr<Context>>& pushed_contexts() {
  thread_local std::vector<std::shared_ptr<Context>> contexts;
  return contexts;
}

thread_local const cu::Driver* driver_last_set = nullptr;

}  // namespace

std::optional<DeviceId> thread_device() {
  const cu::Driver* driver =
      pushed_contexts().empty() ? driver_last_set : &pushed_contexts().back()->device().driver();
  if (driver == nullptr) {
    if (device_count() == 0) return std::nullopt;
    driver = &default_driver();
  }
  cu::Context current = nullptr;
  cu::check(*driver, driver->cuCtxGetCurrent(&current), "reading the thread's device");
  if (current == nullptr) return std::nullopt;
  DeviceId id{driver};
  cu::check(*driver, driver->cuCtxGetDevice(&id.ordinal), "reading the thread's device");
  return id;
}

void set_thread_device(DeviceId id) {
  const auto context = Context::open(id);
  context->device().check(id.driver->cuCtxSetCurrent(context->device().native()),
                          "setting the thread's device");
  driver_last_set = id.driver;
}

void clear_thread_device() {
  if (!pushed_contexts().empty()) refuse("this thread has pushed a device; pop it to go back to none");
  for (const cu::Driver* driver : started_drivers()) {
    // Other libraries may have stacked several.
    for (cu::Context current = nullptr;;) {
      cu::check(*driver, driver->cuCtxGetCurrent(&current), "reading the thread's device");
      if (current == nullptr) break;
      cu::check(*driver, driver->cuCtxPopCurrent(&current), "clearing the thread's device");
    }
  }
  driver_last_set = nullptr;
}

void push_thread_device(DeviceId id) {
  auto context = Context::open(id);
  pushed_contexts().reserve(pushed_contexts().size() + 1);
  context->device().check(id.driver->cuCtxPushCurrent(context->device().native()),
                          "setting the thread's device");
  pushed_contexts().push_back(std::move(context));
}

void pop_thread_device() {
  if (pushed_contexts().empty()) refuse("this thread has pushed no device");
  const auto context = std::move(pushed_contexts().back());
  pushed_contexts().pop_back();
  cu::Context popped = nullptr;
  context->device().check(context->device().driver().cuCtxPopCurrent(&popped),
                          "restoring the thread's device");
}

}  // namespace gpucore
