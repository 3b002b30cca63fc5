// DLPack's exchange table for Array, by which other libraries take one with no Python in between.
#pragma once

#include "bindings/python/native/interpreter.hpp"

namespace gpucore::python {

void bind_exchange(py::module_& module);

}  // namespace gpucore::python
