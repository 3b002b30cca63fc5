// DLPack tensors in and out of capsules. The library reads and writes the tensors themselves.
#pragma once

#include "bindings/python/native/interpreter.hpp"

namespace gpucore::python {

void bind_dlpack(py::module_& module);

}  // namespace gpucore::python
