#include <thread>

#include "tests/api/fixture/mixed_work.hpp"

namespace gpucore::test {
namespace {

void expect_model_holds(const Rig& rig, uint32_t first_seed, uint32_t thread_count, int steps) {
  std::vector<std::thread> threads;
  for (uint32_t seed = first_seed; seed < first_seed + thread_count; ++seed) {
    threads.emplace_back([&, seed] {
      EXPECT_NO_THROW({
        MixedWork work(rig, seed, 300'000);
        for (int step = 0; step < steps; ++step) work.step();
        work.finish();
      });
    });
  }
  for (std::thread& thread : threads) thread.join();
}

using ModelTest = DeviceTest;

TEST_F(ModelTest, HoldsOnOneThread) { expect_model_holds(*this, 1, 1, 4000); }

TEST_F(ModelTest, HoldsOnSeveralThreads) { expect_model_holds(*this, 100, 6, 1000); }

using LazyModelTest = CpuTest;

TEST_F(LazyModelTest, HoldsWhenNoWorkRunsUnlessItIsAwaited) {
  const Setting lazy("GPUCORE_CPU_LAZY", "1");
  const Rig rig(GPUCORE_CPU_DEVICE);
  expect_model_holds(rig, 200, 1, 4000);
  expect_model_holds(rig, 300, 3, 1000);
}

}  // namespace
}  // namespace gpucore::test
