// From the public compile options to the core's request.
#pragma once

#include <memory>
#include <mutex>

#include "capi/handles.hpp"
#include "core/compile/backend/compile_log.hpp"
#include "core/compile/compiler.hpp"

namespace gpucore::capi {

// Holds the text and bytes that are lent out for as long as the handle lives.
struct ProgramHandle {
  explicit ProgramHandle(std::shared_ptr<const Program> of) : program(std::move(of)) {
    for (const auto& kernel : program->kernels) signatures.push_back(text(kernel));
  }

  const std::string& saved() {
    const std::lock_guard lock(mutex);
    if (saved_bytes.empty()) saved_bytes = save_program(*program);
    return saved_bytes;
  }

  const std::string& ptx() {
    const std::lock_guard lock(mutex);
    if (ptx_text.empty()) ptx_text = ptx_of(program);
    return ptx_text;
  }

  const std::shared_ptr<const Program> program;
  const std::string warnings = warnings_in(program->log);
  const std::string architectures = architectures_of(*program);
  std::vector<std::string> signatures;
  std::mutex mutex;
  std::string saved_bytes;
  std::string ptx_text;
};

std::vector<std::string> copy_strings(const char* const* strings, uint64_t count, const char* name);

CompileRequest source_request(const char* source, const gpucore_compile_options* options);
CompileRequest file_request(const char* path, const gpucore_compile_options* options);

// The compiler that the options name, or else the one that all contexts share.
std::shared_ptr<Compiler> chosen_compiler(const gpucore_compile_options* options);

// Ahead of time. Of the options it heeds only the wait, the warnings and the built-in kernels.
std::shared_ptr<const Program> compile_with_options(Compiler& compiler, const CompileRequest& request,
                                                    const char* architectures,
                                                    const gpucore_compile_options& options);

// Calls the options' `warn`, if there is one and the program has warnings.
void report_warnings(const Program& program, const gpucore_compile_options& options);

gpucore_program add_program_handle(std::shared_ptr<const Program> program);

}  // namespace gpucore::capi
