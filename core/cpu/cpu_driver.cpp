#include "core/cpu/cpu_driver.hpp"

#include <algorithm>
#include <atomic>
#include <initializer_list>
#include <string_view>

#include "core/cpu/calls/call.hpp"
#include "core/support/process.hpp"

namespace gpucore {
namespace cpu {
namespace {

// What GPUCORE_CPU_FAIL_CALL does to a call.
enum class Injection : uint8_t {
  none,           // It cannot fail on a GPU either, and cleaning up needs it. The next call fails instead.
  after_effect,   // It gives something back, so it takes effect all the same, or nobody could avoid a leak.
  out_of_memory,  // It makes something.
  unknown,
};

constexpr Injection injection_for(std::string_view name) {
  const auto has = [&](std::initializer_list<std::string_view> words) {
    return std::any_of(words.begin(), words.end(), [&](auto word) { return name.find(word) != name.npos; });
  };
  if (has({"PushCurrent", "PopCurrent", "CaptureMode", "GetError"})) return Injection::none;
  if (has({"Destroy", "Free", "Release", "Unload", "Unmap", "Unregister", "EndCapture"}))
    return Injection::after_effect;
  if (has({"Create", "Alloc", "Register", "Retain", "Load", "Instantiate"})) return Injection::out_of_memory;
  return Injection::unknown;
}

// Has no destructor, so that a thread may outlive the library.
constinit thread_local char failure_reason[1024] = {};

Result failed(Result code, std::string_view reason) noexcept {
  failure_reason[reason.copy(failure_reason, sizeof failure_reason - 1)] = '\0';
  return code;
}

template <class Body>
Result make_call(Injection injection, Body body) noexcept {
  constexpr std::string_view kInjected = "GPUCORE_CPU_FAIL_CALL made this call fail";
  // The lock may be held by a thread that the child does not have.
  if (driver_lost_to_fork()) return failed(Result::not_initialized, "");
  try {
    auto& machine = immortal<Machine>();
    Call call(machine);
    machine.follow_overrides();
    ++machine.calls;
    call.doomed = injection != Injection::none && machine.must_fail_call();
    if (call.doomed) {
      if (injection == Injection::after_effect) body(call);
      return failed(injection == Injection::out_of_memory ? Result::out_of_memory : Result::unknown,
                    kInjected);
    }
    const Result result = body(call);
    return result == Result::success || result == Result::not_ready ? result : failed(result, "");
  } catch (const Error& error) {
    const Result unnamed = error.kind() == ErrorKind::out_of_memory ? Result::out_of_memory : Result::unknown;
    return failed(error.driver_code() != 0 ? Result{error.driver_code()} : unnamed, error.what());
  } catch (const std::bad_alloc&) {
    return failed(Result::out_of_memory, "the host is out of memory");
  } catch (const std::exception& error) {
    return failed(Result::unknown, error.what());
  }
}

template <auto kMethod, Injection kInjection, class... Parameters>
Result table_entry(Parameters... arguments) noexcept {
  return make_call(kInjection, [&](Call& call) { return (call.*kMethod)(arguments...); });
}

template <bool kLive>
void mark_block(cu::Address block, size_t size, cu::Stream in_order_of) noexcept {
  if (!driver_lost_to_fork()) Call(immortal<Machine>()).mark(block, size, kLive, in_order_of);
}

// Writes what depends on the traits, and leaves out the calls that a driver of their version lacks.
void apply_traits(cu::Driver& table, const DriverTraits& traits) {
  table.version = traits.version;
  table.waits_for_work = traits.stalls;
  table.records_footprints = !traits.hides_accesses;
#define GPUCORE_CPU_ENTRY(name, since, ...)                    \
  table.name = table_entry<&Call::name, injection_for(#name)>; \
  if (traits.reported_version() < (since)) table.name = nullptr;
  GPUCORE_OPTIONAL_DRIVER_CALLS(GPUCORE_CPU_ENTRY)
#undef GPUCORE_CPU_ENTRY
}

cu::Driver make_table() {
  cu::Driver table;
#define GPUCORE_CPU_ENTRY(name, ...) table.name = table_entry<&Call::name, injection_for(#name)>;
  GPUCORE_REQUIRED_DRIVER_CALLS(GPUCORE_CPU_ENTRY)
#undef GPUCORE_CPU_ENTRY
  apply_traits(table, {});
  table.target = {.format = CodeTarget::Format::ptx, .line_info = true, .is_interpreted = true};
  table.takes_argument_ranges = true;
  table.first_device_id = 65536;
  table.mark_live = mark_block<true>;
  table.mark_freed = mark_block<false>;
  table.open_host_memory = [](cu::Address address, size_t size) {
    auto& machine = immortal<Machine>();
    const std::lock_guard lock(machine.mutex);
    machine.memory.opened.add(address, size);
  };
  table.close_host_memory = [](cu::Address address, size_t size) noexcept {
    if (driver_lost_to_fork()) return;
    auto& machine = immortal<Machine>();
    const std::lock_guard lock(machine.mutex);
    machine.memory.opened.remove(address, size);
  };
  table.demand = [](cu::Event event) noexcept {
    if (!driver_lost_to_fork()) Call(immortal<Machine>()).demand(event);
  };
  table.locate_fault = [](cu::Context context) {
    return driver_lost_to_fork() ? ErrorDetails{} : Call(immortal<Machine>()).locate_fault(context);
  };
  table.describe_fault = [](cu::Context context) {
    return driver_lost_to_fork() ? std::string() : Call(immortal<Machine>()).describe_fault(context);
  };
  table.findings_of = [](cu::Context context) { return Call(immortal<Machine>()).findings_of(context); };
  table.output_of = [](cu::Context context) { return Call(immortal<Machine>()).output_of(context); };
  table.reset_context = [](cu::Context context) { Call(immortal<Machine>()).reset_context(context); };
  table.explain_failure = [] { return std::string(failure_reason); };
  return table;
}

cu::Driver& cpu_table() {
  static cu::Driver table = make_table();
  return table;
}

constinit std::atomic<bool> cpu_driver_started = false;

}  // namespace
}  // namespace cpu

const cu::Driver& cpu_driver() {
  if (driver_lost_to_fork()) return cpu::cpu_table();
  note_driver_started();
  auto& machine = immortal<cpu::Machine>();
  const std::lock_guard lock(machine.mutex);
  machine.read_settings();
  if (machine.choose_driver()) cpu::apply_traits(cpu::cpu_table(), machine.traits);
  cpu::cpu_driver_started = true;
  return cpu::cpu_table();
}

const cu::Driver* cpu_driver_if_started() noexcept {
  return cpu::cpu_driver_started ? &cpu::cpu_table() : nullptr;
}

CpuStats cpu_stats() {
  if (!cpu::cpu_driver_started || driver_lost_to_fork()) return {};
  auto& machine = immortal<cpu::Machine>();
  const std::lock_guard lock(machine.mutex);
  return {machine.calls, machine.injected_failures, machine.runner.launches, machine.live_objects()};
}

}  // namespace gpucore
