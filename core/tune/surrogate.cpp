#include "core/tune/surrogate.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace gpucore::tune {
namespace {

// The share of the scores' variance that no smooth model explains: timing noise, and cliffs such as spills.
constexpr double kRoughness = 0.02;
constexpr double kAxisWeights[] = {0.2, 0.5, 1, 2, 4};

double dot(const std::vector<double>& shorter, const std::vector<double>& longer) {
  return std::inner_product(shorter.begin(), shorter.end(), longer.begin(), 0.0);
}

}  // namespace

Surrogate::Surrogate(const Space& space, const std::vector<Observation>& observations) {
  for (size_t axis = 0; axis < space.axis_count(); ++axis) {
    const std::vector<Value>& values = space.values(axis);
    const bool is_ordered = !std::holds_alternative<std::string>(values.front());
    axes_.push_back({values.size() > 1 ? 1 / static_cast<double>(values.size() - 1) : 0, is_ordered});
  }
  // One pass of coordinate ascent. A finer fit would only learn the noise of so few observations.
  double best = fit(observations);
  for (Axis& axis : axes_) {
    if (axis.step == 0) continue;
    double chosen = axis.weight;
    for (const double weight : kAxisWeights) {
      axis.weight = weight;
      if (const double evidence = fit(observations); evidence > best) {
        best = evidence;
        chosen = weight;
      }
    }
    axis.weight = chosen;
  }
  fit(observations);
}

Surrogate::Belief Surrogate::predict(const Point& point) const {
  const std::vector<double> projection = project(point);
  return {dot(projection, whitened_), std::sqrt(std::max(0.0, 1 - dot(projection, projection)) + kRoughness)};
}

// A new observation adds one row to the factor, and leaves the others as they are.
void Surrogate::add(Observation observation) {
  std::vector<double> row = project(*observation.point);
  const double pivot = std::sqrt(std::max(0.0, 1 - dot(row, row)) + kRoughness);
  whitened_.push_back((observation.score - dot(row, whitened_)) / pivot);
  row.push_back(pivot);
  factor_.push_back(std::move(row));
  points_.push_back(observation.point);
}

// Returns the log of the evidence for the present weights, under a prior that favours 1.
double Surrogate::fit(const std::vector<Observation>& observations) {
  points_.clear();
  factor_.clear();
  whitened_.clear();
  for (const Observation& observation : observations) add(observation);
  double evidence = -dot(whitened_, whitened_) / 2;
  for (const auto& row : factor_) evidence -= std::log(row.back());
  for (const Axis& axis : axes_) evidence -= std::pow(std::log(axis.weight), 2) / 2;
  return evidence;
}

// The Matérn kernel of order 3/2, which suits functions that are not very smooth.
double Surrogate::similarity(const Point& a, const Point& b) const {
  double squared = 0;
  for (size_t i = 0; i < axes_.size(); ++i) {
    if (a[i] == b[i]) continue;
    const Axis& axis = axes_[i];
    const double gap = axis.weight * (axis.is_ordered ? axis.step * (static_cast<double>(a[i]) - b[i]) : 1);
    squared += gap * gap;
  }
  const double distance = std::sqrt(3 * squared);
  return (1 + distance) * std::exp(-distance);
}

// L^-1 times the point's similarities to those observed.
std::vector<double> Surrogate::project(const Point& point) const {
  std::vector<double> projection;
  projection.reserve(points_.size() + 1);
  for (size_t i = 0; i < points_.size(); ++i) {
    projection.push_back((similarity(point, *points_[i]) - dot(projection, factor_[i])) / factor_[i].back());
  }
  return projection;
}

double expected_improvement(Surrogate::Belief belief, double best) {
  const double z = (best - belief.mean) / belief.deviation;
  const double share_below = std::erfc(-z / std::numbers::sqrt2) / 2;
  const double density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
  return belief.deviation * (z * share_below + density);
}

}  // namespace gpucore::tune
