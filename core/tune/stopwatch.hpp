// Times one launch by repeating it, and measures its energy.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "core/graph/graph.hpp"
#include "core/support/error.hpp"
#include "core/tune/energy_meter.hpp"

namespace gpucore::tune {

struct TimingSettings {
  double target_spread = 0.005;
  double timing_seconds = 0.1;
  double energy_seconds = 1;
  double launch_timeout_seconds = 30;
};

// Unlike the end of the caller's own patience, this is the candidate's fault.
class Hang : public Error {
 public:
  explicit Hang(double seconds)
      : Error(ErrorKind::timeout, text("a launch did not end within ", seconds, " s")) {}
};

// Waits for the work queued so far, or throws a Hang.
void await_launches(Stream& stream, const TimingSettings& settings, const Wait& wait);

class Stopwatch {
 public:
  // Each queues work on the stream. An empty one does nothing.
  using Step = std::function<void()>;

  struct Time {
    Estimate milliseconds;
    uint32_t samples = 0;
  };

  struct Energy {
    Estimate joules;
    double watts = 0;
  };

  Stopwatch(Stream& stream, Step launch, const TimingSettings& settings, const Wait& wait);

  // `prepare` comes before each launch, and is not timed. A device that has been idle gets a longer warm-up.
  Time time(const Step& prepare, bool after_idling);
  Energy energy(const Step& prepare, const nvml::Card& card);

 private:
  struct Sample {
    std::shared_ptr<Event> start;
    std::shared_ptr<Event> end;
    uint64_t launches = 0;
  };

  void plan_samples(const Step& prepare, double sample_milliseconds);
  void queue(const Step& prepare);
  double take();
  double next(const Step& prepare);

  Stream& stream_;
  Step launch_;
  const TimingSettings& settings_;
  const Wait& wait_;
  double rough_milliseconds_ = 0;
  std::optional<Graph> batch_;
  uint64_t repeats_ = 1;  // In each sample: of the batch if there is one, else of the launch.
  std::deque<Sample> queued_;
};

}  // namespace gpucore::tune
