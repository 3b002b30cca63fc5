#include "core/ptx/lower/flow_graph.hpp"

#include <algorithm>
#include <utility>

namespace gpucore::ptx {
namespace {

constexpr uint32_t kNoBlock = UINT32_MAX;

bool ends_block(const Instruction& instruction) {
  return instruction.control == Control::branch || instruction.control == Control::leave ||
         instruction.control == Control::exit;
}

// The reachable blocks in reverse postorder. Of two successors, the one in more loops comes first.
std::vector<uint32_t> order_blocks(const FlowGraph& graph, const std::vector<uint32_t>& loop_depths) {
  std::vector<uint32_t> order;
  std::vector<bool> seen(graph.blocks.size());
  std::vector<uint32_t> trail{0};
  seen[0] = true;
  while (!trail.empty()) {
    uint32_t next = kNoBlock;
    for (const uint32_t successor : graph.blocks[trail.back()].successors) {
      if (!seen[successor] && (next == kNoBlock || loop_depths[successor] < loop_depths[next]))
        next = successor;
    }
    if (next == kNoBlock) {
      order.push_back(trail.back());
      trail.pop_back();
    } else {
      seen[next] = true;
      trail.push_back(next);
    }
  }
  std::reverse(order.begin(), order.end());
  return order;
}

std::vector<uint32_t> count_enclosing_loops(const FlowGraph& graph) {
  std::vector<uint32_t> depths(graph.blocks.size());
  const std::vector<uint32_t> order = order_blocks(graph, depths);
  std::vector<uint32_t> position(graph.blocks.size());
  for (uint32_t index = 0; index < order.size(); ++index) position[order[index]] = index + 1;

  std::vector<uint32_t> latest_header(graph.blocks.size(), kNoBlock);
  for (const uint32_t header : order) {
    // The loop is whatever leads back to the header without passing a block that comes before it.
    std::vector<uint32_t> pending = graph.blocks[header].predecessors;
    while (!pending.empty()) {
      const uint32_t block = pending.back();
      pending.pop_back();
      if (position[block] < position[header] || std::exchange(latest_header[block], header) == header)
        continue;
      ++depths[block];
      const auto& earlier = graph.blocks[block].predecessors;
      pending.insert(pending.end(), earlier.begin(), earlier.end());
    }
  }
  return depths;
}

}  // namespace

FlowGraph::FlowGraph(const std::vector<Instruction>& instructions) {
  std::vector<bool> starts(instructions.size() + 1);
  starts[0] = true;
  for (size_t index = 0; index < instructions.size(); ++index) {
    if (ends_block(instructions[index])) starts[index + 1] = true;
    if (instructions[index].control == Control::branch) starts[instructions[index].immediate] = true;
  }
  std::vector<uint32_t> block_at(instructions.size());
  for (uint32_t index = 0; index < instructions.size(); ++index) {
    if (starts[index]) blocks.emplace_back().begin = index;
    blocks.back().end = index + 1;
    block_at[index] = static_cast<uint32_t>(blocks.size() - 1);
  }
  for (uint32_t index = 0; index < blocks.size(); ++index) {
    BasicBlock& block = blocks[index];
    const Instruction& last = instructions[block.end - 1];
    if (last.control == Control::branch) block.successors.push_back(block_at[last.immediate]);
    if (!ends_block(last) || last.is_guarded()) block.successors.push_back(index + 1);
    for (const uint32_t successor : block.successors) blocks[successor].predecessors.push_back(index);
  }
}

void rank_instructions(const FlowGraph& graph, std::vector<Instruction>& instructions) {
  uint32_t rank = 0;
  for (const uint32_t block : order_blocks(graph, count_enclosing_loops(graph))) {
    for (uint32_t index = graph.blocks[block].begin; index < graph.blocks[block].end; ++index) {
      instructions[index].rank = rank++;
    }
  }
}

}  // namespace gpucore::ptx
