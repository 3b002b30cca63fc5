#include "core/copy/transfer.hpp"

#include <cstring>

#include "core/copy/direct_download.hpp"
#include "core/copy/host_copy.hpp"
#include "core/copy/scratch.hpp"
#include "core/device/capture.hpp"
#include "core/memory/host_memory.hpp"
#include "core/support/copy_crew.hpp"

namespace gpucore {
namespace {

constexpr uint64_t kMostOverlapScratch = 64 * kMiB;
constexpr std::string_view kManagedTransfer =
    "an upload or a download of managed memory, unlike a copy of an array";

struct HostSide {
  enum class Kind : uint8_t { ordinary, pinned, mixed };

  Kind kind;
  bool read_only = false;
  std::shared_ptr<HostMemory> ours;  // Keeps it pinned meanwhile.
};

HostSide examine_host_side(const Device& device, const void* data, uint64_t size) {
  const auto address = reinterpret_cast<uint64_t>(data);
  FoundHostMemory found = find_host_memory(address, size);
  if (found.overlaps) {
    const bool direct = found.memory && found.memory->is_pinned_on(device);
    return {direct ? HostSide::Kind::pinned : HostSide::Kind::mixed, found.read_only,
            std::move(found.memory)};
  }
  const PointerInfo foreign = ask_driver_about(device.driver(), address);
  if (foreign.kind == PointerKind::device) {
    refuse(Hex{address}, " is memory on ", foreign.device,
           ", where host memory was expected; adopt it as a buffer");
  }
  if (foreign.kind == PointerKind::ordinary) return {HostSide::Kind::ordinary};
  return {foreign.kind == PointerKind::pinned && foreign.device == device.id() ? HostSide::Kind::pinned
                                                                               : HostSide::Kind::mixed};
}

void check_source(const Stream& stream, BufferRange source) {
  stream.device().check_health();
  source.buffer().check_reachable_from(stream.device());
}

void check_destination(const Stream& stream, BufferRange destination) {
  check_source(stream, destination);
  destination.buffer().check_writable();
}

// The driver's own staging is quicker than ours on a few threads, which a short copy also has to wake. But it
// serves one copy at a time.
bool suits_the_driver(const Staging& staging, uint64_t size) {
  constexpr unsigned kFewestThreads = 4;
  return size < 2 * kMiB && staging.is_idle() &&
         (threads_for_staging(size, kFewestThreads) < kFewestThreads ||
          CopyCrew::instance().size() < kFewestThreads);
}

// The driver also takes what cannot be staged, for want of memory to pin.
void transfer(const Staging& staging, const HostSide& host, uint64_t size, FunctionRef<bool()> direct,
              FunctionRef<void()> staged) {
  const bool ordinary = host.kind == HostSide::Kind::ordinary;
  if ((host.kind == HostSide::Kind::pinned || (ordinary && suits_the_driver(staging, size))) && direct())
    return;
  try {
    staged();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory || !ordinary || !direct()) throw;
  }
}

void move_piece(void* to, const void* from, const StagedPiece& piece) {
  if (piece.past_cache) return copy_past_cache(to, from, piece.size);
  std::memcpy(to, from, piece.size);
}

void copy_disjoint(Stream& stream, BufferRange destination, BufferRange source) {
  const cu::Driver& driver = stream.device().driver();
  const Device& to = destination.buffer().device();
  const Device& from = source.buffer().device();
  if (&to != &from) Capture::keep_out_of_bodies(stream, "a copy between devices");
  Resource* const uses[] = {&destination.buffer(), &source.buffer()};
  stream.submit({"copying between buffers", uses}, [&](cu::Stream native) {
    if (&to == &from)
      return driver.cuMemcpyDtoDAsync(destination.address(), source.address(), source.size(), native);
    // The driver stages this through the host where there is no peer path.
    return driver.cuMemcpyPeerAsync(destination.address(), to.native(), source.address(), from.native(),
                                    source.size(), native);
  });
}

void copy_overlapping(Stream& stream, DevicePool& pool, BufferRange destination, BufferRange source) {
  const uint64_t size = source.size();
  const auto scratch = allocate_scratch(pool, stream, std::min(size, kMostOverlapScratch));
  const bool from_the_end = destination.address() > source.address();
  for (uint64_t done = 0; done < size; done += scratch->size()) {
    const BufferRange piece(*scratch, 0, std::min(size - done, scratch->size()));
    const uint64_t offset = from_the_end ? size - done - piece.size() : done;
    const auto move = [&] {
      copy_disjoint(stream, piece, source.part(offset, piece.size()));
      copy_disjoint(stream, destination.part(offset, piece.size()), piece);
    };
    done == 0 ? move() : after_queueing(move);
  }
}

}  // namespace

void upload(Stream& stream, Staging& staging, BufferRange destination, const void* source, const Wait& wait) {
  check_destination(stream, destination);
  const uint64_t size = destination.size();
  if (size == 0) return;
  stream.refuse_capture("a copy that waits for host memory");
  const HostSide host = examine_host_side(stream.device(), source, size);
  if (host.kind == HostSide::Kind::ordinary && size <= kLargestInlineUpload) {
    Resource* const uses[] = {&destination.buffer()};
    return stream.submit({.action = "uploading", .uses = uses, .only_copies = true}, [&](cu::Stream native) {
      stream.refuse_capture("a copy that waits for host memory");
      return stream.device().driver().cuMemcpyHtoDAsync(destination.address(), source, size, native);
    });
  }
  const auto gather = [&](const StagedPiece& piece) {
    move_piece(piece.slot, static_cast<const std::byte*>(source) + piece.offset, piece);
  };
  transfer(
      staging, host, size, [&] { return staging.upload_direct(stream, destination, source, wait); },
      [&] { staging.upload(stream, destination, gather, wait); });
}

void download(Stream& stream, Staging& staging, void* destination, BufferRange source, const Wait& wait) {
  check_source(stream, source);
  const uint64_t size = source.size();
  if (size == 0) return;
  const HostSide host = examine_host_side(stream.device(), destination, size);
  if (host.read_only) refuse("the destination is registered as read-only; download into other memory");
  const auto scatter = [&](const StagedPiece& piece) {
    move_piece(static_cast<std::byte*>(destination) + piece.offset, piece.slot, piece);
  };
  const auto staged = [&] {
    fault_in_if_fresh(destination, size, wait);
    staging.download(stream, source, scatter, wait);
  };
  transfer(
      staging, host, size, [&] { return staging.download_direct(stream, destination, source, wait); },
      staged);
}

void upload_async(Stream& stream, BufferRange destination, const void* source) {
  check_destination(stream, destination);
  if (destination.size() == 0) return;
  const auto host = require_host_memory(reinterpret_cast<uint64_t>(source), destination.size(),
                                        stream.device(), "an asynchronous copy");
  if (host->is_managed()) Capture::keep_out_of_bodies(stream, kManagedTransfer);
  Resource* const uses[] = {&destination.buffer(), host.get()};
  stream.submit({.action = "uploading", .uses = uses, .only_copies = true}, [&](cu::Stream native) {
    return stream.device().driver().cuMemcpyHtoDAsync(destination.address(), source, destination.size(),
                                                      native);
  });
}

void download_async(Stream& stream, void* destination, BufferRange source) {
  check_source(stream, source);
  if (source.size() == 0) return;
  const auto host = require_host_memory(reinterpret_cast<uint64_t>(destination), source.size(),
                                        stream.device(), "an asynchronous copy");
  host->check_writable();
  if (host->is_managed()) Capture::keep_out_of_bodies(stream, kManagedTransfer);
  Resource* const uses[] = {&source.buffer(), host.get()};
  stream.submit({.action = "downloading", .uses = uses, .only_copies = true}, [&](cu::Stream native) {
    return enqueue_download(stream.device().driver(), destination, source, native);
  });
}

void copy_bytes(Stream& stream, DevicePool& scratch, BufferRange destination, BufferRange source) {
  const Device& here = stream.device();
  const Device& to = destination.buffer().device();
  const Device& from = source.buffer().device();
  here.check_health();
  to.check_not_reset();
  from.check_not_reset();
  destination.buffer().check_writable();
  if (&to.driver() != &from.driver())
    refuse(from.id(), " cannot copy to ", to.id(), "; download and upload instead");
  if (&to != &here && &from != &here) {
    check_source(stream, source);
    check_source(stream, destination);
  }
  const uint64_t distance =
      std::max(destination.address(), source.address()) - std::min(destination.address(), source.address());
  if (source.size() == 0 || distance == 0) return;
  if (distance < source.size()) return copy_overlapping(stream, scratch, destination, source);
  copy_disjoint(stream, destination, source);
}

void zero_bytes(Stream& stream, BufferRange destination) {
  constexpr std::byte kZero[1]{};
  try_memset(stream, destination, kZero);
}

bool try_memset(Stream& stream, BufferRange destination, std::span<const std::byte> pattern) {
  check_destination(stream, destination);
  if (destination.size() == 0) return true;
  const auto repeats_every = [&](size_t period) {
    return pattern.size() % period == 0 && destination.address() % period == 0 &&
           std::equal(pattern.begin() + static_cast<ptrdiff_t>(period), pattern.end(), pattern.begin());
  };
  size_t period = 1;
  while (period <= 4 && !repeats_every(period)) period *= 2;
  if (period > 4) return false;

  uint32_t value = 0;
  std::memcpy(&value, pattern.data(), period);
  const cu::Driver& driver = stream.device().driver();
  const uint64_t count = destination.size() / period;
  Resource* const uses[] = {&destination.buffer()};
  stream.submit({"filling a buffer", uses}, [&](cu::Stream native) {
    if (period == 1)
      return driver.cuMemsetD8Async(destination.address(), static_cast<uint8_t>(value), count, native);
    if (period == 2)
      return driver.cuMemsetD16Async(destination.address(), static_cast<uint16_t>(value), count, native);
    return driver.cuMemsetD32Async(destination.address(), value, count, native);
  });
  return true;
}

}  // namespace gpucore
