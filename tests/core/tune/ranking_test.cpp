#include "core/tune/ranking.hpp"

#include <numeric>

#include "tests/core/tune/fixtures.hpp"

namespace gpucore::tune {
namespace {

using Order = std::vector<size_t>;

Trial measured_on(uint32_t sm_index, double milliseconds, double joules = 0, double spread = 0) {
  return {{.milliseconds = {milliseconds, spread}, .joules = {joules, spread}}, {sm_index}};
}

// A bandwidth-bound kernel on ever more SMs.
Trials sweep() {
  return {measured_on(0, 2.75, 0.69), measured_on(1, 0.80, 0.36), measured_on(2, 0.72, 0.38),
          measured_on(3, 0.715, 0.37), measured_on(4, 0.71, 0.39)};
}

TEST(Estimate, IsTheMedianAndShrugsOffAnOutlier) {
  EXPECT_EQ(estimate_median({3}).value, 3);
  EXPECT_EQ(estimate_median({4, 1, 2, 3}).value, 2.5);
  EXPECT_DOUBLE_EQ(estimate_median({99, 100, 100, 100, 101}).spread, 0.01);
  EXPECT_EQ(estimate_median({5, 5, 5, 5, 500, 5, 5, 5, 5, 5}).spread, 0);

  // The textbook interval for 100 samples runs from the 40th to the 61st.
  std::vector<double> samples(100);
  std::iota(samples.begin(), samples.end(), 1);
  EXPECT_DOUBLE_EQ(estimate_median(samples).spread, (61 - 40) / 2.0 / 50.5);
}

TEST(Ranking, FollowsEachAim) {
  EXPECT_EQ(rank_trials(sweep(), {Aim::Kind::time}).order, (Order{4, 3, 2, 1, 0}));
  EXPECT_EQ(rank_trials(sweep(), {Aim::Kind::energy}).order, (Order{1, 3, 2, 4, 0}));
  EXPECT_EQ(rank_trials(sweep(), {Aim::Kind::energy_within, 0.03}).order, (Order{3, 2, 4, 1, 0}));
  EXPECT_EQ(rank_trials(sweep(), {Aim::Kind::sms_within, 0.03}).order, (Order{2, 3, 4, 1, 0}));
  EXPECT_EQ(rank_trials(sweep(), {Aim::Kind::sms_within, 0}).order.front(), 4U);
}

TEST(Ranking, KeepsTheWinnerWithinTheSlowdownHoweverNoisyTheTimes) {
  const Trials trials{measured_on(2, 1, 9, 0.025), measured_on(1, 1.009, 7, 0.025),
                      measured_on(0, 1.04, 5, 0.025)};
  for (const Aim::Kind kind : {Aim::Kind::sms_within, Aim::Kind::energy_within}) {
    EXPECT_EQ(rank_trials(trials, {kind, 0.01}).order, (Order{1, 0, 2}));
    EXPECT_EQ(rank_trials(trials, {kind, 0}).order, (Order{0, 1, 2}));
  }
}

TEST(Ranking, MarksTheFront) {
  std::vector<bool> front;
  for (const Standing& standing : rank_trials(sweep(), {}).standings) front.push_back(standing.is_on_front);
  EXPECT_EQ(front, (std::vector{false, true, false, true, true}));
  EXPECT_FALSE(rank_trials({measured_on(0, 1)}, {}).standings[0].is_on_front);
}

TEST(Ranking, GivesATieToFewerSms) {
  const Ranking ranking = rank_trials(
      {measured_on(2, 1.000, 0, 0.005), measured_on(1, 1.008, 0, 0.005), measured_on(0, 1.02, 0, 0.005)}, {});
  EXPECT_EQ(ranking.order, (Order{1, 0, 2}));
  EXPECT_TRUE(ranking.standings[0].is_tied);
  EXPECT_FALSE(ranking.standings[2].is_tied);
}

TEST(Ranking, LetsNoErraticTrialTieItsWayToTheTop) {
  EXPECT_EQ(rank_trials({measured_on(1, 1), measured_on(0, 1.5, 0, 0.9)}, {}).order, (Order{0, 1}));
}

TEST(Ranking, NeverLetsZeroEnergyOrAFailureWin) {
  const Trials trials{measured_on(0, 1, 0), {{TrialStatus::wrong}, {0}}, measured_on(0, 2, 5)};
  const Ranking ranking = rank_trials(trials, {Aim::Kind::energy});
  EXPECT_EQ(ranking.order, Order{2});
  EXPECT_EQ(ranking.standings[0].rank, -1);
  EXPECT_EQ(rank_trials(trials, {}).order, (Order{0, 2}));
}

}  // namespace
}  // namespace gpucore::tune
