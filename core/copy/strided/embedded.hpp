// The built-in kernels, as they are embedded in the library.
#pragma once

#include <string>
#include <string_view>

#include "core/copy/strided/kernel_launch.hpp"

namespace gpucore {

// Source that needs no header, and has this one entry point.
std::string builtin_source(BuiltinKernel kernel);

// All entry points, for the architectures that the build chose. Empty where it had no nvcc.
std::string_view builtin_fatbin() noexcept;

}  // namespace gpucore
