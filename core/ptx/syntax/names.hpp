#pragma once

#include <string>

namespace gpucore::ptx {

// A function's or a variable's name as C++ spells it. A symbol that is not mangled is its own name.
std::string readable_name(const std::string& symbol);

}  // namespace gpucore::ptx
