#include "core/copy/strided/builtin_kernels.hpp"

#include "core/copy/strided/embedded.hpp"
#include "core/launch/launch.hpp"

namespace gpucore {

void BuiltinKernels::launch(Stream& stream, const KernelLaunch& launch, const void* parameter,
                            std::span<Resource*> uses) {
  Kernel* const loaded = loaded_[static_cast<size_t>(launch.kernel)].load(std::memory_order_acquire);
  Kernel& kernel = loaded != nullptr ? *loaded : load(launch.kernel);
  uses.back() = &kernel.module();
  void* arguments[] = {const_cast<void*>(parameter)};
  const LaunchConfig config{
      .grid = {launch.blocks, 1, 1}, .block = {launch.threads, 1, 1}, .shared_bytes = launch.shared_bytes};
  launch_builtin(stream, kernel, config, arguments, uses);
}

Kernel& BuiltinKernels::load(BuiltinKernel which) {
  const auto index = static_cast<size_t>(which);
  const OutsideCaptures outside(device_->driver());
  std::shared_ptr<Kernel> kernel = from_fatbin(kBuiltinKernelNames[index]);
  if (!kernel) kernel = from_source(which, kBuiltinKernelNames[index]);

  const std::lock_guard lock(mutex_);
  if (!owners_[index]) owners_[index] = kernel;
  loaded_[index].store(owners_[index].get(), std::memory_order_release);
  return *owners_[index];
}

std::shared_ptr<Kernel> BuiltinKernels::from_fatbin(const char* name) {
  if (builtin_fatbin().empty() || device_->target().format != CodeTarget::Format::cubin ||
      fatbin_is_useless_) {
    return nullptr;
  }
  std::unique_lock lock(mutex_);
  std::shared_ptr<Module> module = fatbin_;
  lock.unlock();
  try {
    if (!module)
      module = std::make_shared<Module>(device_, read_program(builtin_fatbin(), "the built-in kernels"));
    std::shared_ptr<Kernel> kernel = module->kernel(name);
    lock.lock();
    if (!fatbin_) fatbin_ = module;
    lock.unlock();
    return kernel;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::out_of_memory || error.kind() == ErrorKind::device_fault) throw;
    fatbin_is_useless_ = true;  // It has no code for this GPU, or none that this driver accepts.
    return nullptr;
  }
}

std::shared_ptr<Kernel> BuiltinKernels::from_source(BuiltinKernel which, const char* name) {
  const CompileRequest request{.source = builtin_source(which), .name = "gpucore's built-in kernels"};
  try {
    return std::make_shared<Module>(device_, find_compiler_()->compile(request, device_->target()))
        ->kernel(name);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
    fail(error.kind(), "this layout takes a kernel, and the library was built with none for ", device_->id(),
         ": ", error.what());
  }
}

}  // namespace gpucore
