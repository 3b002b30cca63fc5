// DLPack's exchange tables, by which one library takes another's arrays with no Python in between: that of
// Array, and how to find another's.
#pragma once

#include "bindings/python/native/interpreter.hpp"

namespace gpucore::python {

void bind_exchange(py::module_& module);

}  // namespace gpucore::python
