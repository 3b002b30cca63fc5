// One call into the CPU device's driver table.
#pragma once

#include <list>
#include <memory>
#include <type_traits>

#include "core/cpu/machine.hpp"
#include "core/driver/driver.hpp"

namespace gpucore::cpu {

// Holds the driver's lock, except while it waits. Its methods fail by reject().
class Call {
 public:
  explicit Call(Machine& machine) : machine_(machine), lock_(machine.mutex) {}

  // A method for each entry of the table, with that entry's name and signature.
#define GPUCORE_METHOD(name, ...) std::remove_pointer_t<decltype(cu::Driver::name)> name;
  GPUCORE_REQUIRED_DRIVER_CALLS(GPUCORE_METHOD)
  GPUCORE_OPTIONAL_DRIVER_CALLS(GPUCORE_METHOD)
#undef GPUCORE_METHOD

  void mark(cu::Address block, size_t size, bool live, cu::Stream in_order_of) noexcept;
  void demand(cu::Event event) noexcept;
  std::string describe_fault(cu::Context context);

  // The call takes effect, but will be reported as failed, so it must hand nothing out.
  bool doomed = false;

 private:
  // In contexts.cpp. The last two also reject a context that has faulted.
  std::shared_ptr<Context> find_context(cu::Context handle) const noexcept;
  std::shared_ptr<Context> find_current_context() const noexcept;
  std::shared_ptr<Context> context_at(cu::Context handle) const;
  std::shared_ptr<Context> current_context() const;
  static cu::Context handle_of(int device) noexcept;

  // In streams.cpp.
  std::shared_ptr<Stream> any_stream_at(cu::Stream handle, const std::shared_ptr<Context>& context);
  std::shared_ptr<Stream> stream_at(cu::Stream handle);
  // The same for a call that queues something, and so needs a current context.
  std::shared_ptr<Stream> stream_for_work(cu::Stream handle);
  std::list<Task> implicit_waits(Stream& stream);
  void enqueue(Stream& stream, std::list<Task> tasks);
  // Queues the work, or adds it to the stream's capture.
  void issue(Stream& stream, std::shared_ptr<const Work> work);
  void forbid_captures_in(const Context& context, const char* action);
  Result finish_wait(const Context& context);

  // In copies.cpp.
  Copy::End device_end(cu::Address address, size_t size, bool written, const Context& viewer) const;
  Copy::End host_end(const void* data, size_t size, bool written, const Context& viewer) const;
  Result copy(Stream& stream, Copy::End to, Copy::End from, size_t size);
  Result fill(cu::Address to, uint32_t pattern, size_t width, size_t count, cu::Stream stream);

  // In host_memory.cpp.
  std::shared_ptr<Region> pinned_region_at(const void* data) const;
  Result release_host_region(void* data, Region::Kind kind, Result if_unknown);

  // In launches.cpp. Checks the configuration and reads the arguments, into a launch that knows its SMs.
  void prepare(Launch& launch, const Context& context, const cu::KernelNodeParameters& parameters);

  // In graphs.cpp.
  Graph::Node& kernel_node_at(cu::GraphNode node) const;

  Machine& machine_;
  Lock lock_;
};

}  // namespace gpucore::cpu
