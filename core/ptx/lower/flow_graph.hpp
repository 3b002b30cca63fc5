// A function's basic blocks, and the order in which divergent lanes should run them.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ptx/code.hpp"

namespace gpucore::ptx {

struct BasicBlock {
  uint32_t begin = 0;
  uint32_t end = 0;
  std::vector<uint32_t> successors;
  std::vector<uint32_t> predecessors;
};

struct FlowGraph {
  // The last instruction must leave the function.
  explicit FlowGraph(const std::vector<Instruction>& instructions);

  std::vector<BasicBlock> blocks;
};

// Ranks each block after those that lead to it, and a loop's exits after its body. The compiler's own order
// will not do: it moves unlikely blocks to the end, and lanes that took one would never catch up.
void rank_instructions(const FlowGraph& graph, std::vector<Instruction>& instructions);

}  // namespace gpucore::ptx
