// The handler by which XLA launches a kernel from within a compiled computation, with no Python.
#pragma once

#include "bindings/python/native/interpreter.hpp"

namespace gpucore::python {

void bind_xla(py::module_& module);

}  // namespace gpucore::python
