// Sequences of calls to the C API, on CPU devices. An exception is a finding.
#include "tests/abuse/calls/stage.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  gpucore::test::run_call_sequence(bytes, size);
  return 0;
}
