#pragma once

#include "core/ptx/lower/draft.hpp"
#include "core/ptx/syntax/module.hpp"

namespace gpucore::ptx {

// Declares the function in the module. If it has a body, reads that from the scanner and lowers it.
void lower_function(const FunctionHead& head, Scanner& scanner, ModuleDraft& module);

}  // namespace gpucore::ptx
