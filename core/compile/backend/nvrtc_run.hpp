// One run of NVRTC, which leaves the process as it found it.
#pragma once

#include <string>
#include <vector>

#include "core/compile/source/source_tree.hpp"
#include "core/driver/nvrtc.hpp"

namespace gpucore {

struct NvrtcJob {
  std::string appendix;  // Goes after the source.
  std::vector<std::string> flags;
  std::vector<std::string> name_expressions;
  bool wants_ptx = false;
};

struct NvrtcOutcome {
  NvrtcResult result = NvrtcResult::success;
  std::string log;
  std::string image;
  std::vector<std::string> lowered_names;  // One for each name expression.

  bool succeeded() const { return result == NvrtcResult::success; }
};

// A compile that fails is an outcome, and not an exception.
NvrtcOutcome run_nvrtc(const Nvrtc& nvrtc, const SourceTree& tree, const NvrtcJob& job);

}  // namespace gpucore
