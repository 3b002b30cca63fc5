// Many threads of mixed work, every result checked, and memory flat. GPUCORE_SOAK_SECONDS=300 makes it a long
// one.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "tests/abuse/failing_new.hpp"
#include "tests/api/fixture/mixed_work.hpp"

namespace gpucore::test {
namespace {

constexpr uint32_t kThreads = 32;
constexpr int kStepsPerRound = std::max(150 / kSlowdown, 15);

// What is held between two rounds, when no work is under way.
struct Footprint {
  uint64_t resident;
  int64_t allocations;
  uint64_t pinned;
  uint64_t device;
};

class SoakTest : public DeviceTest {
 protected:
  Footprint run_round(uint32_t round) {
    std::vector<std::thread> threads;
    for (uint32_t seed = round * kThreads; seed < (round + 1) * kThreads; ++seed) {
      threads.emplace_back([this, seed] {
        EXPECT_NO_THROW({
          MixedWork work(*this, seed, 300'000);
          for (int step = 0; step < kStepsPerRound; ++step) work.step();
          work.finish();
        });
      });
    }
    for (std::thread& thread : threads) thread.join();
    settle();

    Pool pool;
    gpucore_context_info held{sizeof held};
    must(gpucore_context_get_pool(context, pool.out()));
    must(gpucore_context_get_info(context, &held));
    const gpucore_pool_stats device = stats_of(pool);
    const gpucore_pool_stats pinned = stats_of(pinned_pool());
    EXPECT_EQ(device.used + pinned.used, 0U);
    return {resident_bytes(), live_allocations(), pinned.reserved + held.staging_memory, device.reserved};
  }
};

TEST_F(SoakTest, MixedWorkStaysRightAndMemoryStaysFlat) {
  const char* asked = std::getenv("GPUCORE_SOAK_SECONDS");
  const auto end =
      std::chrono::steady_clock::now() + std::chrono::seconds(asked != nullptr ? std::atoi(asked) : 3);
  std::vector<Footprint> rounds;
  while ((rounds.size() < 4 || std::chrono::steady_clock::now() < end) && !HasFailure()) {
    renew_watchdog();
    rounds.push_back(run_round(static_cast<uint32_t>(rounds.size())));
  }
  if (HasFailure()) return;

  // Pools keep their peak, which depends on how the threads happen to overlap. A leak grows without bound.
  const auto expect_flat = [&]<class T>(const char* name, T Footprint::*field, uint64_t slack) {
    const auto by_field = [&](const Footprint& left, const Footprint& right) {
      return left.*field < right.*field;
    };
    const auto early = static_cast<uint64_t>(
        *std::max_element(rounds.begin(), rounds.begin() + std::ssize(rounds) / 2, by_field).*field);
    const auto last = static_cast<uint64_t>(rounds.back().*field);
    std::printf("%s: at most %lu in the first half, and %lu at the end\n", name, early, last);
    EXPECT_LE(last, early + early / 4 + slack) << name;
  };
  std::printf("%zu steps on %u threads\n", rounds.size() * kThreads * kStepsPerRound, kThreads);
  expect_flat("resident bytes", &Footprint::resident, 128 * kMiB);
  expect_flat("host allocations", &Footprint::allocations, 1000);
  expect_flat("pinned bytes", &Footprint::pinned, 64 * kMiB);
  expect_flat("device bytes", &Footprint::device, 64 * kMiB);
}

}  // namespace
}  // namespace gpucore::test
