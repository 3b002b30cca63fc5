// What streams and graphs run: copies, fills and kernels.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/cpu/context.hpp"
#include "core/cpu/memory_map.hpp"
#include "core/ptx/program.hpp"

namespace gpucore::cpu {

// Immutable, as a graph runs the same one many times.
class Work {
 public:
  virtual ~Work() = default;

  // Called without the driver's lock. `stop` asks it to end early.
  virtual std::optional<Fault> run(const MemoryView& memory, const std::atomic<bool>& stop) const = 0;
};

struct Copy final : Work {
  struct End {
    uint64_t address = 0;
    bool pageable = false;  // The driver does not know it, and so cannot check it.
  };

  std::optional<Fault> run(const MemoryView& memory, const std::atomic<bool>& stop) const override;

  End to;
  End from;
  uint64_t size = 0;
  std::vector<std::byte> staged;  // What `from` points to, where the source was read at the call.
};

struct Fill final : Work {
  std::optional<Fault> run(const MemoryView& memory, const std::atomic<bool>& stop) const override;

  uint64_t to = 0;
  uint64_t size = 0;
  uint32_t pattern = 0;  // Repeated to four bytes.
};

struct Module {
  explicit Module(ptx::Program code) : program(std::move(code)) {}

  ptx::Program program;
  std::shared_ptr<Context> context;
  std::vector<std::shared_ptr<Region>> variables;  // In the program's order, as are the functions.
  std::vector<cu::Function> functions;
  std::atomic<bool> unloaded = false;
};

// A green context: the SMs that its streams' kernels report.
struct Partition {
  std::shared_ptr<Context> context;
  cu::GreenContext handle = nullptr;
  std::vector<uint32_t> sm_ids;
  bool destroyed = false;
};

// What all the launches of the process share.
struct KernelRunner {
  std::atomic<unsigned> threads = 1;
  std::atomic<uint64_t> launches = 0;
};

struct Launch final : Work {
  std::optional<Fault> run(const MemoryView& memory, const std::atomic<bool>& stop) const override;

  KernelRunner* runner = nullptr;
  cu::Function function = nullptr;
  std::shared_ptr<const Module> module;
  const ptx::Kernel* kernel = nullptr;
  ptx::Dim3 grid;
  ptx::Dim3 block;
  uint32_t shared_bytes = 0;
  bool cooperative = false;
  std::shared_ptr<const Partition> partition;  // Null for all SMs.
  std::vector<std::byte> parameters;
};

}  // namespace gpucore::cpu
