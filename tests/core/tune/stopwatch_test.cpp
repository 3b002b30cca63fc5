#include "core/tune/stopwatch.hpp"

#include <chrono>

#include "core/launch/launch.hpp"
#include "core/runtime/context.hpp"
#include "tests/core/tune/fixtures.hpp"

namespace gpucore::tune {
namespace {

class StopwatchTest : public testing::Test {
 protected:
  ~StopwatchTest() override { Context::shut_down({}); }

  std::shared_ptr<Kernel> idle_kernel() const {
    const CompileRequest request{.source = "__global__ void idle() {}"};
    return context_->load(Compiler({.disk_limit = 0}).compile(request, context_->device().target()))
        ->kernel("idle");
  }

  const std::shared_ptr<Context> context_ = Context::open(find_device("cpu"));
  const OwnedStream stream_ = Stream::create(context_->shared_device());
  const std::shared_ptr<Kernel> kernel_ = idle_kernel();
  Arguments arguments_{*kernel_, 0};
  TimingSettings settings_{.timing_seconds = 0.01, .energy_seconds = 0.3};
  const Wait wait_{};
  std::string steps_;
  Stopwatch stopwatch_{*stream_,
                       [this] {
                         steps_ += 'L';
                         launch(*stream_, {}, arguments_);
                       },
                       settings_, wait_};
};

TEST_F(StopwatchTest, PreparesEachLaunchAndStopsOnceTheSpreadIsSmall) {
  settings_ = {.target_spread = 1e9, .timing_seconds = 1};
  EXPECT_EQ(stopwatch_.time([&] { steps_ += 'P'; }, false).samples, 5U);
  EXPECT_TRUE(steps_.starts_with("PLPL"));
  EXPECT_EQ(steps_.find("LL"), std::string::npos);
}

TEST_F(StopwatchTest, MeasuresAShortKernelOverManyUpdatesOfASlowCounter) {
  // 250 W, counted every 100 ms.
  const nvml::Library library{
      [](const char*, nvml::Device*) { return nvml::kSuccess; },
      [](nvml::Device, unsigned long long* millijoules) {
        *millijoules = 25'000 * (Wait::Clock::now().time_since_epoch() / std::chrono::milliseconds(100));
        return nvml::kSuccess;
      },
  };
  stopwatch_.time({}, false);
  const Stopwatch::Energy energy = stopwatch_.energy({}, nvml::Card(library, "GPU-any"));
  // Wide, as a busy machine sees an update late. Charging a launch a whole update, or none, is far outside.
  EXPECT_NEAR(energy.watts, 250, 125);
  EXPECT_GT(energy.joules.value, 0);
  EXPECT_LT(energy.joules.value, 25);
}

}  // namespace
}  // namespace gpucore::tune
