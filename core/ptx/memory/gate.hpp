// The one way from an instruction to memory. The gate checks each lane's address, finds the host memory
// behind it, and tells the launch's observer. Barriers, fences and the beginnings and ends of work are told
// through it too. Each host thread has a gate of its own, which remembers the blocks of global memory that it
// has found.
//
// Most loads and stores are of whole warps whose addresses step evenly, at least within each eight lanes:
// along a row, down a column, or not at all. `admit_runs` recognises that with a few vector operations, and
// then has four ranges to check rather than 32 addresses. It declines whatever else it is given, every bad
// address, and everything while there is an observer, so faults and reports come from `admit` alone.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/ptx/memory/observer.hpp"
#include "core/ptx/memory/segment.hpp"
#include "core/ptx/run/block.hpp"

namespace gpucore::ptx {

constexpr unsigned kRunLanes = 8;
constexpr unsigned kRuns = kLanes / kRunLanes;

// Lane `kRunLanes * run + index` has its bytes at `starts[run] + index * step`.
struct Runs {
  std::array<std::byte*, kRuns> starts;
  size_t step;
};

class Gate {
 public:
  explicit Gate(const Grid& grid) : grid_(grid), observer_(grid.launch.observer) {}

  // The instruction's access by the active lanes, at the addresses in the operand plus its displacement.
  // Faults unless all are valid.
  Places admit(const Warp& warp, const Instruction& instruction, Operand address);
  // The same, if it is of the common kind. Otherwise returns false, and the caller must use `admit`. Shared
  // addresses are uint32_t, and all others uint64_t.
  template <class Address>
  [[gnu::always_inline]] inline bool admit_runs(const Warp& warp, const Instruction& instruction,
                                                Operand address, Runs& runs);
  // A further access by one lane.
  std::byte* admit_lane(const Warp& warp, const Instruction& instruction, unsigned lane, uint64_t address,
                        MemoryAccess access);
  // A load of a parameter by name, whose offset was checked when it was decoded.
  const std::byte* admit_parameter(const Warp& warp, const Instruction& instruction) const {
    const std::byte* const place = grid_.launch.parameters.data() + instruction.immediate;
    if (observer_ != nullptr) [[unlikely]]
      tell_of_place(warp, instruction, instruction.access, warp.active, place);
    return place;
  }

  template <auto kEvent, class... Arguments>
  void tell(const Arguments&... arguments) const {
    if (observer_ != nullptr) [[unlikely]]
      (observer_->*kEvent)(arguments...);
  }

 private:
  // The only segment that could hold the address, or an empty one.
  Segment segment_around(const Warp& warp, StateSpace space, uint64_t address);

  Segment shared_segment(const Warp& warp, uint64_t address, uint64_t base = 0) const {
    for (const SharedRange& range : grid_.shared_ranges) {
      if (address - base - range.address >= range.size) continue;
      return {base + range.address, range.size, host_address(warp.block.shared.data()) + range.offset, 0,
              true};
    }
    return {};
  }

  Segment global_segment(uint64_t address) {
    for (const Segment& segment : known_) {
      if (address - segment.begin < segment.size) return segment;
    }
    return look_up(address);
  }

  Segment look_up(uint64_t address);
  template <class Address>
  void place_lanes(const Warp& warp, const Instruction& instruction, const Address* addresses,
                   Places& places);
  // `segment` is a guess, and is replaced if it is wrong.
  std::byte* place_lane(const Warp& warp, const Instruction& instruction, unsigned lane, uint64_t address,
                        MemoryAccess access, Segment& segment);
  void tell_of_place(const Warp& warp, const Instruction& instruction, MemoryAccess access, LaneMask lanes,
                     const std::byte* place) const;

  const Grid& grid_;
  Observer* const observer_;
  std::array<Segment, 16> known_{};
  size_t look_ups_ = 0;
};

// Whether within each run every address is `step` more than the one before.
template <class Address>
[[gnu::always_inline]] inline bool steps_evenly(const Address* addresses, uint32_t step) {
  using Vector [[gnu::vector_size(32)]] = Address;
  using Words [[gnu::vector_size(32)]] = uint64_t;
  constexpr unsigned kWidth = sizeof(Vector) / sizeof(Address);
  static constexpr Address kIndices[kRunLanes] = {0, 1, 2, 3, 4, 5, 6, 7};
  Vector differences{};
#pragma GCC unroll 8
  for (unsigned lane = 0; lane < kLanes; lane += kWidth) {
    Vector found;
    Vector indices;
    std::memcpy(&found, addresses + lane, sizeof found);
    std::memcpy(&indices, kIndices + lane % kRunLanes, sizeof indices);
    differences |= found ^ (indices * Address{step} + addresses[lane - lane % kRunLanes]);
  }
  Words words;
  std::memcpy(&words, &differences, sizeof words);
  return (words[0] | words[1] | words[2] | words[3]) == 0;
}

template <class Address>
bool Gate::admit_runs(const Warp& warp, const Instruction& instruction, Operand address, Runs& runs) {
  if (warp.active != kAllLanes || observer_ != nullptr) return false;
  const Address* const addresses = warp.in<Address>(address);
  const auto step = static_cast<uint32_t>(addresses[1] - addresses[0]);
  if (!steps_evenly(addresses, step)) return false;

  const MemoryAccess& access = instruction.access;
  const auto displacement = static_cast<Address>(instruction.immediate);
  const Address first = addresses[0] + displacement;
  const Segment segment = sizeof(Address) == 4                 ? shared_segment(warp, first)
                          : access.space == StateSpace::global ? global_segment(first)
                                                               : segment_around(warp, access.space, first);
  const uint64_t run_bytes = uint64_t{step} * (kRunLanes - 1) + access.size;
  if (run_bytes > segment.size || (access.writes() && !segment.writable)) return false;
  uint64_t low_bits = step;
#pragma GCC unroll 4
  for (unsigned run = 0; run < kRuns; ++run) {
    const Address start = addresses[size_t{run} * kRunLanes] + displacement;
    if (start - segment.begin > segment.size - run_bytes) return false;
    low_bits |= start;
    runs.starts[run] = segment.place_of(start, run * kRunLanes);
  }
  runs.step = step + segment.lane_stride;
  return (low_bits & (access.size - 1U)) == 0;
}

}  // namespace gpucore::ptx
