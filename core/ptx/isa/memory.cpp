// Loads, stores, copies, and conversions between address spaces.
#include <algorithm>
#include <bit>
#include <cstring>

#include "core/ptx/isa/instruction_set.hpp"
#include "core/ptx/memory/memory_access.hpp"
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

// Whether a register's lanes lie exactly as consecutive values do in memory.
template <class T, bool kOrdered>
constexpr bool kCopiesWhole = !kOrdered && sizeof(T) == sizeof(Lane<T>);

// Operands: each element of the vector, then the address.
template <class T, bool kOrdered>
void load(Warp& warp, const Instruction& instruction) {
  const uint32_t count = instruction.outputs;
  const Places places(warp, instruction, instruction.operands[count],
                      {instruction.mode.space, count * uint32_t{sizeof(T)}, false},
                      kCopiesWhole<T, kOrdered> && count == 1);
  if (kOrdered) warp.note_poll();
  if (places.run() != nullptr) {
    std::memcpy(warp.out<T>(instruction.operands[0]), places.run(), kLanes * sizeof(T));
    return;
  }
  for (uint32_t element = 0; element < count; ++element) {
    fill_active(warp, warp.out<Lane<T>>(instruction.operands[element]), [&](unsigned lane) {
      return to_lane(read_memory<T, kOrdered>(places[lane] + element * sizeof(T)));
    });
  }
}

// Operands: the address, then each element of the vector.
template <class T, bool kOrdered>
void store(Warp& warp, const Instruction& instruction) {
  const uint32_t count = instruction.mode.elements;
  const Places places(warp, instruction, instruction.operands[0],
                      {instruction.mode.space, count * uint32_t{sizeof(T)}, true},
                      kCopiesWhole<T, kOrdered> && count == 1);
  if (places.run() != nullptr) {
    std::memcpy(places.run(), warp.in<T>(instruction.operands[1]), kLanes * sizeof(T));
    return;
  }
  for (uint32_t element = 0; element < count; ++element) {
    const LaneInput<T> values(warp, instruction, 1 + element);
    for_each_lane(warp.active, [&](unsigned lane) {
      write_memory<T, kOrdered>(places[lane] + element * sizeof(T), values[lane]);
    });
  }
}

// The offset was checked when it was decoded.
template <class T>
void load_parameter(Warp& warp, const Instruction& instruction) {
  broadcast(warp, instruction.operands[0],
            read_memory<T, false>(&warp.grid.launch.parameters[instruction.immediate]));
}

// The modifiers that ld and st share.
struct Transfer {
  Transfer(Decoder& d, size_t values_at) : space(d.take_space()) {
    const bool is_volatile = d.take_one_of({"volatile", "cv"}).has_value();
    atomic = d.take_ordering();
    ordered = atomic || is_volatile;
    const size_t policies = d.take_cache_hints();
    count = d.take("v2") ? 2 : d.take("v4") ? 4 : 1;
    type = d.take_type();
    d.require(type != Type::pred && count * size_of(type) <= 16);
    d.expect_arguments(2, 2 + policies);
    const Argument& argument = d.argument(values_at);
    if (argument.terms.size() != count || argument.shape == Argument::Shape::address) {
      d.malformed(text("expected ", count, count == 1 ? " value" : " values"));
    }
    values = argument.terms;
  }

  StateSpace space;
  bool atomic;   // It names a memory order.
  bool ordered;  // Atomic or volatile.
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
    d.assign(transfer.values[element], transfer.type, value);
  }
  return true;
}

// Says how much of the latest instruction, a load, the source asked for.
void note_needed_bytes(Decoder& d, const Transfer& transfer) {
  const uint32_t element_size = size_of(transfer.type);
  if (d.used_bytes() != 0) {
    d.latest().mode.needed_bytes = static_cast<uint8_t>(std::bit_width(d.used_bytes()));
  } else if (transfer.count > 1) {
    d.draft.vector_loads.push_back({d.draft.function.instructions.size() - 1, element_size});
  } else if (transfer.atomic && element_size <= 4) {
    d.latest().mode.needed_bytes = 1;
  }
}

void decode_load(Decoder& d) {
  const Transfer transfer(d, 0);
  if (decode_parameter_load(d, transfer)) return;
  const AddressOperand address = d.address(1, transfer.space);
  const auto choose = [&]<class T>(T) -> Handler {
    using Element = std::conditional_t<(sizeof(T) < 4), T, Lane<T>>;
    return transfer.ordered && address.space != StateSpace::parameter ? load<Element, true>
                                                                      : load<Element, false>;
  };
  std::vector<Operand> elements(transfer.count);
  for (Operand& element : elements) element = d.temporary(width_of(transfer.type));
  d.emit_access(with_any_integer(transfer.type, choose), address, elements, {});
  note_needed_bytes(d, transfer);
  for (size_t index = 0; index < elements.size(); ++index)
    d.assign(transfer.values[index], transfer.type, elements[index]);
}

void decode_store(Decoder& d) {
  const Transfer transfer(d, 1);
  const auto choose = [&]<class T>(T) -> Handler {
    using Element = std::make_unsigned_t<T>;
    return transfer.ordered ? store<Element, true> : store<Element, false>;
  };
  std::vector<Operand> elements;
  for (const Term& value : transfer.values) elements.push_back(d.input(value, transfer.type));
  d.emit_access(with_any_integer(transfer.type, choose), d.address(0, transfer.space), {}, elements)
      .mode.elements = static_cast<uint8_t>(transfer.count);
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

// cp.async, done at once. Operands: the shared address, the global one, the size, and how much of that is
// read.
void copy_to_shared(Warp& warp, const Instruction& instruction) {
  const uint32_t size = *warp.in<uint32_t>(instruction.operands[2]);
  const Places targets(warp, instruction, instruction.operands[0], {StateSpace::shared, size, true});
  const LaneInput<uint64_t> sources(warp, instruction, 1);
  const LaneInput<uint32_t> read_sizes(warp, instruction, 3);
  for_each_lane(warp.active, [&](unsigned lane) {
    const auto source = [&](uint32_t offset, uint32_t bytes) {
      return place_of(warp, instruction, lane, sources[lane] + offset, {StateSpace::global, bytes, false});
    };
    if (read_sizes[lane] >= size) {
      std::memcpy(targets[lane], source(0, size), size);
      return;
    }
    for (uint32_t offset = 0; offset < size; ++offset) {
      targets[lane][offset] = offset < read_sizes[lane] ? *source(offset, 1) : std::byte{0};
    }
  });
}

void decode_async_copy(Decoder& d) {
  d.require(d.take("async"));
  if (d.take_one_of({"commit_group", "wait_group", "wait_all"})) return;
  if (d.take("mbarrier")) return decode_copy_arrival(d);
  const size_t policies = d.take_cache_hints();
  d.require(d.take("global") && d.take_space() == StateSpace::shared);
  d.expect_arguments(3 + policies, 4 + policies);
  const uint64_t bytes = d.term(2).literal.bits;
  if (!d.term(2).name.empty() || (bytes != 4 && bytes != 8 && bytes != 16))
    d.malformed("the size must be 4, 8 or 16");
  const Operand size = d.constant(Type::u32, bytes);
  Operand read_size = size;
  if (d.argument_count() == 4 + policies) {
    const Term& term = d.term(3);
    const bool skips = !term.name.empty() && d.symbol(term).kind == Symbol::Kind::reg &&
                       d.draft.width(d.symbol(term).value) == Width::predicate;
    read_size =
        skips ? d.select(Type::u32, kZero, size, d.input(term, Type::pred)) : d.input(term, Type::u32);
  }
  const AddressOperand source = d.address(1, StateSpace::global);
  const std::array inputs{d.add(Type::u64, source.base, d.constant(Type::u64, source.displacement)), size,
                          read_size};
  d.emit_access(copy_to_shared, d.address(0, StateSpace::shared), {}, inputs);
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
    {"cp", decode_async_copy},
    {"prefetch", decode_cache_hint},
    {"prefetchu", decode_cache_hint},
    {"applypriority", decode_cache_hint},
    {"discard", decode_cache_hint},
    {"createpolicy", decode_cache_policy},
};

}  // namespace

std::span<const Opcode> memory_opcodes() { return kMemoryOpcodes; }

}  // namespace gpucore::ptx
