#pragma once

#include <vector>

namespace gpucore::tune {

// A measured figure, and how well it is known.
struct Estimate {
  double value = 0;
  double spread = 0;  // Half the width of its 95% confidence interval, as a share of the value.
};

// The median. Its interval comes from the samples' order alone, so it assumes no distribution and a stray
// interruption does not widen it. `samples` is not empty.
Estimate estimate_median(std::vector<double> samples);

// Whether the difference is within the noise.
bool indistinguishable(Estimate a, Estimate b);

}  // namespace gpucore::tune
