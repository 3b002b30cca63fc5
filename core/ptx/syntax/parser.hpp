#pragma once

#include <string_view>

#include "core/ptx/code.hpp"

namespace gpucore::ptx {

// Decodes a module's functions and variables into `code`. Throws an Error of kind compile if it is malformed.
void parse_module(std::string_view source, Code& code);

}  // namespace gpucore::ptx
