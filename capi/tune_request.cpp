#include "capi/tune_request.hpp"

#include <algorithm>
#include <cmath>

#include "capi/compiler.hpp"
#include "capi/conversions.hpp"
#include "capi/tune_operands.hpp"
#include "core/support/thread.hpp"

namespace gpucore::capi {
namespace {

static_assert(GPUCORE_AIM_SMS_WITHIN == static_cast<int>(tune::Aim::Kind::sms_within) &&
              GPUCORE_SEARCH_ADAPTIVE == static_cast<int>(tune::SearchSettings::Kind::adaptive) &&
              GPUCORE_TRIAL_CRASHED == static_cast<int>(tune::TrialStatus::crashed) &&
              GPUCORE_ENERGY_SAMPLED == static_cast<int>(tune::EnergyMethod::sampled));

std::string text_or_empty(const char* words) { return words != nullptr ? words : ""; }

// 0 stands for the default.
double amount_of(double given, const char* name, double by_default = 0) {
  if (!std::isfinite(given) || given < 0)
    refuse(name, " is ", given, ", and must be a finite number, 0 or more");
  return given > 0 ? given : by_default;
}

tune::Job job_of(const gpucore_tune_job& given) {
  if ((given.source == nullptr) == (given.path == nullptr)) refuse("a job needs either a source or a path");
  check_flags(given.launch_flags, GPUCORE_LAUNCH_COOPERATIVE, "a launch");
  tune::Job job;
  job.code = given.source != nullptr ? source_request(given.source, given.compile)
                                     : file_request(given.path, given.compile);
  job.kernel = text_or_empty(given.kernel);
  for (const auto& parameter : required_span(given.parameters, given.parameter_count, "parameters")) {
    check_flags(parameter.flags, GPUCORE_PARAMETER_MACRO, "a parameter");
    job.parameters.push_back({text_or_empty(parameter.name),
                              copy_strings(parameter.values, parameter.value_count, "values"),
                              parameter.flags != 0});
  }
  if (const uint8_t* is_text = given.is_text) {
    for (tune::Tunable& parameter : job.parameters) {
      for (const std::string& value : parameter.values) {
        if (*is_text++ != 0) parameter.texts.insert(value);
      }
    }
  }
  job.constraints = copy_strings(given.constraints, given.constraint_count, "constraints");
  job.launch = {text_or_empty(given.grid),         text_or_empty(given.block), text_or_empty(given.cluster),
                text_or_empty(given.shared_bytes), given.launch_flags != 0,    given.configure != nullptr};
  return job;
}

// Returns whether the function accepts the candidate.
bool ask(gpucore_candidate_callback function, void* user_data, const tune::Spelled& spelled,
         gpucore_candidate& candidate, bool may_reject = false) {
  candidate.struct_size = sizeof candidate;
  candidate.sm_count = spelled.sm_count;
  candidate.values = spelled.values.data();
  function(user_data, &candidate);
  if (candidate.answer != GPUCORE_CANDIDATE_ACCEPT &&
      !(may_reject && candidate.answer == GPUCORE_CANDIDATE_REJECT))
    fail(ErrorKind::interrupted, "a function of the job stopped the call, or did not set `answer`");
  return candidate.answer == GPUCORE_CANDIDATE_ACCEPT;
}

void read_functions(const gpucore_tune_job& job, tune::TuningRequest& request) {
  request.functions.reshape = shape_function_of(job.configure, job.user_data);
  if (job.allows != nullptr) {
    request.functions.allows = [allows = job.allows, data = job.user_data](const tune::Spelled& spelled) {
      gpucore_candidate candidate{};
      return ask(allows, data, spelled, candidate, true);
    };
  }
  if (job.supply != nullptr) {
    request.checking.supply = [supply = job.supply, data = job.user_data](
                                  const tune::Spelled& spelled) -> std::optional<tune::Operands> {
      gpucore_candidate candidate{};
      ask(supply, data, spelled, candidate);
      if (candidate.args == nullptr) return std::nullopt;
      return operands_of(candidate.args, candidate.arg_count, candidate.expected, candidate.result);
    };
  }
}

tune::TimingSettings timing_of(double target_spread, double timing_seconds, double energy_seconds,
                               double launch_timeout) {
  const tune::TimingSettings usual;
  return {amount_of(target_spread, "target_spread", usual.target_spread),
          amount_of(timing_seconds, "timing_seconds", usual.timing_seconds),
          amount_of(energy_seconds, "energy_seconds", usual.energy_seconds),
          amount_of(launch_timeout, "the launch timeout", usual.launch_timeout_seconds)};
}

void read_tune_options(const gpucore_tune_options& options, tune::TuningRequest& request) {
  check_flags(options.flags,
              GPUCORE_TUNE_ENERGY | GPUCORE_TUNE_COLD_L2 | GPUCORE_TUNE_FRESH_INPUTS | GPUCORE_TUNE_RESTART,
              "a tuning");
  if (options.aim < 0 || options.aim > GPUCORE_AIM_SMS_WITHIN) refuse("there is no aim ", options.aim);
  if (options.search < 0 || options.search > GPUCORE_SEARCH_ADAPTIVE)
    refuse("there is no search ", options.search);
  const auto has = [&](uint32_t flag) { return (options.flags & flag) != 0; };

  tune::TuningSettings& settings = request.settings;
  settings.aim = {static_cast<tune::Aim::Kind>(options.aim), amount_of(options.slowdown, "slowdown")};
  settings.search = {static_cast<tune::SearchSettings::Kind>(options.search), options.seed,
                     options.max_trials, amount_of(options.max_seconds, "max_seconds")};
  settings.results_path = text_or_empty(options.results_path);
  settings.restart = has(GPUCORE_TUNE_RESTART);
  // One core is left to the thread that measures.
  settings.compile_threads =
      options.compile_threads != 0 ? options.compile_threads : std::max(usable_cores() - 1, 1U);

  request.method = {timing_of(options.target_spread, options.timing_seconds, options.energy_seconds,
                              options.launch_timeout_seconds),
                    has(GPUCORE_TUNE_ENERGY), has(GPUCORE_TUNE_COLD_L2), has(GPUCORE_TUNE_FRESH_INPUTS)};
}

}  // namespace

tune::TuningRequest tuning_request(const gpucore_tune_job& job, const gpucore_tune_options& options) {
  tune::TuningRequest request{job_of(job)};
  for (const auto& [kind, amount] : required_span(job.partitions, job.partition_count, "partitions")) {
    request.partitions.push_back({static_cast<PartitionRequest::Kind>(kind), amount});
  }
  for (const auto& [name, content] : required_span(job.variables, job.variable_count, "variables"))
    request.variables.emplace_back(required_text(name, "name"), view_of(content, "content"));
  request.operands = operands_of(job.args, job.arg_count, job.expected, job.result);
  read_functions(job, request);
  if (job.reference_kernel != nullptr) {
    request.checking.reference = {job.reference_kernel,
                                  {text_or_empty(job.reference_grid), text_or_empty(job.reference_block)}};
  }
  const auto scratch = required_span(job.scratch, job.scratch_count, "scratch");
  request.checking.scratch.assign(scratch.begin(), scratch.end());
  if (job.relative_tolerance != nullptr)
    request.checking.tolerance.relative = amount_of(*job.relative_tolerance, "the relative tolerance");
  if (job.absolute_tolerance != nullptr)
    request.checking.tolerance.absolute = amount_of(*job.absolute_tolerance, "the absolute tolerance");
  read_tune_options(options, request);
  return request;
}

tune::Method timing_method(const gpucore_time_options& options) {
  check_flags(options.flags, GPUCORE_TUNE_COLD_L2 | GPUCORE_TUNE_FRESH_INPUTS, "a timing");
  return {
      .timing = timing_of(options.target_spread, options.timing_seconds, 0, options.launch_timeout_seconds),
      .cold_l2 = (options.flags & GPUCORE_TUNE_COLD_L2) != 0,
      .fresh_inputs = (options.flags & GPUCORE_TUNE_FRESH_INPUTS) != 0};
}

tune::ShapeFunction shape_function_of(gpucore_candidate_callback configure, void* user_data) {
  if (configure == nullptr) return nullptr;
  return [=](const tune::Spelled& spelled, tune::LaunchShape& shape) {
    gpucore_launch_config config{sizeof config};
    write_launch_config(tune::launch_config_of(shape), &config);
    gpucore_candidate candidate{.config = &config};
    ask(configure, user_data, spelled, candidate);
    const LaunchConfig given = config_of(&config);
    shape = {given.grid, given.block, given.cluster, given.shared_bytes, given.cooperative};
    if (shape.cluster[0] == 0) shape.cluster = {};
  };
}

void write_launch_config(const LaunchConfig& from, gpucore_launch_config* config) {
  write_result(config, "config", [&](gpucore_launch_config& result) {
    result.flags = from.cooperative ? GPUCORE_LAUNCH_COOPERATIVE : 0;
    std::copy_n(from.grid.begin(), 3, result.grid);
    std::copy_n(from.block.begin(), 3, result.block);
    std::copy_n(from.cluster.begin(), 3, result.cluster);
    result.shared_bytes = from.shared_bytes;
  });
}

}  // namespace gpucore::capi
