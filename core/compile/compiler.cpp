#include "core/compile/compiler.hpp"

#include <condition_variable>
#include <mutex>
#include <unordered_set>

#include "core/compile/backend/build.hpp"
#include "core/compile/cache/disk_cache.hpp"
#include "core/compile/cache/memory_cache.hpp"
#include "core/compile/source/standard_headers.hpp"
#include "core/driver/nvrtc.hpp"
#include "core/support/arithmetic.hpp"
#include "core/support/error.hpp"
#include "core/support/process.hpp"
#include "core/support/scope_exit.hpp"

namespace gpucore {
namespace {

constexpr uint64_t kDefaultDiskCacheLimit = kGiB;
constexpr uint64_t kDefaultMemoryCacheLimit = 256 * kMiB;

// What this version of the library adds to every compile.
const Digest& recipe_digest() {
  static const Digest digest = [] {
    ByteWriter recipe;
    recipe.number(kBuildRecipeVersion);
    for (const auto& header : built_in_headers()) {
      recipe.string(header.name);
      recipe.string(header.text);
    }
    return Digest(recipe.take());
  }();
  return digest;
}

// A request with its files read: everything that decides the result.
class CompileInput {
 public:
  CompileInput(const CompileRequest& request, BuildOptions options, int driver_version)
      : options_(std::move(options)),
        installation_(choose_nvrtc(driver_version, options_.architecture.number)),
        tree_(request, options_, installation_),
        key_(key_with(tree_)) {}
  CompileInput(const CompileInput&) = delete;
  CompileInput& operator=(const CompileInput&) = delete;

  const std::string& key() const { return key_; }

  // Whether an entry of this key is still right about the headers that macros name.
  bool is_served_by(const CacheEntry& entry) const {
    if (entry.computed_includes.empty()) return true;
    SourceTree extended = tree_;
    return attempt([&] {
             for (const auto& include : entry.computed_includes) extended.follow(include);
           }) &&
           key_with(extended) == entry.extended_key;
  }

  CacheEntry build() {
    CacheEntry entry{.key = key_};
    entry.program = std::make_shared<const Program>(build_program(tree_, options_, installation_));
    entry.computed_includes = tree_.computed_includes();
    if (!entry.computed_includes.empty()) entry.extended_key = key_with(tree_);
    return entry;
  }

 private:
  std::string key_with(const SourceTree& tree) const {
    ByteWriter key;
    key.string(recipe_digest().view());
    key.string(installation_.identity);
    key.string(options_.architecture.name());
    key.strings(options_.flags);
    key.strings(options_.kernels);
    tree.write_key(key);
    return key.take();
  }

  const BuildOptions options_;
  const NvrtcInstallation& installation_;
  SourceTree tree_;
  const std::string key_;
};

BuildOptions options_for_device(const CompileRequest& request, const CodeTarget& target) {
  const Architecture architecture{.is_ptx = target.format == CodeTarget::Format::ptx,
                                  .number = target.architecture};
  BuildOptions options = sort_options(request, architecture, target.line_info);
  options.is_for_device = true;
  return options;
}

}  // namespace

struct Compiler::State {
  explicit State(const CompilerSettings& settings)
      : disk(settings.cache_dir, settings.disk_limit.value_or(kDefaultDiskCacheLimit)),
        memory(settings.memory_limit.value_or(kDefaultMemoryCacheLimit)) {}

  std::shared_ptr<const Program> obtain(CompileInput&& input) {
    if (auto program = find_or_claim(input)) return program;
    const ScopeExit release_claim([&] {
      const std::lock_guard lock(mutex);
      claimed.erase(input.key());
      claim_released->notify_all();
    });
    auto stored = disk.find(input.key());
    const bool is_disk_hit = stored && input.is_served_by(*stored);
    {
      const std::lock_guard lock(mutex);
      ++(is_disk_hit ? stats.disk_hits : stats.misses);
    }
    const auto entry = std::make_shared<const CacheEntry>(is_disk_hit ? std::move(*stored) : input.build());
    if (!is_disk_hit) disk.store(*entry);
    const std::lock_guard lock(mutex);
    memory.store(entry);
    return entry->program;
  }

  // Returns a memory hit; or null, once the caller is the one thread that is at work on this key.
  std::shared_ptr<const Program> find_or_claim(const CompileInput& input) {
    std::unique_lock lock(mutex);
    forget_claims_of_parent_process();
    for (std::shared_ptr<const CacheEntry> outdated;;) {
      if (const auto entry = memory.find(input.key()); entry && entry != outdated) {
        lock.unlock();  // The check may read files.
        const bool is_current = input.is_served_by(*entry);
        lock.lock();
        if (is_current) {
          ++stats.hits;
          return entry->program;
        }
        outdated = entry;
      } else if (claimed.insert(input.key()).second) {
        return nullptr;
      } else {
        claim_released->wait(lock);
      }
    }
  }

  // The threads that held them, or that waited, do not exist in a forked child.
  void forget_claims_of_parent_process() {
    if (forks == fork_count()) return;
    auto fresh = std::make_unique<std::condition_variable>();
    claim_released.swap(fresh);
    std::ignore = fresh.release();  // Destroying it would wait for those threads.
    claimed.clear();
    forks = fork_count();
  }

  DiskCache disk;
  mutable std::mutex mutex;  // Guards all that follows.
  MemoryCache memory;
  CompilerStats stats;
  std::unordered_set<std::string> claimed;
  std::unique_ptr<std::condition_variable> claim_released = std::make_unique<std::condition_variable>();
  unsigned forks = fork_count();
};

Compiler::Compiler(const CompilerSettings& settings) : state_(std::make_unique<State>(settings)) {}

Compiler::~Compiler() = default;

std::shared_ptr<const Program> Compiler::compile(const CompileRequest& request, const CodeTarget& target) {
  return state_->obtain({request, options_for_device(request, target), target.driver_version});
}

std::shared_ptr<const Program> Compiler::compile(const CompileRequest& request,
                                                 std::string_view architecture) {
  return state_->obtain({request, sort_options(request, Architecture::parse(architecture), false), 0});
}

CompilerStats Compiler::stats() const {
  const std::lock_guard lock(state_->mutex);
  return state_->stats;
}

CacheInfo Compiler::cache_info() const {
  const DiskCache& disk = state_->disk;
  const auto usage = disk.usage();
  CacheInfo info{.folder = disk.folder(),
                 .entries = usage.entries,
                 .bytes = usage.bytes,
                 .limit = disk.limit(),
                 .problem = disk.problem()};
  const std::lock_guard lock(state_->mutex);
  info.memory_entries = state_->memory.entries();
  info.memory_bytes = state_->memory.bytes();
  return info;
}

void Compiler::clear() {
  state_->disk.clear();
  const std::lock_guard lock(state_->mutex);
  state_->memory.clear();
}

std::string fingerprint(const CompileRequest& request, const CodeTarget& target) {
  return Digest(CompileInput(request, options_for_device(request, target), target.driver_version).key())
      .hex();
}

ToolchainInfo toolchain_info() {
  const NvrtcInstallation& installation = choose_nvrtc();
  const Nvrtc& nvrtc = open_nvrtc(installation);
  return {.version = nvrtc.version,
          .library = installation.library,
          .headers = installation.header_folders.empty() ? "" : installation.header_folders[0],
          .architectures = nvrtc.architectures,
          .problem = advice_on_missing_headers(installation)};
}

void add_toolchain_root(const std::string& folder) { add_nvrtc_root(folder); }

}  // namespace gpucore
