#pragma once

#include <string_view>

#include "core/ptx/code.hpp"
#include "core/ptx/lower/options.hpp"

namespace gpucore::ptx {

// Lowers a module's functions and variables. Throws an Error of kind compile if the text is malformed.
Code lower_module(std::string_view source, const LoweringOptions& options);

}  // namespace gpucore::ptx
