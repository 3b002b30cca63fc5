#include "core/launch/module.hpp"
#include "core/support/error.hpp"

namespace gpucore {
namespace {

// The driver may load the kernel's code only now, which takes memory.
void set_attribute(const Kernel& kernel, cu::FunctionAttribute attribute, int value,
                   std::string_view action) {
  Device& device = kernel.device();
  const CurrentContext current(device);
  device.with_room(
      [&] { device.check(device.driver().cuFuncSetAttribute(kernel.native(), attribute, value), action); });
}

}  // namespace

Kernel::Kernel(Module& module, cu::Function native, KernelSignature signature)
    : module_(module),
      native_(native),
      signature_(std::move(signature)),
      slots_(signature_.parameters),
      gpu_ordinal_(device().id().is_cpu() ? INT32_MIN : device().id().ordinal) {
  const auto read = [&](cu::FunctionAttribute attribute) {
    int value = 0;
    device().check(device().driver().cuFuncGetAttribute(&value, attribute, native),
                   "reading a kernel's attributes");
    return static_cast<uint32_t>(value);
  };
  using enum cu::FunctionAttribute;
  registers_ = read(num_regs);
  max_block_threads_ = read(max_threads_per_block);
  static_shared_bytes_ = read(shared_size_bytes);
  local_bytes_ = read(local_size_bytes);
  allowed_shared_bytes_ = read(max_dynamic_shared_size_bytes);
  if (device().limits().clusters && read(required_cluster_width) != 0) {
    required_cluster_ = {read(required_cluster_width), std::max(read(required_cluster_height), 1U),
                         std::max(read(required_cluster_depth), 1U)};
  }
  for (const Parameter& parameter : signature_.parameters) {
    argument_bytes_ = std::max(argument_bytes_, parameter.offset + parameter.size);
  }
}

const std::string& Kernel::description() const {
  const std::lock_guard lock(description_mutex_);
  if (description_.empty()) description_ = text(signature_);
  return description_;
}

Kernel& Kernel::twin_on(DeviceId id) {
  Kernel& twin = *module_.twin_on(id).kernel(signature_.symbol);
  pass_carveout_to(twin);
  return twin;
}

std::shared_ptr<Kernel> Kernel::current() {
  const auto module = module_.current();
  if (module.get() == &module_) return {module, this};
  auto stand_in = module->kernel(signature_.symbol);
  pass_carveout_to(*stand_in);
  return stand_in;
}

void Kernel::pass_carveout_to(Kernel& other) const {
  const int32_t percent = shared_carveout_;
  if (percent != kNeverSet && percent != other.shared_carveout_) other.set_shared_carveout(percent);
}

void Kernel::set_shared_carveout(int32_t percent) {
  if (percent < cu::kDefaultCarveout || percent > 100) {
    refuse("a shared-memory carve-out of ", percent, " is impossible; give a percentage from 0 to 100, or ",
           cu::kDefaultCarveout, " to let the driver choose");
  }
  if (!device().was_reset()) {
    set_attribute(*this, cu::FunctionAttribute::preferred_shared_memory_carveout, percent,
                  "setting a kernel's shared-memory carve-out");
  }
  shared_carveout_ = percent;
}

// The driver is asked, as a kernel that was found by another name is the same function to it.
int32_t Kernel::shared_carveout() const {
  const CurrentContext current(device());
  int percent = 0;
  device().check(device().driver().cuFuncGetAttribute(
                     &percent, cu::FunctionAttribute::preferred_shared_memory_carveout, native_),
                 "reading a kernel's attributes");
  return percent;
}

void Kernel::refuse_block_threads(uint64_t threads) const {
  refuse("a block of ", threads, " threads cannot run ", signature_.name, ", which takes 1 to ",
         max_block_threads_, " (it uses ", registers_, " registers a thread)");
}

void Kernel::opt_into_shared_bytes(uint64_t dynamic_bytes) {
  const uint64_t most = max_dynamic_shared_bytes();
  if (dynamic_bytes > most) {
    refuse(dynamic_bytes, " bytes of dynamic shared memory do not fit beside the ", static_shared_bytes_,
           " static bytes of ", signature_.name, ": a block has ", device().limits().shared_bytes,
           ", which leaves ", most);
  }
  set_attribute(*this, cu::FunctionAttribute::max_dynamic_shared_size_bytes, static_cast<int>(most),
                "opting into more shared memory");
  allowed_shared_bytes_ = most;
}

void Kernel::allow_large_clusters() {
  set_attribute(*this, cu::FunctionAttribute::non_portable_cluster_size_allowed, 1,
                "opting into large clusters");
}

uint32_t Kernel::blocks_per_sm(uint64_t block_threads, uint64_t shared_bytes) {
  check_block_threads(block_threads);
  allow_shared_bytes(shared_bytes);
  const CurrentContext current(device());
  int blocks = 0;
  device().with_room([&] {
    device().check(device().driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(
                       &blocks, native_, static_cast<int>(block_threads), shared_bytes),
                   "computing occupancy");
  });
  return static_cast<uint32_t>(blocks);
}

uint32_t Kernel::suggested_block_threads(uint64_t shared_bytes) {
  constexpr uint32_t kWarp = 32;
  uint32_t best = max_block_threads_;
  uint32_t most_running = 0;
  for (uint32_t threads = max_block_threads_ / kWarp * kWarp; threads > 0; threads -= kWarp) {
    const uint32_t running = threads * blocks_per_sm(threads, shared_bytes);
    if (running <= most_running) continue;
    most_running = running;
    best = threads;
  }
  return best;
}

}  // namespace gpucore
