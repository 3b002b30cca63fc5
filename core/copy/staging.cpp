#include "core/copy/staging.hpp"

#include <array>
#include <optional>

#include "core/copy/direct_download.hpp"
#include "core/device/completion_queue.hpp"
#include "core/memory/pinned_region.hpp"
#include "core/support/copy_crew.hpp"
#include "core/support/scope_exit.hpp"

namespace gpucore {
namespace {

constexpr uint64_t kMostStagingBytes = 128 * kMiB;
constexpr unsigned kMostLanes = kMostStagingBytes / (2 * kStagingSlot);
constexpr std::string_view kCopyThatWaits = "a copy that waits for host memory";

void await_range(Stream& stream, BufferRange range, const Wait& wait) {
  Resource* const uses[] = {&range.buffer()};
  stream.await_turn({kCopyThatWaits, uses}, wait);
}

}  // namespace

// Its work is short and waits for nothing, so plain driver waits will do. The context must be current.
class Staging::Lane {
 public:
  explicit Lane(std::shared_ptr<Device> device) noexcept : device_(std::move(device)) {}
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  ~Lane() {
    device_->clean_up([&](const cu::Driver& driver) {
      if (stream_ != nullptr) driver.cuStreamDestroy(stream_);
      for (cu::Event event : moved_) {
        if (event != nullptr) driver.cuEventDestroy(event);
      }
    });
  }

  // Each part is made at first need, and stays if a later one fails.
  cu::Stream stream() {
    if (stream_ == nullptr) check(driver().cuStreamCreateWithPriority(&stream_, cu::kStreamNonBlocking, 0));
    return stream_;
  }
  void prepare_slots(std::atomic<uint64_t>& pinned_bytes) {
    if (slots_) return;
    for (cu::Event& event : moved_) {
      if (event == nullptr) check(driver().cuEventCreate(&event, cu::kEventDisableTiming));
    }
    pinned_bytes += slots_.emplace(device_, 2 * kStagingSlot, 0).size();
  }
  uint64_t pinned_bytes() const noexcept { return slots_ ? slots_->size() : 0; }

  std::byte* slot(unsigned turn) const noexcept { return slots_->data() + turn % 2 * kStagingSlot; }
  void send(unsigned turn, cu::Address to, uint64_t size) {
    check(driver().cuMemcpyHtoDAsync(to, slot(turn), size, stream()));
  }
  void fetch(unsigned turn, cu::Address from, uint64_t size) {
    check(driver().cuMemcpyDtoHAsync(slot(turn), from, size, stream()));
  }
  void mark_moved(unsigned turn) { check(driver().cuEventRecord(moved_[turn % 2], stream())); }
  void await_moved(unsigned turn) { check(driver().cuEventSynchronize(moved_[turn % 2])); }
  void await_all() { check(driver().cuStreamSynchronize(stream())); }

 private:
  const cu::Driver& driver() const noexcept { return device_->driver(); }
  void check(cu::Result result) { device_->check(result, "copying host memory"); }

  std::shared_ptr<Device> device_;
  cu::Stream stream_ = nullptr;
  std::array<cu::Event, 2> moved_{};
  std::optional<PinnedRegion> slots_;
};

// Hands a copy's chunks to whichever thread is free.
class Staging::Chunks {
 public:
  struct Chunk {
    uint64_t offset = 0;
    uint64_t size = 0;  // 0 when none is left.
  };

  Chunks(StagingPlan plan, uint64_t size) noexcept : plan_(plan), end_(size + plan.skew) {}

  Chunk take() noexcept {
    const uint64_t start = next_.fetch_add(plan_.chunk, std::memory_order_relaxed);
    if (start >= end_) return {};
    const uint64_t first = std::max(start, plan_.skew);
    return {first - plan_.skew, std::min(start + plan_.chunk, end_) - first};
  }
  bool any_left() const noexcept { return next_.load(std::memory_order_relaxed) < end_; }
  void abandon() noexcept { next_ = end_; }

 private:
  StagingPlan plan_;
  uint64_t end_;
  std::atomic<uint64_t> next_{0};
};

Staging::Staging(std::shared_ptr<Device> device) : device_(std::move(device)) {
  idle_lanes_.reserve(kMostLanes);
}

Staging::~Staging() { trim(); }

void Staging::trim() noexcept {
  while (true) {
    std::unique_lock lock(mutex_);
    if (idle_lanes_.empty()) return;
    std::unique_ptr<Lane> lane = std::move(idle_lanes_.back());
    idle_lanes_.pop_back();
    --lane_count_;
    lock.unlock();
    pinned_bytes_ -= lane->pinned_bytes();
    attempt([&] { CompletionQueue::cleanups().let_go({}, std::move(lane)); });
  }
}

void Staging::with_lane(bool must_have, const Wait& wait, FunctionRef<void(Lane&)> body) {
  std::unique_ptr<Lane> lane;
  const auto borrow = [&] {
    const std::lock_guard lock(mutex_);
    if (!idle_lanes_.empty()) {
      lane = std::move(idle_lanes_.back());
      idle_lanes_.pop_back();
    } else if (lane_count_ < kMostLanes) {
      lane = std::make_unique<Lane>(device_);
      ++lane_count_;
    }
    return lane != nullptr;
  };
  if (must_have) {
    wait.until(borrow);
  } else if (!borrow()) {
    return;
  }
  const ScopeExit give_back([&] {
    const std::lock_guard lock(mutex_);
    idle_lanes_.push_back(std::move(lane));
  });
  const CurrentContext current(*device_);
  ScopeExit drain([&] { attempt([&] { lane->await_all(); }); });
  body(*lane);
  drain.dismiss();
}

void Staging::share_out(StagingPlan plan, uint64_t size, const Wait& wait,
                        FunctionRef<void(Lane&, Chunks&, bool)> body) {
  Chunks chunks(plan, size);
  CopyCrew::instance().run(std::min(plan.threads, kMostLanes), [&](bool is_caller) {
    if (!chunks.any_left()) return;
    ScopeExit stop_the_others([&] { chunks.abandon(); });
    with_lane(is_caller, wait, [&](Lane& lane) {
      lane.prepare_slots(pinned_bytes_);
      body(lane, chunks, is_caller);
    });
    stop_the_others.dismiss();
  });
}

void Staging::upload(Stream& stream, BufferRange destination, StagingPlan plan, Gather gather,
                     const Wait& wait) {
  await_range(stream, destination, wait);
  share_out(plan, destination.size(), wait, [&](Lane& lane, Chunks& chunks, bool is_caller) {
    unsigned turn = 0;
    for (auto chunk = chunks.take(); chunk.size != 0; chunk = chunks.take(), ++turn) {
      if (turn >= 2) lane.await_moved(turn);
      gather(lane.slot(turn), chunk.offset, chunk.size);
      lane.send(turn, destination.address() + chunk.offset, chunk.size);
      if (!chunks.any_left()) break;
      lane.mark_moved(turn);
      if (is_caller) wait.check();
    }
    lane.await_all();
  });
}

void Staging::download(Stream& stream, BufferRange source, StagingPlan plan, Scatter scatter,
                       const Wait& wait) {
  await_range(stream, source, wait);
  share_out(plan, source.size(), wait, [&](Lane& lane, Chunks& chunks, bool is_caller) {
    auto chunk = chunks.take();
    if (chunk.size != 0) lane.fetch(0, source.address() + chunk.offset, chunk.size);
    for (unsigned turn = 0; chunk.size != 0; ++turn) {
      const auto following = chunks.take();
      if (following.size == 0) {
        lane.await_all();
      } else {
        lane.mark_moved(turn);
        lane.fetch(turn + 1, source.address() + following.offset, following.size);
        lane.await_moved(turn);
      }
      scatter(lane.slot(turn), chunk.offset, chunk.size);
      chunk = following;
      if (is_caller && chunk.size != 0) wait.check();
    }
  });
}

bool Staging::copy_direct(Stream& stream, BufferRange range, const Wait& wait, Stream::Enqueue enqueue) {
  await_range(stream, range, wait);
  bool copied = false;
  with_lane(true, wait, [&](Lane& lane) {
    const cu::Result result = enqueue(lane.stream());
    copied = result != cu::Result::invalid_value;
    if (copied) device_->check(result, "copying host memory");
    lane.await_all();
  });
  return copied;
}

bool Staging::upload_direct(Stream& stream, BufferRange destination, const void* source, const Wait& wait) {
  return copy_direct(stream, destination, wait, [&](cu::Stream native) {
    return device_->driver().cuMemcpyHtoDAsync(destination.address(), source, destination.size(), native);
  });
}

bool Staging::download_direct(Stream& stream, void* destination, BufferRange source, const Wait& wait) {
  return copy_direct(stream, source, wait, [&](cu::Stream native) {
    return enqueue_download(device_->driver(), destination, source, native);
  });
}

}  // namespace gpucore
