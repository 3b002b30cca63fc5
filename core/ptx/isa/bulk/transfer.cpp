#include "core/ptx/isa/bulk/transfer.hpp"

#include <array>
#include <cstring>

#include "core/ptx/isa/mbarrier.hpp"
#include "core/ptx/memory/gate.hpp"
#include "core/ptx/run/cluster.hpp"
#include "core/support/text.hpp"

namespace gpucore::ptx {
namespace {

// Blocks on other host threads may be reducing into the same global memory.
template <class Word, class Update>
void reduce_words(std::byte* target, const std::byte* source, size_t size, Update update) {
  for (size_t offset = 0; offset < size; offset += sizeof(Word)) {
    auto* const word = reinterpret_cast<Word*>(target + offset);
    Word value;
    std::memcpy(&value, source + offset, sizeof value);
    Word old = __atomic_load_n(word, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(word, &old, update(old, value), true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
    }
  }
}

uint16_t reduced_half(Atomic reduction, uint16_t old, uint16_t value, Mode mode) {
  return reduction == Atomic::add ? half_sum(old, value, mode)
                                  : keep_extreme_half(old, value, reduction == Atomic::greatest, mode);
}

void reduce_bytes(BulkForm form, std::byte* target, const std::byte* source, size_t size) {
  const Mode mode{.space = form.target, .bfloat = is_bfloat(form.type)};
  const auto reduce = [&]<class Word>(Word /*zero*/, auto update) {
    reduce_words<Word>(target, source, size, update);
  };
  if (is_half(form.type)) {
    reduce(uint16_t{},
           [&](uint16_t old, uint16_t value) { return reduced_half(form.reduction, old, value, mode); });
  } else if (form.type == Type::f32) {
    // Unlike an atomic in global memory, it keeps subnormals.
    reduce(uint32_t{}, [](uint32_t old, uint32_t value) {
      return to_lane(real_sum(from_lane<float>(old), from_lane<float>(value)));
    });
  } else if (form.type == Type::f64) {
    reduce(uint64_t{}, [&](uint64_t old, uint64_t value) { return add_double(old, value, 0, mode); });
  } else {
    with_long_integer(form.type, [&]<class T>(T) {
      reduce(Lane<T>{},
             [&](Lane<T> old, Lane<T> value) { return updated_integer<T>(form.reduction, old, value); });
    });
  }
}

}  // namespace

BulkForm BulkForm::take(Decoder& d, bool reduces) {
  BulkForm form;
  if (d.take("bulk_group")) {
    form.target = StateSpace::global;
    d.require(d.take("global") && d.take("shared::cta"));
  } else {
    d.require(d.take("mbarrier::complete_tx::bytes"));
    if (d.take("global")) form.source = StateSpace::global;
    d.require(d.take_space() == StateSpace::shared);
    d.require(form.source == StateSpace::global ? !reduces : d.take("shared::cta"));
    form.multicasts = d.take("multicast::cluster");
  }
  if (reduces) form.take_reduction(d);
  return form;
}

void BulkForm::take_reduction(Decoder& d) {
  reduces = true;
  reduction = static_cast<Atomic>(d.require_one_of({"add", "and", "or", "xor", "inc", "dec", "min", "max"}));
}

bool BulkForm::can_reduce(Type element) const {
  const bool is_word = is_integer(element) && size_of(element) >= 4;
  const bool is_short_real = element == Type::f16 || element == Type::bf16;
  switch (reduction) {
    case Atomic::add:
      return (is_word && element != Type::s64) || is_short_real || is_real(element);
    case Atomic::least:
    case Atomic::greatest:
      return is_word || is_short_real;
    case Atomic::increment:
    case Atomic::decrement:
      return element == Type::u32;
    default:
      return is_word;
  }
}

Operand bulk_address(Decoder& d, size_t index, StateSpace space) {
  const AddressOperand address = d.address(index, space);
  if (address.space != space) d.malformed("a variable's name needs its state space");
  const Operand displacement = d.constant(Type::u64, address.displacement);
  if (space != StateSpace::shared) return d.add(Type::u64, address.base, displacement);
  const Operand base = address.form == AddressForm::wide_shared ? d.truncate(address.base) : address.base;
  return d.extend(d.add(Type::u32, base, d.constant(Type::u32, static_cast<uint32_t>(address.displacement))),
                  Type::u32, Width::wide);
}

void emit_bulk(Decoder& d, Handler execute, BulkForm form, Operand target, Operand source, size_t next,
               std::span<const Operand> further) {
  std::vector inputs{target, source, form.has_mbarrier() ? bulk_address(d, next, form.target) : kZero,
                     form.multicasts ? d.input(next + 1, Type::u16) : kZero};
  inputs.insert(inputs.end(), further.begin(), further.end());
  d.emit(execute, std::span<const Operand>(), inputs).immediate = std::bit_cast<uint64_t>(form);
}

std::byte* BulkTransfer::locate_target(uint64_t address, uint64_t bytes, uint8_t alignment) const {
  return warp.gate.locate(warp, instruction, lane, address, bytes,
                          {.kind = AccessKind::bulk_store, .space = form.target, .size = alignment});
}

std::byte* BulkTransfer::locate_source(uint64_t address, uint64_t bytes, uint8_t alignment) const {
  std::byte* const place =
      warp.gate.locate(warp, instruction, lane, address, bytes,
                       {.kind = AccessKind::bulk_load, .space = form.source, .size = alignment});
  if (form.source == StateSpace::shared && warp.block.cluster.block_holding(place) != &warp.block)
    break_rule(FaultKind::illegal_address,
               "copies from another block's shared memory, and may only copy to it");
  return place;
}

void BulkTransfer::carry_out(FunctionRef<void(uint64_t target)> add_pieces) {
  const auto target = input<uint64_t>(kBulkTarget);
  const auto mbarrier = input<uint64_t>(kBulkMbarrier);
  if (!form.multicasts) return deliver(target, mbarrier, add_pieces);
  const auto ranks = input<uint16_t>(kBulkMask);
  if (const size_t blocks = warp.block.cluster.blocks.size(); ranks >> blocks != 0) {
    break_rule(FaultKind::illegal_instruction,
               text("multicasts with the mask ", Hex{ranks}, ", but the cluster has only ", blocks,
                    blocks == 1 ? " block" : " blocks"));
  }
  for_each_lane(ranks, [&](unsigned rank) {
    deliver(in_block_of_rank(target, rank), in_block_of_rank(mbarrier, rank), add_pieces);
  });
}

void BulkTransfer::deliver(uint64_t target, uint64_t mbarrier_address,
                           FunctionRef<void(uint64_t target)> add_pieces) {
  pieces.clear();
  add_pieces(target);
  std::byte* const mbarrier = form.has_mbarrier() ? locate_target(mbarrier_address, 8, 8) : nullptr;
  if (mbarrier != nullptr) {
    const Cluster& cluster = warp.block.cluster;
    const ThreadBlock* const owner = cluster.block_holding(mbarrier);
    if (owner == nullptr || (!pieces.empty() && cluster.block_holding(pieces[0].target) != owner)) {
      break_rule(FaultKind::illegal_address,
                 "signals an mbarrier that is not in the same block's shared memory as its target");
    }
  }
  const StateSpace space = form.has_mbarrier() ? StateSpace::shared : StateSpace::global;
  warp.gate.tell<&Observer::copying>(
      warp, instruction, BulkCopy{lane, space, form.source, pieces, form.reduces, mbarrier, values});
  uint32_t bytes = 0;
  for (const BulkCopy::Piece& piece : pieces) {
    move(piece);
    bytes += piece.size;
  }
  if (mbarrier != nullptr) complete_bytes(warp, instruction, lane, mbarrier, bytes);
}

void BulkTransfer::move(const BulkCopy::Piece& piece) const {
  auto* const target = const_cast<std::byte*>(piece.target);
  const std::byte* source = piece.source;
  std::array<std::byte, 16> vector;
  if (!values.empty()) {
    const uint32_t size = size_of(form.type);
    for (size_t index = 0; index < values.size(); ++index)
      std::memcpy(&vector[index * size], warp.in<std::byte>(values[index]) + lane * size, size);
    source = vector.data();
  }
  if (form.reduces) {
    reduce_bytes(form, target, source, piece.size);
  } else if (source != nullptr) {
    std::memmove(target, source, piece.size);
  } else {
    for (uint32_t index = 0; index < piece.size; ++index)
      target[index] = static_cast<std::byte>(fill >> index % 2 * 8);
  }
}

}  // namespace gpucore::ptx
