// Any bytes as an image; and as the payload of a saved module, since no mutation gets past the checksum.
#include <cstdint>
#include <cstdlib>

#include "core/compile/image/saved_module.hpp"
#include "core/compile/program.hpp"
#include "core/support/error.hpp"

namespace {

void read_image(std::string_view bytes) {
  std::shared_ptr<const gpucore::Program> program;
  try {
    program = gpucore::read_program(bytes);
  } catch (const gpucore::Error&) {
    return;
  }
  // Whatever loads can be listed, searched, saved and loaded again.
  gpucore::attempt([&] { program->kernel("shift<float>(float*, char, float4)"); });
  const auto again = gpucore::read_program(gpucore::save_program(*program));
  if (gpucore::join(again->kernels) != gpucore::join(program->kernels)) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  read_image(bytes);
  read_image(gpucore::kSavedModule.seal(bytes));
  return 0;
}
