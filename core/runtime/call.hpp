// A kernel called as a function of its arguments: they choose the stream, and the caller names none of
// gpucore's.
#pragma once

#include <optional>

#include "core/launch/launch.hpp"

namespace gpucore {

// Runs on the `foreign` stream, or else on the context's default stream. With tensors in host memory it runs
// on a stream of its own, after the foreign ones, and waits. On any stream but the default one, it takes its
// turn with each stream that has used one of gpucore's arrays among the arguments.
void call(std::optional<cu::Stream> foreign, ForeignStreams others, const LaunchConfig& config,
          Arguments& arguments, const Wait& wait);

}  // namespace gpucore
