#pragma once

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "core/support/error.hpp"
#include "core/tune/job.hpp"

namespace gpucore::tune {

// Passes if the action throws an Error of this kind whose message holds `words`.
template <class Action>
testing::AssertionResult fails_with(Action&& action, std::string_view words,
                                    ErrorKind kind = ErrorKind::argument) {
  try {
    action();
  } catch (const Error& error) {
    const bool matches =
        error.kind() == kind && std::string_view(error.what()).find(words) != std::string::npos;
    return testing::AssertionResult(matches)
           << "kind " << static_cast<int>(error.kind()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "it did not fail";
}

inline Tunable counting(std::string name, int count, bool is_macro = true) {
  Tunable parameter{std::move(name), {}, is_macro};
  for (int value = 0; value < count; ++value) parameter.values.push_back(text(value));
  return parameter;
}

inline Job job_of(std::vector<Tunable> parameters, std::vector<std::string> constraints = {},
                  std::vector<uint32_t> sm_counts = {132}) {
  return {{}, "kernel", std::move(parameters), std::move(sm_counts), std::move(constraints), {"1", "32"}};
}

}  // namespace gpucore::tune
