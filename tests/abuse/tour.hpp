// A tour of the API in which each driver call, and each host allocation, fails in turn. A call that meets the
// failure is simply made again, so the tour must still end with the right values, and with nothing leaked.
//
// Each tour_*.cpp has the legs of one subject, and lists them with TOUR. tour_test.cpp runs them.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <ostream>
#include <stdexcept>
#include <string>
#include <utility>

#include "tests/abuse/failing_new.hpp"
#include "tests/api/fixture/foreign.hpp"

namespace gpucore::test {

constexpr const char* kSource = R"(
__device__ unsigned bias;
extern "C" __global__ void scale(unsigned* words, unsigned factor) { words[threadIdx.x] = words[threadIdx.x] * factor + bias; })";
// A call that fails may have queued its kernel already, and this one bears being run twice.
constexpr const char* kAssigningSource = R"(
extern "C" __global__ void assign(unsigned* to, const unsigned* from) { *to = *from; })";

enum class Failure { driver_call, allocation, allocation_and_the_rest_of_its_call };

// The state of one run through a leg. Only the library's calls see failing allocations.
class Tour {
 public:
  Tour(Failure failure, uint64_t number)
      : failure_(failure), allocations_left_(failure == Failure::driver_call ? 0 : number) {}

  // Returns whether the call worked. It may fail only through the injected failure.
  template <class Call>
  bool try_step(const char* text, Call call) {
    const uint64_t failed_before = allocations_failed();
    fail_allocation(allocations_left_, failure_ == Failure::allocation_and_the_rest_of_its_call);
    gpucore_error* error = call();
    allocations_left_ = stop_failing_allocations();
    if (allocations_failed() != failed_before) allocations_left_ = 0;
    if (error == nullptr) return true;

    const int32_t kind = gpucore_error_kind(error);
    const std::string report = text + std::string(": ") + gpucore_error_message(error);
    gpucore_error_release(error);
    if (std::exchange(has_failed_, true) || !was_injected())
      throw std::runtime_error("unprovoked failure of " + report);
    if (kind != GPUCORE_ERROR_OUT_OF_MEMORY &&
        (kind != GPUCORE_ERROR_DRIVER || failure_ != Failure::driver_call)) {
      throw std::runtime_error("an error of kind " + std::to_string(kind) + " from " + report);
    }
    return false;
  }

  bool was_injected() const {
    return allocations_failed() + cpu_stats().injected_failures != injected_before_;
  }

 private:
  Failure failure_;
  uint64_t allocations_left_;
  bool has_failed_ = false;
  uint64_t injected_before_ = allocations_failed() + cpu_stats().injected_failures;
};

#define TRY(call) tour.try_step(#call, [&] { return call; })
#define STEP(call) \
  while (!TRY(call)) continue
// Gives up a handle within the tour. A release has no excuse to fail.
#define RELEASE(type, owned) \
  if (!TRY(gpucore_##type##_release(owned.take()))) throw std::runtime_error("releasing a " #type " failed")

inline void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

struct Opened {
  Opened(Tour& owner, gpucore_device index = 0) : tour(owner) {
    STEP(gpucore_context_open(GPUCORE_CPU_DEVICE + index, context.out()));
    STEP(gpucore_stream_create(context, nullptr, stream.out()));
  }

  Buffer upload(const Words& words) {
    Buffer buffer;
    STEP(gpucore_stream_allocate(stream, words.size() * 4, nullptr, buffer.out()));
    STEP(gpucore_stream_upload(stream, buffer, 0, words.data(), words.size() * 4, patient()));
    return buffer;
  }

  void expect(gpucore_buffer buffer, const Words& expected) {
    // Into pinned memory, which spares most runs the cost of setting up staging.
    Pinned host;
    STEP(gpucore_pinned_allocate(context, expected.size() * 4, 0, patient(), host.handle.out(), &host.data));
    STEP(gpucore_stream_download(stream, host.data, buffer, 0, expected.size() * 4, patient()));
    require(std::equal(expected.begin(), expected.end(), host.as<uint32_t>()), "wrong values");
  }

  void load_kernel() {
    STEP(gpucore_module_compile(context, kSource, nullptr, module.out()));
    STEP(gpucore_module_get_kernel(module, "scale", kernel.out()));
  }

  // Multiplies two words.
  void scale(gpucore_stream on, gpucore_buffer buffer, uint32_t factor, uint64_t shared_bytes = 0) {
    const gpucore_launch_config config = grid_of(1, 2, shared_bytes);
    const gpucore_arg args[] = {gpucore_arg_buffer(buffer), gpucore_arg_uint(factor)};
    STEP(gpucore_stream_launch(on, kernel, &config, args, 2));
  }

  void close() {
    if (kernel.get().id != 0) RELEASE(kernel, kernel);
    if (module.get().id != 0) RELEASE(module, module);
    RELEASE(stream, stream);
    STEP(gpucore_context_synchronize(context, patient()));
    RELEASE(context, context);
  }

  Tour& tour;
  Context context;
  Stream stream;
  Module module;
  Kernel kernel;
};

// For a call whose result is an error: `STEP(kept.keep(call, kind))` fails only with one of another kind.
class KeptError {
 public:
  gpucore_error* keep(gpucore_error* error, int32_t kind) {
    if (gpucore_error_kind(error) != kind) return error;
    error_.reset(error);
    return nullptr;
  }
  gpucore_error* get() const { return error_.get(); }

 private:
  OwnedError error_{nullptr, gpucore_error_release};
};

inline void count_call(void* counter) { ++*static_cast<std::atomic<int>*>(counter); }

struct Leg {
  const char* name;
  void (*walk)(Tour&);
  uint64_t allocation_step = 1;  // More where a leg makes thousands, most of them in parsers.
};

inline void PrintTo(const Leg& leg, std::ostream* out) { *out << leg.name; }

class FailingTour : public CpuTest, public testing::WithParamInterface<Leg> {
 protected:
  // Returns whether the failure came before the leg's end.
  static bool run(Failure failure, uint64_t number);
  static void fail_each_in_turn(Failure failure);

  const Setting devices{"GPUCORE_CPU_DEVICES", "3"};
  const Setting memory{"GPUCORE_CPU_MEMORY", std::to_string(64 * kMiB)};
  const Setting lazy{"GPUCORE_CPU_LAZY", "1"};
};

#define TOUR(subject, ...)                                                     \
  INSTANTIATE_TEST_SUITE_P(subject, FailingTour, testing::Values(__VA_ARGS__), \
                           testing::PrintToStringParamName())

}  // namespace gpucore::test
