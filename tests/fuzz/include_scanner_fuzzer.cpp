// Any bytes as a source file: decoding, the search for includes, and the outline.
#include <cstdint>
#include <cstdlib>

#include "core/compile/reflect/outline.hpp"
#include "core/compile/source/include_scanner.hpp"
#include "core/compile/source/source_text.hpp"
#include "core/support/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string source;
  if (!gpucore::attempt([&] {
        source = gpucore::decode_source({reinterpret_cast<const char*>(data), size}, "a.cu");
      })) {
    return 0;
  }
  // NVRTC silently drops whatever follows one of these bytes.
  if (source.find_first_of(std::string_view("\0\r\xFF", 3)) != std::string::npos || !source.ends_with('\n'))
    std::abort();

  size_t previous_end = 0;
  for (const auto& site : gpucore::scan_includes(source)) {
    const bool is_in_order = previous_end <= site.begin && site.begin < site.end && site.end <= source.size();
    if (!is_in_order) std::abort();
    previous_end = site.end;
  }
  for (const auto& kernel : gpucore::outline_of({source}).kernels) {
    if (kernel.name.empty()) std::abort();
  }
  return 0;
}
