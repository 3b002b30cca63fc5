// Each fast path against the plain way of doing the same, which the differential test holds against a GPU.
#include <gtest/gtest.h>

#include <random>

#include "core/ptx/isa/instruction_set.hpp"
#include "core/ptx/memory/observer.hpp"
#include "tests/core/ptx/machine.hpp"

namespace gpucore::ptx::test {
namespace {

// What a kernel leaves in its words, and its fault, with any address in that left out.
std::pair<std::vector<uint32_t>, std::string> outcome_of(const std::string& body, bool use_avx2,
                                                         Observer* observer) {
  Machine machine(body, "", {find_decoder, use_avx2});
  std::generate_n(machine.words, Machine::kWords, std::mt19937());
  machine.launch.observer = observer;
  const std::string trouble = machine.trouble(32);
  return {{machine.words, machine.words + Machine::kWords}, trouble.substr(0, trouble.find("0x"))};
}

// Fills 1 KiB of the space, loads and then stores at the offsets in %r0, and copies all of it to the words.
// `address` names one of three registers: %d1, its lower half %r3, or %d3, which has a higher bit set too.
std::string kernel_with_pattern(const std::string& space, const std::string& type, const std::string& offset,
                                const std::string& address) {
  const std::string values = type.starts_with(".v4") ? "{%r4, %r5, %r6, %r7}"
                             : type.ends_with("64")  ? "%d4"
                                                     : "%r4";
  const std::string start = space == ".global"   ? "mov.u64 %d0, far;"
                            : space == ".shared" ? "mov.u64 %d0, near;"
                            : space == ".local"  ? "mov.u64 %d0, own;"
                                                 : "cvta.shared.u64 %d0, near;";
  std::string fill;
  std::string dump;
  for (int at = 0; at < 1024; at += 256) {
    fill += text("ld.global.u64 %d2, [%d7 + ", at, "]; st", space, ".u64 [%d6 + ", at, "], %d2;");
    dump += text("ld", space, ".u64 %d2, [%d6 + ", at, "]; st.global.u64 [%d7 + ", at, "], %d2;");
  }
  return text(
      ".global .align 16 .b8 far[1024]; .shared .align 16 .b8 near[1024]; .local .align 16 .b8 own[1024];",
      start, "mad.wide.u32 %d7, %t, 8, %out; mad.wide.u32 %d6, %t, 8, %d0;", fill,
      "and.b32 %r1, %t, 7; shr.u32 %r2, %t, 3;", offset, "mad.wide.s32 %d1, %r0, 1, %d0;",
      "cvt.u32.u64 %r3, %d1; add.u64 %d3, %d1, 1 << 32;",
      "mad.wide.u32 %d5, %t, 16, %out; ld.global.v4.u32 {%r4, %r5, %r6, %r7}, [%d5]; ld.global.u64 %d4, "
      "[%d5];",
      "ld", space, type, ' ', values, ", [", address,
      "]; st.global.v4.u32 [%d5 + 1024], {%r4, %r5, %r6, %r7}; st.global.u64 [%d7 + 2048], %d4;",
      "add.u32 %r4, %r4, %t; add.u64 %d4, %d4, %t; st", space, type, " [", address, "], ", values, ';', dump);
}

TEST(PtxFastPathTest, RunsOfAddressesGiveWhatLaneByLaneChecksDo) {
  Observer observer;  // Its presence alone turns the runs off.
  int faults = 0;
  int cases = 0;
  for (const auto& [type, size] :
       {std::pair{".s8", 1}, {".u16", 2}, {".u32", 4}, {".u64", 8}, {".v4.u32", 16}}) {
    // Each lane's offset is start + %r1 * step + %r2 * jump, and one lane may be out of step.
    const int last = 1024 - 32 * size;
    const std::array<int, 4> patterns[] = {
        {0, 0, 0, 0},
        {size, 0, 16, 0},
        {0, size, 0, 0},
        {last, size, 8 * size, 0},
        {last + size, size, 8 * size, 0},
        {-size, size, 8 * size, 0},
        {0, 3 * size, size, 0},
        {512, -size, 64, 0},
        {0, size, 8 * size, size},
        {0, 0, 0, 1024},
        {0, size + 1, 0, 0},
        {0, size, 8 * size + 1, 0},
        {512, 0, -256, 0},
        {0, 1 << 29, 0, 0},
    };
    for (const auto& [start, step, jump, slip] : patterns) {
      const std::string offset =
          text("mad.lo.s32 %r0, %r1, ", step, ", ", start, "; mad.lo.s32 %r0, %r2, ", jump,
               ", %r0; setp.eq.u32 %p0, %t, 29; @%p0 add.s32 %r0, %r0, ", slip, ';');
      for (const auto& [space, address] : {std::pair{".global", "%d1"},
                                           {".local", "%d1"},
                                           {"", "%d1"},
                                           {".shared", "%d1"},
                                           {".shared", "%r3"},
                                           {".shared", "%d3"}}) {
        const std::string body = kernel_with_pattern(space, type, offset, address);
        const auto expected = outcome_of(body, false, &observer);
        ASSERT_EQ(outcome_of(body, false, nullptr), expected) << space << type << ' ' << offset;
        ASSERT_EQ(outcome_of(body, host_has_avx2(), nullptr), expected) << space << type << ' ' << offset;
        faults += expected.second.empty() ? 0 : 1;
        ++cases;
      }
    }
  }
  EXPECT_GT(faults, cases / 4);
  EXPECT_LT(faults, cases * 3 / 4);
}

TEST(PtxFastPathTest, ASharedAddressIsTheLowerHalfOfAWideRegister) {
  for (const char* offset : {"shl.b32 %r0, %t, 2;", "mul.lo.u32 %r0, %t, %t; and.b32 %r0, %r0, 0x3fc;"}) {
    const auto outcome = [&](const char* address) {
      return outcome_of(kernel_with_pattern(".shared", ".u32", offset, address), host_has_avx2(), nullptr);
    };
    EXPECT_EQ(outcome("%r3").second, "");
    EXPECT_EQ(outcome("%d3"), outcome("%r3"));
  }
}

// Every half meets edge values, its neighbours and random ones, in each of three words.
std::vector<uint32_t> half_inputs() {
  constexpr uint32_t kEdges[] = {0,      1,      0x3ff,  0x400,  0x1000, 0x3800,
                                 0x3c00, 0x3c01, 0x7bff, 0x7c00, 0x7c01, 0x7e00};
  std::mt19937 random;
  const auto partner = [&](uint32_t half) {
    const auto bits = static_cast<uint32_t>(random());
    const uint32_t choices[] = {kEdges[bits % std::size(kEdges)], half + bits % 3, bits, bits & 0x7f80};
    return (choices[bits >> 30] ^ (bits >> 14 & 0x8000)) & 0xffff;
  };
  std::vector<uint32_t> words;
  for (uint32_t index = 0; index < 1 << 17; ++index) {
    const uint32_t half = index & 0xffff;
    words.insert(words.end(), {half | partner(half) << 16, partner(half) | half << 16,
                               partner(half) | partner(half) << 16, 0});
  }
  return words;
}

// The statements take %r0 to %r2, or their lower halves %h0 to %h2, and leave %r3 or %h3.
std::vector<uint32_t> results_of(const std::string& statements, std::vector<uint32_t> words, bool use_avx2) {
  Machine machine(
      "mov.u32 %r4, %ctaid.x; mad.lo.u32 %r4, %r4, 256, %t; mad.wide.u32 %d0, %r4, 16, %out;"
      "ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%d0]; mov.b16 %h3, 0; setp.ne.u32 %p0, %t, 77;"
      "cvt.u16.u32 %h0, %r0; cvt.u16.u32 %h1, %r1; cvt.u16.u32 %h2, %r2;" +
          statements + "st.global.u32 [%d0], %r3; st.global.u16 [%d0 + 4], %h3;",
      "", {find_decoder, use_avx2});
  machine.words = reinterpret_cast<uint32_t*>(machine.heap.allocate(words.size() * sizeof(uint32_t)));
  std::copy(words.begin(), words.end(), machine.words);
  EXPECT_EQ(machine.trouble(256, static_cast<uint32_t>(words.size() / 4 / 256)), "");
  std::copy_n(machine.words, words.size(), words.begin());
  return words;
}

TEST(PtxFastPathTest, F16cGivesTheBitsOfTheSoftware) {
  if (!host_has_avx2()) GTEST_SKIP() << "this processor lacks F16C";
  const std::vector<uint32_t> inputs = half_inputs();
  for (const char* statements : {
           "add.f16x2 %r3, %r0, %r1; sub.f16 %h3, %h0, %h1;",
           "@%p0 sub.f16x2 %r3, %r0, %r1; mul.f16 %h3, %h0, %h1;",
           "mul.f16x2 %r3, %r0, %r1; @%p0 add.f16 %h3, %h0, %h1;",
           "fma.rn.f16x2 %r3, %r0, %r1, %r2; fma.rn.f16 %h3, %h2, %h1, %h0;",
           "mul.f16x2 %r5, %r0, %r1; sub.f16x2 %r3, %r5, %r2;",
           "mul.f16x2 %r5, %r0, %r1; sub.f16x2 %r3, %r2, %r5;",
           "mul.f16x2 %r5, %r0, %r1; add.sat.f16x2 %r3, %r2, %r5;",
           "fma.rn.relu.f16x2 %r3, %r0, %r1, %r2; add.ftz.f16 %h3, %h0, %h1;",
           "cvt.f32.f16 %r3, %h0; cvt.rn.f16.f32 %h3, %r1;",
           "cvt.f32.f16 %r5, %h0; add.u32 %r5, %r5, 4096; cvt.rn.f16x2.f32 %r3, %r5, %r2; cvt.rz.f16.f32 "
           "%h3, %r1;",
       }) {
    const auto software = results_of(statements, inputs, false);
    const auto hardware = results_of(statements, inputs, true);
    const auto at =
        std::mismatch(software.begin(), software.end(), hardware.begin()).first - software.begin();
    EXPECT_EQ(at, std::ssize(software)) << statements << " differs in thread " << at / 4;
  }
}

}  // namespace
}  // namespace gpucore::ptx::test
