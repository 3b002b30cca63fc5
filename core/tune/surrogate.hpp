// A model of how good the untried candidates are: Gaussian-process regression over a space's points.
#pragma once

#include <vector>

#include "core/tune/space.hpp"

namespace gpucore::tune {

class Surrogate {
 public:
  struct Observation {
    const Point* point;  // Outlives the model.
    double score;        // Lower is better. Scores have a mean near 0 and a deviation near 1.
  };

  struct Belief {
    double mean = 0;
    double deviation = 0;
  };

  // Learns from the observations how much each axis matters.
  Surrogate(const Space& space, const std::vector<Observation>& observations);

  Belief predict(const Point& point) const;

  // Takes one more observation into account, without learning anew.
  void add(Observation observation);

 private:
  double fit(const std::vector<Observation>& observations);
  double similarity(const Point& a, const Point& b) const;
  std::vector<double> project(const Point& point) const;

  struct Axis {
    double step = 0;  // The distance between neighbouring values. The whole axis is 1 long.
    bool is_ordered = true;
    double weight = 1;
  };

  std::vector<Axis> axes_;
  std::vector<const Point*> points_;
  std::vector<std::vector<double>> factor_;  // The rows of the covariance's Cholesky factor, L.
  std::vector<double> whitened_;             // L^-1 times the scores.
};

// By how much a candidate can be expected to beat `best`, counting any worse result as 0.
double expected_improvement(Surrogate::Belief belief, double best);

}  // namespace gpucore::tune
