#include "core/ptx/run/frame.hpp"

#include <utility>

namespace gpucore::ptx {

Frame& FramePool::take(const FunctionCode& function) {
  Frame*& spare = spares_of(function);
  if (spare != nullptr) return *std::exchange(spare, spare->caller);
  Frame& frame = frames_.emplace_back();
  frame.function = &function;
  frame.registers.resize(function.register_rows);
  return frame;
}

void FramePool::give_back(Frame& frame) { frame.caller = std::exchange(spares_of(*frame.function), &frame); }

}  // namespace gpucore::ptx
