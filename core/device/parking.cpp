#include "core/device/parking.hpp"

#include <algorithm>

#include "core/device/completion_queue.hpp"
#include "core/device/stream.hpp"
#include "core/support/process.hpp"
#include "core/support/scope_exit.hpp"

namespace gpucore {
namespace {

struct CaptureProbe {
  std::mutex mutex;
  Parking::Probe function = nullptr;
  void* user_data = nullptr;

  bool run() {
    std::unique_lock lock(mutex);
    const auto [probe, data] = std::pair(function, user_data);
    lock.unlock();
    return probe != nullptr && probe(data) != 0;
  }
};

}  // namespace

void Parking::set_probe(Probe probe, void* user_data) {
  auto& current = immortal<CaptureProbe>();
  const std::lock_guard lock(current.mutex);
  current.function = probe;
  current.user_data = user_data;
}

uint64_t Parking::take_ticket(uint64_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  ++issued_;
  unfenced_bytes_ += bytes;
  if (unfenced_bytes_ > kMostBytes || issued_ - fenced_ > kMostItems) full_ = true;
  return issued_;
}

bool Parking::is_finished(uint64_t ticket) noexcept {
  if (ticket <= finished_ || device_.has_faulted()) return true;
  if (!is_fenced(ticket)) return false;
  attempt([&] {
    const CurrentContext current(device_);
    const std::lock_guard lock(mutex_);
    while (ticket > finished_ && !marks_.empty()) {
      const Mark oldest = marks_.front();
      const cu::Result result = device_.driver().cuEventQuery(oldest.event);
      if (result == cu::Result::not_ready) return;
      device_.check(result, "waiting for another library's work");
      finished_ = std::max(finished_.load(), oldest.ticket);
      marks_.erase(marks_.begin());
      recycle(oldest.event);
    }
  });
  return ticket <= finished_ || device_.has_faulted();
}

void Parking::demand() noexcept {
  if (device_.driver().demand == nullptr) return;
  const std::lock_guard lock(mutex_);
  if (!marks_.empty()) device_.driver().demand(marks_.back().event);
}

void Parking::recycle(cu::Event event) noexcept {
  if (!device_.keep_spare_event(event)) device_.driver().cuEventDestroy(event);
}

void Parking::destroy_events(const cu::Driver& driver) noexcept {
  for (const Mark& mark : marks_) driver.cuEventDestroy(mark.event);
}

void Parking::record_mark(uint64_t ticket) {
  cu::Event event = device_.take_event(false);
  ScopeExit undo([&] { recycle(event); });
  device_.check(device_.driver().cuCtxRecordEvent(device_.native(), event), "fencing another library's work");
  const std::lock_guard lock(mutex_);
  marks_.push_back({ticket, event});
  undo.dismiss();
}

bool Parking::sees_a_capture() {
  if (!device_.run_unless_capturing([] {})) return true;
  if (device_.has_faulted()) return false;
  const auto streams = device_.streams();
  return std::ranges::any_of(streams, &Stream::is_in_foreign_capture) || immortal<CaptureProbe>().run();
}

void Parking::make_room(cu::Stream foreign) {
  if (!is_finished(fenced_) || device_.has_faulted()) return;
  const auto is_captured = [&] {
    const QueueingContext current(device_);
    return device_.is_captured(foreign);
  };
  if (!is_captured()) fence_if_safe();
}

uint64_t Parking::fence_if_safe() {
  std::unique_lock lock(mutex_);
  const bool needed = issued_ != fenced_;
  lock.unlock();
  if (needed && !sees_a_capture()) fence();
  return fenced_;
}

void Parking::fence() {
  // The exclusion of captures also keeps two threads from fencing at once.
  device_.run_unless_capturing([&] {
    std::unique_lock lock(mutex_);
    const uint64_t covered = issued_;
    const uint64_t bytes = unfenced_bytes_;
    lock.unlock();
    if (covered == fenced_) return;

    bool waits = false;
    try {
      const CurrentContext current(device_);
      // An event takes memory. With none left, the wait is the only way forward.
      waits = device_.driver().cuCtxRecordEvent == nullptr || !attempt([&] { record_mark(covered); });
      if (waits) device_.check(device_.driver().cuCtxSynchronize(), "waiting for another library's work");
    } catch (const Error&) {
      if (!device_.has_faulted()) throw;  // Lost work needs no fence.
    }

    lock.lock();
    if (waits) finished_ = covered;
    fenced_ = covered;
    unfenced_bytes_ -= bytes;
    full_ = false;
  });
  CompletionQueue::cleanups().wake();
}

}  // namespace gpucore
