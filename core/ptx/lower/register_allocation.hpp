#pragma once

#include <vector>

#include "core/ptx/lower/draft.hpp"
#include "core/ptx/lower/flow_graph.hpp"

namespace gpucore::ptx {

// Turns the function's virtual registers into offsets in its frame, reusing those of dead ones. A sort from
// CUB names thousands of registers, which for a whole block would take many megabytes and miss every cache.
void allocate_registers(const FlowGraph& graph, const std::vector<VirtualRegister>& registers,
                        FunctionCode& function);

}  // namespace gpucore::ptx
