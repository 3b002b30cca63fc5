// gpucore.LaunchConfig, which holds the library's struct ready for use.
#pragma once

#include "bindings/python/native/fast_call.hpp"

namespace gpucore::python {

const gpucore_launch_config& to_launch_config(py::handle object);

void bind_launch_config(py::module_& module);

}  // namespace gpucore::python
