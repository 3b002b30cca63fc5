// An instruction with as many operands as a tensor core's, through each pass that looks at operands.
#include <gtest/gtest.h>

#include "core/ptx/isa/instruction_set.hpp"
#include "tests/core/ptx/machine.hpp"

namespace gpucore::ptx::test {
namespace {

// "weigh {d0..d3}, {a0..a3}, {b0, b1}, {c0..c3}" sets each d to a * b + c, where the b's take turns.
void weigh(Warp& warp, const Instruction& instruction) {
  ASSERT_EQ(instruction.operands.size(), 14);
  for (size_t index = 0; index < 4; ++index) {
    const LaneInput<uint32_t> a(warp, instruction, 4 + index);
    const LaneInput<uint32_t> b(warp, instruction, 8 + index % 2);
    const LaneInput<uint32_t> c(warp, instruction, 10 + index);
    fill_active(warp, warp.out<uint32_t>(instruction.operands[index]),
                [&](unsigned lane) { return a[lane] * b[lane] + c[lane]; });
  }
}

void decode_weigh(Decoder& d) {
  std::vector<Operand> inputs;
  for (size_t index = 1; index < d.argument_count(); ++index) {
    for (const Term& term : d.argument(index).terms) inputs.push_back(d.input(term, Type::b32));
  }
  std::array<Operand, 4> outputs;
  for (Operand& output : outputs) output = d.temporary(Width::narrow);
  d.emit(weigh, outputs, inputs);
  for (size_t index = 0; index < outputs.size(); ++index)
    d.assign(d.argument(0).terms[index], Type::b32, outputs[index]);
}

Machine machine_that_weighs(const std::string& body, const std::string& declarations = "") {
  const auto find = [](std::string_view opcode) {
    return opcode == "weigh" ? decode_weigh : find_decoder(opcode);
  };
  return Machine(".reg .b32 a<4>, b<2>, c<4>, d<4>;" + body, declarations, {find, host_has_avx2()});
}

TEST(PtxOperandsTest, EachOfFourteenKeepsItsRegisterAroundALoop) {
  std::string body;
  uint32_t value = 1;
  for (const char* name : {"a0", "a1", "a2", "a3", "b0", "b1", "c0", "c1", "c2", "c3"}) {
    body += text("add.u32 ", name, ", %t, ", value++, ";");
  }
  // Whatever the allocator takes to be dead after the first round, the later statements overwrite.
  Machine machine = machine_that_weighs(body + R"(mov.u32 %r0, 0; mad.wide.u32 %d0, %t, 16, %out;
      L: weigh {d0, d1, d2, d3}, {a0, a1, a2, a3}, {b0, b1}, {c0, c1, c2, c3};
      st.v4.u32 [%d0], {d0, d1, d2, d3};
      add.u32 %r1, %r0, 100; add.u32 %r2, %r1, 100; sub.u32 %r0, %r2, 199;
      setp.lt.u32 %p0, %r0, 3; @%p0 bra L;)");
  ASSERT_EQ(machine.trouble(40), "");
  for (uint32_t t = 0; t < 40; ++t) {
    for (uint32_t index = 0; index < 4; ++index) {
      ASSERT_EQ(machine.words[4 * t + index], (t + 1 + index) * (t + 5 + index % 2) + t + 7 + index);
    }
  }
}

TEST(PtxOperandsTest, AProductThatTheLastOneReadsIsNotFused) {
  const auto residue = [](const std::string& last) {
    // The square of 1 + 2^-12 loses its last bit, 2^-24, unless it is fused with the subtraction.
    Machine machine = machine_that_weighs(
        "mov.b32 a0, 0f3F800800; mul.f32 a1, a0, a0; sub.f32 a2, a1, 0f3F801000; st.b32 [%out], a2;"
        "weigh {d0, d1, d2, d3}, {0, 0, 0, 0}, {0, 0}, {0, 0, 0, " +
        last + "};");
    EXPECT_EQ(machine.trouble(), "");
    return std::bit_cast<float>(machine.words[0]);
  };
  EXPECT_EQ(residue("0"), 0x1p-24F);
  EXPECT_EQ(residue("a1"), 0);
}

TEST(PtxOperandsTest, AnElementThatTheLastOneReadsMustBeWithinBounds) {
  const auto faults = [](const std::string& last) {
    return machine_that_weighs(
               "ld.v4.u32 {c0, c1, c2, c3}, [three];"
               "weigh {d0, d1, d2, d3}, {0, 0, 0, 0}, {0, 0}, {c0, c1, c2, " +
                   last + "};",
               ".global .align 16 .b32 three[3];")
        .run()
        .has_value();
  };
  EXPECT_FALSE(faults("0"));
  EXPECT_TRUE(faults("c3"));
}

}  // namespace
}  // namespace gpucore::ptx::test
