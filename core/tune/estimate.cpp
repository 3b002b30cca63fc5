#include "core/tune/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace gpucore::tune {
namespace {

// Without a bound, one erratic candidate would tie with everything, and could win the tie.
constexpr double kWidestTieSpread = 0.025;

}  // namespace

Estimate estimate_median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  const size_t count = samples.size();
  const double median = (samples[(count - 1) / 2] + samples[count / 2]) / 2;

  // How many samples fall below the true median is binomial, with a deviation of sqrt(count) / 2.
  const auto n = static_cast<double>(count);
  const auto outside = static_cast<size_t>(std::max(0.0, (n - 1.96 * std::sqrt(n) - 1) / 2));
  const double width = samples[count - 1 - outside] - samples[outside];
  return {median, median > 0 ? width / 2 / median : 0};
}

bool indistinguishable(Estimate a, Estimate b) {
  const auto noise = [](Estimate figure) { return figure.value * std::min(figure.spread, kWidestTieSpread); };
  return std::abs(a.value - b.value) <= noise(a) + noise(b);
}

}  // namespace gpucore::tune
