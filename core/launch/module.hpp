// A program loaded on a device, and its kernels.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/compile/program.hpp"
#include "core/launch/argument_slot.hpp"
#include "core/memory/buffer.hpp"

namespace gpucore {

class Module;

// Part of its module, and alive as long as that is.
class Kernel {
 public:
  Kernel(Module& module, cu::Function native, KernelSignature signature);

  Module& module() const noexcept { return module_; }
  Device& device() const noexcept;
  // The device's number in other libraries' tensors. Negative on the CPU device, which none of them knows.
  int32_t gpu_ordinal() const noexcept { return gpu_ordinal_; }
  // The same kernel on any device, where it is loaded at first need and lives as long as this one.
  Kernel& on(DeviceId id) { return id == device().id() ? *this : twin_on(id); }
  // The same kernel in its module's `current`.
  std::shared_ptr<Kernel> current();
  cu::Function native() const noexcept { return native_; }
  const KernelSignature& signature() const noexcept { return signature_; }
  const ArgumentSlot* slots() const noexcept { return slots_.data(); }
  const std::string& description() const;

  uint32_t argument_bytes() const noexcept { return argument_bytes_; }
  uint32_t registers() const noexcept { return registers_; }
  uint32_t max_block_threads() const noexcept { return max_block_threads_; }
  uint64_t static_shared_bytes() const noexcept { return static_shared_bytes_; }
  uint64_t max_dynamic_shared_bytes() const noexcept {
    return device().limits().shared_bytes - static_shared_bytes_;
  }
  uint64_t local_bytes() const noexcept { return local_bytes_; }
  // From __cluster_dims__, else zeros.
  const std::array<uint64_t, 3>& required_cluster() const noexcept { return required_cluster_; }

  // Each refuses what cannot fit, and tells the driver of what it allows only when asked.
  void check_block_threads(uint64_t threads) const {
    if (threads == 0 || threads > max_block_threads_) refuse_block_threads(threads);
  }
  void allow_shared_bytes(uint64_t dynamic_bytes) {
    if (dynamic_bytes > allowed_shared_bytes_.load(std::memory_order_acquire))
      opt_into_shared_bytes(dynamic_bytes);
  }
  void allow_large_clusters();

  // A percentage, or cu::kDefaultCarveout. The kernel's twins and stand-ins follow it.
  void set_shared_carveout(int32_t percent);
  int32_t shared_carveout() const;

  uint32_t blocks_per_sm(uint64_t block_threads, uint64_t shared_bytes);
  uint32_t suggested_block_threads(uint64_t shared_bytes);

 private:
  [[noreturn, gnu::cold]] void refuse_block_threads(uint64_t threads) const;
  void opt_into_shared_bytes(uint64_t dynamic_bytes);
  Kernel& twin_on(DeviceId id);
  void pass_carveout_to(Kernel& other) const;

  Module& module_;
  cu::Function native_;
  KernelSignature signature_;
  ArgumentSlots slots_;
  mutable std::mutex description_mutex_;
  mutable std::string description_;  // Written at first need.
  int32_t gpu_ordinal_;
  uint32_t argument_bytes_ = 0;
  uint32_t registers_ = 0;
  uint32_t max_block_threads_ = 0;
  uint64_t static_shared_bytes_ = 0;
  uint64_t local_bytes_ = 0;
  std::array<uint64_t, 3> required_cluster_{};
  std::atomic<uint64_t> allowed_shared_bytes_{0};
  static constexpr int32_t kNeverSet = INT32_MIN;
  std::atomic<int32_t> shared_carveout_{kNeverSet};
};

// Make one with std::make_shared.
class Module final : public Resource {
 public:
  Module(std::shared_ptr<Device> device, std::shared_ptr<const Program> program);
  ~Module() override;

  Device& device() const noexcept { return *device_; }
  const std::shared_ptr<const Program>& program() const noexcept { return program_; }
  cu::Module native() const noexcept { return native_; }
  // As ptx_of gives it.
  const std::string& ptx();

  // A second load of the program, on another device. It lives as long as this one.
  Module& twin_on(DeviceId id);
  // This one or, if its device has been reset, the load of the program that stands in for it.
  std::shared_ptr<Module> current();

  // For another library's graph, whose end gpucore cannot see: keep the module, or what a launch of it needs,
  // until a shutdown.
  void keep_loaded();
  void keep_with_it(Resource& resource);
  bool is_kept_loaded() const noexcept { return is_kept_loaded_.load(std::memory_order_relaxed); }
  static void release_kept() noexcept;

  // Both keep the module alive.
  std::shared_ptr<Kernel> kernel(std::string_view name);
  std::shared_ptr<Buffer> variable(std::string_view name);
  // Refuses, under a strict check, a variable that would be misread as elements of `type`.
  void check_variable(std::string_view name, ElementType type, bool is_strict) const;
  // Null unless `kernel` has loaded it, and so never waits.
  std::shared_ptr<Kernel> loaded_kernel(std::string_view name);

 private:
  // Shared by a module and all that have stood in for it, so that they agree on which one does now.
  struct Lineage {
    std::mutex mutex;
    std::weak_ptr<Module> latest;
  };

  std::unique_ptr<Kernel> look_up(std::string_view name);
  KernelSignature signature_from_driver(cu::Function function, std::string_view symbol) const;
  std::string symbols_from_driver() const;

  std::shared_ptr<Device> device_;
  std::shared_ptr<const Program> program_;
  cu::Module native_ = nullptr;
  std::atomic<bool> is_kept_loaded_{false};
  std::shared_ptr<Lineage> lineage_ = std::make_shared<Lineage>();
  std::shared_ptr<Module> stand_in_;  // Guarded by the lineage's mutex.

  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Kernel>, std::less<>> kernels_;  // By the name that was asked for.
  std::map<int32_t, std::shared_ptr<Module>> twins_;                     // By their devices' keys.
  std::string ptx_;
};

inline Device& Kernel::device() const noexcept { return module_.device(); }

// The driver may take long over either, as it compiles PTX or waits for running kernels. A wait that ends
// abandons the load.
std::shared_ptr<Module> load_module(std::shared_ptr<Device> device, std::shared_ptr<const Program> program,
                                    const Wait& wait);
std::shared_ptr<Kernel> load_kernel(std::shared_ptr<Module> module, std::string_view name, const Wait& wait);

}  // namespace gpucore
