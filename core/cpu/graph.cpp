#include "core/cpu/graph.hpp"

#include <utility>

namespace gpucore::cpu {

cu::Graph GraphState::owner_of(cu::GraphNode node) noexcept {
  return reinterpret_cast<cu::Graph>(address_of(node) / kHandleStep * kHandleStep);
}

size_t GraphState::index_of(cu::GraphNode node) noexcept { return address_of(node) % kHandleStep - 1; }

void GraphState::append(std::shared_ptr<const Command> command, Frontier& frontier) {
  if (nodes.size() + 1 == kHandleStep)
    reject(Result::out_of_memory, "a graph holds ", nodes.size(), " nodes at most");
  Frontier next{reinterpret_cast<cu::GraphNode>(address_of(handle) + nodes.size() + 1)};
  nodes.push_back({std::move(command), frontier, {}});
  frontier = std::move(next);
}

bool GraphState::is_joined_by(const Frontier& frontier) const {
  std::vector<bool> joined(nodes.size());
  for (const cu::GraphNode node : frontier) joined[index_of(node)] = true;
  for (size_t index = nodes.size(); index-- > 0;) {
    if (!joined[index]) return false;
    for (const cu::GraphNode node : nodes[index].dependencies) joined[index_of(node)] = true;
  }
  return true;
}

}  // namespace gpucore::cpu
