#include "core/compile/compiler.hpp"

#include <atomic>
#include <unordered_map>

#include "core/compile/backend/nvrtc_run.hpp"
#include "core/compile/cache/disk_cache.hpp"
#include "core/compile/cache/memory_cache.hpp"
#include "core/compile/compile_input.hpp"
#include "core/compile/hopper_variant.hpp"
#include "core/compile/link/assembler_check.hpp"
#include "core/compile/nvcc/nvcc_workspace.hpp"
#include "core/driver/cuda_roots.hpp"
#include "core/driver/nvtx.hpp"
#include "core/support/arithmetic.hpp"
#include "core/support/error.hpp"
#include "core/support/fork_delay.hpp"
#include "core/support/process.hpp"
#include "core/support/scope_exit.hpp"
#include "core/support/worker.hpp"

namespace gpucore {
namespace {

constexpr uint64_t kDefaultDiskCacheLimit = kGiB;
constexpr uint64_t kDefaultMemoryCacheLimit = 256 * kMiB;

// Finding the toolchain takes locks, and the first time makes statics.
std::shared_ptr<CompileInput> read_input(CompileRequest&& request, BuildOptions options, DiskCache& disk) {
  options.disk_cache = &disk;
  const ForkDelay delay;
  return std::make_shared<CompileInput>(std::move(request), std::move(options));
}

BuildOptions options_for_device(const CompileRequest& request, const CodeTarget& target) {
  const Architecture architecture{.is_ptx = target.format == CodeTarget::Format::ptx,
                                  .number = target.architecture};
  BuildOptions options = sort_options(request, architecture, target.line_info);
  options.driver_version = target.driver_version;
  options.is_for_device = true;
  return options;
}

}  // namespace

struct Compiler::State : std::enable_shared_from_this<State> {
  // The work on a key that missed the memory cache, which one thread does for all who want it.
  struct Claim {
    std::atomic<unsigned> waiters{0};
    std::atomic<bool> is_over{false};
  };

  // Ends a claim when the work is over, in whatever way and on whichever thread.
  struct ClaimHolder {
    ClaimHolder(std::shared_ptr<State> in, std::shared_ptr<CompileInput> of, std::shared_ptr<Claim> held)
        : state(std::move(in)), input(std::move(of)), claim(std::move(held)) {}
    ClaimHolder(const ClaimHolder&) = delete;
    ClaimHolder& operator=(const ClaimHolder&) = delete;
    ~ClaimHolder() {
      const std::lock_guard lock(state->mutex);
      state->claims.erase(input->key());
      claim->is_over = true;
    }

    std::shared_ptr<State> state;
    std::shared_ptr<CompileInput> input;
    std::shared_ptr<Claim> claim;
  };

  // A memory hit; or else the key's claim, among whose waiters the caller now counts.
  struct Lookup {
    std::shared_ptr<const Program> program;
    std::shared_ptr<Claim> claim;
    std::shared_ptr<ClaimHolder> holder;  // Set if the work falls to the caller.
  };

  explicit State(const CompilerSettings& settings)
      : disk(settings.cache_dir, settings.disk_limit.value_or(kDefaultDiskCacheLimit)),
        memory(settings.memory_limit.value_or(kDefaultMemoryCacheLimit)) {}

  std::shared_ptr<const Program> obtain(const std::shared_ptr<CompileInput>& input, const Wait& wait) {
    while (true) {
      Lookup found = look_up(input);
      if (found.program) return std::move(found.program);
      const ScopeExit stop_waiting([&] { --found.claim->waiters; });
      try {
        if (found.holder) return fetch_or_build(std::move(found.holder), wait);
        wait.until([&] { return found.claim->is_over.load(); });
      } catch (const NvccTimeout&) {
        throw;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::timeout && error.kind() != ErrorKind::interrupted) throw;
        fail(error.kind(),
             error.kind() == ErrorKind::timeout ? "the compile timed out" : "the compile was interrupted",
             ", and was abandoned; it can be asked for again");
      }
    }
  }

  Lookup look_up(const std::shared_ptr<CompileInput>& input) {
    std::unique_lock lock(mutex);
    for (std::shared_ptr<const CacheEntry> entry, outdated;
         (entry = memory.find(input->key())) && entry != outdated; outdated = entry) {
      if (!entry->is_unconditional()) {
        lock.unlock();  // The check reads files.
        const bool is_current = input->is_served_by(*entry);
        lock.lock();
        if (!is_current) continue;
      }
      ++stats.hits;
      return {entry->program};
    }
    // The threads that held a parent's claims do not exist in a forked child.
    if (forks != fork_count()) claims.clear();
    forks = fork_count();
    Lookup found;
    if (const auto known = claims.find(input->key()); known != claims.end()) {
      found.claim = known->second;
    } else {
      found.claim = std::make_shared<Claim>();
      claims.emplace(input->key(), found.claim);
      ScopeExit undo([&] { claims.erase(input->key()); });
      found.holder = std::make_shared<ClaimHolder>(shared_from_this(), input, found.claim);
      undo.dismiss();
    }
    ++found.claim->waiters;
    return found;
  }

  std::shared_ptr<const Program> fetch_or_build(std::shared_ptr<ClaimHolder> holder, const Wait& wait) {
    auto stored = disk.find(holder->input->key());
    const bool is_disk_hit = stored && holder->input->is_served_by(*stored);
    {
      const std::lock_guard lock(mutex);
      ++(is_disk_hit ? stats.disk_hits : stats.misses);
    }
    if (is_disk_hit) return remember(std::move(*stored));
    const nvtx::Range range("compile");
    return run_on_worker("gpucore-compile", wait, [this, holder = std::move(holder)] {
      CacheEntry entry = holder->input->build([&] { return holder->claim->waiters == 0; });
      if (entry.conditions.is_unsettled) return entry.program;
      disk.store(entry);
      return remember(std::move(entry));
    });
  }

  std::shared_ptr<const Program> remember(CacheEntry&& made) {
    const auto entry = std::make_shared<const CacheEntry>(std::move(made));
    const std::lock_guard lock(mutex);
    memory.store(entry);
    return entry->program;
  }

  DiskCache disk;
  mutable ForkSafeMutex mutex;  // Guards all that follows.
  MemoryCache memory;
  CompilerStats stats;
  std::unordered_map<std::string, std::shared_ptr<Claim>> claims;
  unsigned forks = fork_count();
};

Compiler::Compiler(const CompilerSettings& settings) {
  const ForkDelay delay;  // Settings have a lock.
  state_ = std::make_shared<State>(settings);
}

std::shared_ptr<const Program> Compiler::compile(CompileRequest request, const CodeTarget& target,
                                                 const Wait& wait) {
  // The library's own kernels learn no types, and need no such check.
  const bool checks_limits = needs_assembler_check(target) && request.learns_types;
  if (checks_limits) request.macros.emplace_back("GPUCORE_CHECK_LIMITS");
  BuildOptions options = options_for_device(request, target);
  options.must_assemble = checks_limits;
  try {
    return state_->obtain(read_input(std::move(request), std::move(options), state_->disk), wait);
  } catch (const Error& error) {
    if (!target.is_interpreted || target.architecture >= 90 || !misses_hopper(error.what())) throw;
    throw error.retold(text(error.what(), "\n\nThis CPU device plays sm_", target.architecture,
                            "; set GPUCORE_CPU_ARCH=90 for Hopper's features."));
  }
}

std::shared_ptr<const Program> Compiler::compile(CompileRequest request, std::string_view architecture,
                                                 const Wait& wait) {
  const Architecture parsed = Architecture::parse(architecture);
  BuildOptions options = sort_options(request, parsed, parsed.is_ptx);  // The CPU device reports lines.
  return state_->obtain(read_input(std::move(request), std::move(options), state_->disk), wait);
}

std::optional<std::string> Compiler::find_note(std::string_view key) const {
  return state_->disk.find_note(key);
}

void Compiler::store_note(std::string_view key, std::string_view note) { state_->disk.store_note(key, note); }

CompilerStats Compiler::stats() const {
  const std::lock_guard lock(state_->mutex);
  return state_->stats;
}

CacheInfo Compiler::cache_info() const {
  DiskCache& disk = state_->disk;
  const auto usage = disk.usage();
  return {.folder = disk.folder(),
          .entries = usage.entries,
          .bytes = usage.bytes,
          .limit = disk.limit(),
          .problem = disk.problem()};
}

void Compiler::clear() {
  state_->disk.clear();
  const std::lock_guard lock(state_->mutex);
  state_->memory.clear();
}

std::string fingerprint(const CompileRequest& request, const CodeTarget& target) {
  return Digest(CompileInput(request, options_for_device(request, target)).key_of_code()).hex();
}

ToolchainInfo toolchain_info() {
  const ForkDelay delay;
  const NvrtcInstallation& installation = choose_nvrtc();
  const Nvrtc& nvrtc = open_nvrtc(installation);
  return {.version = nvrtc.version,
          .library = installation.library,
          .headers = installation.header_folders.empty() ? "" : installation.header_folders[0],
          .architectures = nvrtc.architectures,
          .problem = advice_on_missing_headers(installation)};
}

NvccInfo nvcc_info() {
  const NvccInstallation nvcc = choose_nvcc();
  return {nvcc_version(nvcc), nvcc.program};
}

void add_toolchain_root(const std::string& folder) { add_cuda_root(folder); }

}  // namespace gpucore
