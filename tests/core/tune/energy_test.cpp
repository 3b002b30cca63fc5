#include <atomic>
#include <cstring>

#include "core/tune/energy_meter.hpp"
#include "tests/core/tune/fixtures.hpp"

namespace gpucore::tune {
namespace {

// Two cards that draw 100 and 250 W. A counter moves on by a joule at every third reading.
struct MockCard {
  const char* uuid;
  unsigned milliwatts;
  std::atomic<unsigned> readings = 0;
};

nvml::Library mock_nvml() {
  static MockCard cards[] = {{"GPU-first", 100'000}, {"GPU-second", 250'000}};
  return {
      [](const char* uuid, nvml::Device* device) {
        for (MockCard& card : cards) {
          *device = reinterpret_cast<nvml::Device>(&card);
          if (std::strcmp(uuid, card.uuid) == 0) return nvml::kSuccess;
        }
        return 6;
      },
      [](nvml::Device device, unsigned long long* millijoules) {
        *millijoules = 1000ULL * (reinterpret_cast<MockCard*>(device)->readings++ / 3);
        return nvml::kSuccess;
      },
      [](nvml::Device device, unsigned* milliwatts) {
        *milliwatts = reinterpret_cast<MockCard*>(device)->milliwatts;
        return nvml::kSuccess;
      },
      [](nvml::Result) { return "Not Found"; },
  };
}

EnergyReading metered(const nvml::Library& library) {
  const EnergyMeter meter(nvml::Card(library, "GPU-second"));
  meter.await_start({});
  Wait().until([&] { return meter.trace().updates() > 0; });
  return meter.read({});
}

TEST(EnergyTrace, MeasuresFromUpdateToUpdateAndExtendsTheLastInterval) {
  EnergyTrace trace;
  trace.add(5.0, 1000);
  EXPECT_EQ(trace.updates(), 0U);
  trace.add(5.1, 1030);
  trace.add(5.2, 1070);
  EXPECT_EQ(trace.updates(), 2U);
  EXPECT_NEAR(trace.watts().value, 350, 1e-9);
  EXPECT_NEAR(trace.joules_until(5.25), 90, 1e-9);
  EXPECT_NEAR(trace.joules_until(5.15), 50, 1e-9);
}

TEST(EnergyTrace, SeesThroughUpdatesThatAreNoticedLate) {
  EnergyTrace trace;
  for (int update = 0; update <= 10; ++update) {
    trace.add(1e5 + 0.1 * update + (update % 2 == 1 ? 0.013 : 0), 1e9 + 50 * update);
  }
  // Every interval is off by 13%. The figures are those of scipy.stats.linregress and scipy.stats.t.
  EXPECT_NEAR(trace.watts().value, 499.791, 1e-3);
  EXPECT_NEAR(trace.watts().spread, 0.0154, 2e-4);
}

TEST(Nvml, FindsACardByItsUuid) {
  const nvml::Library library = mock_nvml();
  EXPECT_EQ(nvml::Card(library, "GPU-second").watts(), 250);
  EXPECT_TRUE(
      fails_with([&] { nvml::Card(library, "GPU-third"); }, "GPU-third: Not Found", ErrorKind::unavailable));
}

TEST(EnergyMeter, CountsOnlyReadingsThatChanged) {
  const nvml::Library library = mock_nvml();
  const EnergyMeter meter(nvml::Card(library, "GPU-first"));
  Wait().until([&] { return meter.trace().updates() >= 5; });
  const EnergyReading reading = meter.read({});
  EXPECT_EQ(reading.method, EnergyMethod::counter);
  EXPECT_GT(reading.joules, 4);
}

TEST(EnergyMeter, SamplesPowerWhereTheCounterIsMissingOrStuck) {
  nvml::Library library = mock_nvml();
  const decltype(library.total_energy) counters[] = {
      nullptr,
      [](nvml::Device, unsigned long long*) { return nvml::kNotSupported; },
      [](nvml::Device, unsigned long long*) { return nvml::kSuccess; },
  };
  for (const auto counter : counters) {
    library.total_energy = counter;
    const EnergyReading reading = metered(library);
    EXPECT_EQ(reading.method, EnergyMethod::sampled);
    EXPECT_NEAR(reading.joules / reading.seconds, 250, 1e-6);
  }
}

TEST(EnergyMeter, IsUnavailableRatherThanZero) {
  nvml::Library library = mock_nvml();
  library.total_energy = nullptr;
  library.power = [](nvml::Device, unsigned*) { return nvml::kNotSupported; };
  EXPECT_TRUE(
      fails_with([&] { metered(library); }, "neither its energy nor its power", ErrorKind::unavailable));
  library.power = [](nvml::Device, unsigned*) { return nvml::kSuccess; };
  EXPECT_TRUE(
      fails_with([&] { metered(library); }, "neither its energy nor its power", ErrorKind::unavailable));
  library.power = [](nvml::Device, unsigned*) { return 15; };
  EXPECT_TRUE(fails_with([&] { metered(library); }, "cannot read the card's sensor", ErrorKind::unavailable));
}

}  // namespace
}  // namespace gpucore::tune
