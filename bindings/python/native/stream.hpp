// The native half of gpucore.Stream: launches, allocations, copies and the wait for them.
#pragma once

#include "bindings/python/native/interpreter.hpp"

namespace gpucore::python {

void bind_stream(py::module_& module);

}  // namespace gpucore::python
