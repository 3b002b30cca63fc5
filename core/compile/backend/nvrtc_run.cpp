#include "core/compile/backend/nvrtc_run.hpp"

#include <algorithm>
#include <cfenv>
#include <clocale>
#include <exception>
#include <mutex>

#include "core/compile/source/standard_headers.hpp"
#include "core/support/arithmetic.hpp"
#include "core/support/process.hpp"
#include "core/support/scope_exit.hpp"
#include "core/support/thread.hpp"

namespace gpucore {
namespace {

// NVRTC recurses deeply, and would otherwise raise the process's stack limit. Only touched pages cost memory.
constexpr size_t kCompileStackSize = 128 * kMiB;

// The first version that keeps a cache of its own. It starts the driver to do so, which spoils a later fork.
constexpr int kFirstCachingNvrtc = 12090;

// Some versions of NVRTC leave the process's numeric locale set to "C". The last compile to end sets it back.
class NumericLocaleKeeper {
 public:
  void enter() {
    const std::lock_guard lock(mutex_);
    if (compiles_ == 0) saved_ = std::setlocale(LC_NUMERIC, nullptr);
    ++compiles_;
  }

  void leave() noexcept {
    const std::lock_guard lock(mutex_);
    if (--compiles_ == 0 && saved_ != "C" && std::string_view(std::setlocale(LC_NUMERIC, nullptr)) == "C") {
      std::setlocale(LC_NUMERIC, saved_.c_str());
    }
  }

 private:
  std::mutex mutex_;
  unsigned compiles_ = 0;
  std::string saved_;
};

NvrtcProgram create_nvrtc_program(const Nvrtc& nvrtc, const SourceTree& tree, const std::string& appendix) {
  const auto& units = tree.units();
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (auto unit = units.begin() + 1; unit != units.end(); ++unit) {
    names.push_back(unit->alias.c_str());
    texts.push_back(unit->text.c_str());
  }
  for (const auto& header : built_in_headers()) {
    if (std::find(names.begin(), names.end(), header.name) != names.end()) continue;
    names.push_back(header.name.data());
    texts.push_back(header.text.data());
  }
  NvrtcProgram program = nullptr;
  nvrtc.check(nvrtc.create_program(&program, (units[0].text + appendix).c_str(), units[0].alias.c_str(),
                                   static_cast<int>(names.size()), texts.data(), names.data()),
              "take in the source");
  return program;
}

NvrtcOutcome run_on_this_thread(const Nvrtc& nvrtc, const SourceTree& tree, const NvrtcJob& job) {
  NvrtcProgram program = create_nvrtc_program(nvrtc, tree, job.appendix);
  const ScopeExit destroy([&] { nvrtc.destroy_program(&program); });
  for (const auto& expression : job.name_expressions) {
    nvrtc.check(nvrtc.add_name_expression(program, expression.c_str()), "take in a kernel's name");
  }
  std::vector<const char*> flags{"-modify-stack-limit=false"};
  if (nvrtc.version >= kFirstCachingNvrtc) flags.push_back("-no-cache");
  for (const auto& flag : job.flags) flags.push_back(flag.c_str());

  NvrtcOutcome outcome{.result =
                           nvrtc.compile_program(program, static_cast<int>(flags.size()), flags.data())};
  if (outcome.result == NvrtcResult::out_of_memory) nvrtc.check(outcome.result, "compile");
  const auto fetch = [&](auto get_size, auto get, bool is_text) {
    size_t size = 0;
    nvrtc.check(get_size(program, &size), "measure its output");
    std::string output(size, '\0');
    if (size != 0) nvrtc.check(get(program, output.data()), "hand over its output");
    if (is_text) std::erase(output, '\0');
    return output;
  };
  outcome.log = fetch(nvrtc.get_log_size, nvrtc.get_log, true);
  if (!outcome.succeeded()) return outcome;
  outcome.image = job.wants_ptx ? fetch(nvrtc.get_ptx_size, nvrtc.get_ptx, true)
                                : fetch(nvrtc.get_cubin_size, nvrtc.get_cubin, false);
  for (const auto& expression : job.name_expressions) {
    const char* lowered = nullptr;
    const bool found = nvrtc.get_lowered_name(program, expression.c_str(), &lowered) == NvrtcResult::success;
    outcome.lowered_names.emplace_back(found ? lowered : "");
  }
  return outcome;
}

}  // namespace

NvrtcOutcome run_nvrtc(const Nvrtc& nvrtc, const SourceTree& tree, const NvrtcJob& job) {
  auto& locale = immortal<NumericLocaleKeeper>();
  locale.enter();
  const ScopeExit restore_locale([&] { locale.leave(); });
  NvrtcOutcome outcome;
  std::exception_ptr failure;
  const auto body = [&] {
    // The caller's rounding and flushing modes are inherited, and would reach constant folding.
    std::fesetenv(FE_DFL_ENV);
    try {
      outcome = run_on_this_thread(nvrtc, tree, job);
    } catch (...) {
      failure = std::current_exception();
    }
  };
  Thread("gpucore-compile", body, kCompileStackSize).join();
  if (failure) std::rethrow_exception(failure);
  return outcome;
}

}  // namespace gpucore
