#include "tests/abuse/tour.hpp"

namespace gpucore::test {
namespace {

constexpr const char* kRacingSource = R"(
__device__ int cell;
extern "C" __global__ void race() { cell = threadIdx.x; printf("!"); })";

void read_the_race(Tour& tour, gpucore_context context) {
  KeptError found;
  STEP(found.keep(gpucore_context_get_findings(context), GPUCORE_ERROR_HAZARD));
  require(gpucore_error_finding_count(found.get()) == 1, "the race was not found once");
  gpucore_finding finding{sizeof finding};
  gpucore_finding_site site{sizeof site};
  STEP(gpucore_error_get_finding(found.get(), 0, &finding));
  STEP(gpucore_error_get_finding_site(found.get(), 0, 1, &site));
  require(std::strcmp(finding.kind, "data race") == 0 && site.line == 3, "wrong finding");
  STEP(gpucore_context_suppress(context, finding.kind, site.file));
  STEP(gpucore_context_get_findings(context));
}

void findings_and_reset(Tour& tour) {
  const Setting checks("GPUCORE_CHECK", "races");
  const Setting eager("GPUCORE_CPU_LAZY", "0");
  Opened gpu(tour);
  Event event;
  const gpucore_launch_config config = grid_of(1, 2);
  STEP(gpucore_module_compile(gpu.context, kRacingSource, nullptr, gpu.module.out()));
  STEP(gpucore_module_get_kernel(gpu.module, "race", gpu.kernel.out()));
  STEP(gpucore_context_hold_printf(gpu.context, 1));
  STEP(gpucore_stream_launch(gpu.stream, gpu.kernel, &config, nullptr, 0));
  STEP(gpucore_stream_record(gpu.stream, 0, event.out()));
  STEP(gpucore_event_await(event, patient()));
  char printed[8];
  uint64_t size = 0;
  STEP(gpucore_context_take_printf(gpu.context, printed, sizeof printed, &size));
  require(std::string_view(printed, size) == "!!", "wrong output");
  STEP(gpucore_context_hold_printf(gpu.context, 0));
  read_the_race(tour, gpu.context);

  STEP(gpucore_context_reset(gpu.context));
  STEP(gpucore_stream_create(gpu.context, nullptr, gpu.stream.out()));
  Buffer cell;
  STEP(gpucore_module_get_variable(gpu.module, "cell", cell.out()));
  gpu.expect(cell, {0});
  gpu.close();
}

TOUR(Checks, Leg{"FindingsAndReset", findings_and_reset});

}  // namespace
}  // namespace gpucore::test
