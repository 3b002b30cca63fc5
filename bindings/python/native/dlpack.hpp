// DLPack's tensors and capsules, to and from Arrays and NumPy's arrays.
#pragma once

#include "bindings/python/native/interpreter.hpp"
#include "core/array/dlpack_abi.hpp"

namespace gpucore::python {

// `consumer` is as for gpucore_array_to_dlpack. What DLPack cannot describe raises BufferError.
dlpack::ManagedTensorVersioned* export_tensor(py::handle array, uint64_t consumer);
py::object export_capsule(py::handle array, uint64_t consumer, bool versioned, bool copied);

// Takes the tensor over, unless it fails.
py::object import_tensor(gpucore_context context, dlpack::ManagedTensorVersioned& tensor);

void bind_dlpack(py::module_& module);

}  // namespace gpucore::python
