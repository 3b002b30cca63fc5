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

// Whether a name is like those of the toolkit's headers.
bool is_cuda_header(std::string_view name);

// The header that has a name which nvcc makes visible unasked, such as INFINITY, INT_MAX or uint. Empty for
// other names.
std::string_view implied_header_for(std::string_view name);

}  // namespace gpucore
