#include "tests/abuse/calls/stage.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "tests/abuse/calls/props.hpp"

namespace gpucore::test {
namespace {

void require(gpucore_error* error) {
  if (error == nullptr) return;
  const std::string message = gpucore_error_message(error);
  gpucore_error_release(error);
  throw std::runtime_error("on the stage: " + message);
}

bool worked(gpucore_error* error) {
  gpucore_error_release(error);
  return error == nullptr;
}

void release(const gpucore_live_handle& handle) {
  const std::string type = handle.type;
  const uint64_t arguments[] = {handle.id, 0, 0};
  const char* verb = type == "registration" ? "_release_async" : "_release";
  require(api_call("gpucore_" + type.substr(0, type.find(' ')) + verb).invoke(arguments));
}

void delete_tensor(void* tensor) {
  auto* const managed = static_cast<dlpack::ManagedTensorVersioned*>(tensor);
  managed->deleter(managed);
}

}  // namespace

std::vector<gpucore_live_handle> live_handles() {
  uint64_t count = 0;
  require(gpucore_handles_list(nullptr, 0, &count));
  std::vector<gpucore_live_handle> handles(count);
  require(gpucore_handles_list(handles.data(), handles.size(), &count));
  return handles;
}

Stage::Stage() {
  require(gpucore_shutdown(&kStageWait));
  for (const auto& [name, value] : kStageSettings) require(gpucore_setting_set(name, value));
  const char* temporary = std::getenv("TMPDIR");
  folder_ = std::string(temporary != nullptr ? temporary : "/tmp") + "/gpucore-stage-XXXXXX";
  if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make " + folder_);

  const auto make = [&]<class Handle>(const char* type, Handle made, auto call) {
    require(call(&made));
    handles_[type] = made.id;
    return made;
  };
  const auto context =
      make("context", gpucore_context{}, [&](auto* out) { return gpucore_context_open(0, out); });
  const auto stream = make("stream", gpucore_stream{},
                           [&](auto* out) { return gpucore_stream_create(context, nullptr, out); });
  const auto buffer = make("buffer", gpucore_buffer{}, [&](auto* out) {
    return gpucore_stream_allocate(stream, kBufferBytes, nullptr, out);
  });
  make("event", gpucore_event{},
       [&](auto* out) { return gpucore_stream_record(stream, GPUCORE_EVENT_TIMING, out); });
  make("pool", gpucore_pool{}, [&](auto* out) { return gpucore_pool_create(context, nullptr, out); });
  void* pinned = nullptr;
  make("pinned", gpucore_pinned{},
       [&](auto* out) { return gpucore_pinned_allocate(context, 64, 0, nullptr, out, &pinned); });
  make("managed", gpucore_managed{},
       [&](auto* out) { return gpucore_managed_allocate(context, kBufferBytes, out, &managed_); });
  make("registration", gpucore_registration{}, [&](auto* out) {
    return gpucore_registration_create(context, host_memory().registered, kHostBytes, GPUCORE_MEMORY_MAPPED,
                                       out);
  });
  make("compiler", gpucore_compiler{},
       [&](auto* out) { return gpucore_compiler_create(&kMemoryOnlyCompiler, out); });
  const auto module = make("module", gpucore_module{}, [&](auto* out) {
    return gpucore_module_compile(context, kStageSource, nullptr, out);
  });
  make("program", gpucore_program{}, [&](auto* out) { return gpucore_module_get_program(module, out); });
  const auto kernel = make("kernel", gpucore_kernel{},
                           [&](auto* out) { return gpucore_module_get_kernel(module, "put", out); });
  make("partition", gpucore_partition{},
       [&](auto* out) { return gpucore_partition_create(context, &kEightSms, 1, out); });

  const gpucore_arg args[] = {gpucore_arg_buffer(buffer), gpucore_arg_int(1)};
  require(gpucore_stream_begin_capture(stream));
  require(gpucore_stream_launch(stream, kernel, &kOneThread, args, 2));
  make("graph", gpucore_graph{}, [&](auto* out) { return gpucore_stream_end_capture(stream, out); });
  const gpucore_tune_job job = tuning_job(args);
  make("tuning", gpucore_tuning{},
       [&](auto* out) { return gpucore_tuning_create(context, &job, &kQuickTuning, nullptr, out); });
  handles_["meter"] = 0;
  handles_["autotuned"] = 0;  // Only the calls that take one pay for it.

  const int64_t shape[] = {4, 4};
  require(gpucore_array_init(&matrix_, gpucore_type_of(GPUCORE_KIND_INT, 4), shape, 2, nullptr));
  require(gpucore_context_open(1, &peer_));
  require(gpucore_stream_create(context, nullptr, &foreign_stream_));
  require(gpucore_stream_get_native(foreign_stream_, &foreign_native_));
  require(gpucore_stream_record(foreign_stream_, 0, &foreign_event_));
  require(gpucore_event_get_native(foreign_event_, &foreign_native_event_));
  gpucore_pool default_pool{};
  require(gpucore_context_get_pool(context, &default_pool));
  require(gpucore_pool_get_native(default_pool, &foreign_native_pool_));
  require(gpucore_pool_release(default_pool));
  require(gpucore_stream_allocate(foreign_stream_, kHostBytes, nullptr, &foreign_buffer_));
  gpucore_buffer_info foreign{sizeof foreign};
  require(gpucore_buffer_get_info(foreign_buffer_, &foreign));
  foreign_address_ = foreign.address;
  require(gpucore_array_init(&flag_, matrix_.type, nullptr, 0, nullptr));
  flag_.buffer = foreign_buffer_;
  flag_.offset = kHostBytes - 4;
  require(gpucore_stream_fill_buffer(foreign_stream_, foreign_buffer_, kHostBytes - 4, 4, "", 1));
  require(gpucore_stream_synchronize(foreign_stream_, &kStageWait));
  matrix_.buffer = foreign_buffer_;
  require(gpucore_array_to_dlpack(&matrix_, foreign_native_, 0, &foreign_tensor_));
  matrix_.buffer = buffer;
  view_ = matrix_;
  make("tensor_map", gpucore_tensor_map{},
       [&](auto* out) { return gpucore_tensor_map_create(&matrix_, shape, 2, nullptr, out); });
  // Importers get a copy with no deleter, which they can consume any number of times.
  host_memory().tensor = *static_cast<dlpack::ManagedTensorVersioned*>(foreign_tensor_);
  host_memory().tensor.deleter = nullptr;

  gpucore_event released{};
  require(gpucore_stream_record(stream, 0, &released));
  require(gpucore_event_release(released));
  stale_ = released.id;
}

Stage::~Stage() {
  require(gpucore_capture_probe_set(nullptr, nullptr));
  while (worked(gpucore_thread_pop_device())) {
  }
  // A default stream, and so its capture, outlives its handles.
  for (const gpucore_device device : {0, 1}) {
    gpucore_context context{};
    gpucore_stream stream{};
    require(gpucore_context_open(device, &context));
    require(gpucore_context_get_default_stream(context, &stream));
    worked(gpucore_stream_end_capture(stream, nullptr));
  }
  // What was adopted goes, with its work, before what it was adopted from.
  for (const gpucore_live_handle& each : live_handles()) {
    if (!is_foreign(each.id)) release(each);
  }
  require(gpucore_shutdown(&kStageWait));
  delete_tensor(foreign_tensor_);
  for (const gpucore_live_handle& each : live_handles()) release(each);
  require(gpucore_shutdown(&kStageWait));
  for (const auto& [name, value] : kStageSettings) require(gpucore_setting_set(name, nullptr));
  if (descriptor_ >= 0) close(descriptor_);
  unlink((folder_ + "/file").c_str());
  rmdir(folder_.c_str());
}

void Stage::prepare_for(const ApiCall& call) {
  const std::string file = folder_ + "/file";
  const auto tuning = handle<gpucore_tuning>("tuning");
  if (call.name == "gpucore_stream_end_capture" || call.name == "gpucore_stream_begin_while" ||
      call.name == "gpucore_stream_begin_if") {
    require(gpucore_stream_begin_capture(handle<gpucore_stream>("stream")));
  } else if (call.name == "gpucore_stream_end_body") {
    require(gpucore_stream_begin_capture(handle<gpucore_stream>("stream")));
    require(gpucore_stream_begin_while(handle<gpucore_stream>("stream"), &flag_));
  } else if (call.name == "gpucore_thread_pop_device") {
    require(gpucore_thread_push_device(0));
  } else if (call.name.starts_with("gpucore_module_load_file")) {
    require(gpucore_program_save(handle<gpucore_program>("program"), file.c_str()));
  } else if (call.name == "gpucore_program_get_header") {
    std::fclose(std::fopen(file.c_str(), "w"));
    gpucore_program program;
    require(gpucore_program_compile(("#include \"" + file + '"').c_str(), "compute_80", nullptr, &program));
    handles_["program"] = program.id;
  } else if (call.name.ends_with("_compile_file")) {
    std::FILE* source = std::fopen(file.c_str(), "w");
    std::fputs(kStageSource, source);
    std::fclose(source);
  } else if (call.name.starts_with("gpucore_autotuned_")) {
    const gpucore_autotune_job job = autotuning_job();
    gpucore_autotuned kernel;
    require(gpucore_autotuned_create(handle<gpucore_context>("context"), &job, nullptr, &kernel));
    handles_["autotuned"] = kernel.id;
    if (call.name.ends_with("_launch") || call.name.ends_with("_call")) return;
    const gpucore_arg args[] = {gpucore_arg_buffer(handle<gpucore_buffer>("buffer")), gpucore_arg_int(1)};
    require(gpucore_autotuned_launch(kernel, handle<gpucore_stream>("stream"), args, 2, nullptr, nullptr));
    if (!call.name.ends_with("_load")) return;
    gpucore_program program;
    require(gpucore_autotuned_compile(kernel, nullptr, nullptr, &program));
    handles_["program"] = program.id;
  } else if (call.name.starts_with("gpucore_tuning_") && call.name != "gpucore_tuning_run") {
    require(gpucore_tuning_run(tuning, nullptr, nullptr, &kStageWait));
    if (call.name == "gpucore_tuning_load")
      require(gpucore_tuning_save(tuning, file.c_str(), GPUCORE_RESULTS_GPUCORE));
  }
}

uint64_t Stage::lend(const void* data, size_t size) {
  const auto* bytes = static_cast<const char*>(data);
  return word_of(lent_.emplace_back(bytes, bytes + size).data());
}

uint64_t Stage::lend_error(uint64_t suspend_after_ns) {
  const gpucore_wait_options wait{
      .struct_size = sizeof wait, .timeout_ns = suspend_after_ns == 0, .suspend_after_ns = suspend_after_ns};
  const gpucore_pool_options one_byte{sizeof one_byte, 1};
  gpucore_allocate_options options{sizeof options, GPUCORE_MEMORY_WAIT_AT_LIMIT, {}, &wait};
  gpucore_buffer buffer{};
  // Earlier calls may have released the context, or spoilt the device. Then there is no such error.
  if (!worked(gpucore_pool_create(handle<gpucore_context>("context"), &one_byte, &options.pool))) return 0;
  if (worked(gpucore_stream_allocate(foreign_stream_, 1, &options, &buffer)))
    lent_error_ = gpucore_stream_allocate(foreign_stream_, 1, &options, &buffer);
  return word_of(lent_error_);
}

uint64_t Stage::lend_hazard() {
  constexpr std::string_view kRace =
      ".version 7.0\n.target sm_80\n.address_size 64\n.global .u32 cell;\n"
      ".entry race() { .reg .u32 r; mov.u32 r, %tid.x; st.global.u32 [cell], r; }";
  constexpr gpucore_launch_config kTwoThreads{sizeof kTwoThreads, 0, {1}, {2}};
  gpucore_module module{};
  gpucore_kernel kernel{};
  require(gpucore_setting_set("GPUCORE_CHECK", "races"));
  // Earlier calls may have released that context too.
  if (worked(gpucore_module_load(peer_, kRace.data(), kRace.size(), &module)) &&
      worked(gpucore_module_get_kernel(module, "race", &kernel)) &&
      worked(gpucore_kernel_call(kernel, GPUCORE_DEFAULT_STREAM, &kTwoThreads, nullptr, 0, nullptr))) {
    lent_error_ = gpucore_context_synchronize(peer_, &kStageWait);
  }
  worked(gpucore_kernel_release(kernel));
  worked(gpucore_module_release(module));
  require(gpucore_setting_set("GPUCORE_CHECK", nullptr));
  return word_of(lent_error_);
}

uint64_t Stage::growing_buffer() {
  if (growing_.id == 0)
    worked(gpucore_buffer_reserve(handle<gpucore_context>("context"), kHostBytes, &growing_));
  return growing_.id;
}

uint64_t Stage::exported_buffer() {
  const gpucore_pool_options shareable{sizeof shareable, 0, GPUCORE_POOL_SHAREABLE};
  gpucore_allocate_options options{sizeof options};
  if (exported_.id == 0 &&
      worked(gpucore_pool_create(handle<gpucore_context>("context"), &shareable, &options.pool)) &&
      worked(gpucore_stream_allocate(foreign_stream_, kBufferBytes, &options, &exported_))) {
    worked(gpucore_buffer_export(exported_, ticket_, &descriptor_));
  }
  return exported_.id;
}

uint64_t Stage::result_space(size_t size, uint32_t struct_size) {
  std::vector<char> space(size, 0x5A);
  if (struct_size != 0) std::memcpy(space.data(), &struct_size, sizeof struct_size);
  return word_of(results_.emplace_back(space, space).first.data());
}

namespace {

// The functions that cannot fail. They take any error, and null too.
void read_details_of(const gpucore_error* error) {
  const size_t texts = std::strlen(gpucore_error_kernel(error)) +
                       std::strlen(gpucore_error_parameter(error)) + std::strlen(gpucore_error_file(error));
  const bool has_details = texts != 0 || (gpucore_error_argument(error) | gpucore_error_line(error) |
                                          gpucore_error_flags(error) | gpucore_error_system_code(error)) != 0;
  if (error == nullptr && has_details) throw std::runtime_error("a call that worked has an error's details");
  if (gpucore_error_kind(error) == GPUCORE_ERROR_HAZARD && gpucore_error_finding_count(error) == 0)
    throw std::runtime_error("a hazard has no findings");
}

}  // namespace

Outcome Stage::perform(const ApiCall& call, const std::vector<Choice>& arguments) {
  std::vector<uint64_t> words;
  for (const Choice& choice : arguments) words.push_back(choice.make());
  gpucore_error* error = call.invoke(words.data());
  Outcome outcome{gpucore_error_kind(error), gpucore_error_message(error)};
  read_details_of(error);
  gpucore_error_release(error);
  outcome.wrote_results = std::any_of(results_.begin(), results_.end(),
                                      [](const auto& each) { return each.first != each.second; });
  if (call.name == "gpucore_array_to_dlpack" && outcome.kind == 0)
    delete_tensor(*reinterpret_cast<void**>(words.back()));
  if (call.name == "gpucore_buffer_export" && outcome.kind == 0)
    close(*reinterpret_cast<int32_t*>(words.back()));
  gpucore_error_release(std::exchange(lent_error_, nullptr));
  lent_.clear();
  results_.clear();
  return outcome;
}

uint64_t driver_objects() {
  require(gpucore_shutdown(&kStageWait));
  gpucore_cpu_stats stats{sizeof stats};
  require(gpucore_cpu_get_stats(&stats));
  return stats.live_objects;
}

void require_no_leak(uint64_t driver_objects_before) {
  if (!live_handles().empty())
    throw std::runtime_error(std::string("leaked a handle: ") + live_handles()[0].type);
  if (const uint64_t after = driver_objects(); after != driver_objects_before) {
    throw std::runtime_error("leaked " + std::to_string(after - driver_objects_before) +
                             " of the driver's objects");
  }
}

}  // namespace gpucore::test
