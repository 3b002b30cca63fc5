#include "core/support/thread.hpp"

#include <sched.h>

#include <algorithm>
#include <csignal>
#include <memory>
#include <system_error>
#include <utility>

#include "core/support/cgroup.hpp"
#include "core/support/error.hpp"
#include "core/support/process.hpp"

namespace gpucore {

Thread::Thread(const char* name, std::function<void()> body, size_t stack_size) : fork_count_(fork_count()) {
  auto owned = std::make_unique<std::function<void()>>(std::move(body));
  const auto run = [](void* argument) -> void* {
    const std::unique_ptr<std::function<void()>> function(static_cast<std::function<void()>*>(argument));
    (*function)();
    return nullptr;
  };

  // A new thread inherits its creator's mask. Faults stay unblocked, or crash reporters would miss them.
  sigset_t blocked;
  sigset_t earlier;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigdelset(&blocked, fault);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (stack_size != 0) pthread_attr_setstacksize(&attributes, stack_size);
  pthread_sigmask(SIG_BLOCK, &blocked, &earlier);
  const int code = pthread_create(&thread_, &attributes, run, owned.get());
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
  pthread_attr_destroy(&attributes);
  if (code != 0) {
    fail(ErrorKind::out_of_memory, "cannot start the thread ", name, ": ",
         std::generic_category().message(code), "; check the limits on threads and memory");
  }
  std::ignore = owned.release();
  started_ = true;
  pthread_setname_np(thread_, name);
}

Thread::Thread(Thread&& other) noexcept { *this = std::move(other); }

Thread& Thread::operator=(Thread&& other) noexcept {
  join();
  thread_ = other.thread_;
  fork_count_ = other.fork_count_;
  started_ = std::exchange(other.started_, false);
  return *this;
}

bool Thread::is_current() const noexcept { return started_ && pthread_equal(thread_, pthread_self()) != 0; }

void Thread::join() noexcept {
  if (!started_) return;
  if (is_current()) {
    pthread_detach(thread_);
  } else if (fork_count_ == fork_count()) {
    pthread_join(thread_, nullptr);
  }
  started_ = false;
}

unsigned usable_cores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  const auto by_affinity = static_cast<unsigned>(std::max(cores, 1));
  return std::min(by_affinity, cgroup_core_quota().value_or(by_affinity));
}

}  // namespace gpucore
