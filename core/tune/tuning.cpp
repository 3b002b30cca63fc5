#include "core/tune/tuning.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/support/error.hpp"
#include "core/support/files.hpp"
#include "core/support/scope_exit.hpp"
#include "core/tune/compile_ahead.hpp"

namespace gpucore::tune {
namespace {

// Far enough to keep every compile thread busy across an SM sweep, whose points share one variant.
constexpr size_t kPointsCompiledAhead = 256;

// A compiler's log can run to megabytes, and every candidate may have one.
constexpr size_t kLongestTrialMessage = 4000;

}  // namespace

// One call of Tuning::run.
class Tuning::Run {
 public:
  Run(Tuning& tuning, const Progress& progress, const Wait& wait)
      : tuning_(tuning),
        results_(tuning.results_),
        progress_(progress),
        wait_(wait),
        compiles_(tuning.space_, *tuning.testbed_, tuning.settings_.compile_threads) {}

  void search() {
    if (results_.running) retry(*results_.running);
    while (has_time()) {
      const std::vector<Point> points = tuning_.search_->next(results_.trials, results_.aim);
      if (points.empty()) break;
      size_t requested = 0;
      for (size_t i = 0; i < points.size() && has_time(); ++i) {
        // Noted before anything compiles, as the compiler too can take the process down.
        begin({points[i]});
        for (; requested < std::min(points.size(), i + kPointsCompiledAhead); ++requested) {
          compiles_.request(points[requested]);
        }
        finish(try_candidate(points[i]));
      }
    }
    save();  // Even with no new trial, the aim may be new.
  }

  // The run ends early, but not through the fault of the candidate in hand.
  void abandon() noexcept {
    attempt([&] { update([&] { results_.running.reset(); }); });
  }

 private:
  // The last process died during this candidate. It may have been killed, or another variant may have crashed
  // the compiler, so the candidate gets a second chance, alone.
  void retry(Attempt last) {
    if (last.number > 1) {
      finish({TrialStatus::crashed, "the process ended twice while compiling or running it"});
    } else {
      begin({last.point, last.number + 1});
      finish(try_candidate(last.point));
    }
  }

  Outcome try_candidate(const Point& point) {
    wait_.check();
    const Space& space = tuning_.space_;
    Candidate candidate{.kernel = space.variant(point).kernel, .sm_count = space.sm_count(point)};
    TrialStatus blame = TrialStatus::launch_failed;
    try {
      candidate.shape = space.launch_shape(point);
      blame = TrialStatus::compile_failed;
      candidate.program = compiles_.take(point, wait_);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::compile && error.kind() != ErrorKind::argument) throw;
      return {blame, error.what()};
    }
    return tuning_.testbed_->measure(candidate, wait_);
  }

  void begin(Attempt attempt) {
    update([&] { results_.running = std::move(attempt); });
  }

  void finish(Outcome outcome) {
    if (outcome.message.size() > kLongestTrialMessage) {
      outcome.message.resize(outcome.message.find_last_of("\n ", kLongestTrialMessage) + 1);
      outcome.message += "...";
    }
    const bool faulted = outcome.status == TrialStatus::faulted;
    tuning_.is_device_lost_ = faulted || outcome.status == TrialStatus::hung;
    update([&] {
      results_.trials.push_back({std::move(outcome), results_.running->point});
      results_.running.reset();
    });

    const uint64_t done = results_.trials.size();
    const uint64_t planned = tuning_.search_->planned();
    const bool goes_on = !progress_ || progress_(done, planned == 0 ? 0 : std::max(done, planned));
    if (tuning_.is_device_lost_) {
      const Trial& trial = results_.trials.back();
      const std::string& path = tuning_.settings_.results_path;
      fail(faulted ? ErrorKind::device_fault : ErrorKind::timeout, "tuning stopped, as the candidate ",
           tuning_.space_.describe(trial.point), faulted ? " faulted: " : " hung: ", trial.message, "\n",
           path.empty() ? "With a results file, a new process could resume past it."
                        : text("A new process resumes past it from ", path, '.'));
    }
    if (!goes_on) fail(ErrorKind::interrupted, "tuning was stopped; running it again goes on from here");
  }

  template <class Change>
  void update(Change&& change) {
    {
      const std::lock_guard lock(tuning_.mutex_);
      change();
      results_.seconds = seconds();
    }
    save();
  }

  // A killed process loses nothing that it wrote, and waiting for the disk could take longer than a trial.
  void save() {
    const std::string& path = tuning_.settings_.results_path;
    if (!path.empty()) write_file_atomically(path, encoder_.encode(results_), {.durable = false});
  }

  double seconds() const {
    return earlier_seconds_ + std::chrono::duration<double>(Wait::Clock::now() - began_).count();
  }

  bool has_time() const {
    const double limit = tuning_.settings_.search.max_seconds;
    return limit == 0 || results_.trials.empty() || seconds() < limit;
  }

  Tuning& tuning_;
  Results& results_;
  const Progress& progress_;
  const Wait& wait_;
  const double earlier_seconds_ = results_.seconds;
  const Wait::Clock::time_point began_ = Wait::Clock::now();
  ResultsEncoder encoder_;
  CompileAhead compiles_;
};

Tuning::Tuning(Results results) : space_(results.job), results_(std::move(results)) {}

Tuning::Tuning(Job job, Conditions conditions, TuningSettings settings, std::unique_ptr<Testbed> testbed)
    : space_(std::move(job)),
      settings_(std::move(settings)),
      testbed_(std::move(testbed)),
      search_(std::in_place, space_, settings_.search),
      results_{space_.job(), std::move(conditions), settings_.aim} {
  if (!settings_.results_path.empty() && !settings_.restart && file_status(settings_.results_path)) resume();
}

void Tuning::resume() {
  const std::string& path = settings_.results_path;
  if (is_file(path) && file_status(path).value_or(FileStatus{}).size == 0) return;  // As mkstemp leaves it.
  Results earlier = read_results(path);
  if (const auto change = find_change(earlier, results_)) {
    refuse("the results in ", path, " cannot be resumed: ", *change, "; restart, or name another file");
  }
  results_.seconds = earlier.seconds;
  results_.running = std::move(earlier.running);
  results_.trials = std::move(earlier.trials);
}

void Tuning::run(const Progress& progress, const Wait& wait) {
  if (!testbed_) refuse("results that were loaded cannot be run; to resume, give the job their file");
  if (is_running_.exchange(true)) refuse("this tuning is already running");
  const ScopeExit stopped([&] { is_running_ = false; });
  if (is_device_lost_)
    refuse("a candidate has faulted or hung, so only a new process can resume this tuning");

  Run run(*this, progress, wait);
  ScopeExit abandon([&] { run.abandon(); });
  run.search();
  abandon.dismiss();
}

Tuning::Summary Tuning::summary() const {
  const std::lock_guard lock(mutex_);
  Summary summary{.trial_count = results_.trials.size(), .seconds = results_.seconds};
  if (!ranking().order.empty()) summary.best = ranking().order.front();
  return summary;
}

Tuning::RankedTrial Tuning::trial(size_t index) const {
  const std::lock_guard lock(mutex_);
  if (index >= results_.trials.size())
    refuse("there is no trial ", index, "; there are ", results_.trials.size());
  return {results_.trials[index], ranking().standings[index]};
}

Results Tuning::snapshot() const {
  const std::lock_guard lock(mutex_);
  Results copy = results_;
  copy.running.reset();
  return copy;
}

const Trial& Tuning::usable_trial(std::optional<size_t> index) const {
  const Summary now = summary();
  if (now.trial_count == 0) refuse("no candidate has been tried yet; run the tuning first");
  const Trial& found = trial(index.value_or(now.best.value_or(0))).trial;
  if (found.status != TrialStatus::measured) {
    refuse(index ? "that trial, " : "no candidate worked. The first, ", space_.describe(found.point),
           ", failed: ", found.message);
  }
  return found;
}

// Needs the lock.
const Ranking& Tuning::ranking() const {
  if (ranking_.standings.size() != results_.trials.size()) ranking_ = rank_trials(results_.trials, aim());
  return ranking_;
}

}  // namespace gpucore::tune
