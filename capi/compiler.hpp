// From the public compile options to the core's request.
#pragma once

#include <memory>

#include "capi/handles.hpp"
#include "core/compile/compiler.hpp"

namespace gpucore::capi {

CompileRequest source_request(const char* source, const gpucore_compile_options* options);
CompileRequest file_request(const char* path, const gpucore_compile_options* options);

// The compiler that the options name, or else `fallback`.
std::shared_ptr<Compiler> chosen_compiler(const gpucore_compile_options* options,
                                          std::shared_ptr<Compiler> fallback);

gpucore_program add_program_handle(std::shared_ptr<const Program> program);

}  // namespace gpucore::capi
