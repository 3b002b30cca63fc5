// From the public description of a tuning job to the core's.
#pragma once

#include "capi/include/gpucore/gpucore.h"
#include "core/tune/setup.hpp"

namespace gpucore::capi {

tune::TuningRequest tuning_request(const gpucore_tune_job& job, const gpucore_tune_options& options);

}  // namespace gpucore::capi
