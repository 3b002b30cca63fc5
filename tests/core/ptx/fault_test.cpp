#include <gtest/gtest.h>

#include <thread>

#include "tests/core/ptx/machine.hpp"

namespace gpucore::ptx::test {
namespace {

void expect_fault(const std::optional<Fault>& fault, FaultKind kind,
                  std::initializer_list<std::string_view> phrases) {
  ASSERT_TRUE(fault.has_value());
  EXPECT_EQ(fault->kind, kind) << fault->message;
  for (const std::string_view phrase : phrases) {
    EXPECT_NE(fault->message.find(phrase), std::string::npos) << fault->message << "\nlacks: " << phrase;
  }
}

TEST(PtxFaultTest, NamesTheKernelBlockThreadAndSourceLine) {
  Machine machine(R"(
      mov.u32 %r0, %ctaid.x; mad.lo.u32 %r0, %r0, 100, %t; mad.wide.u32 %d0, %r0, 4, %out;
      .loc 1 12 3
      .loc 2 40 1, function_name helper, inlined_at 1 12 3
      st.global.u32 [%d0], %t;)",
                  ".file 1 \"main.cu\"\n.file 2 \"helper.cuh\"\n");
  EXPECT_EQ(machine.trouble(100, 10), "");
  expect_fault(machine.run(100, 11), FaultKind::illegal_address,
               {"kernel k, block (10, 0, 0), thread (24, 0, 0), at helper.cuh:40, inlined at main.cu:12",
                "out-of-bounds write of 4 bytes", "in no block"});
}

// Whole warps take faster paths than divergent ones, and consecutive addresses a faster one still.
TEST(PtxFaultTest, FindsTheOneBadLaneOnEveryPath) {
  const std::string consecutive = "ld.global.u32 %r0, [%mine + 3972];";
  const std::string strided = "mad.wide.u32 %d0, %t, 8, %out; ld.global.u32 %r0, [%d0 + 3848];";
  const std::string backwards = "mad.wide.s32 %d0, %t, -4, %out; ld.u32 %r0, [%d0 + 120];";
  const std::string divergent = "setp.ne.u32 %p0, %t, 3; @%p0 ld.global.u32 %r0, [%mine + 3972];";
  for (const std::string& body : {consecutive, strided, backwards, divergent}) {
    EXPECT_EQ(Machine(body).trouble(31), "");
    expect_fault(Machine(body).run(32), FaultKind::illegal_address, {"thread (31, 0, 0)", "read of 4 bytes"});
  }
}

TEST(PtxFaultTest, FindsMisalignedAccesses) {
  expect_fault(Machine("ld.global.u32 %r0, [%mine + 2];").run(32), FaultKind::misaligned_address,
               {"offset 2"});
  expect_fault(Machine("st.global.v4.u32 [%mine], {0, 0, 0, 0};").run(32), FaultKind::misaligned_address,
               {"thread (1, 0, 0)", "16 bytes"});
  expect_fault(Machine("atom.add.u64 %d0, [%out + 4], 1;").run(), FaultKind::misaligned_address, {"8 bytes"});
}

TEST(PtxFaultTest, FindsAnAccessThatOnlyEndsOutside) {
  expect_fault(Machine("ld.global.u64 %d0, [odd + 8];", ".global .align 8 .b8 odd[12];").run(),
               FaultKind::illegal_address, {"offset 8 in a block of 12 bytes"});
}

TEST(PtxFaultTest, AWidenedLoadMayOverhangWithWhatItDoesNotUse) {
  const std::string arrays = ".global .align 16 .b8 far[12]; .shared .align 16 .b8 near[12];";
  for (const std::string place : {"[far];", "[near];", "[own];"}) {
    const std::string load = ".local .align 16 .b8 own[12]; ld.v4.u32 {%r0, %r1, %r2, %r3}, " + place;
    const std::string use_last = "st.u32 [%out], %r3;";
    EXPECT_EQ(Machine(load + "st.u32 [%out], %r2;", arrays).trouble(32), "");
    expect_fault(Machine(load + use_last, arrays).run(), FaultKind::illegal_address, {"read of 16 bytes"});
  }
  const auto with_mask = [](const std::string& mask, const std::string& more = "") {
    return Machine(".pragma \"used_bytes_mask " + mask + "\"; ld.v2.u32 {%r0, %r1}, [five];" + more +
                       "st.u32 [%out], %r1;",
                   ".global .align 8 .b8 five[5];")
        .run();
  };
  EXPECT_FALSE(with_mask("31"));
  EXPECT_FALSE(with_mask("0x11"));
  expect_fault(with_mask("63"), FaultKind::illegal_address, {"block of 5 bytes"});
  expect_fault(with_mask("31", "ld.v2.u32 {%r0, %r1}, [five];"), FaultKind::illegal_address, {"5 bytes"});
  expect_fault(Machine("ld.v4.u32 {%r0, %r1, %r2, %r3}, [%out + 4];").run(), FaultKind::misaligned_address,
               {"16 bytes"});
}

TEST(PtxFaultTest, AWidenedAtomicMayOverhangWithWhatItDoesNotChange) {
  for (const std::string space : {".global", ".shared"}) {
    const auto run = [&](const char* body) { return Machine(body, space + " .align 4 .b8 five[5];").run(); };
    EXPECT_FALSE(
        run("ld.relaxed.gpu.b32 %r0, [five + 4]; xor.b32 %r1, %r0, 255;"
            "atom.cas.b32 %r0, [five + 4], %r0, %r1; ld.acquire.gpu.b16 %h0, [five + 4];"));
    for (const char* body : {"atom.cas.b32 %r0, [five + 4], 0, 256;", "atom.cas.b32 %r0, [five + 8], 0, 0;",
                             "atom.add.u32 %r0, [five + 4], 1;", "ld.volatile.b32 %r0, [five + 4];",
                             "ld.relaxed.gpu.b32 %r0, [five + 8];", "st.relaxed.gpu.b32 [five + 4], 0;"}) {
      expect_fault(run(body), FaultKind::illegal_address, {"out-of-bounds"});
    }
  }
  expect_fault(Machine("atom.cas.b32 %r0, [fixed], 0, 1;", ".const .u32 fixed;").run(),
               FaultKind::illegal_address, {"read-only"});
}

TEST(PtxFaultTest, ChecksEachSharedVariableAlone) {
  const std::string arrays = ".shared .b32 first[4]; .shared .b32 second[4]; .extern .shared .b32 rest[];";
  expect_fault(Machine("st.shared.u32 [second], 0; st.shared.u32 [first + 16], 0;", arrays).run(),
               FaultKind::illegal_address, {"offset 16 of first, which has 16 bytes"});
  expect_fault(Machine("cvta.shared.u64 %d0, second; ld.u32 %r0, [%d0 + -4];", arrays).run(),
               FaultKind::illegal_address, {"offset -4 of second"});
  Machine dynamic("st.shared.u32 [rest + 8], 0;", arrays);
  dynamic.launch.dynamic_shared_bytes = 8;
  expect_fault(dynamic.run(), FaultKind::illegal_address, {"dynamic shared memory, which has 8 bytes"});
  dynamic.launch.dynamic_shared_bytes = 12;
  EXPECT_EQ(dynamic.trouble(), "");
}

TEST(PtxFaultTest, ChecksLocalMemoryParametersAndConstants) {
  expect_fault(Machine(".local .b32 own[2]; st.local.u32 [own + 8], 0;").run(), FaultKind::illegal_address,
               {"offset 8 of its local memory"});
  expect_fault(Machine("ld.local.u8 %h0, [0];").run(), FaultKind::illegal_address, {"local memory"});
  expect_fault(Machine("ld.param.u32 %r0, [out + 8];").run(), FaultKind::illegal_address, {"parameters"});
  expect_fault(Machine("st.param.u32 [out], 0;").run(), FaultKind::illegal_address, {"read-only"});
  expect_fault(Machine("st.u32 [fixed], 0;", ".const .u32 fixed = 1;").run(), FaultKind::illegal_address,
               {"read-only"});
  expect_fault(Machine("ld.u32 %r0, [0];").run(), FaultKind::illegal_address, {"0x0"});
}

TEST(PtxFaultTest, FindsBarriersThatCanNeverComplete) {
  expect_fault(Machine("bar.sync 0, 96;").run(64), FaultKind::deadlock, {"can never complete"});
  expect_fault(Machine("bar.sync 16;").run(), FaultKind::deadlock, {"barrier 16"});
  expect_fault(Machine("setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 0;\n@!%p0 bar.sync 1;").run(64),
               FaultKind::deadlock,
               {"thread (0, 0, 0), at PTX line 5", "thread (32, 0, 0) waits elsewhere, at PTX line 6"});
  expect_fault(Machine("setp.lt.u32 %p0, %t, 5; @%p0 bar.warp.sync -1; bar.sync 0;").run(32),
               FaultKind::deadlock, {"waits elsewhere"});
}

TEST(PtxFaultTest, ReportsTrapsAndAssertions) {
  expect_fault(Machine("setp.eq.u32 %p0, %t, 40; @%p0 trap;").run(64), FaultKind::trap,
               {"thread (40, 0, 0)"});
  Machine asserting(
      R"(.param .b64 text, file, function, size; .param .b32 line;
      st.param.b64 [text], message; st.param.b64 [file], name; st.param.b64 [function], name;
      st.param.b32 [line], 7; call __assertfail, (text, file, line, function, size);)",
      ".extern .func __assertfail(); .global .b8 message[4] = {105, 60, 110}, name[2] = {102};");
  expect_fault(asserting.run(), FaultKind::assertion, {"`i<n` failed", "f:7"});
}

TEST(PtxFaultTest, EndlessRecursionOverflowsOnlyTheKernelsStack) {
  expect_fault(Machine("call _Z5againv;", ".func _Z5againv() { call _Z5againv; }").run(1024),
               FaultKind::stack_overflow, {"calling again()"});
}

TEST(PtxFaultTest, ChecksCallsThroughPointers) {
  const std::string functions =
      ".func takes_one(.param .b32 x) { } .func exotic() { wgmma.fence.sync.aligned; }";
  const auto call = [&](const std::string& pointer) {
    return Machine("mov.u64 %d0, " + pointer + "; call %d0, (), any;", functions).run();
  };
  expect_fault(call("%out"), FaultKind::invalid_call, {"no function"});
  expect_fault(call("0"), FaultKind::invalid_call, {"no function"});
  expect_fault(call("takes_one + 4"), FaultKind::invalid_call, {"no function"});
  expect_fault(call("takes_one"), FaultKind::invalid_call, {"takes_one", "wrong size"});
  expect_fault(call("exotic"), FaultKind::invalid_call, {"wgmma.fence"});
  expect_fault(call("k"), FaultKind::invalid_call, {"the kernel k"});
  expect_fault(Machine("T: .branchtargets A; brx.idx %t, T; A:").run(2), FaultKind::invalid_call,
               {"thread (1, 0, 0)"});
}

TEST(PtxFaultTest, TheStopFlagEndsEveryKindOfEndlessKernel) {
  const std::string spreading = R"(.func spread(.param .b32 n) { .reg .b32 m; .reg .pred p; .param .b32 less;
      ld.param.u32 m, [n]; setp.eq.u32 p, m, 0; @p ret; sub.u32 m, m, 1; st.param.u32 [less], m;
      call spread, (less); call spread, (less); })";
  for (const char* body :
       {"L: bra L;", "L: bar.sync 0; bra L;", "L: nanosleep.u32 1000000; bra L;",
        "L: ld.volatile.u32 %r0, [%out]; bra L;", "L: bar.warp.sync -1; bra L;",
        "L: xor.b32 %t, %t, 1; and.b32 %r0, %t, 1; setp.eq.u32 %p0, %r0, 0; @%p0 bra L; bra L;",
        "L: bar.arrive 0, 64; bra L;", ".param .b32 n; st.param.u32 [n], 60; call spread, (n);"}) {
    Machine machine(body, spreading);
    std::atomic<bool> stop = false;
    machine.launch.stop = &stop;
    machine.launch.host_threads = 2;
    const std::jthread stopper([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      stop = true;
    });
    expect_fault(machine.run(64, 4), FaultKind::stopped, {"kernel k", "stopped"});
  }
}

TEST(PtxFaultTest, AFaultEndsTheBlocksOnOtherThreads) {
  Machine machine("mov.u32 %r0, %ctaid.x; setp.eq.u32 %p0, %r0, 1; @%p0 trap; L: bra L;");
  machine.launch.host_threads = 2;
  expect_fault(machine.run(1, 2), FaultKind::trap, {"block (1, 0, 0)"});
}

}  // namespace
}  // namespace gpucore::ptx::test
