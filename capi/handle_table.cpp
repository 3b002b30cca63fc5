#include "capi/handle_table.hpp"

#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include "core/support/error.hpp"
#include "core/support/spin_lock.hpp"

namespace gpucore::capi {
namespace {

constexpr int kIndexBits = 26;
constexpr int kTypeBits = 6;
constexpr uint64_t kSlotsInChunk = 256;
constexpr uint64_t kMostChunks = (uint64_t{1} << kIndexBits) / kSlotsInChunk;

constexpr std::array kTypeNames{"invalid", "context",      "stream",   "event",   "pool",   "buffer",
                                "pinned",  "registration", "compiler", "program", "module", "kernel",
                                "graph",   "partition",    "meter",    "tuning"};

struct Shard;

struct alignas(64) Slot {
  SpinLock lock;
  uint32_t index = 0;
  uint32_t generation = 0;
  uint64_t id = 0;  // 0 while it is free.
  uint64_t size = 0;
  std::shared_ptr<void> object;
  Shard* shard = nullptr;
  Slot* next_free = nullptr;
};

// A thread takes slots from one shard, and each slot goes back to where it came from.
struct alignas(64) Shard {
  SpinLock lock;
  Slot* first_free = nullptr;
};

// Chunks are never freed, so any index that was ever given out stays safe to look at.
constinit std::array<std::atomic<Slot*>, kMostChunks> slot_chunks{};
constinit std::atomic<uint64_t> chunk_count{0};
constinit std::array<Shard, 64> slot_shards{};
constinit std::atomic<unsigned> threads_seen{0};

HandleType type_in(uint64_t id) {
  return static_cast<HandleType>(id >> kIndexBits & ((1U << kTypeBits) - 1));
}

Shard& this_threads_shard() {
  constinit thread_local Shard* shard = nullptr;
  if (shard == nullptr) shard = &slot_shards[threads_seen++ % slot_shards.size()];
  return *shard;
}

void add_chunk(Shard& shard) {
  auto slots = std::make_unique<Slot[]>(kSlotsInChunk);
  const uint64_t chunk = chunk_count++;
  if (chunk >= kMostChunks)
    fail(ErrorKind::out_of_memory, "there are too many live handles; gpucore_handles_list shows which");
  for (uint64_t at = kSlotsInChunk; at-- > 0;) {
    slots[at].index = static_cast<uint32_t>(chunk * kSlotsInChunk + at);
    slots[at].shard = &shard;
    slots[at].next_free = std::exchange(shard.first_free, &slots[at]);
  }
  slot_chunks[chunk].store(slots.release(), std::memory_order_release);
}

[[noreturn]] void fail_for_handle(HandleType wanted, uint64_t id, bool was_given_out) {
  const char* name = name_of(wanted);
  if (id == 0) fail(ErrorKind::handle, "the ", name, " handle is null");
  if (!was_given_out)
    fail(ErrorKind::handle, Hex{id}, " is no ", name, " handle, nor any that this process made");
  if (type_in(id) != wanted)
    fail(ErrorKind::handle, "a handle of type ", name_of(type_in(id)), " was given for one of type ", name);
  fail(ErrorKind::handle, "the ", name, " handle is stale: it was released already");
}

// Calls `use` with the handle's slot locked.
template <class Use>
auto with_slot(HandleType type, uint64_t id, Use use) {
  const uint64_t index = id & ((uint64_t{1} << kIndexBits) - 1);
  Slot* chunk = slot_chunks[index / kSlotsInChunk].load(std::memory_order_acquire);
  if (chunk == nullptr) fail_for_handle(type, id, false);
  Slot& slot = chunk[index % kSlotsInChunk];
  std::unique_lock lock(slot.lock);
  if (slot.id == id && type_in(id) == type) return use(slot, lock);
  const uint64_t generation = id >> (kIndexBits + kTypeBits);
  const bool was_given_out = generation != 0 && generation <= slot.generation;
  lock.unlock();
  fail_for_handle(type, id, was_given_out);
}

}  // namespace

const char* name_of(HandleType type) noexcept {
  const auto index = static_cast<size_t>(type);
  return kTypeNames[index < kTypeNames.size() ? index : 0];
}

uint64_t insert_handle(HandleType type, std::shared_ptr<void> object, uint64_t size) {
  Shard& shard = this_threads_shard();
  std::unique_lock shard_lock(shard.lock);
  if (shard.first_free == nullptr) add_chunk(shard);
  Slot& slot = *std::exchange(shard.first_free, shard.first_free->next_free);
  shard_lock.unlock();

  const std::lock_guard lock(slot.lock);
  slot.object = std::move(object);
  slot.size = size;
  return slot.id = (uint64_t{++slot.generation} << kTypeBits | static_cast<uint64_t>(type)) << kIndexBits |
                   slot.index;
}

std::shared_ptr<void> find_handle(HandleType type, uint64_t id) {
  return with_slot(type, id, [](const Slot& slot, auto&) { return slot.object; });
}

std::shared_ptr<void> remove_handle(HandleType type, uint64_t id) {
  return with_slot(type, id, [](Slot& slot, auto& lock) {
    std::shared_ptr<void> object = std::move(slot.object);
    slot.id = 0;
    const bool worn_out = slot.generation == UINT32_MAX;  // Used again, it would repeat old ids.
    lock.unlock();
    const std::lock_guard shard_lock(slot.shard->lock);
    if (!worn_out) slot.next_free = std::exchange(slot.shard->first_free, &slot);
    return object;
  });
}

std::vector<LiveHandle> live_handles() {
  std::vector<LiveHandle> live;
  for (uint64_t chunk = 0; chunk < std::min(chunk_count.load(), kMostChunks); ++chunk) {
    Slot* slots = slot_chunks[chunk].load(std::memory_order_acquire);
    for (uint64_t at = 0; slots != nullptr && at < kSlotsInChunk; ++at) {
      const std::lock_guard lock(slots[at].lock);
      if (slots[at].id != 0) live.push_back({slots[at].id, slots[at].size, type_in(slots[at].id)});
    }
  }
  return live;
}

}  // namespace gpucore::capi
