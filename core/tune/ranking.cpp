#include "core/tune/ranking.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace gpucore::tune {
namespace {

// SM counts ascend, so their indices order them too.
uint32_t sm_order(const Trial& trial) { return trial.point.back(); }

void mark_front(const Trials& trials, std::vector<size_t> order, std::vector<Standing>& standings) {
  const auto figures = [&](size_t i) {
    return std::pair(trials[i].milliseconds.value, trials[i].joules.value);
  };
  std::erase_if(order, [&](size_t i) { return trials[i].joules.value <= 0; });
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return figures(a) < figures(b); });
  std::pair thriftiest(0.0, std::numeric_limits<double>::infinity());
  for (const size_t i : order) {
    if (figures(i).second < thriftiest.second) thriftiest = figures(i);
    standings[i].is_on_front = figures(i) == thriftiest;
  }
}

}  // namespace

Ranking rank_trials(const Trials& trials, Aim aim) {
  Ranking ranking{{}, std::vector<Standing>(trials.size())};
  std::vector<size_t>& order = ranking.order;
  for (size_t i = 0; i < trials.size(); ++i) {
    // No kernel runs on no energy: a zero is a missing reading.
    const bool lacks_energy = aim.needs_energy() && trials[i].joules.value <= 0;
    if (trials[i].status == TrialStatus::measured && !lacks_energy) order.push_back(i);
  }
  if (order.empty()) return ranking;
  mark_front(trials, order, ranking.standings);

  // Each sort is stable, so time settles whatever the later ones leave equal.
  const auto sort_by = [&](auto end, auto key) {
    std::stable_sort(order.begin(), end, [&](size_t a, size_t b) { return key(trials[a]) < key(trials[b]); });
  };
  sort_by(order.end(), [](const Trial& trial) { return trial.milliseconds.value; });
  const double slowest_allowed = trials[order.front()].milliseconds.value * (1 + aim.slowdown);
  const auto too_slow = std::stable_partition(order.begin(), order.end(), [&](size_t i) {
    return !aim.bounds_slowdown() || trials[i].milliseconds.value <= slowest_allowed;
  });
  if (aim.needs_energy()) sort_by(too_slow, [](const Trial& trial) { return trial.joules.value; });
  if (aim.kind == Aim::Kind::sms_within) sort_by(too_slow, sm_order);

  const Trial& leader = trials[order.front()];
  const auto beaten = std::stable_partition(order.begin(), too_slow, [&](size_t i) {
    const Trial& trial = trials[i];
    if (aim.needs_energy()) return indistinguishable(trial.joules, leader.joules);
    if (aim.kind == Aim::Kind::sms_within && sm_order(trial) != sm_order(leader)) return false;
    return indistinguishable(trial.milliseconds, leader.milliseconds);
  });
  sort_by(beaten, sm_order);

  for (auto place = order.begin(); place != order.end(); ++place) {
    ranking.standings[*place].rank = place - order.begin();
    ranking.standings[*place].is_tied = place < beaten;
  }
  return ranking;
}

}  // namespace gpucore::tune
