// Stream.launch, and the native half of gpucore.Kernel.
#pragma once

#include "bindings/python/native/fast_call.hpp"

namespace gpucore::python {

void launch(py::handle self, const Call& call);

void bind_kernel(py::module_& module);

}  // namespace gpucore::python
