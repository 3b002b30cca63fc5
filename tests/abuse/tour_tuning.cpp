#include "tests/abuse/tour.hpp"

namespace gpucore::test {
namespace {

using Tuning = Owned<gpucore_tuning, gpucore_tuning_release>;
using Autotuned = Owned<gpucore_autotuned, gpucore_autotuned_release>;

// A failure may be booked against the candidate that met it, so there are two, which do the same.
constexpr const char* kBlockSizes[] = {"1", "2"};
constexpr gpucore_tune_parameter kParameter{"threads", kBlockSizes, 2};
constexpr gpucore_tune_job kJob{.struct_size = sizeof kJob,
                                .source = kAssigningSource,
                                .kernel = "assign",
                                .parameters = &kParameter,
                                .parameter_count = 1,
                                .grid = "1",
                                .block = "threads"};
constexpr gpucore_tune_options kHasty{.struct_size = sizeof kHasty,
                                      .flags = GPUCORE_TUNE_RESTART,
                                      .target_spread = 1,
                                      .timing_seconds = 1e-6,
                                      .compile_threads = 1};

// The arguments with which "assign" writes a 7.
struct Assignment {
  explicit Assignment(Opened& gpu) : to(gpu.upload({0})), from(gpu.upload({7})) {}

  const Buffer to;
  const Buffer from;
  const gpucore_arg args[2] = {gpucore_arg_buffer(to), gpucore_arg_buffer(from)};
};

void tuning_a_job(Tour& tour) {
  Opened gpu(tour);
  const Assignment assignment(gpu);
  gpucore_tune_job job = kJob;
  job.args = assignment.args;
  job.arg_count = 2;
  Tuning tuning;
  Tuning winner;
  const char* warnings = nullptr;
  gpucore_tuning_info info{sizeof info};
  gpucore_trial_info trial{sizeof trial};
  STEP(gpucore_tuning_create(gpu.context, &job, &kHasty, patient(), tuning.out()));
  STEP(gpucore_tuning_run(tuning, nullptr, nullptr, patient()));
  STEP(gpucore_tuning_get_warnings(tuning, &warnings));
  STEP(gpucore_tuning_get_info(tuning, &info));
  require(info.trial_count == 2 && info.best >= 0, "a trial was lost, or made twice");
  STEP(gpucore_tuning_get_trial(tuning, info.best, &trial));
  STEP(gpucore_tuning_extract(tuning, GPUCORE_BEST_TRIAL, winner.out()));
  RELEASE(tuning, tuning);
  gpu.expect(assignment.to, {0});

  Program program;
  gpucore_tuned tuned{sizeof tuned};
  gpucore_launch_config config{sizeof config};
  STEP(gpucore_tuning_compile(winner, 0, "compute_80", nullptr, &config, program.out()));
  STEP(gpucore_tuning_apply_cancellable(winner, gpu.context, 0, patient(), &tuned, &config));
  *gpu.module.out() = tuned.module;
  *gpu.kernel.out() = tuned.kernel;
  const Stream tuned_stream(tuned.stream);
  STEP(gpucore_tuning_configure(winner, 0, gpu.kernel, assignment.args, 2, nullptr, nullptr, &config,
                                &warnings));
  STEP(gpucore_stream_launch(gpu.stream, gpu.kernel, &config, assignment.args, 2));
  gpu.expect(assignment.to, {7});
  gpu.close();
}

void timing_a_launch(Tour& tour) {
  Opened gpu(tour);
  gpu.load_kernel();
  const Buffer buffer = gpu.upload({1, 2});
  const gpucore_launch_config config = grid_of(1, 2);
  const gpucore_arg args[] = {gpucore_arg_buffer(buffer), gpucore_arg_uint(3)};
  const gpucore_time_options options{sizeof options, 0, kHasty.target_spread, kHasty.timing_seconds};
  gpucore_timing timing{sizeof timing};
  STEP(gpucore_stream_time(gpu.stream, gpu.kernel, &config, args, 2, &options, patient(), &timing));
  require(timing.samples > 0, "nothing was timed");
  gpu.expect(buffer, {1, 2});
  gpu.close();
}

void autotuning(Tour& tour) {
  Opened gpu(tour);
  const Assignment first(gpu);
  const Assignment second(gpu);
  const gpucore_autotune_job job{sizeof job, &kJob, &kHasty};
  Autotuned tuned;
  Autotuned retained;
  STEP(gpucore_autotuned_create(gpu.context, &job, patient(), tuned.out()));
  STEP(gpucore_autotuned_launch(tuned, gpu.stream, first.args, 2, nullptr, nullptr));
  STEP(gpucore_autotuned_retain(tuned, retained.out()));
  RELEASE(autotuned, tuned);
  gpu.expect(first.to, {7});

  Program program;
  Autotuned shipped;
  gpucore_autotuned_info info{sizeof info};
  gpucore_winner_info winner{sizeof winner};
  STEP(gpucore_autotuned_compile(retained, nullptr, nullptr, program.out()));
  STEP(gpucore_autotuned_load(gpu.context, program, patient(), shipped.out()));
  STEP(gpucore_autotuned_call(shipped, GPUCORE_DEFAULT_STREAM, second.args, 2, nullptr, nullptr));
  STEP(gpucore_context_synchronize(gpu.context, patient()));
  STEP(gpucore_autotuned_get_info(shipped, &info));
  STEP(gpucore_autotuned_get_winner(shipped, 0, &winner));
  STEP(gpucore_autotuned_get_kernel(shipped, gpu.kernel.out()));
  // A call that failed after its contest has held another, which the other candidate may have won.
  require(info.winner_count == 1 || (info.winner_count == 2 && tour.was_injected()), "a winner was lost");
  require(winner.origin == GPUCORE_WINNER_SHIPPED, "the winner was not shipped");
  gpu.expect(second.to, {7});
  gpu.close();
}

TOUR(Tuning, Leg{"TuningAJob", tuning_a_job, 2}, Leg{"TimingALaunch", timing_a_launch},
     Leg{"Autotuning", autotuning, 3});

}  // namespace
}  // namespace gpucore::test
