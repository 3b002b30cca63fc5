// From the public structs to the core's.
#pragma once

#include <optional>

#include "capi/handles.hpp"
#include "core/launch/launch.hpp"
#include "core/runtime/context.hpp"

namespace gpucore::capi {

struct StreamHandle {
  std::shared_ptr<Context> context;
  Stream& stream;
  std::optional<OwnedStream> owned;  // The default stream is the context's.
  std::shared_ptr<BlockCache> cache = context->pool()->cache_for(stream);

  explicit StreamHandle(std::shared_ptr<Context> of)
      : context(std::move(of)), stream(*context->default_stream()) {}
  StreamHandle(std::shared_ptr<Context> in, OwnedStream own)
      : context(std::move(in)), stream(*own), owned(std::move(own)) {}
};

inline ElementType type_of(gpucore_type type) noexcept {
  return {static_cast<ElementKind>(type.kind), type.alignment, type.size};
}

// Refuses the pinned pool.
std::shared_ptr<DevicePool> find_device_pool(gpucore_pool pool);

Wait wait_of(const gpucore_wait_options* options);

// Checks the layout, the handle, and that the array lies within its buffer. `name` is the parameter's.
ArrayView view_of(const gpucore_array* array, const char* name);

LaunchConfig config_of(const gpucore_launch_config* config);

// A launch's checked arguments, with the buffers that they name borrowed.
class BorrowedArguments {
 public:
  BorrowedArguments(Kernel& kernel, const gpucore_arg* args, uint64_t count);
  BorrowedArguments(const BorrowedArguments&) = delete;
  BorrowedArguments& operator=(const BorrowedArguments&) = delete;
  ~BorrowedArguments();

  Arguments& operator*() noexcept { return arguments_; }

 private:
  // The other delegates to this one, so that the destructor runs if an argument is refused.
  BorrowedArguments(Kernel& kernel, uint64_t count) : arguments_(kernel, count), pinned_(count) {}

  void add(const gpucore_arg& arg);
  Buffer& borrow(uint64_t id);

  Arguments arguments_;
  InlineArray<HandleSlot*, Arguments::kUsualCount> pinned_;
  size_t pinned_count_ = 0;
};

}  // namespace gpucore::capi
