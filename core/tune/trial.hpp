#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "core/tune/estimate.hpp"
#include "core/tune/job.hpp"

namespace gpucore::tune {

// The values are those of the public GPUCORE_TRIAL_* constants.
enum class TrialStatus : int32_t { measured, compile_failed, launch_failed, wrong, faulted, hung, crashed };

// What came of trying a candidate.
struct Outcome {
  TrialStatus status = TrialStatus::measured;
  std::string message;
  uint32_t samples = 0;
  Estimate milliseconds;
  Estimate joules;  // 0 where it was not measured.
  double watts = 0;
};

struct Trial : Outcome {
  Point point;
};

// A trial never moves, so its message can be lent out while more are added.
using Trials = std::deque<Trial>;

}  // namespace gpucore::tune
