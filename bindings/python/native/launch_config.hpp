// gpucore.LaunchConfig, which holds the library's struct ready for use.
#pragma once

#include "bindings/python/native/fast_call.hpp"

namespace gpucore::python {

bool is_launch_config(py::handle object);
const gpucore_launch_config& to_launch_config(py::handle object);

// `shared_bytes` may be null.
gpucore_launch_config read_launch_config(py::handle grid, py::handle block, py::handle shared_bytes);

void bind_launch_config(py::module_& module);

}  // namespace gpucore::python
