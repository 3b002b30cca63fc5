// Boils machine code down to the steps that grid_sync.hpp asks about. NVIDIA does not publish its encoding.
// These few fields were read off its disassembler's output, and a test holds them to each generation that
// NVRTC knows.
#include <algorithm>
#include <optional>

#include "core/compile/binary_format.hpp"
#include "core/compile/image/grid_sync.hpp"

namespace gpucore {
namespace {

constexpr uint32_t kFirstWideArchitecture = 70;

struct MachineInstruction {
  static constexpr uint64_t kAlways = 7;  // In place of a predicate.

  uint64_t bits(unsigned first, unsigned count) const {
    const auto all = static_cast<__uint128_t>(high) << 64 | low;
    return static_cast<uint64_t>(all >> first) & ((uint64_t{1} << count) - 1);
  }

  uint64_t operation() const { return bits(0, 9); }
  uint64_t operand_form() const { return bits(9, 3); }
  bool has_immediate() const { return operand_form() == 4; }

  // The place of the workspace's address in the bank of constants that the driver fills.
  bool reads_workspace(uint32_t architecture) const {
    constexpr uint64_t kLoadConstant = 0xB82;
    constexpr uint64_t kLoadUniformConstant =
        0x7AC;  // From architecture 100, whose arithmetic takes no constants.
    if (bits(54, 5) != 0) return false;
    if (architecture >= 100)
      return bits(0, 12) == kLoadConstant ? bits(38, 16) == 0x254
                                          : bits(0, 12) == kLoadUniformConstant && bits(37, 17) == 0x254;
    return (operand_form() == 3 || operand_form() == 5) && bits(38, 16) == (architecture >= 90 ? 0x44 : 0x8C);
  }

  // Where a jump or a call leads, in instructions after the next one.
  int64_t distance(uint32_t architecture) const {
    const int64_t upper = static_cast<int64_t>(bits(34, 48) << 16) >> 16;
    return (architecture >= 90 ? upper * 256 + static_cast<int64_t>(bits(16, 8)) : upper) / 4;
  }

  uint64_t low;
  uint64_t high;
};

// A warp that has diverged is sent through a slower copy of the same code, so it is enough to follow one that
// has not.
std::optional<FlowStep> jump_of(MachineInstruction instruction, bool may_stay, size_t target) {
  constexpr uint64_t kIfUniform = 1;
  constexpr uint64_t kIfDiverged = 2;
  const uint64_t condition = instruction.bits(32, 2);
  if (condition == kIfDiverged) return std::nullopt;
  return FlowStep{FlowStep::Kind::jump, may_stay || condition == kIfUniform || !instruction.has_immediate(),
                  target};
}

// The target is still an instruction's index in its section.
std::optional<FlowStep> step_of(MachineInstruction instruction, size_t index, uint32_t architecture) {
  using enum FlowStep::Kind;
  const bool is_guarded = instruction.bits(12, 4) != MachineInstruction::kAlways;
  // A transfer of control can have a second predicate.
  const bool may_stay = is_guarded || instruction.bits(87, 4) != MachineInstruction::kAlways;
  const size_t target = index + 1 + static_cast<size_t>(instruction.distance(architecture));
  // clang-format off
  switch (instruction.operation()) {
    case 0x11D: return FlowStep{barrier, is_guarded};                                                     // BAR
    case 0x15C: return FlowStep{trap, is_guarded};                                                        // BPT
    case 0x147: return jump_of(instruction, may_stay, target);                                            // BRA
    case 0x149: case 0x14A: case 0x14C: case 0x158: case 0x159: return FlowStep{jump, true};              // BRX, JMP, JMX
    case 0x143: return FlowStep{call, may_stay};                                                          // CALL.ABS
    case 0x144: return FlowStep{call, may_stay, instruction.has_immediate() ? target : FlowStep::kUnknown};  // CALL.REL
    case 0x150: return FlowStep{leave, may_stay};                                                         // RET
    case 0x14D: return FlowStep{exit, may_stay};                                                          // EXIT
    default: break;
  }
  // clang-format on
  return instruction.reads_workspace(architecture) ? std::optional(FlowStep{read_workspace}) : std::nullopt;
}

bool reads_workspace(const MachineCode& section, uint32_t architecture) {
  ByteReader code(section.bytes);
  for (size_t left = section.bytes.size() / sizeof(MachineInstruction); left > 0; --left) {
    if (code.number<MachineInstruction>().reads_workspace(architecture)) return true;
  }
  return false;
}

// A section's private functions follow its own code, and each becomes a routine.
void add_routines_of(const MachineCode& section, uint32_t architecture, std::vector<FlowRoutine>& routines) {
  const size_t count = section.bytes.size() / sizeof(MachineInstruction);
  std::vector<FlowStep> steps;
  std::vector<size_t> places;  // Of those steps.
  std::vector<size_t> starts{0, count};
  ByteReader code(section.bytes);
  for (size_t index = 0; index < count; ++index) {
    auto step = step_of(code.number<MachineInstruction>(), index, architecture);
    if (!step) continue;
    if (step->target >= count) step->target = FlowStep::kUnknown;
    if (step->kind == FlowStep::Kind::call && step->target != FlowStep::kUnknown)
      starts.push_back(step->target);
    steps.push_back(*step);
    places.push_back(index);
  }
  std::sort(starts.begin(), starts.end());
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());

  const auto rank_in = [](const std::vector<size_t>& sorted, size_t place) {
    return static_cast<size_t>(std::lower_bound(sorted.begin(), sorted.end(), place) - sorted.begin());
  };
  const size_t first_routine = routines.size();
  for (size_t part = 0; part + 1 < starts.size(); ++part) {
    const size_t first = rank_in(places, starts[part]);
    FlowRoutine& routine = routines.emplace_back(
        FlowRoutine{.kernel = part == 0 ? section.kernel : "", .is_private = part != 0});
    for (size_t at = first; at < steps.size() && places[at] < starts[part + 1]; ++at) {
      FlowStep& step = routine.steps.emplace_back(steps[at]);
      if (step.target == FlowStep::kUnknown) continue;
      if (step.kind == FlowStep::Kind::call) {
        step.target = first_routine + rank_in(starts, step.target);
      } else {
        step.target = step.target < starts[part] ? FlowStep::kUnknown : rank_in(places, step.target) - first;
      }
    }
  }
}

}  // namespace

GridSyncs grid_syncs_in_machine_code(const std::vector<MachineCode>& sections, uint32_t architecture) {
  const auto may_sync = [&](const MachineCode& section) { return reads_workspace(section, architecture); };
  if (architecture < kFirstWideArchitecture || std::ranges::none_of(sections, may_sync)) return {};
  std::vector<FlowRoutine> routines;
  for (const MachineCode& section : sections) add_routines_of(section, architecture, routines);
  return grid_syncs_in(routines);
}

}  // namespace gpucore
