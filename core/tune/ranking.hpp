// Which trials are best: by the aim, and on the front of time against energy.
#pragma once

#include <cstdint>
#include <vector>

#include "core/tune/trial.hpp"

namespace gpucore::tune {

struct Aim {
  // The values are those of the public GPUCORE_AIM_* constants.
  enum class Kind : int32_t { time, energy, energy_within, sms_within };

  Kind kind = Kind::time;
  double slowdown = 0;  // For the last two: how much slower than the fastest trial the winner may be.

  bool needs_energy() const noexcept { return kind == Kind::energy || kind == Kind::energy_within; }
  bool bounds_slowdown() const noexcept { return kind == Kind::energy_within || kind == Kind::sms_within; }
};

struct Standing {
  int64_t rank = -1;  // -1 for a trial that cannot win.
  bool is_tied = false;
  bool is_on_front = false;
};

struct Ranking {
  std::vector<size_t> order;        // The trials that can win, best first.
  std::vector<Standing> standings;  // Of every trial.
};

// Among trials within the noise of the best, the one on the fewest SMs wins. Noise never widens a slowdown.
Ranking rank_trials(const Trials& trials, Aim aim);

}  // namespace gpucore::tune
