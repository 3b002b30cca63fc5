// Captured work, and the form in which it is replayed.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/cpu/commands/command.hpp"
#include "core/cpu/handle_table.hpp"
#include "core/cpu/scheduler.hpp"

namespace gpucore::cpu {

struct StreamState;

// The nodes that a capturing stream's next one will depend on.
using Frontier = std::vector<cu::GraphNode>;

struct GraphState {
  struct Node {
    std::shared_ptr<const Command> command;
    Frontier dependencies;
    std::vector<void*> arguments;  // Of a kernel, once somebody has asked for them.
  };

  // A node's handle is its graph's plus its number, from 1.
  static cu::Graph owner_of(cu::GraphNode node) noexcept;
  static size_t index_of(cu::GraphNode node) noexcept;

  // Adds a node after the frontier, which becomes that node.
  void append(std::shared_ptr<const Command> command, Frontier& frontier);
  // Whether every node is in the frontier or comes before it.
  bool is_joined_by(const Frontier& frontier) const;

  cu::Graph handle = nullptr;
  std::shared_ptr<ContextState> context;
  std::vector<Node> nodes;  // In the order of capture, in which they can also run.

  // While it is being captured: the stream that began, then those that joined.
  std::vector<StreamState*> streams;
  bool invalidated = false;
};

struct GraphExecState {
  cu::Graph source = nullptr;
  std::shared_ptr<ContextState> context;
  std::vector<std::shared_ptr<const Command>> steps;
  Position last_replay;  // Replays of one graph never overlap, whichever streams they are on.
};

}  // namespace gpucore::cpu
