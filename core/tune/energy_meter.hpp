// The energy that a card uses over a stretch of time.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>

#include "core/driver/nvml.hpp"
#include "core/support/thread.hpp"
#include "core/support/wait.hpp"
#include "core/tune/estimate.hpp"

namespace gpucore::tune {

// The values are those of the public GPUCORE_ENERGY_* constants.
enum class EnergyMethod : int32_t { counter = 1, sampled = 2 };

// A sensor's updates. They come only every 100 ms or so: two readings taken at will could be off by a whole
// update, whereas the moment of an update can be seen far more closely.
class EnergyTrace {
 public:
  // The sensor's total changed to `joules` at this time, both counted from any origin.
  void add(double seconds, double joules);

  bool has_begun() const noexcept { return count_ > 0; }
  double began() const noexcept { return first_.seconds; }
  double seconds() const noexcept { return last_.seconds - first_.seconds; }

  // Since the first one. The rest needs at least one.
  uint64_t updates() const noexcept { return count_ > 0 ? count_ - 1 : 0; }

  // From the first update until `seconds`, taking the power to be that of the latest interval.
  double joules_until(double seconds) const;

  // The slope of the line that best fits the updates, which suits a steady load. Needs two.
  Estimate watts() const;

 private:
  struct Update {
    double seconds = 0;
    double joules = 0;
  };

  Update first_;
  Update last_;
  uint64_t count_ = 0;
  double latest_watts_ = 0;

  // The updates' means, and the sums of the products of their deviations from those.
  Update mean_;
  double time_by_time_ = 0;
  double time_by_energy_ = 0;
  double energy_by_energy_ = 0;
};

struct EnergyReading {
  EnergyMethod method = EnergyMethod::counter;
  double seconds = 0;
  double joules = 0;
  uint64_t updates = 0;
};

// Follows a card's sensor from a thread of its own, as one reading takes milliseconds. Its stretch begins at
// the sensor's first update. Any thread may use it.
class EnergyMeter {
 public:
  explicit EnergyMeter(nvml::Card card);
  ~EnergyMeter();

  void await_start(const Wait& wait) const;

  // From the start until this call. Waits only if there has been no update since the start.
  EnergyReading read(const Wait& wait) const;

  // What has been seen so far. Throws if the sensor has failed.
  EnergyTrace trace() const;

 private:
  double now() const;
  void follow() noexcept;
  bool follow_counter();
  void follow_power();
  void note(EnergyMethod method, double seconds, double joules);
  bool sleep(double seconds);

  const nvml::Card card_;
  const std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  EnergyTrace trace_;
  EnergyMethod method_ = EnergyMethod::counter;
  std::exception_ptr failure_;
  bool stopping_ = false;
  Thread thread_;
};

}  // namespace gpucore::tune
