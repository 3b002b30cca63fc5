#include "core/driver/nvrtc.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "core/driver/shared_library.hpp"
#include "core/support/error.hpp"
#include "core/support/process.hpp"

namespace gpucore {
namespace {

struct OpenedNvrtcs {
  std::mutex mutex;
  std::map<std::string, Nvrtc> by_path;
};

Nvrtc load_nvrtc(const NvrtcInstallation& installation) {
  std::string why_not;
  // NVRTC later asks the loader for this companion by bare name, which finds a wheel's copy only if it is
  // already loaded.
  if (const auto builtins = find_nvrtc_builtins(installation)) SharedLibrary::open(*builtins, why_not);
  const auto library = SharedLibrary::open(installation.library, why_not);
  if (!library) {
    fail(ErrorKind::unavailable, "cannot load NVRTC: ", why_not,
         "; reinstall it, or set GPUCORE_CUDA_ROOT to another installation");
  }
  Nvrtc nvrtc;
#define GPUCORE_NVRTC_LOAD(member, symbol, ...) library->require(#symbol, nvrtc.member);
  GPUCORE_NVRTC_FUNCTIONS(GPUCORE_NVRTC_LOAD)
#undef GPUCORE_NVRTC_LOAD

  int major = 0;
  int minor = 0;
  nvrtc.check(nvrtc.get_version(&major, &minor), "tell its version");
  nvrtc.version = major * 1000 + minor * 10;
  int count = 0;
  nvrtc.check(nvrtc.get_architecture_count(&count), "count its architectures");
  nvrtc.architectures.resize(count);
  nvrtc.check(nvrtc.get_architectures(nvrtc.architectures.data()), "list its architectures");
  std::sort(nvrtc.architectures.begin(), nvrtc.architectures.end());
  return nvrtc;
}

}  // namespace

void Nvrtc::check(NvrtcResult result, const char* action) const {
  if (result == NvrtcResult::success) return;
  fail(result == NvrtcResult::out_of_memory ? ErrorKind::out_of_memory : ErrorKind::compile,
       "NVRTC could not ", action, ": ", error_string(result));
}

const Nvrtc& open_nvrtc(const NvrtcInstallation& installation) {
  auto& opened = immortal<OpenedNvrtcs>();
  const std::lock_guard lock(opened.mutex);
  const auto found = opened.by_path.find(installation.library);
  if (found != opened.by_path.end()) return found->second;
  return opened.by_path.emplace(installation.library, load_nvrtc(installation)).first->second;
}

}  // namespace gpucore
