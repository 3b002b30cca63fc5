// Every C function, with each of its arguments odd or bad in turn, and then in random sequences.
#include <memory>

#include "tests/abuse/calls/stage.hpp"
#include "tests/api/fixture/fixture.hpp"

namespace gpucore::test {
namespace {

void expect_verdict(Verdict verdict, const Outcome& outcome) {
  EXPECT_NE(outcome.kind, GPUCORE_ERROR_INTERNAL) << outcome.message;
  EXPECT_FALSE(outcome.kind != 0 && outcome.wrote_results) << "a failed call wrote a result";
  EXPECT_LT(outcome.message.size(), 200'000U);
  if (verdict == Verdict::either) return;
  EXPECT_EQ(outcome.kind == 0, verdict == Verdict::succeeds) << outcome.message;
  EXPECT_EQ(outcome.kind == GPUCORE_ERROR_HANDLE, verdict == Verdict::bad_handle) << outcome.message;
}

class EveryFunction : public testing::TestWithParam<std::string> {
 protected:
  EveryFunction() { set_stage(); }
  ~EveryFunction() override {
    stage.reset();
    EXPECT_NO_THROW(require_no_leak(objects));
  }

  void set_stage() {
    stage.reset();
    stage = std::make_unique<Stage>();
    stage->prepare_for(call);
  }

  std::vector<Choice> good_arguments() {
    std::vector<Choice> arguments;
    for (size_t index = 0; index < call.parameters.size(); ++index)
      arguments.push_back(stage->choices(call, index)[0]);
    return arguments;
  }

  const ApiCall& call = api_call(GetParam());
  const uint64_t objects = driver_objects();
  std::unique_ptr<Stage> stage;
};

TEST_P(EveryFunction, TakesGoodArgumentsAndRefusesBadOnes) {
  // A CPU device has no meter, so no call that needs one gets as far as its other arguments.
  const bool can_succeed = !call.name.starts_with("gpucore_meter_");
  for (size_t index = 0; index < call.parameters.size(); ++index) {
    for (size_t choice = 1; choice < stage->choices(call, index).size(); ++choice) {
      std::vector<Choice> arguments = good_arguments();
      const Choice tried = arguments[index] = stage->choices(call, index)[choice];
      if (tried.label == "another") continue;
      SCOPED_TRACE(call.parameters[index].name + " is " + tried.label);
      const Outcome outcome = stage->perform(call, arguments);
      expect_verdict(can_succeed || index == 0 ? tried.verdict : Verdict::either, outcome);
      // A kernel with a wild address may fault before its own launch has returned.
      if (outcome.kind == 0 || outcome.kind == GPUCORE_ERROR_DEVICE_FAULT) set_stage();
    }
  }
  // On the stage that the last failures have had their chance to damage.
  expect_verdict(can_succeed ? Verdict::succeeds : Verdict::either, stage->perform(call, good_arguments()));
}

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const ApiCall& call : api_calls()) names.push_back(call.name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(, EveryFunction, testing::ValuesIn(function_names()),
                         [](const auto& each) { return each.param; });

TEST(CallSequences, RandomOnesNeitherCrashNorHangNorLeak) {
  if (kSanitizers == "thread")
    GTEST_SKIP() << "random calls write to one buffer on several streams, with no wait between";
  for (uint32_t seed = 0; seed < (kSanitized ? 15 : 60); ++seed) {
    const Words words = random_words(200, seed);
    EXPECT_NO_THROW(run_call_sequence(reinterpret_cast<const uint8_t*>(words.data()), words.size() * 4))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace gpucore::test
