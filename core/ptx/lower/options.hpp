#pragma once

#include <string_view>

namespace gpucore::ptx {

class Decoder;
using Decode = void (*)(Decoder&);

struct LoweringOptions {
  // The instruction set. It gives null for an opcode that it lacks.
  Decode (*find_decoder)(std::string_view opcode);
  // Whether handlers may use AVX2, FMA and F16C. It changes no result.
  bool use_avx2;
};

}  // namespace gpucore::ptx
