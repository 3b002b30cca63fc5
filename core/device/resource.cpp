#include "core/device/resource.hpp"

#include <algorithm>

#include "core/device/stream.hpp"
#include "core/support/error.hpp"

namespace gpucore {
namespace {

auto place_of(const std::vector<PendingUse::Point>& users, const Stream& stream) {
  return std::partition_point(users.begin(), users.end(), [&](const PendingUse::Point& user) {
    return std::less<>()(user.stream.get(), &stream);
  });
}

PendingUse::Point present_point(Stream* stream) noexcept {
  if (stream == nullptr) return {};
  return {stream->shared_from_this(), stream->position()};
}

void wait_for_context(Device& device) {
  const CurrentContext current(device);
  device.check(device.driver().cuCtxSynchronize(), "waiting for the context");
}

bool has_settled(const Fence& fence) noexcept { return !fence || fence->is_settled(); }

}  // namespace

PendingUse::PendingUse(Point first, std::vector<Point> others, std::shared_ptr<Device> everything_on) noexcept
    : first_(std::move(first)),
      others_(std::move(others)),
      everything_on_(std::move(everything_on)),
      order_key_(others_.empty() ? first_.stream.get() : others_.front().stream.get()) {
  take_fences(false);
}

// A fence cannot always be had at once: a capture may be under way, or memory short. One taken later covers
// more work than is needed, which is safe. Returns false if something failed.
bool PendingUse::take_fences(bool may_block) noexcept {
  const auto take = [](Point& point) {
    if (!point.stream) return;
    if (!point.stream->device().has_faulted()) point.fence = point.stream->fence_at(point.position);
    point.stream = nullptr;
  };
  return attempt([&] {
    take(first_);
    std::for_each(others_.begin(), others_.end(), take);
    if (everything_on_) fence_everything(may_block);
  });
}

bool PendingUse::is_fenced() const noexcept {
  return !first_.stream && !everything_on_ &&
         std::none_of(others_.begin(), others_.end(), [](const Point& point) { return point.stream; });
}

// A fence takes memory. With none left, the driver's own waits are the only way forward.
void PendingUse::wait_without_fences() noexcept {
  const auto outwait = [](Point& point) {
    if (point.stream && point.stream->wait_without_fence()) point.stream = nullptr;
  };
  attempt([&] {
    outwait(first_);
    std::for_each(others_.begin(), others_.end(), outwait);
    if (everything_on_ && everything_on_->run_unless_capturing([&] { wait_for_context(*everything_on_); })) {
      everything_on_ = nullptr;
    }
  });
}

void PendingUse::fence_everything(bool may_block) {
  Device& device = *everything_on_;
  const cu::Driver& driver = device.driver();
  if (driver.cuCtxRecordEvent == nullptr && !may_block) return;
  const auto fence = [&] {
    if (driver.cuCtxRecordEvent == nullptr) return wait_for_context(device);
    const CurrentContext current(device);
    auto event = std::make_shared<Event>(everything_on_, false);
    device.check(driver.cuCtxRecordEvent(device.native(), event->native()), "recording an event");
    everything_ = std::move(event);
  };
  if (device.has_faulted() || device.run_unless_capturing(fence)) everything_on_ = nullptr;
}

bool PendingUse::is_finished() noexcept {
  return take_fences(true) && is_fenced() && has_settled(first_.fence) && has_settled(everything_) &&
         std::all_of(others_.begin(), others_.end(),
                     [](const Point& point) { return has_settled(point.fence); });
}

bool PendingUse::demand() noexcept {
  if (!take_fences(false) && !take_fences(false)) wait_without_fences();
  for (const Fence& fence : {first_.fence, everything_}) {
    if (fence) fence->demand();
  }
  for (const Point& point : others_) {
    if (point.fence) point.fence->demand();
  }
  return is_fenced() || (take_fences(true) && is_fenced());
}

void PendingUse::wait(const Wait& wait) {
  wait.until([&] {
    if (!demand())
      refuse("cannot wait for a stream that another library is capturing; wait after the capture");
    return is_finished();
  });
}

bool Resource::has_user(const Stream& stream) const noexcept {
  const std::lock_guard lock(lock_);
  const auto place = place_of(users_, stream);
  return place != users_.end() && place->stream.get() == &stream;
}

void Resource::note_use(Stream& stream) {
  if (is_used_on(stream)) return;
  const std::lock_guard lock(lock_);
  // Something long-lived would otherwise collect every stream that ever used it.
  if (users_.size() == users_.capacity()) {
    latest_user_ = nullptr;
    std::erase_if(users_, [](const PendingUse::Point& user) { return user.stream->is_over(); });
  }
  const auto place = place_of(users_, stream);
  if (place == users_.end() || place->stream.get() != &stream)
    users_.insert(place, {stream.shared_from_this()});
  latest_user_.store(&stream, std::memory_order_release);
}

void Resource::note_unseen_use(std::shared_ptr<Device> device) noexcept {
  const std::lock_guard lock(lock_);
  unseen_on_.swap(device);
}

std::vector<PendingUse::Point> Resource::users() const {
  std::unique_lock lock(lock_);
  std::vector<PendingUse::Point> points = users_;
  lock.unlock();
  for (PendingUse::Point& point : points) point.position = point.stream->position();
  if (home_ != nullptr) points.push_back(present_point(home_));
  return points;
}

PendingUse Resource::pending_use() const {
  std::unique_lock lock(lock_);
  std::shared_ptr<Device> unseen_on = unseen_on_;
  lock.unlock();
  return PendingUse({}, users(), std::move(unseen_on));
}

PendingUse Resource::take_pending_use() noexcept {
  for (PendingUse::Point& user : users_) user.position = user.stream->position();
  return PendingUse(present_point(home_), std::move(users_), std::move(unseen_on_));
}

}  // namespace gpucore
