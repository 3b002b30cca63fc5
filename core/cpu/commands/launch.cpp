#include "core/cpu/commands/launch.hpp"

#include <array>
#include <numeric>

#include "core/cpu/commands/conditional.hpp"
#include "core/ptx/run/launch.hpp"

namespace gpucore::cpu {
namespace {

constexpr auto kEverySm = [] {
  std::array<uint32_t, kSmCount> ids{};
  std::iota(ids.begin(), ids.end(), 0U);
  return ids;
}();

Result code_of(ptx::FaultKind kind) {
  switch (kind) {
    case ptx::FaultKind::illegal_address:
      return Result::illegal_address;
    case ptx::FaultKind::misaligned_address:
      return Result::misaligned_address;
    case ptx::FaultKind::assertion:
      return Result::assertion;
    case ptx::FaultKind::stack_overflow:
      return Result::hardware_stack_error;
    case ptx::FaultKind::invalid_call:
      return Result::invalid_pc;
    case ptx::FaultKind::deadlock:
      return Result::launch_timeout;
    case ptx::FaultKind::illegal_instruction:
      return Result::illegal_instruction;
    default:
      return Result::launch_failed;
  }
}

}  // namespace

std::optional<ptx::Dim3> LaunchCommand::cluster() const {
  return asked_cluster || kernel->required_cluster.count() == 0 ? asked_cluster : kernel->required_cluster;
}

std::optional<ContextFault> LaunchCommand::run(const Surroundings& around) const {
  if (module->unloaded) {
    return ContextFault{Result::invalid_pc,
                        text("the module of kernel ", kernel->name, " was unloaded before it ran"),
                        {.kernel = kernel->name}};
  }
  ++runner->launches;
  ptx::GridLaunch launch;
  launch.grid = grid;
  launch.block = block;
  launch.cluster = cluster();
  launch.dynamic_shared_bytes = shared_bytes;
  launch.parameters = parameters;
  launch.cooperative = cooperative;
  launch.sm_ids = partition ? std::span<const uint32_t>(partition->sm_ids) : kEverySm;
  launch.sm_count = kSmCount;
  launch.host_threads = runner->threads;
  launch.stop = &around.stop;
  launch.print = [&](std::string_view piece) { around.output.print(piece); };
  if (conditions)
    launch.set_condition = [&](uint64_t handle, bool value) { return conditions->set(handle, value); };
  launch.checks = around.checks;
  launch.findings = &around.findings;
  launch.arguments = arguments;
  launch.resident_blocks = resident_blocks;
  ContextState& context = *module->context;
  launch.unflushed_bytes = &context.unflushed_bytes;
  launch.stack_limit = context.stack_limit.bytes;
  launch.print_buffer_limit = context.print_buffer_limit.bytes;
  if (uses_heap) launch.heap = &context.heap;
  if (!around.checks.has(OptInCheck::uninitialised)) context.heap.forget_what_is_undefined();
  const std::shared_ptr<FootprintQueue> wanted = footprints.lock();
  launch.footprints = wanted.get();
  auto fault = ptx::run(module->executable, *kernel, launch, around.memory);
  if (!fault) return std::nullopt;
  return ContextFault{code_of(fault->kind), std::move(fault->message), std::move(fault->details)};
}

}  // namespace gpucore::cpu
