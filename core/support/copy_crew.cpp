#include "core/support/copy_crew.hpp"

#include <algorithm>

#include "core/support/error.hpp"
#include "core/support/process.hpp"
#include "core/support/settings.hpp"

namespace gpucore {
namespace {

// Beyond this the bus is the limit, and more threads only contend for the driver.
constexpr unsigned kMostUsefulThreads = 12;

std::exception_ptr failure_of(FunctionRef<void(bool)> work, bool is_caller) noexcept {
  try {
    work(is_caller);
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

CopyCrew& CopyCrew::instance() { return immortal<CopyCrew>(); }

unsigned CopyCrew::size() {
  const std::lock_guard lock(mutex_);
  const uint64_t revision = setting_revision(Setting::copy_threads);
  if (size_ == 0 || size_revision_ != revision) {
    const auto chosen = setting_number(Setting::copy_threads);
    size_ = chosen ? static_cast<unsigned>(*chosen) : std::min(usable_cores(), kMostUsefulThreads);
    size_revision_ = revision;
  }
  return size_;
}

void CopyCrew::run(unsigned threads, FunctionRef<void(bool)> work) {
  if (threads <= 1) return work(true);
  Job job{work, threads - 1};
  std::unique_lock lock(mutex_);
  // With fewer helpers the job is only slower.
  attempt([&] {
    helpers_.reserve(job.vacancies);
    while (helpers_.size() < job.vacancies) {
      helpers_.emplace_back("gpucore-copy", [this, generation = generation_] { help(generation); });
    }
  });
  jobs_.push_back(&job);
  lock.unlock();
  // Waking a thread takes microseconds, so each helper wakes the next ones while the caller gets going.
  job_posted_.notify_one();

  const std::exception_ptr failure = failure_of(work, true);

  lock.lock();
  std::erase(jobs_, &job);
  helper_left_.wait(lock, [&] { return job.helping == 0; });
  if (failure || job.failure) std::rethrow_exception(failure ? failure : job.failure);
}

void CopyCrew::help(unsigned generation) {
  std::unique_lock lock(mutex_);
  while (true) {
    job_posted_.wait(lock, [&] { return !jobs_.empty() || generation != generation_; });
    if (generation != generation_) return;
    Job& job = **std::min_element(jobs_.begin(), jobs_.end(),
                                  [](const Job* a, const Job* b) { return a->helping < b->helping; });
    ++job.helping;
    if (--job.vacancies == 0) std::erase(jobs_, &job);
    const bool wanted = !jobs_.empty();
    lock.unlock();
    for (int woken = 0; wanted && woken < 3; ++woken) job_posted_.notify_one();

    std::exception_ptr failure = failure_of(job.work, false);

    lock.lock();
    if (!job.failure) job.failure = std::move(failure);
    failure = nullptr;
    std::erase(jobs_, &job);  // One that returns found nothing left to do.
    if (--job.helping == 0) helper_left_.notify_all();
  }
}

void CopyCrew::stop() {
  std::vector<Thread> leaving;
  {
    const std::lock_guard lock(mutex_);
    ++generation_;
    leaving.swap(helpers_);
    size_ = 0;
  }
  job_posted_.notify_all();
}

}  // namespace gpucore
