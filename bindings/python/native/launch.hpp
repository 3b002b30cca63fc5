// The two ways to run a kernel: on a stream of gpucore's, or on that of its arguments.
#pragma once

#include "bindings/python/native/fast_call.hpp"

namespace gpucore::python {

// Stream.launch.
void launch(py::handle self, const Call& call);

// Kernel.__call__. `keywords` is a dict, or null.
void call_kernel(py::handle self, std::span<PyObject* const> positional, PyObject* keywords);

}  // namespace gpucore::python
