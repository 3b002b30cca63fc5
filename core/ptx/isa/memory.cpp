// Loads, stores, and conversions between address spaces.
#include <algorithm>
#include <bit>
#include <cstring>

#include "core/ptx/isa/instruction_set.hpp"
#include "core/ptx/memory/gate.hpp"
#include "core/support/arithmetic.hpp"

namespace gpucore::ptx {
namespace {

// Ordered accesses are the host's atomic ones, as blocks on other host threads may be watching.
template <class T, bool kOrdered>
T read_memory(const std::byte* place) {
  if constexpr (kOrdered) return __atomic_load_n(reinterpret_cast<const T*>(place), __ATOMIC_SEQ_CST);
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

template <class T, bool kOrdered>
void write_memory(std::byte* place, T value) {
  if constexpr (kOrdered) {
    __atomic_store_n(reinterpret_cast<T*>(place), value, __ATOMIC_RELEASE);
  } else {
    std::memcpy(place, &value, sizeof value);
  }
}

// Operands: each element of the vector, then the address.
template <class T, bool kOrdered>
[[gnu::noinline]] void load(Warp& warp, const Instruction& instruction) {
  const uint32_t count = instruction.outputs;
  const Places places = warp.gate.admit(warp, instruction, instruction.operands[count]);
  if (kOrdered) warp.note_poll();
  for (uint32_t element = 0; element < count; ++element) {
    fill_active(warp, warp.out<Lane<T>>(instruction.operands[element]), [&](unsigned lane) {
      return to_lane(read_memory<T, kOrdered>(places[lane] + element * sizeof(T)));
    });
  }
}

// Operands: the address, then each element of the vector.
template <class T, bool kOrdered>
[[gnu::noinline]] void store(Warp& warp, const Instruction& instruction) {
  const Places places = warp.gate.admit(warp, instruction, instruction.operands[0]);
  for (size_t element = 0; element < instruction.access.size / sizeof(T); ++element) {
    const LaneInput<T> values(warp, instruction, 1 + element);
    for_each_lane(warp.active, [&](unsigned lane) {
      write_memory<T, kOrdered>(places[lane] + element * sizeof(T), values[lane]);
    });
  }
}

// Calls `move` with each lane and its place. With a constant step, each run becomes a vector move or a
// broadcast.
template <class Move>
[[gnu::always_inline]] inline void for_each_place(const Runs& runs, size_t step, Move move) {
#pragma GCC unroll 4
  for (unsigned run = 0; run < kRuns; ++run) {
#if !defined(__clang__)
#pragma GCC ivdep
#endif
    for (unsigned index = 0; index < kRunLanes; ++index)
      move(run * kRunLanes + index, runs.starts[run] + index * step);
  }
}

template <class T, class Address>
[[gnu::always_inline]] inline void load_runs(Warp& warp, const Instruction& instruction) {
  const uint32_t count = instruction.outputs;
  Runs runs;
  if (!warp.gate.admit_runs<Address>(warp, instruction, instruction.operands[count], runs))
    return load<T, false>(warp, instruction);
  for (uint32_t element = 0; element < count; ++element) {
    Lane<T>* const out = warp.out<Lane<T>>(instruction.operands[element]);
    const auto read = [=](const std::byte* place) {
      return to_lane(read_memory<T, false>(place + element * sizeof(T)));
    };
    const auto move = [=](unsigned lane, const std::byte* place) { out[lane] = read(place); };
    if (runs.step == 0) {
#pragma GCC unroll 4
      for (unsigned run = 0; run < kRuns; ++run)
        std::fill_n(out + size_t{run} * kRunLanes, kRunLanes, read(runs.starts[run]));
    } else if (runs.step == sizeof(T)) {
      for_each_place(runs, sizeof(T), move);
    } else {
      for_each_place(runs, runs.step, move);
    }
  }
}

template <class T, class Address>
[[gnu::always_inline]] inline void store_runs(Warp& warp, const Instruction& instruction) {
  Runs runs;
  if (!warp.gate.admit_runs<Address>(warp, instruction, instruction.operands[0], runs))
    return store<T, false>(warp, instruction);
  for (size_t element = 0; element < instruction.access.size / sizeof(T); ++element) {
    const LaneInput<T> values(warp, instruction, 1 + element);
    const auto move = [=](unsigned lane, std::byte* place) {
      write_memory<T, false>(place + element * sizeof(T), values[lane]);
    };
    if (runs.step == sizeof(T)) {
      for_each_place(runs, sizeof(T), move);
    } else {
      // Lanes may share a place, and then the last one wins.
      for (unsigned lane = 0; lane < kLanes; ++lane)
        move(lane, runs.starts[lane / kRunLanes] + lane % kRunLanes * runs.step);
    }
  }
}

template <class T>
void load_parameter(Warp& warp, const Instruction& instruction) {
  broadcast(warp, instruction.operands[0],
            read_memory<T, false>(warp.gate.admit_parameter(warp, instruction)));
}

// The modifiers that ld and st share.
struct Transfer {
  Transfer(Decoder& d, size_t values_at) : space(d.take_space()) {
    // Code that waits on a flag asks for .cv, "fetch again", where it means volatile.
    ordering = d.take_ordering({d.take("cv") ? MemoryOrder::is_volatile : MemoryOrder::weak});
    const size_t policies = d.take_cache_hints();
    count = d.take("v2") ? 2 : d.take("v4") ? 4 : 1;
    type = d.take_type();
    d.require(type != Type::pred && count * size_of(type) <= 16);
    d.expect_arguments(2, 2 + policies);
    const Argument& argument = d.argument(values_at);
    if (argument.terms.size() != count || argument.shape == Argument::Shape::address ||
        argument.shape == Argument::Shape::coordinates) {
      d.malformed(text("expected ", count, count == 1 ? " value" : " values"));
    }
    values = argument.terms;
  }

  bool is_weak() const { return ordering.order == MemoryOrder::weak; }
  MemoryAccess access(AccessKind kind) const {
    return {.kind = kind, .ordering = ordering, .size = static_cast<uint8_t>(count * size_of(type))};
  }

  StateSpace space;
  Ordering ordering;
  uint32_t count;
  Type type;
  std::span<const Term> values;
};

// Most loads in most kernels are of their parameters, by name.
bool decode_parameter_load(Decoder& d, const Transfer& transfer) {
  const Term& address = d.term(1, Argument::Shape::address);
  if (transfer.space != StateSpace::parameter || address.name.empty()) return false;
  const Symbol parameter = d.symbol(Term{.name = address.name});
  const uint64_t size = size_of(transfer.type);
  if (parameter.kind != Symbol::Kind::parameter ||
      !fits_within(address.literal.bits, transfer.count * size, parameter.size)) {
    return false;
  }
  const Handler handler =
      with_any_integer(transfer.type, []<class T>(T) -> Handler { return load_parameter<T>; });
  for (uint32_t element = 0; element < transfer.count; ++element) {
    const Operand value = d.compute({handler, width_of(transfer.type)}, {});
    d.latest().immediate = parameter.value + address.literal.bits + element * size;
    d.latest().access = {.space = StateSpace::parameter, .size = static_cast<uint8_t>(size)};
    d.assign(transfer.values[element], transfer.type, value);
  }
  return true;
}

// Says how much of the latest instruction, a load, the source asked for.
void note_needed_bytes(Decoder& d, const Transfer& transfer) {
  const uint32_t element_size = size_of(transfer.type);
  if (d.used_bytes() != 0) {
    d.latest().access.needed_bytes = static_cast<uint8_t>(std::bit_width(d.used_bytes()));
  } else if (transfer.count > 1) {
    d.draft.vector_loads.push_back({d.draft.function.instructions.size() - 1, element_size});
  } else if (transfer.ordering.order >= MemoryOrder::relaxed && element_size <= 4) {
    d.latest().access.needed_bytes = 1;
  }
}

void decode_load(Decoder& d) {
  const Transfer transfer(d, 0);
  if (decode_parameter_load(d, transfer)) return;
  const AddressOperand address = d.address(1, transfer.space);
  const auto choose = [&]<class T>(T) -> Handler {
    using Element = std::conditional_t<(sizeof(T) < 4), T, Lane<T>>;
    if (!transfer.is_weak() && address.space != StateSpace::parameter) return load<Element, true>;
    return d.handler_of(address.space == StateSpace::shared ? tuned<load_runs<Element, uint32_t>>()
                                                            : tuned<load_runs<Element, uint64_t>>());
  };
  std::vector<Operand> elements(transfer.count);
  for (Operand& element : elements) element = d.temporary(width_of(transfer.type));
  d.emit_access(with_any_integer(transfer.type, choose), transfer.access(AccessKind::load), address, elements,
                {});
  note_needed_bytes(d, transfer);
  for (size_t index = 0; index < elements.size(); ++index)
    d.assign(transfer.values[index], transfer.type, elements[index]);
}

void decode_store(Decoder& d) {
  const Transfer transfer(d, 1);
  std::vector<Operand> elements;
  for (const Term& value : transfer.values) elements.push_back(d.input(value, transfer.type));
  const AddressOperand address = d.address(0, transfer.space);
  const auto choose = [&]<class T>(T) -> Handler {
    using Element = std::make_unsigned_t<T>;
    if (!transfer.is_weak()) return store<Element, true>;
    return d.handler_of(address.space == StateSpace::shared ? tuned<store_runs<Element, uint32_t>>()
                                                            : tuned<store_runs<Element, uint64_t>>());
  };
  d.emit_access(with_any_integer(transfer.type, choose), transfer.access(AccessKind::store), address, {},
                elements);
}

void decode_address_conversion(Decoder& d) {
  const bool from_generic = d.take("to");
  StateSpace space = d.take_space();
  d.require(space != StateSpace::generic);
  const Type type = d.take_type({Type::u64});
  d.expect_arguments(2);
  if (space == StateSpace::parameter && !d.draft.function.is_kernel) space = StateSpace::local;
  const Operand address = d.input(1, type);
  if (space == StateSpace::global) return d.assign(0, type, address);
  d.assign(
      0, type,
      d.add(type, address, d.constant(type, from_generic ? 0 - window_base(space) : window_base(space))));
}

bool is_in_space(uint64_t address, Mode mode) {
  if (mode.space != StateSpace::global) return in_window(mode.space, address);
  return !in_window(StateSpace::shared, address) && !in_window(StateSpace::local, address);
}

// Constant memory is told from global memory by being one of the module's constants.
void test_for_constant(Warp& warp, const Instruction& instruction) {
  const Code& code = warp.grid.code;
  const LaneInput<uint64_t> addresses(warp, instruction, 1);
  LaneMask inside = 0;
  for (size_t index = 0; index < code.variables.size(); ++index) {
    if (!code.variables[index].constant) continue;
    const uint64_t start = *warp.in<uint64_t>(code.images[index].address);
    inside |=
        lanes_where([&](unsigned lane) { return addresses[lane] - start < code.variables[index].size; });
  }
  warp.set_predicate(instruction.operands[0], inside);
}

void decode_space_test(Decoder& d) {
  const bool constant = d.take("const");
  const StateSpace space = d.take_space();
  d.require(constant == (space == StateSpace::generic));
  d.expect_arguments(2);
  const Operation test = constant ? Operation{test_for_constant, Width::predicate} : lanewise<is_in_space>();
  d.assign(0, Type::pred, d.compute(test, {d.input(1, Type::u64)}, {.space = space}));
}

void decode_cache_hint(Decoder& d) {
  d.take_space();
  d.take_cache_hints();
  d.ignore({"L1", "L2"});
}

void decode_cache_policy(Decoder& d) {
  d.take_space();
  d.ignore({"fractional", "range", "cvt", "L2", "L2:"});
  d.assign(0, d.take_type({Type::b64}), kZero);
}

constexpr Opcode kMemoryOpcodes[] = {
    {"ld", decode_load},
    {"ldu", decode_load},
    {"st", decode_store},
    {"cvta", decode_address_conversion},
    {"isspacep", decode_space_test},
    {"prefetch", decode_cache_hint},
    {"prefetchu", decode_cache_hint},
    {"applypriority", decode_cache_hint},
    {"discard", decode_cache_hint},
    {"createpolicy", decode_cache_policy},
};

}  // namespace

std::span<const Opcode> memory_opcodes() { return kMemoryOpcodes; }

}  // namespace gpucore::ptx
