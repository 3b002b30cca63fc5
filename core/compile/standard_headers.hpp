// The headers that every compile can include: stand-ins for the standard ones, which NVRTC lacks, and ours.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpucore {

struct BuiltInHeader {
  std::string name;
  std::string text;
};

const std::vector<BuiltInHeader>& built_in_headers();
bool is_built_in_header(std::string_view name);

// The built-in header that includes all that nvcc makes visible unasked, such as INFINITY, INT_MAX and uint.
inline constexpr std::string_view kImplicitHeader = "gpucore/implicit.cuh";

// Whether that header, or one that it includes, has this name in it.
bool is_implicitly_declared(std::string_view name);

}  // namespace gpucore
