#include "capi/compiler.hpp"

#include "capi/conversions.hpp"
#include "core/compile/image/saved_module.hpp"
#include "core/compile/limits.hpp"
#include "core/compile/shipping.hpp"
#include "core/copy/strided/embedded.hpp"
#include "core/runtime/context.hpp"
#include "core/support/files.hpp"
#include "core/support/fork_delay.hpp"

namespace gpucore::capi {

std::vector<std::string> copy_strings(const char* const* strings, uint64_t count, const char* name) {
  std::vector<std::string> copies;
  for (const char* string : required_span(strings, count, name)) {
    if (string == nullptr) refuse("`", name, "[", copies.size(), "]` is a null pointer");
    copies.emplace_back(string);
  }
  return copies;
}

namespace {

// The size is checked before it is believed.
std::string copy_source_text(const char* source, uint64_t size, const char* name) {
  if (size == 0) return std::string(required_text(source, name));
  if (size > kMostSourceBytes) {
    fail(ErrorKind::compile, "`", name, "` has ", ByteCount{size}, ", which is past the limit of ",
         ByteCount{kMostSourceBytes}, "; pass large tables to the kernel as data");
  }
  return {&required(source, name), size};
}

CompileRequest request_without_source(const gpucore_compile_options& options) {
  CompileRequest request{.name = options.name == nullptr ? "" : options.name};
  request.options = copy_strings(options.options, options.option_count, "options");
  request.macros = copy_strings(options.macros, options.macro_count, "macros");
  request.include_dirs = copy_strings(options.include_dirs, options.include_dir_count, "include_dirs");
  request.linked_paths = copy_strings(options.linked_paths, options.linked_path_count, "linked_paths");
  request.files_in_memory = options.files_in_memory != 0;
  if (options.backend != nullptr) request.backend = options.backend;
  request.kernels = copy_strings(options.kernels, options.kernel_count, "kernels");
  for (const gpucore_header& given : required_span(options.headers, options.header_count, "headers")) {
    auto& header = request.headers.emplace_back();
    header.name = required_text(given.name, "headers[].name");
    header.text = copy_source_text(given.text, given.size, "headers[].text");
  }
  return request;
}

std::shared_ptr<ProgramHandle> compile_ahead_of_time(const CompileRequest& request, const char* architecture,
                                                     const gpucore_compile_options* options) {
  const gpucore_compile_options given = read_options(options);
  auto program = compile_with_options(*chosen_compiler(options), request, architecture, given);
  return std::make_shared<ProgramHandle>(std::move(program));
}

}  // namespace

CompileRequest source_request(const char* source, const gpucore_compile_options* options) {
  const auto ours = read_options(options);
  CompileRequest request = request_without_source(ours);
  request.source = copy_source_text(source, ours.source_size, "source");
  return request;
}

CompileRequest file_request(const char* path, const gpucore_compile_options* options) {
  CompileRequest request = request_without_source(read_options(options));
  request.path = required_text(path, "path");
  if (request.path.empty()) refuse("`path` is empty; name the file to compile");
  return request;
}

std::shared_ptr<Compiler> chosen_compiler(const gpucore_compile_options* options) {
  const gpucore_compiler named = read_options(options).compiler;
  const ForkDelay delay;  // The shared one is behind a lock.
  return named.id != 0 ? find(named) : Context::default_compiler();
}

std::shared_ptr<const Program> compile_with_options(Compiler& compiler, const CompileRequest& request,
                                                    const char* architectures,
                                                    const gpucore_compile_options& options) {
  auto program = compile_for_shipping(compiler, request, required_text(architectures, "architecture"),
                                      options.carries_built_ins != 0 ? whole_builtin_source() : "",
                                      wait_of(options.wait));
  report_warnings(*program, options);
  return program;
}

void report_warnings(const Program& program, const gpucore_compile_options& options) {
  if (options.warn == nullptr) return;
  const std::string warnings = warnings_in(program.log);
  if (!warnings.empty()) options.warn(options.user_data, warnings.c_str());
}

gpucore_program add_program_handle(std::shared_ptr<const Program> program) {
  return add<gpucore_program>(std::make_shared<ProgramHandle>(std::move(program)));
}

}  // namespace gpucore::capi

using namespace gpucore;
using namespace gpucore::capi;

gpucore_error* gpucore_compiler_create(const gpucore_compiler_options* options, gpucore_compiler* compiler) {
  return create(compiler, [&] {
    const auto ours = read_options(options);
    CompilerSettings settings;
    if (ours.cache_dir != nullptr) settings.cache_dir = ours.cache_dir;
    if (ours.disk_limit != 0) settings.disk_limit = ours.disk_limit;
    if (ours.no_disk_cache != 0) settings.disk_limit = 0;
    if (ours.memory_limit != 0) settings.memory_limit = ours.memory_limit;
    return std::make_shared<Compiler>(settings);
  });
}

gpucore_error* gpucore_compiler_release(gpucore_compiler compiler) { return release(compiler); }

gpucore_error* gpucore_compiler_get_stats(gpucore_compiler compiler, gpucore_compiler_stats* stats) {
  return guard([&] {
    write_result(stats, "stats", [&](gpucore_compiler_stats& result) {
      const CompilerStats counted = find(compiler)->stats();
      result.hits = counted.hits;
      result.disk_hits = counted.disk_hits;
      result.misses = counted.misses;
    });
  });
}

gpucore_error* gpucore_compiler_get_cache_info(gpucore_compiler compiler, gpucore_cache_info* info) {
  return guard([&] {
    write_result(info, "info", [&](gpucore_cache_info& result) {
      const CacheInfo cache = find(compiler)->cache_info();
      result.entries = cache.entries;
      result.size = cache.bytes;
      result.limit = cache.limit;
      write_text(result.dir, cache.folder);
      write_text(result.problem, cache.problem);
    });
  });
}

gpucore_error* gpucore_compiler_clear_cache(gpucore_compiler compiler) {
  return guard([&] { find(compiler)->clear(); });
}

gpucore_error* gpucore_toolchain_get_info(gpucore_toolchain_info* info) {
  return guard([&] {
    write_result(info, "info", [](gpucore_toolchain_info& result) {
      const NvccInfo nvcc = nvcc_info();
      result.nvcc_version = nvcc.version;
      write_text(result.nvcc_path, nvcc.program);
      try {
        const ToolchainInfo toolchain = toolchain_info();
        result.nvrtc_version = toolchain.version;
        write_text(result.nvrtc_path, toolchain.library);
        write_text(result.include_dir, toolchain.headers);
        write_text(result.problem, toolchain.problem);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::unavailable) throw;
        write_text(result.problem, error.what());
      }
    });
  });
}

gpucore_error* gpucore_toolchain_add_root(const char* dir) {
  return guard_pure([&] { add_toolchain_root(std::string(required_text(dir, "dir"))); });
}

gpucore_error* gpucore_program_compile(const char* source, const char* architecture,
                                       const gpucore_compile_options* options, gpucore_program* program) {
  return create(
      program, [&] { return compile_ahead_of_time(source_request(source, options), architecture, options); });
}

gpucore_error* gpucore_program_compile_file(const char* path, const char* architecture,
                                            const gpucore_compile_options* options,
                                            gpucore_program* program) {
  return create(program,
                [&] { return compile_ahead_of_time(file_request(path, options), architecture, options); });
}

gpucore_error* gpucore_program_load(const void* image, uint64_t size, gpucore_program* program) {
  return guard([&] {
    gpucore_program& result = required(program, "program");
    const auto bytes = required_span(static_cast<const char*>(image), size, "image");
    result = add_program_handle(read_program({bytes.data(), bytes.size()}));
  });
}

gpucore_error* gpucore_program_release(gpucore_program program) { return release(program); }

gpucore_error* gpucore_program_get_info(gpucore_program program, gpucore_program_info* info) {
  return guard([&] {
    write_result(info, "info", [&](gpucore_program_info& result) {
      const auto handle = find(program);
      result.kernel_count = static_cast<uint32_t>(handle->signatures.size());
      result.log = handle->program->log.c_str();
      result.has_variables = handle->program->has_writable_variables();
      result.warnings = handle->warnings.c_str();
      result.backend = handle->program->backend.c_str();
      result.variable_count = handle->program->variables.size();
      result.architectures = handle->architectures.c_str();
      result.header_count = handle->program->saved ? handle->program->saved->headers().size() : 0;
    });
  });
}

gpucore_error* gpucore_program_get_header(gpucore_program program, uint64_t index, const char** path) {
  return guard([&] {
    const char*& result = required(path, "path");
    const auto saved = find(program)->program->saved;
    if (!saved || index >= saved->headers().size()) refuse("the program has no header ", index);
    result = saved->headers()[index].c_str();
  });
}

gpucore_error* gpucore_program_serialize(gpucore_program program, const void** bytes, uint64_t* size) {
  return guard([&] {
    const void*& bytes_result = required(bytes, "bytes");
    uint64_t& size_result = required(size, "size");
    const auto handle = find(program);
    const std::string& saved = handle->saved();
    bytes_result = saved.data();
    size_result = saved.size();
  });
}

gpucore_error* gpucore_program_save(gpucore_program program, const char* path) {
  return guard([&] {
    const std::string destination(required_text(path, "path"));
    write_file_atomically(destination, save_program(*find(program)->program));
  });
}

gpucore_error* gpucore_program_get_ptx(gpucore_program program, const char** ptx) {
  return guard([&] { required(ptx, "ptx") = find(program)->ptx().c_str(); });
}
