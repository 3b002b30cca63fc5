// The native half of gpucore.Array: a description that the library reads in place, and its views.
#pragma once

#include "bindings/python/native/element.hpp"
#include "bindings/python/native/handle.hpp"

namespace gpucore::python {

struct ArrayObject {
  HandleObject handle;  // Borrows the id of `buffer`.
  PyObject* buffer;     // The Handle that an array and its views share. Null once this one is closed.
  PyObject* dtype;
  gpucore_array layout;  // Never changes once Python sees the array, so calls read it without the GIL.
};

inline constinit PackageName array_class("gpucore._array", "Array");

inline ArrayObject& as_array(py::handle object) { return *reinterpret_cast<ArrayObject*>(object.ptr()); }
inline bool is_array(py::handle object) { return PyObject_TypeCheck(object.ptr(), array_class.type()); }

// An array is made in steps: this, then its layout, then attach_buffer.
py::object new_array(py::handle dtype);
void attach_buffer(py::handle array, py::object buffer);

// The bytes of a C-contiguous array; 0 for any other, and for an empty one.
uint64_t dense_size(const gpucore_array& layout);

void bind_array(py::module_& module);

}  // namespace gpucore::python
