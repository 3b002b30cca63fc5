// Any text either loads or is a compile error, and whatever loads runs without harming the host.
#include <condition_variable>
#include <cstdlib>
#include <mutex>

#include "core/support/error.hpp"
#include "core/support/thread.hpp"
#include "tests/core/ptx/machine.hpp"

namespace gpucore::ptx::test {
namespace {

// Ends kernels that would loop for ever.
class Deadline {
 public:
  ~Deadline() {
    const std::lock_guard lock(mutex_);
    passed = true;
    woken_.notify_one();
  }

  std::atomic<bool> passed = false;

 private:
  std::mutex mutex_;
  std::condition_variable woken_;
  Thread timer_{"deadline", [this] {
                  std::unique_lock lock(mutex_);
                  woken_.wait_for(lock, std::chrono::milliseconds(5), [this] { return passed.load(); });
                  passed = true;
                }};
};

void run_kernels(Executable& executable) {
  constexpr size_t kBlockBytes = 4096;
  Heap heap;
  std::vector<std::byte*> storage;
  for (const GlobalVariable& variable : executable.variables()) {
    if (variable.size > kBlockBytes) return;
    storage.push_back(heap.allocate(variable.size, !variable.constant));
  }
  executable.place_variables(storage);

  const Deadline deadline;
  for (const KernelEntry& kernel : executable.kernels()) {
    if (!kernel.refusal.empty()) continue;
    const std::vector<std::byte*> pointers(kernel.parameter_bytes / sizeof(void*) + 1,
                                           heap.allocate(kBlockBytes));
    run(executable, kernel,
        {.grid = {2},
         .block = {40},
         .dynamic_shared_bytes = 256,
         .parameters = std::as_bytes(std::span(pointers)),
         .stop = &deadline.passed},
        heap);
  }
}

}  // namespace
}  // namespace gpucore::ptx::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    gpucore::ptx::Executable executable({reinterpret_cast<const char*>(data), size});
    gpucore::ptx::test::run_kernels(executable);
  } catch (const gpucore::Error& error) {
    if (!std::string_view(error.what()).starts_with("malformed PTX at line ")) std::abort();
  }
  return 0;
}
