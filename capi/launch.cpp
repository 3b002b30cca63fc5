#include "capi/conversions.hpp"
#include "core/device/completion_queue.hpp"
#include "core/runtime/call.hpp"

using namespace gpucore;
using namespace gpucore::capi;

namespace {

// A gpucore_foreign_options. Once this exists, its release callback is sure to be called.
class ForeignOptions {
 public:
  explicit ForeignOptions(const gpucore_foreign_options* options) : given_(read_options(options)) {
    if (given_.release == nullptr) return;
    if (!attempt([&] { loan_ = std::make_shared<Loan>(); })) {
      Loan().accept(given_.release, given_.user_data);
      throw std::bad_alloc();
    }
    loan_->accept(given_.release, given_.user_data);
  }

  ForeignStreams streams() const { return required_span(given_.streams, given_.stream_count, "streams"); }
  Wait wait() const { return given_.wait != nullptr ? wait_of(given_.wait) : Wait(); }

  Arguments& lend_to(Arguments& arguments) {
    if (loan_) arguments.keep(std::move(loan_));
    return arguments;
  }

 private:
  gpucore_foreign_options given_;
  std::shared_ptr<Loan> loan_;
};

DeviceId device_of_tensor(const dlpack::Tensor& tensor, const Kernel& kernel) {
  const DeviceId home = kernel.device().id();
  if (tensor.device.id == kernel.gpu_ordinal()) return home;
  if (!home.is_cpu()) return gpu_at(tensor.device.id);
  if (tensor.data == nullptr) return home;
  // The CPU device's own memory goes by CUDA's name too.
  const PointerInfo found = pointer_info(reinterpret_cast<uint64_t>(tensor.data));
  return found.kind != PointerKind::ordinary ? found.device : home;
}

// That of the first CUDA tensor, else of the first buffer, else the kernel's own. A wrong count and a bad
// handle are left to the check of the arguments, which names them.
DeviceId device_of_arguments(const gpucore_arg* args, uint64_t count, const Kernel& kernel) {
  DeviceId device = kernel.device().id();
  if (count != kernel.signature().parameters.size()) return device;
  gpucore_buffer first{};
  for (const gpucore_arg& arg : required_span(args, count, "args")) {
    if (arg.kind == GPUCORE_ARG_TENSOR && arg.data != nullptr) {
      const auto& tensor = *static_cast<const dlpack::Tensor*>(arg.data);
      if (tensor.device.type == dlpack::DeviceType::cuda) return device_of_tensor(tensor, kernel);
    } else if (first.id == 0 && arg.kind == GPUCORE_ARG_BUFFER) {
      first.id = arg.value;
    } else if (first.id == 0 && arg.kind == GPUCORE_ARG_ARRAY && arg.data != nullptr) {
      first = static_cast<const gpucore_array*>(arg.data)->buffer;
    }
  }
  if (first.id != 0) attempt([&] { device = Borrowed(first)->device().id(); });
  return device;
}

}  // namespace

gpucore_error* gpucore_launch_config_for_elements(uint64_t count, uint64_t block,
                                                  gpucore_launch_config* config) {
  return guard_pure([&] {
    const LaunchConfig made = LaunchConfig::for_elements(count, block);
    // The caller's struct_size may be unset, so this writes the first version's fields and no more, for good.
    const gpucore_launch_config result{
        offsetof(gpucore_launch_config, shared_bytes) + sizeof result.shared_bytes,
        0,
        {made.grid[0], 1, 1},
        {made.block[0], 1, 1}};
    std::memcpy(&required(config, "config"), &result, result.struct_size);
  });
}

gpucore_error* gpucore_stream_launch(gpucore_stream stream, gpucore_kernel kernel,
                                     const gpucore_launch_config* config, const gpucore_arg* args,
                                     uint64_t arg_count) {
  return guard([&] {
    const Borrowed on(stream);
    const Borrowed function(kernel);
    BorrowedArguments arguments(*function, args, arg_count);
    launch(on->stream, config_of(config), *arguments);
  });
}

gpucore_error* gpucore_stream_launch_ordered(gpucore_stream stream, gpucore_kernel kernel,
                                             const gpucore_launch_config* config, const gpucore_arg* args,
                                             uint64_t arg_count, const gpucore_foreign_options* options) {
  return guard([&] {
    ForeignOptions foreign(options);
    const Borrowed on(stream);
    const Borrowed function(kernel);
    BorrowedArguments arguments(*function, args, arg_count);
    launch_in_order(on->stream, foreign.streams(), config_of(config), foreign.lend_to(*arguments));
  });
}

gpucore_error* gpucore_kernel_call(gpucore_kernel kernel, uint64_t native,
                                   const gpucore_launch_config* config, const gpucore_arg* args,
                                   uint64_t arg_count, const gpucore_foreign_options* options) {
  return guard([&] {
    ForeignOptions foreign(options);
    const Borrowed home(kernel);
    Kernel& function = home->on(device_of_arguments(args, arg_count, *home));
    BorrowedArguments arguments(function, args, arg_count, Arguments::Rules::call);
    const auto stream =
        native == GPUCORE_DEFAULT_STREAM ? std::nullopt : std::optional(reinterpret_cast<cu::Stream>(native));
    call(stream, foreign.streams(), config_of(config), foreign.lend_to(*arguments), foreign.wait());
  });
}
