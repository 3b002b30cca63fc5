// Bare NVRTC: source in, cubin out.

#include <cuda.h>
#include <nvrtc.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "timing.hpp"

using namespace bench;

namespace {

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) throw std::runtime_error(nvrtcGetErrorString(result));
}

}  // namespace

BENCH_EXPORT compile(const char* source, const char* architecture, char* cubin, long capacity) {
  return reporting([&] {
    const std::string target = std::string("-arch=") + architecture;
    std::vector<const char*> options = {target.c_str()};
    if (CUDA_VERSION >= 12090)
      options.push_back("-no-cache");  // NVRTC's own cache only slows a first compile.
    return seconds([&] {
      nvrtcProgram program;
      size_t size;
      check(nvrtcCreateProgram(&program, source, "saxpy.cu", 0, nullptr, nullptr));
      check(nvrtcCompileProgram(program, options.size(), options.data()));
      check(nvrtcGetCUBINSize(program, &size));
      if (size > static_cast<size_t>(capacity)) throw std::length_error("the cubin does not fit");
      check(nvrtcGetCUBIN(program, cubin));
      check(nvrtcDestroyProgram(&program));
    });
  });
}
