// Walks each basic block forwards, following every product through copies and negations to the sums that read
// it. A product fuses only if all its reads are such sums and its factors are still intact there. Each sum
// then becomes a multiply-add of those factors. The mul itself stays, and its result goes unread.
#include "core/ptx/lower/contraction.hpp"

#include <array>
#include <vector>

namespace gpucore::ptx {
namespace {

struct Product {
  uint32_t index = 0;      // Of the mul.
  uint32_t sums = 0;       // The reads of it that could absorb it.
  uint32_t reads = 0;      // All of them.
  bool outranked = false;  // A sum took another product instead.

  bool can_fuse() const { return sums == reads && !outranked; }
};

struct RegisterFacts {
  uint32_t reads = 0;
  uint32_t writes = 0;
  uint32_t written_until = 0;  // One past its latest write so far.
  Product* product = nullptr;  // The one that it holds.
  bool negated = false;
};

class Contraction {
 public:
  explicit Contraction(FunctionDraft& draft)
      : instructions_(draft.function.instructions),
        facts_(draft.registers.size()),
        products_(instructions_.size()) {
    for (const Instruction& instruction : instructions_) {
      for (size_t slot = 0; slot < instruction.operands.size(); ++slot) {
        RegisterFacts& facts = facts_of(instruction.operands[slot]);
        ++(slot < instruction.outputs ? facts.writes : facts.reads);
      }
    }
  }

  void contract(const BasicBlock& block) {
    std::vector<Sum> sums;
    for (uint32_t index = block.begin; index < block.end; ++index) {
      Instruction& instruction = instructions_[index];
      if (instruction.fusion == Fusion::add || instruction.fusion == Fusion::subtract) {
        sums.push_back(note_sum(instruction, block));
      } else if (instruction.fusion != Fusion::none && !instruction.is_guarded() &&
                 facts_of(instruction.operands[0]).writes == 1) {
        follow_product(index, block);
      }
      for (size_t slot = 0; slot < instruction.outputs; ++slot) {
        facts_of(instruction.operands[slot]).written_until = index + 1;
      }
    }
    for (const Sum& sum : sums) {
      const auto [first, second] = sum.products;
      if (first == nullptr || second == nullptr || !first->can_fuse() || !second->can_fuse()) continue;
      (second->reads == 1 && first->reads > 1 ? first : second)->outranked = true;
    }
    for (const Sum& sum : sums) fuse(sum);
  }

 private:
  struct Sum {
    Instruction* instruction;
    std::array<Product*, 2> products;
  };

  RegisterFacts& facts_of(Operand operand) { return is_register(operand) ? facts_[operand / 2] : constants_; }

  Product* product_in(Operand operand, const BasicBlock& block) {
    Product* const product = facts_of(operand).product;
    return product != nullptr && product->index >= block.begin ? product : nullptr;
  }

  void follow_product(uint32_t index, const BasicBlock& block) {
    const Instruction& instruction = instructions_[index];
    RegisterFacts& result = facts_of(instruction.operands[0]);
    if (instruction.fusion == Fusion::multiply) {
      products_[index] = {.index = index, .reads = result.reads};
      result.product = &products_[index];
    } else if (instruction.fusion == Fusion::negate || instruction.fusion == Fusion::copy) {
      result.product = product_in(instruction.operands[1], block);
      result.negated = facts_of(instruction.operands[1]).negated != (instruction.fusion == Fusion::negate);
      if (result.product != nullptr) result.product->reads += result.reads - 1;
    }
  }

  Sum note_sum(Instruction& instruction, const BasicBlock& block) {
    Sum sum{&instruction,
            {product_in(instruction.operands[1], block), product_in(instruction.operands[2], block)}};
    if (sum.products[0] == sum.products[1]) return {&instruction, {}};
    for (Product*& product : sum.products) {
      if (product == nullptr) continue;
      const Instruction& multiply = instructions_[product->index];
      const bool factors_intact = facts_of(multiply.operands[1]).written_until <= product->index &&
                                  facts_of(multiply.operands[2]).written_until <= product->index;
      if (factors_intact && multiply.fusion_type == instruction.fusion_type) {
        ++product->sums;
      } else {
        product = nullptr;
      }
    }
    return sum;
  }

  void fuse(const Sum& sum) {
    Instruction& instruction = *sum.instruction;
    const bool subtracts = instruction.fusion == Fusion::subtract;
    for (const size_t side : {0, 1}) {
      if (sum.products[side] == nullptr || !sum.products[side]->can_fuse()) continue;
      const Instruction& multiply = instructions_[sum.products[side]->index];
      instruction.mode.negate_product =
          facts_of(instruction.operands[1 + side]).negated != (subtracts && side == 1);
      instruction.mode.negate_addend = subtracts && side == 0;
      instruction.operands = {instruction.operands[0], multiply.operands[1], multiply.operands[2],
                              instruction.operands[2 - side]};
      instruction.execute = instruction.inner;
      return;
    }
  }

  std::vector<Instruction>& instructions_;
  std::vector<RegisterFacts> facts_;
  std::vector<Product> products_;  // By the index of the mul.
  RegisterFacts constants_;        // Never written.
};

}  // namespace

void contract_products(const FlowGraph& graph, FunctionDraft& draft) {
  Contraction contraction(draft);
  for (const BasicBlock& block : graph.blocks) contraction.contract(block);
}

}  // namespace gpucore::ptx
