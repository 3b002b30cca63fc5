// The native half of gpucore.Stream: launches, allocations and copies.
#pragma once

#include "bindings/python/native/interpreter.hpp"

namespace gpucore::python {

void bind_stream(py::module_& module);

}  // namespace gpucore::python
