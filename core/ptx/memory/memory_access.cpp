#include "core/ptx/memory/memory_access.hpp"

#include <utility>

#include "core/ptx/run/block.hpp"
#include "core/support/arithmetic.hpp"
#include "core/support/text.hpp"

namespace gpucore::ptx {
namespace {

// Valid addresses in one space, and the host memory behind them.
struct Segment {
  uint64_t begin = 0;
  uint64_t size = 0;
  uint64_t host = 0;         // Of `begin`, for lane 0.
  uint64_t lane_stride = 0;  // Only in local memory does each lane have its own bytes.
  bool writable = false;

  bool allows(uint64_t address, MemoryAccess access) const {
    return fits_within(address - begin, access.size, size) && (address & (access.size - 1)) == 0 &&
           (writable || !access.writes);
  }
  uint64_t host_of(uint64_t address, unsigned lane) const {
    return host + (address - begin) + lane * lane_stride;
  }
};

uint64_t host_address(const std::byte* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// The space that an address is really in, and where that space starts.
std::pair<StateSpace, uint64_t> resolve_space(StateSpace space, uint64_t address) {
  if (space != StateSpace::generic) return {space, 0};
  for (const StateSpace windowed : {StateSpace::shared, StateSpace::local, StateSpace::parameter}) {
    if (in_window(windowed, address)) return {windowed, window_base(windowed)};
  }
  return {StateSpace::global, 0};
}

// The only region that could hold the address.
Segment region_around(Warp& warp, StateSpace named_space, uint64_t address) {
  const auto [space, base] = resolve_space(named_space, address);
  switch (space) {
    case StateSpace::shared:
      for (const SharedRange& range : warp.grid.shared_ranges) {
        if (address - base - range.address >= range.size) continue;
        return {base + range.address, range.size, host_address(warp.block.shared.data()) + range.offset, 0,
                true};
      }
      return {};
    case StateSpace::local:
      return {base, warp.frame().local_end(), host_address(warp.stack(0)), warp.stack_stride(), true};
    case StateSpace::parameter:
      return {base, warp.grid.kernel.parameter_bytes, host_address(warp.grid.launch.parameters.data()), 0,
              false};
    default:
      const MemoryRange range = warp.bench.find_global(address);
      return {range.begin, range.end - range.begin, range.begin, 0, range.writable};
  }
}

std::string describe_shared(const Grid& grid, uint64_t address) {
  for (const SharedRange& range : grid.shared_ranges) {
    const auto offset = static_cast<int64_t>(address - range.address);
    if (offset < -int64_t{kSharedGap / 2} || offset >= int64_t{range.size} + kSharedGap / 2) continue;
    return text("at offset ", offset, " of ", readable_name(std::string(range.name)), ", which has ",
                range.size, " bytes",
                range.address == kDynamicSharedAddress ? " in this launch" : " of shared memory");
  }
  return text("at the shared address ", Hex{address}, ", which is in no shared variable");
}

std::string describe_address(Warp& warp, StateSpace named_space, uint64_t address, const Segment& region) {
  const auto [space, base] = resolve_space(named_space, address);
  if (space == StateSpace::shared) return describe_shared(warp.grid, address - base);
  const auto offset = static_cast<int64_t>(address - region.begin);
  if (space != StateSpace::global) {
    return text("at offset ", offset, " of ",
                space == StateSpace::local ? "its local memory" : "the kernel's parameters",
                ", where there are ", region.size, " bytes");
  }
  if (region.size == 0) return text("at ", Hex{address}, ", which is ", warp.grid.memory.describe(address));
  return text("at ", Hex{address}, ", offset ", offset, " in a block of ", region.size, " bytes");
}

[[noreturn, gnu::cold]] void report_access(Warp& warp, const Instruction& instruction, unsigned lane,
                                           uint64_t address, MemoryAccess access, const Segment& region) {
  const bool inside = address - region.begin < region.size;
  const bool misaligned = inside && address % access.size != 0;
  const bool fits = fits_within(address - region.begin, access.size, region.size);
  const char* const problem = misaligned ? "misaligned" : fits ? "forbidden" : "out-of-bounds";
  warp.fault(misaligned ? FaultKind::misaligned_address : FaultKind::illegal_address, instruction, lane,
             text(problem, access.writes ? " write of " : " read of ", ByteCount{access.size}, ' ',
                  describe_address(warp, access.space, address, region),
                  fits && !misaligned ? "; that memory is read-only" : ""));
}

// Whether a widened access runs past the region's end only with bytes that it does not need. Being aligned,
// it stays within the padding that all memory but the parameters has.
[[gnu::cold]] bool overhangs_harmlessly(Warp& warp, const Instruction& instruction, unsigned lane,
                                        uint64_t address, MemoryAccess access, const Segment& region) {
  const uint32_t needed = instruction.mode.needed_bytes;
  const uint64_t offset = address - region.begin;
  if (needed == 0 || !fits_within(offset, needed, region.size) || address % access.size != 0 ||
      resolve_space(access.space, address).first == StateSpace::parameter) {
    return false;
  }
  if (!access.writes) return true;
  if (!region.writable) return false;
  // Only a compare-and-swap is widened, and must put back what it finds outside.
  const uint32_t changed =
      warp.in<uint32_t>(instruction.operands[2])[lane] ^ warp.in<uint32_t>(instruction.operands[3])[lane];
  return changed >> 8 * (region.size - offset) == 0;
}

// `region` is a guess, and is replaced if it is wrong.
uint64_t check_lane(Warp& warp, const Instruction& instruction, unsigned lane, uint64_t address,
                    MemoryAccess access, Segment& region) {
  if (!region.allows(address, access)) [[unlikely]] {
    region = region_around(warp, access.space, address);
    if (!region.allows(address, access) &&
        !overhangs_harmlessly(warp, instruction, lane, address, access, region)) {
      report_access(warp, instruction, lane, address, access, region);
    }
  }
  return region.host_of(address, lane);
}

// The checks of a whole warp are reductions without branches, which vectorise.

template <class Address>
bool are_consecutive(const Address* addresses, uint32_t size) {
  Address expected = addresses[0];
  Address difference = 0;
  for (unsigned lane = 0; lane < kLanes; ++lane, expected += size) difference |= addresses[lane] ^ expected;
  return difference == 0;
}

// The region must allow the first lane's access.
template <class Address>
bool place_together(const Address* addresses, Address displacement, uint32_t size, const Segment& region,
                    uint64_t* __restrict hosts) {
  const uint64_t last_offset = region.size - size;
  uint64_t signs = 0;
  uint64_t low_bits = 0;
  uint64_t lane_start = region.host;
  for (unsigned lane = 0; lane < kLanes; ++lane, lane_start += region.lane_stride) {
    const uint64_t address = static_cast<Address>(addresses[lane] + displacement);
    const uint64_t offset = address - region.begin;
    signs |= offset | (last_offset - offset);
    low_bits |= address;
    hosts[lane] = lane_start + offset;
  }
  return signs >> 63 == 0 && (low_bits & (size - 1)) == 0;
}

// Returns the start of a consecutive run, or else 0, having filled `hosts`.
template <class Address>
uint64_t place_lanes(Warp& warp, const Instruction& instruction, const Address* addresses,
                     MemoryAccess access, bool wants_run, uint64_t* hosts) {
  const auto displacement = static_cast<Address>(instruction.immediate);
  const auto address_of = [&](unsigned lane) { return static_cast<Address>(addresses[lane] + displacement); };
  const uint64_t first = address_of(first_lane(warp.active));
  Segment region = region_around(warp, access.space, first);
  if (warp.active == kAllLanes && region.allows(first, access)) {
    if (wants_run && region.lane_stride == 0 && are_consecutive(addresses, access.size) &&
        fits_within(first - region.begin, uint64_t{kLanes} * access.size, region.size)) {
      return region.host_of(first, 0);
    }
    if (place_together(addresses, displacement, access.size, region, hosts)) return 0;
  }
  for_each_lane(warp.active, [&](unsigned lane) {
    hosts[lane] = check_lane(warp, instruction, lane, address_of(lane), access, region);
  });
  return 0;
}

}  // namespace

Places::Places(Warp& warp, const Instruction& instruction, Operand address, MemoryAccess access,
               bool wants_run) {
  run_ = reinterpret_cast<std::byte*>(
      access.space == StateSpace::shared
          ? place_lanes(warp, instruction, warp.in<uint32_t>(address), access, wants_run, hosts_.data())
          : place_lanes(warp, instruction, warp.in<uint64_t>(address), access, wants_run, hosts_.data()));
}

std::byte* place_of(Warp& warp, const Instruction& instruction, unsigned lane, uint64_t address,
                    MemoryAccess access) {
  Segment region;
  return reinterpret_cast<std::byte*>(check_lane(warp, instruction, lane, address, access, region));
}

}  // namespace gpucore::ptx
