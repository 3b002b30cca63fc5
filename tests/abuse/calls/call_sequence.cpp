#include <stdexcept>

#include "tests/abuse/calls/stage.hpp"

namespace gpucore::test {

void run_call_sequence(const uint8_t* bytes, size_t size) {
  constexpr int kMostCalls = 200;
  const uint8_t* const end = bytes + size;
  const auto next = [&]() -> size_t { return bytes == end ? 0 : *bytes++; };

  const uint64_t objects = driver_objects();
  {
    Stage stage;
    const char* lazy = next() % 2 == 0 ? "0" : "1";
    gpucore_error_release(gpucore_setting_set("GPUCORE_CPU_LAZY", lazy));
    for (int made = 0; made < kMostCalls && bytes != end; ++made) {
      const ApiCall& call = api_calls()[next() % api_calls().size()];
      // One would empty the cache that every run relies on, and the other takes long by design.
      if (call.name == "gpucore_compiler_clear_cache" || call.name == "gpucore_tuning_run") continue;
      std::vector<Choice> arguments;
      for (size_t index = 0; index < call.parameters.size(); ++index) {
        // Most arguments are good, or few calls would get past their checks.
        const std::vector<Choice> choices = stage.choices(call, index);
        const size_t draw = next();
        arguments.push_back(choices[draw < 176 ? 0 : (draw - 176) % choices.size()]);
      }
      const Outcome outcome = stage.perform(call, arguments);
      if (outcome.kind == GPUCORE_ERROR_INTERNAL || outcome.kind == GPUCORE_ERROR_TIMEOUT) {
        throw std::runtime_error(call.name + ": " + outcome.message);
      }
    }
  }
  require_no_leak(objects);
}

}  // namespace gpucore::test
