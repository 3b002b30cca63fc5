#include "core/tune/energy_meter.hpp"

#include <algorithm>
#include <cmath>

#include "core/support/error.hpp"
#include "core/support/process.hpp"

namespace gpucore::tune {
namespace {

// All in seconds.
constexpr double kUsualUpdatePeriod = 0.1;
constexpr double kCounterPollPeriod = 0.0005;
constexpr double kPowerPollPeriod = 0.01;
constexpr double kStuckCounterAfter = 1;

}  // namespace

void EnergyTrace::add(double seconds, double joules) {
  const Update update{seconds, joules};
  if (count_ == 0) {
    first_ = update;
  } else {
    latest_watts_ = (joules - last_.joules) / (seconds - last_.seconds);
  }
  last_ = update;

  // Welford's updates, as plain sums of squares would cancel.
  const auto count = static_cast<double>(++count_);
  const Update deviation{seconds - mean_.seconds, joules - mean_.joules};
  mean_ = {mean_.seconds + deviation.seconds / count, mean_.joules + deviation.joules / count};
  time_by_time_ += deviation.seconds * (seconds - mean_.seconds);
  time_by_energy_ += deviation.seconds * (joules - mean_.joules);
  energy_by_energy_ += deviation.joules * (joules - mean_.joules);
}

double EnergyTrace::joules_until(double seconds) const {
  return last_.joules - first_.joules + latest_watts_ * (seconds - last_.seconds);
}

// Single intervals scatter by a tenth or more, but an update that comes late lengthens one interval and
// shortens the next. A fit lets those errors cancel.
Estimate EnergyTrace::watts() const {
  const double slope = time_by_energy_ / time_by_time_;
  const auto freedom = static_cast<double>(count_ - 2);
  const double residual = std::max(0.0, energy_by_energy_ - slope * time_by_energy_) / freedom;
  // Student's t for 95%, to within 2% from two degrees of freedom on.
  const double student = 1.96 + 2.3 / freedom + 4.5 / (freedom * freedom);
  return {slope, student * std::sqrt(residual / time_by_time_) / slope};
}

EnergyMeter::EnergyMeter(nvml::Card card) : card_(card), thread_("gpucore-meter", [this] { follow(); }) {}

EnergyMeter::~EnergyMeter() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
}

void EnergyMeter::await_start(const Wait& wait) const {
  wait.until([&] { return trace().has_begun(); });
}

EnergyReading EnergyMeter::read(const Wait& wait) const {
  const double end = now();
  wait.until([&] { return trace().updates() > 0; });
  const std::lock_guard lock(mutex_);
  return {method_, end - trace_.began(), trace_.joules_until(end), trace_.updates()};
}

EnergyTrace EnergyMeter::trace() const {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return trace_;
}

double EnergyMeter::now() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - origin_).count();
}

void EnergyMeter::follow() noexcept {
  try {
    if (!follow_counter()) follow_power();
  } catch (const std::exception&) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
}

// Returns false if the card has no counter, or one that never moves, as some virtual GPUs do.
bool EnergyMeter::follow_counter() {
  std::optional<double> total = card_.joules();
  if (!total) return false;
  double changed_at = now();
  bool has_moved = false;
  double pause = kCounterPollPeriod;
  while (sleep(pause)) {
    const std::optional<double> reading = card_.joules();
    const double seconds = now();
    pause = kCounterPollPeriod;
    if (reading > total) {
      note(EnergyMethod::counter, seconds, *reading);
      // Polling is costly, so most of the time until the next update is slept through.
      if (has_moved) pause = 0.75 * std::min(seconds - changed_at, kUsualUpdatePeriod);
      total = reading;
      changed_at = seconds;
      has_moved = true;
    } else if (seconds - changed_at > kStuckCounterAfter) {
      if (!has_moved) return false;
      fail(ErrorKind::unavailable, "the card's energy counter has stopped; start a new meter");
    }
  }
  return true;
}

void EnergyMeter::follow_power() {
  const auto read_watts = [&] {
    const double watts = card_.watts().value_or(0);
    if (watts <= 0) fail(ErrorKind::unavailable, "this card reports neither its energy nor its power");
    return watts;
  };
  double watts = read_watts();
  double read_at = now();
  double noted_at = read_at;
  double joules = 0;
  note(EnergyMethod::sampled, read_at, joules);
  while (sleep(kPowerPollPeriod)) {
    const double next_watts = read_watts();
    const double seconds = now();
    joules += (watts + next_watts) / 2 * (seconds - read_at);
    watts = next_watts;
    read_at = seconds;
    if (seconds - noted_at >= kUsualUpdatePeriod) {
      note(EnergyMethod::sampled, seconds, joules);
      noted_at = seconds;
    }
  }
}

void EnergyMeter::note(EnergyMethod method, double seconds, double joules) {
  const std::lock_guard lock(mutex_);
  method_ = method;
  trace_.add(seconds, joules);
}

// Returns whether to go on.
bool EnergyMeter::sleep(double seconds) {
  std::unique_lock lock(mutex_);
  wake_.wait_for(lock, std::chrono::duration<double>(seconds), [&] { return stopping_; });
  return !stopping_ && !process_is_exiting();
}

}  // namespace gpucore::tune
