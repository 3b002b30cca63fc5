// Sets of a device's SMs.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/cpu/context.hpp"

namespace gpucore::cpu {

struct SmSelection {
  int device = 0;
  SmSet sms;
};

// A green context: the SMs that its streams' kernels report.
struct PartitionState {
  std::shared_ptr<ContextState> context;
  cu::GreenContext handle = nullptr;
  std::vector<uint32_t> sm_ids;
  bool destroyed = false;
};

}  // namespace gpucore::cpu
