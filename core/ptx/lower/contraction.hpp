#pragma once

#include "core/ptx/lower/draft.hpp"
#include "core/ptx/lower/flow_graph.hpp"

namespace gpucore::ptx {

// PTX lets the assembler fuse a mul and an add that name no rounding mode, and `a * b - c` reaches it in that
// form. This follows what ptxas was seen to do: a product is fused if only sums in its own basic block use
// it. Of two products in one sum, one that has no other use wins, and otherwise the first.
void contract_products(const FlowGraph& graph, FunctionDraft& draft);

}  // namespace gpucore::ptx
