#include "core/support/process.hpp"

#include <pthread.h>

#include <atomic>
#include <charconv>
#include <cstdlib>

#include "core/support/error.hpp"

namespace gpucore {
namespace {

std::atomic<unsigned> forks_seen{0};
std::atomic<bool> driver_started{false};
std::atomic<bool> driver_lost{false};
std::atomic<bool> exit_started{false};

void after_fork_in_child() {
  ++forks_seen;
  driver_lost = driver_started.load();
}

}  // namespace

unsigned fork_count() {
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, after_fork_in_child);
  return forks_seen.load(std::memory_order_relaxed);
}

void note_driver_started() {
  fork_count();
  driver_started = true;
  [[maybe_unused]] static const int watching = std::atexit([] { exit_started = true; });
}

bool driver_lost_to_fork() noexcept { return driver_lost.load(std::memory_order_relaxed); }

bool process_is_exiting() noexcept { return exit_started.load(std::memory_order_relaxed); }

std::optional<std::string> environment_text(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<uint64_t> environment_number(const char* name, uint64_t least, uint64_t most) {
  const auto value = environment_text(name);
  if (!value) return std::nullopt;
  uint64_t number = 0;
  const char* end = value->data() + value->size();
  const auto parsed = std::from_chars(value->data(), end, number);
  if (parsed.ec != std::errc{} || parsed.ptr != end || number < least || number > most) {
    refuse(name, " is \"", *value, "\"; set it to a whole number from ", least, " to ", most,
           ", or unset it");
  }
  return number;
}

}  // namespace gpucore
