// Every function of the public headers that returns an error, callable by a description of its parameters.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gpucore/gpucore.h"

namespace gpucore::test {

struct Parameter {
  std::string type;  // As the header spells it.
  std::string name;
};

struct ApiCall {
  std::string name;
  std::vector<Parameter> parameters;
  // Each argument is in the low bytes of a word.
  gpucore_error* (*invoke)(const uint64_t* arguments);
};

const std::vector<ApiCall>& api_calls();
const ApiCall& api_call(std::string_view name);

}  // namespace gpucore::test
