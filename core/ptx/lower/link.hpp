#pragma once

#include "core/ptx/code.hpp"

namespace gpucore::ptx {

// Completes each kernel's entry from the functions that it can reach: how much shared memory and stack it
// needs, and whether it must be refused.
void link_kernels(Code& code);

}  // namespace gpucore::ptx
