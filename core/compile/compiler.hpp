// From source text to a Program, through a memory cache and a disk cache.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/compile/program.hpp"
#include "core/compile/request.hpp"
#include "core/driver/code_target.hpp"
#include "core/support/wait.hpp"

namespace gpucore {

struct CompilerSettings {
  std::optional<std::string> cache_dir;  // By default GPUCORE_CACHE_DIR, else the XDG cache folder.
  std::optional<uint64_t> disk_limit;    // In bytes; 1 GiB by default, and 0 for no disk cache.
  std::optional<uint64_t> memory_limit;  // In bytes; 256 MiB by default, and 0 for no memory cache.
};

struct CompilerStats {
  uint64_t hits = 0;  // In memory.
  uint64_t disk_hits = 0;
  uint64_t misses = 0;
};

struct CacheInfo {
  std::string folder;    // Empty where none could be named.
  uint64_t entries = 0;  // On disk, as are the bytes and the limit.
  uint64_t bytes = 0;
  uint64_t limit = 0;
  std::string problem;  // Why there is no disk cache; empty where there is one.
};

// Any number of threads may use one at once. Different sources compile in parallel, and equal ones only once.
// Making one touches neither the disk nor NVRTC.
//
// A wait that ends abandons its compile. That goes on while another caller waits for it, or comes to;
// otherwise NVRTC is told to stop, and nvcc is killed.
class Compiler {
 public:
  explicit Compiler(const CompilerSettings& settings = {});
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;

  // For a device. A memory hit returns the same pointer as before.
  std::shared_ptr<const Program> compile(CompileRequest request, const CodeTarget& target,
                                         const Wait& wait = {});

  // For "sm_90", "sm_90a", "compute_80" and the like, with no device.
  std::shared_ptr<const Program> compile(CompileRequest request, std::string_view architecture,
                                         const Wait& wait = {});

  // Small records that other processes find too, in the disk cache. One may be lost at any time.
  std::optional<std::string> find_note(std::string_view key) const;
  void store_note(std::string_view key, std::string_view note);

  CompilerStats stats() const;
  CacheInfo cache_info() const;

  // Empties both caches. Programs that were handed out live on.
  void clear();

 private:
  struct State;
  std::shared_ptr<State> state_;  // An abandoned compile may outlive the compiler.
};

// 32 hex digits that change with anything that could change what `compile` gives. Reads the source and its
// headers, and compiles nothing, so it does not see into a header that only a macro names, or the system's.
std::string fingerprint(const CompileRequest& request, const CodeTarget& target);

// The compiler that this process uses.
struct ToolchainInfo {
  int version = 0;      // As 13000 for NVRTC 13.0.
  std::string library;  // Its file.
  std::string headers;  // The folder of the CUDA headers that go with it; empty where there is none.
  std::vector<int> architectures;  // 90 stands for sm_90.
  std::string problem;             // What to install, where headers are missing.
};

// Opens NVRTC and has it set itself up. Fails as unavailable where there is none, saying where it was sought
// and what to install.
ToolchainInfo toolchain_info();

struct NvccInfo {
  int version = 0;  // 0 where there is none, or it does not run.
  std::string program;
};

// The nvcc that a compile would use now. Runs it, to ask its version.
NvccInfo nvcc_info();

// Adds a folder in which to look for NVRTC, nvcc and their headers, for the whole process: a toolkit, a conda
// environment, or a site-packages that holds NVIDIA's wheels. The choice of NVRTC is made only once.
void add_toolchain_root(const std::string& folder);

}  // namespace gpucore
