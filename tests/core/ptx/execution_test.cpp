// Scheduling and the host's side of a launch. The differential test covers what instructions compute.
#include <gtest/gtest.h>

#include <cfenv>
#include <set>

#include "core/support/text.hpp"
#include "tests/core/ptx/machine.hpp"

namespace gpucore::ptx::test {
namespace {

TEST(PtxExecutionTest, RunsEveryThreadOfAThreeDimensionalGridOnce) {
  std::string body = "mov.u32 %r0, 0;";
  for (const char* index : {"ctaid.z", "ctaid.y", "ctaid.x", "tid.z", "tid.y", "tid.x"}) {
    body += text("mov.u32 %r1, %n", index, "; mov.u32 %r2, %", index, "; mad.lo.u32 %r0, %r0, %r1, %r2;");
  }
  Machine machine(body + "mad.wide.u32 %d0, %r0, 4, %out; red.add.u32 [%d0], 1; nanosleep.u32 50000;");
  machine.launch.grid = {1, 3, 2};
  machine.launch.block = {1, 3, 3};
  machine.launch.host_threads = 3;
  ASSERT_EQ(machine.trouble(5, 3), "");
  for (size_t index = 0; index < Machine::kWords; ++index)
    ASSERT_EQ(machine.words[index], index < 45 * 18) << index;
}

TEST(PtxExecutionTest, LanesMeetAgainWhereverTheCompilerPutTheirBlocks) {
  Machine machine(R"(
      setp.lt.u32 %p0, %t, 7; @%p0 bra Unlikely;
      Join: mul.lo.u32 %r1, %t, 300; bra Loop;
      Done: activemask.b32 %r0; st.u32 [%mine], %r0; ret;
      Loop: setp.eq.u32 %p0, %r1, 0; @%p0 bra Done; sub.u32 %r1, %r1, 1; bra Loop;
      Unlikely: call nothing; bra Join;)",
                  ".func nothing() { }");
  ASSERT_EQ(machine.trouble(32), "");
  for (size_t lane = 0; lane < 32; ++lane) EXPECT_EQ(machine.words[lane], UINT32_MAX);
}

TEST(PtxExecutionTest, ValuesSurviveLoopsAndGuardedWrites) {
  Machine machine(R"(
      mov.u32 %r0, 0; mov.u32 %r1, 0;
      L: setp.eq.u32 %p0, %r0, 0; add.u32 %r4, %r0, 77; st.u32 [%out + 4], %r4; @%p0 mov.u32 %r2, 5;
      add.u32 %r1, %r1, %r2; add.u32 %r3, %r0, 1000; sub.u32 %r0, %r3, 999; setp.lt.u32 %p1, %r0, 4; @%p1 bra L;
      st.u32 [%out], %r1;)");
  ASSERT_EQ(machine.trouble(), "");
  EXPECT_EQ(machine.words[0], 20);
}

TEST(PtxExecutionTest, NobodyWaitsForThreadsThatHaveExited) {
  Machine machine(R"(setp.ge.u32 %p0, %t, 40; @%p0 bra End; bar.red.popc.u32 %r0, 0, !%p0;
      vote.sync.ballot.b32 %r1, !%p0, -1; st.v2.u32 [%out], {%r0, %r1}; End:)");
  ASSERT_EQ(machine.trouble(128), "");
  EXPECT_EQ(machine.words[0], 40);
  EXPECT_EQ(std::set<uint32_t>({0xff, UINT32_MAX}).count(machine.words[1]), 1);
}

// Everyone takes a turn, the last first.
std::string relay(const std::string& own_turn) {
  return own_turn + R"(Wait: ld.volatile.u32 %r1, [%out]; setp.ne.u32 %p0, %r1, %r0; @%p0 bra Wait;
      add.u32 %r1, %r1, 1; st.volatile.u32 [%out], %r1;)";
}

TEST(PtxExecutionTest, ThreadsThatSpinLetOthersRun) {
  Machine machine(relay("sub.u32 %r0, 95, %t;"));
  ASSERT_EQ(machine.trouble(96), "");
  EXPECT_EQ(machine.words[0], 96);
}

TEST(PtxExecutionTest, EvenASpinOnAPlainLoadLetsOtherLanesRun) {
  Machine machine(R"(setp.ne.u32 %p0, %t, 0; @%p0 bra Release;
      Wait: ld.global.cg.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; @%p0 bra Wait;
      Release: red.add.u32 [%out], 1;)");
  ASSERT_EQ(machine.trouble(2), "");
  EXPECT_EQ(machine.words[0], 2);
}

TEST(PtxExecutionTest, BlocksThatSpinLetLaterOnesStart) {
  for (const bool cooperative : {false, true}) {
    for (const unsigned host_threads : {1, 3}) {
      Machine machine(relay("mov.u32 %r0, %ctaid.x; sub.u32 %r0, 19, %r0;"));
      machine.launch.cooperative = cooperative;
      machine.launch.host_threads = host_threads;
      ASSERT_EQ(machine.trouble(1, 20), "");
      EXPECT_EQ(machine.words[0], 20);
    }
  }
}

TEST(PtxExecutionTest, BlocksReportTheGivenSms) {
  Machine machine("mov.u32 %r0, %ctaid.x; mad.wide.u32 %d0, %r0, 8, %out; st.v2.u32 [%d0], {%smid, %nsmid};");
  const uint32_t ids[] = {5, 9};
  machine.launch.sm_ids = ids;
  machine.launch.sm_count = 12;
  ASSERT_EQ(machine.trouble(1, 3), "");
  EXPECT_EQ(std::vector(machine.words, machine.words + 6), (std::vector<uint32_t>{5, 12, 9, 12, 5, 12}));
}

TEST(PtxExecutionTest, SharedMemoryStartsAsAllOnesInEveryBlock) {
  Machine machine(".shared .b32 s; atom.shared.exch.b32 %r0, [s], 0; red.add.u32 [%out], %r0;");
  ASSERT_EQ(machine.trouble(1, 3), "");
  EXPECT_EQ(machine.words[0], -3U);
}

TEST(PtxExecutionTest, TheHostsRoundingModeNeitherMattersNorChanges) {
  std::fesetround(FE_UPWARD);
  Machine machine("add.f32 %r0, 1.0, 1e-20; add.rm.f32 %r1, -1.0, -1e-20; st.v2.u32 [%out], {%r0, %r1};");
  EXPECT_EQ(machine.trouble(), "");
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(machine.words[0], 0x3f800000);
  EXPECT_EQ(machine.words[1], 0xbf800001);
}

// `values` makes the packed arguments, given the address of the string.
template <class Values>
std::string printed_by(const std::string& format, const Values& values, const char* string = "") {
  Machine machine(R"(.param .b64 format, values; .param .b32 count; add.u64 %d0, %out, 1024;
      st.param.b64 [format], %d0; st.param.b64 [values], %out; call (count), vprintf, (format, values);)",
                  ".extern .func vprintf();");
  char* const bytes = reinterpret_cast<char*>(machine.words);
  const auto packed = values(bytes + 100);
  std::memcpy(bytes, &packed, sizeof packed);
  std::memcpy(bytes + 100, string, std::strlen(string));
  format.copy(bytes + 1024, format.size());
  const std::string trouble = machine.trouble();
  return machine.printed + trouble;
}

TEST(PtxExecutionTest, PrintfFormatsEveryKindOfValue) {
  struct Values {
    int32_t small = -7;
    double real = 2.5;
    int32_t letter = 'x';
    const char* string;
    uint64_t large = UINT64_MAX;
    int32_t width = 4;
    int32_t byte = 0x1ab;
    uint64_t pointer = 0x10;
    const char* null = nullptr;
  };
  const auto values = [](const char* string) { return Values{.string = string}; };
  EXPECT_EQ(printed_by("%+04d %.2f %c %-5.3s| %llu %*hhx %p %s 100%%\n", values, "abcdef"),
            "-007 2.50 x abc  | 18446744073709551615   ab 0x10 (null) 100%\n");
}

TEST(PtxExecutionTest, PrintfCannotHarmTheHost) {
  const auto wild = [](const char*) { return uint64_t{8}; };
  EXPECT_EQ(printed_by("%n %1$d %", wild), "%n %1$d %");
  EXPECT_EQ(printed_by("%99999999999d", wild).size(), 4096);
  EXPECT_NE(printed_by("%s", wild).find("out-of-bounds read"), std::string::npos);
}

}  // namespace
}  // namespace gpucore::ptx::test
