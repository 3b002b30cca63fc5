#include "core/copy/staged_copy.hpp"

#include "core/copy/host_copy.hpp"
#include "core/support/copy_crew.hpp"
#include "core/support/scope_exit.hpp"

namespace gpucore {
namespace {

using namespace std::chrono_literals;

// On a busy host a thread that yields is gone for milliseconds, and the copy cannot end without it. So it
// first spins for longer than a run takes on the bus.
template <class Done>
void await_progress(Done done) {
  if (done()) return;
  for (const auto end = Wait::Clock::now() + 200us; Wait::Clock::now() < end; cpu_relax()) {
    if (done()) return;
  }
  Wait().until(done);
}

}  // namespace

StagedCopy::StagedCopy(StagingRing& ring, const StagingPlan& plan, Way way, cu::Address on_device, Move move)
    : ring_(ring),
      plan_(plan),
      way_(way),
      on_device_(on_device),
      move_(move),
      pieces_(plan.pieces()),
      memory_(ring.next_part(plan.size)),
      is_moved_(std::min(pieces_, plan.slots)),
      opened_(way == Way::up ? plan.slots : 0) {}

void StagedCopy::run(const Wait& wait) {
  const auto is_over = [&] { return (way_ == Way::up ? queued_ : count_moved()) == pieces_; };
  const auto drive = [&] { return way_ == Way::up ? drive_upload() : drive_download(); };
  CopyCrew::instance().run(plan_.threads, [&](bool is_caller) {
    if (!is_caller) return help();
    const ScopeExit release_helpers([&] { abandoned_ = true; });
    while (!is_over()) {
      if (plan_.size > StagingPlan::kShortestRun) check(wait);
      await_progress([&] { return drive() || try_move_piece() || is_over(); });
    }
  });
}

// The copy stands still meanwhile, and Python needs the GIL to answer. So a slow answer earns a rest.
void StagedCopy::check(const Wait& wait) {
  if (!wait.can_end()) return;
  const auto now = Wait::Clock::now();
  if (now < next_check_) return;
  wait.check();
  next_check_ = now + std::min<Wait::Clock::duration>(16 * (Wait::Clock::now() - now), 100ms);
}

bool StagedCopy::drive_upload() {
  if (count_moved() >= end_of_run(plan_.run_after(queued_)) && ring_.can_mark()) {
    const uint64_t end = std::min(moved_, end_of_run(plan_.longest_run));
    const uint64_t offset = plan_.start_of(queued_);
    ring_.send(on_device_ + offset, slot_of(queued_), plan_.start_of(end) - offset);
    if (queued_ + plan_.slots < pieces_) ring_.mark(end);  // Otherwise no piece waits for these slots.
    queued_ = end;
    return true;
  }
  const uint64_t sent = ring_.passed_mark();
  if (sent != 0) opened_ = sent + plan_.slots;
  return sent != 0;
}

bool StagedCopy::drive_download() {
  const uint64_t end = end_of_run(plan_.run_after(queued_));
  const bool has_room = end > queued_ && end <= count_moved() + plan_.slots && ring_.can_mark();
  if (has_room) {
    const uint64_t offset = plan_.start_of(queued_);
    ring_.fetch(slot_of(queued_), on_device_ + offset, plan_.start_of(end) - offset);
    ring_.mark(end);
    queued_ = end;
  }
  const uint64_t fetched = ring_.passed_mark();
  if (fetched != 0) opened_ = fetched;
  return has_room || fetched != 0;
}

// A run is one transfer, so it stops at the ring's end.
uint64_t StagedCopy::end_of_run(uint64_t pieces) const noexcept {
  return std::min(queued_ + pieces, round_up(queued_ + 1, plan_.slots));
}

// The caller can finish alone, so a helper may leave at any moment.
void StagedCopy::help() {
  const CopyCrew& crew = CopyCrew::instance();
  const auto is_done = [&] { return abandoned_ || taken_ == pieces_ || crew.is_stopping(); };
  while (!is_done()) await_progress([&] { return try_move_piece() || is_done(); });
}

// A piece is taken only once it is open, so that a thread that waits holds up nobody.
bool StagedCopy::try_move_piece() {
  for (uint64_t number = taken_; number < std::min(opened_.load(), pieces_);) {
    if (!taken_.compare_exchange_weak(number, number + 1)) continue;
    move_piece(number);
    return true;
  }
  return false;
}

void StagedCopy::move_piece(uint64_t number) {
  const uint64_t offset = plan_.start_of(number);
  move_({slot_of(number), offset, plan_.start_of(number + 1) - offset, goes_past_cache(number)});
  is_moved_[number % plan_.slots].store(true, std::memory_order_release);
}

// Writing past the cache is the quickest for a thread, so it is the rule. A download that the threads' own
// caches can hold is left there for its reader.
//
// The bus reads the shared cache faster than busy memory, but a core's own cache at a third of that. So an
// upload is cached only where it will have left the core in time: when the threads are ahead of the bus,
// and have more to write after it. Writing through the cache is slower for each thread. Many can outrun the
// bus even so, and need only a short start.
bool StagedCopy::goes_past_cache(uint64_t number) const {
  constexpr unsigned kManyThreads = 8;
  const HostCaches& caches = host_caches();
  if (way_ == Way::down) return plan_.size > plan_.threads * caches.of_each_core;
  const uint64_t lead = number + plan_.slots - opened_;
  const uint64_t least_lead = plan_.slots / (plan_.threads >= kManyThreads ? 8 : 2);
  return caches.shared < 2 * ring_.size() || lead < least_lead || number + plan_.slots / 2 >= pieces_;
}

uint64_t StagedCopy::count_moved() {
  while (moved_ < pieces_ && is_moved_[moved_ % plan_.slots].load(std::memory_order_acquire))
    is_moved_[moved_++ % plan_.slots].store(false, std::memory_order_relaxed);
  return moved_;
}

}  // namespace gpucore
