// The process's threads for moving and touching host memory.
#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <vector>

#include "core/support/function_ref.hpp"
#include "core/support/thread.hpp"

namespace gpucore {

// Helpers start at first need and sleep when idle. A caller always works too, so that its job moves on even
// while every helper is busy with another.
class CopyCrew {
 public:
  static CopyCrew& instance();

  // How many threads may share one job, the caller included: GPUCORE_COPY_THREADS, else most usable cores.
  unsigned size();

  // Runs `work(true)` here and `work(false)` on up to `threads - 1` helpers, and returns once all have left
  // it. The calls share out the job among themselves. Rethrows the first exception.
  void run(unsigned threads, FunctionRef<void(bool is_caller)> work);

  // Joins the helpers. They start again at need.
  void stop();

 private:
  struct Job {
    FunctionRef<void(bool)> work;
    unsigned vacancies = 0;
    unsigned helping = 0;
    std::exception_ptr failure;
  };

  void help(unsigned generation);

  std::mutex mutex_;
  std::condition_variable job_posted_;
  std::condition_variable helper_left_;
  std::vector<Job*> jobs_;  // Those with vacancies.
  std::vector<Thread> helpers_;
  unsigned generation_ = 0;  // Helpers of an earlier one leave.
  unsigned size_ = 0;
  uint64_t size_revision_ = 0;
};

}  // namespace gpucore
