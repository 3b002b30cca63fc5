#include "core/launch/module.hpp"

#include <array>

#include "core/compile/architecture.hpp"
#include "core/compile/reflect/symbol_types.hpp"
#include "core/device/completion_queue.hpp"
#include "core/device/stall.hpp"
#include "core/driver/nvtx.hpp"
#include "core/driver/result.hpp"
#include "core/launch/mismatch.hpp"
#include "core/support/process.hpp"
#include "core/support/worker.hpp"

namespace gpucore {
namespace {

struct KeptModules {
  std::mutex mutex;
  std::vector<std::shared_ptr<Module>> all;
  std::vector<std::shared_ptr<Resource>> belongings;
};

std::string advice_on_loading(cu::Result result, const Program& program, const Device& device) {
  const CodeTarget& target = device.target();
  if (fitness_of(program.architecture, target) <= 0) {
    const Architecture wanted{.is_ptx = target.format == CodeTarget::Format::ptx,
                              .number = target.architecture};
    return text(". It holds code for ", architectures_of(program), ", none of which runs on ", device.id(),
                "; add ", wanted.name(), " to its architectures, as with --arch ", wanted.name());
  }
  if (result == cu::Result::unsupported_ptx_version)
    return ". Its PTX is newer than the driver; update that, or ship a cubin";
  return "";
}

}  // namespace

Module::Module(std::shared_ptr<Device> device, std::shared_ptr<const Program> program)
    : device_(std::move(device)), program_(program_for(std::move(program), device_->target())) {
  device_->check_health();
  std::array<char, 4096> log{};
  std::array options{cu::JitOption::error_log_buffer, cu::JitOption::error_log_buffer_size_bytes};
  forestall(*device_);
  const CurrentContext current(*device_);
  cu::Result result{};
  try {
    device_->with_room(Wait(), [&] {
      std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
      result = device_->driver().cuModuleLoadDataEx(&native_, program_->image.data(), options.size(),
                                                    options.data(), values.data());
      device_->check(result, "loading a module");
    });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::compile) throw;
    const std::string_view message = error.what();
    const bool log_adds = message.find(log.data()) == std::string_view::npos;
    throw Error(
        error.kind(),
        text(message, advice_on_loading(result, *program_, *device_), log_adds ? text("\n", log.data()) : ""),
        error.driver_code());
  }
}

Module::~Module() {
  // The driver may load kernels lazily, from the program's image.
  CompletionQueue::cleanups().post_or_run(
      take_pending_use(), [device = device_, program = program_, native = native_] {
        device->clean_up([&](const cu::Driver& driver) { driver.cuModuleUnload(native); });
      });
}

const std::string& Module::ptx() {
  const std::lock_guard lock(mutex_);
  if (ptx_.empty()) ptx_ = ptx_of(program_, device_->target().architecture);
  return ptx_;
}

Module& Module::twin_on(DeviceId id) {
  std::unique_lock lock(mutex_);
  if (const auto found = twins_.find(id.key()); found != twins_.end()) return *found->second;
  lock.unlock();
  auto loaded = std::make_shared<Module>(Device::open(id), program_);  // May wait for the device.
  lock.lock();
  return *twins_.try_emplace(id.key(), std::move(loaded)).first->second;
}

std::shared_ptr<Module> Module::current() {
  if (!device_->was_reset()) return std::static_pointer_cast<Module>(shared_from_this());
  const std::lock_guard lock(lineage_->mutex);
  auto latest = lineage_->latest.lock();
  if (!latest || latest->device_->was_reset()) {
    latest = std::make_shared<Module>(Device::open(device_->id()), program_);
    latest->lineage_ = lineage_;
    lineage_->latest = latest;
  }
  return stand_in_ = latest;
}

void Module::keep_loaded() {
  auto& kept = immortal<KeptModules>();
  const std::lock_guard lock(kept.mutex);
  kept.all.push_back(std::static_pointer_cast<Module>(shared_from_this()));
  is_kept_loaded_ = true;
  note_unseen_use(*device_);  // The graph may be replayed on any stream.
}

void Module::keep_with_it(Resource& resource) {
  auto& kept = immortal<KeptModules>();
  const std::lock_guard lock(kept.mutex);
  kept.belongings.push_back(resource.shared_from_this());
  resource.note_unseen_use(*device_);
}

void Module::release_kept() noexcept {
  auto& kept = immortal<KeptModules>();
  std::unique_lock lock(kept.mutex);
  const auto released = std::move(kept.all);
  const auto belongings = std::move(kept.belongings);
  lock.unlock();
  for (const auto& module : released) module->is_kept_loaded_ = false;
}

std::shared_ptr<Kernel> Module::loaded_kernel(std::string_view name) {
  device_->check_health();
  const std::lock_guard lock(mutex_);
  const auto found = kernels_.find(name);
  if (found == kernels_.end()) return nullptr;
  return {shared_from_this(), found->second.get()};
}

std::shared_ptr<Kernel> Module::kernel(std::string_view name) {
  if (auto kernel = loaded_kernel(name)) return kernel;
  auto loaded = device_->with_room(Wait(), [&] { return look_up(name); });  // May wait for the device.
  const std::lock_guard lock(mutex_);
  return {shared_from_this(), kernels_.try_emplace(std::string(name), std::move(loaded)).first->second.get()};
}

std::unique_ptr<Kernel> Module::look_up(std::string_view name) {
  const KernelSignature* known =
      program_->knowledge == Program::Knowledge::nothing ? nullptr : &program_->kernel(name);
  const std::string symbol(known != nullptr ? known->symbol : name);
  const CurrentContext current(*device_);
  cu::Function function = nullptr;
  const cu::Result result = device_->driver().cuModuleGetFunction(&function, native_, symbol.c_str());
  if (result == cu::Result::not_found && known == nullptr)
    refuse("there is no kernel \"", name, "\"", symbols_from_driver());
  if (result != cu::Result::success) device_->check(result, text("loading the kernel ", name));
  return std::make_unique<Kernel>(*this, function,
                                  known != nullptr ? *known : signature_from_driver(function, symbol));
}

KernelSignature Module::signature_from_driver(cu::Function function, std::string_view symbol) const {
  const auto parameter_info = device_->driver().cuFuncGetParamInfo;
  if (parameter_info == nullptr) {
    fail(ErrorKind::unavailable,
         "a compressed fatbin's launches can be checked only with a driver for CUDA 12.4 or "
         "later; build it with --no-compress, or load a cubin");
  }
  KernelSignature signature{std::string(symbol), std::string(symbol)};
  while (true) {
    size_t offset = 0;
    size_t size = 0;
    const cu::Result result = parameter_info(function, signature.parameters.size(), &offset, &size);
    if (result == cu::Result::invalid_value) break;
    device_->check(result, "reading a kernel's parameters");
    signature.parameters.push_back(
        {.size = static_cast<uint32_t>(size), .offset = static_cast<uint32_t>(offset)});
  }
  type_by_symbol(signature);
  return signature;
}

std::string Module::symbols_from_driver() const {
  const cu::Driver& driver = device_->driver();
  if (driver.cuModuleEnumerateFunctions == nullptr) return "";
  unsigned count = 0;
  device_->check(driver.cuModuleGetFunctionCount(&count, native_), "listing a module's kernels");
  if (count == 0) return "; the module has none";
  std::vector<cu::Function> functions(count);
  device_->check(driver.cuModuleEnumerateFunctions(functions.data(), count, native_),
                 "listing a module's kernels");
  std::vector<const char*> symbols;
  for (cu::Function function : functions) {
    device_->check(driver.cuFuncGetName(&symbols.emplace_back(), function), "listing a module's kernels");
  }
  return text("; the module has ", join(symbols));
}

std::shared_ptr<Buffer> Module::variable(std::string_view name) {
  device_->check_health();
  const std::string symbol(
      program_->knowledge == Program::Knowledge::nothing ? name : program_->variable(name).symbol);
  const CurrentContext current(*device_);
  cu::Address address = 0;
  size_t size = 0;
  device_->with_room(Wait(), [&] {
    const cu::Result result = device_->driver().cuModuleGetGlobal(&address, &size, native_, symbol.c_str());
    if (result == cu::Result::not_found) refuse("the module has no variable \"", name, "\"");
    device_->check(result, "finding a module's variable");
  });
  return Buffer::wrap(*device_, address, size, false, shared_from_this());
}

void Module::check_variable(std::string_view name, ElementType type, bool is_strict) const {
  check_element_type(type);
  if (program_->knowledge == Program::Knowledge::nothing) return;
  const Variable& variable = program_->variable(name);
  if (variable.declared == nullptr) return;
  if (const auto found = find_mismatch(*variable.declared, type))
    refuse_if_strict(is_strict, [&] { return text("`", variable.name, found->path, "` ", found->fault); });
}

std::shared_ptr<Module> load_module(std::shared_ptr<Device> device, std::shared_ptr<const Program> program,
                                    const Wait& wait) {
  const nvtx::Range range("load module");
  return run_on_worker("gpucore-load", wait, [device = std::move(device), program = std::move(program)] {
    return std::make_shared<Module>(device, program);
  });
}

std::shared_ptr<Kernel> load_kernel(std::shared_ptr<Module> module, std::string_view name, const Wait& wait) {
  if (auto kernel = module->loaded_kernel(name)) return kernel;
  return run_on_worker("gpucore-load", wait, [module = std::move(module), name = std::string(name)] {
    return module->kernel(name);
  });
}

}  // namespace gpucore
