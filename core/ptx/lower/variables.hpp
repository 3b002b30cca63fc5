// Gives each declared name its place: a register, or memory in one of the state spaces.
#pragma once

#include "core/ptx/lower/draft.hpp"
#include "core/ptx/syntax/declaration.hpp"

namespace gpucore::ptx {

// `function` is the one that they are declared in, or null.
void declare_variables(const Declaration& declaration, ModuleDraft& module, FunctionDraft* function);

void declare_registers(const Declaration& declaration, FunctionDraft& function);

}  // namespace gpucore::ptx
