// Everything that the CPU devices hold. One lock guards it all, and no work runs under that lock.
#pragma once

#include <pthread.h>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "core/cpu/graph.hpp"
#include "core/cpu/handle_table.hpp"
#include "core/cpu/memory_map.hpp"
#include "core/cpu/scheduler.hpp"
#include "core/cpu/stream.hpp"

namespace gpucore::cpu {

struct Device {
  DeviceMemory memory;
  unsigned retains = 0;
  std::shared_ptr<Context> context;  // Null unless retained, as are the streams.
  std::shared_ptr<Stream> legacy_stream;
  std::map<pthread_t, std::shared_ptr<Stream>> thread_streams;
};

struct Function {
  std::shared_ptr<const Module> module;
  const ptx::Kernel* kernel = nullptr;
  uint32_t most_dynamic_shared_bytes = 0;
};

struct SmSelection {
  int device = 0;
  SmSet sms;
};

class Machine {
  uintptr_t last_handle_ = 0;

 public:
  // Reads every setting afresh, and throws for a bad one.
  void read_settings();
  // Reads them only if one has been overridden since, which is cheap to tell.
  void follow_overrides() noexcept;
  // Counts a call towards GPUCORE_CPU_FAIL_CALL, and says whether it is the one.
  bool must_fail_call() noexcept;

  Device& device(cu::Device ordinal);
  int device_count() const noexcept { return device_count_; }

  void retain_context(cu::Device ordinal);
  void release_context(Lock& lock, cu::Device ordinal);

  // Takes every stream out of the graph's capture.
  static void end_capture(Graph& graph) noexcept;
  void unload(Module& module) noexcept;
  uint64_t live_objects() const noexcept;

  std::mutex mutex;
  MemoryMap memory;
  Scheduler scheduler{mutex, memory};
  KernelRunner runner;

  HandleTable<cu::Stream, Stream> streams{"stream", last_handle_};
  HandleTable<cu::Event, Event> events{"event", last_handle_};
  HandleTable<cu::Pool, Pool> pools{"pool", last_handle_};
  HandleTable<cu::Module, Module> modules{"module", last_handle_};
  HandleTable<cu::Function, Function> functions{"function", last_handle_};
  HandleTable<cu::Graph, Graph> graphs{"graph", last_handle_};
  HandleTable<cu::GraphExec, GraphExec> graph_execs{"executable graph", last_handle_};
  HandleTable<cu::GreenContext, Partition> partitions{"green context", last_handle_};
  // The driver has no call that destroys one of these, so equal ones are shared.
  std::vector<SmSelection> sm_selections;
  uint32_t sm_splits = 0;

  uint64_t calls = 0;
  uint64_t injected_failures = 0;

 private:
  void abandon_objects_of(const Context& context) noexcept;

  std::array<Device, kMostDevices> devices_;
  int device_count_ = 0;
  unsigned open_contexts_ = 0;
  uint64_t abandoned_objects_ = 0;

  unsigned cores_ = 0;
  uint64_t settings_revision_ = 0;
  std::optional<uint64_t> fail_call_revision_;
  uint64_t calls_until_failure_ = 0;
};

}  // namespace gpucore::cpu
