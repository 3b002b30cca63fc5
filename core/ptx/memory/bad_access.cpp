#include "core/ptx/memory/bad_access.hpp"

#include "core/support/text.hpp"

namespace gpucore::ptx {
namespace {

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

std::string describe_address(const Warp& warp, StateSpace named_space, uint64_t address,
                             const Segment& segment) {
  const auto [space, base] = resolve_space(named_space, address);
  if (space == StateSpace::shared) return describe_shared(warp.grid, address - base);
  const auto offset = static_cast<int64_t>(address - segment.begin);
  if (space != StateSpace::global) {
    return text("at offset ", offset, " of ",
                space == StateSpace::local ? "its local memory" : "the kernel's parameters",
                ", where there are ", segment.size, " bytes");
  }
  if (segment.size == 0) return text("at ", Hex{address}, ", which is ", warp.grid.memory.describe(address));
  return text("at ", Hex{address}, ", offset ", offset, " in a block of ", segment.size, " bytes");
}

}  // namespace

void report_bad_access(const Warp& warp, const Instruction& instruction, unsigned lane, uint64_t address,
                       MemoryAccess access, const Segment& segment) {
  const bool inside = address - segment.begin < segment.size;
  const bool misaligned = inside && address % access.size != 0;
  const bool fits = fits_within(address - segment.begin, access.size, segment.size);
  const char* const problem = misaligned ? "misaligned" : fits ? "forbidden" : "out-of-bounds";
  warp.fault(misaligned ? FaultKind::misaligned_address : FaultKind::illegal_address, instruction, lane,
             text(problem, access.writes() ? " write of " : " read of ", ByteCount{access.size}, ' ',
                  describe_address(warp, access.space, address, segment),
                  fits && !misaligned ? "; that memory is read-only" : ""));
}

}  // namespace gpucore::ptx
