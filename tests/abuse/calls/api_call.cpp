#include "tests/abuse/calls/api_call.hpp"

#include <cstring>
#include <stdexcept>
#include <utility>

namespace gpucore::test {
namespace {

template <class T>
T unpack(uint64_t word) {
  static_assert(sizeof(T) <= sizeof word);
  T value;
  std::memcpy(&value, &word, sizeof value);
  return value;
}

template <class... Types>
gpucore_error* invoke(gpucore_error* (*function)(Types...), [[maybe_unused]] const uint64_t* arguments) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return function(unpack<Types>(arguments[kIndex])...);
  }
  (std::index_sequence_for<Types...>());
}

}  // namespace

const std::vector<ApiCall>& api_calls() {
  static const std::vector<ApiCall> calls{
#define API_CALL(name, ...) {#name, {__VA_ARGS__}, [](const uint64_t* words) { return invoke(name, words); }},
#include "tests/abuse/calls/api_calls.inc"
  };
  return calls;
}

const ApiCall& api_call(std::string_view name) {
  for (const ApiCall& call : api_calls()) {
    if (call.name == name) return call;
  }
  throw std::runtime_error("the headers do not declare " + std::string(name));
}

}  // namespace gpucore::test
