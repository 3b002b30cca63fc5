#include "bindings/python/native/element.hpp"

#include <cstring>

namespace gpucore::python {
namespace {

constinit PackageName describe_dtype("gpucore._dtypes", "describe");

py::object described(py::handle dtype) {
  static PyObject* const known = PyDict_New();
  constexpr Py_ssize_t kMostKnown = 1024;
  if (PyObject* const found = PyDict_GetItemWithError(known, dtype.ptr())) {
    return py::reinterpret_borrow<py::object>(found);
  }
  const bool hashable = !PyErr_Occurred();  // A list of fields is not.
  PyErr_Clear();
  py::object description = describe_dtype.get()(dtype);
  if (PyDict_GET_SIZE(known) == kMostKnown) PyDict_Clear(known);
  if (hashable) py::handle{known}[dtype] = description;
  return description;
}

}  // namespace

Element element_of(py::handle dtype) {
  const py::object description = described(dtype);
  const auto item = [&](int at) {
    return py::reinterpret_borrow<py::object>(PyTuple_GET_ITEM(description.ptr(), at));
  };
  Element element{item(0), {}, item(2)};
  std::memcpy(&element.type, PyBytes_AS_STRING(item(1).ptr()), sizeof element.type);
  return element;
}

uint64_t lay_out(gpucore_array& layout, py::handle shape, const Element& element) {
  Integers lengths(shape, "a shape");
  if (!element.inner_shape.is_none()) lengths.extend(element.inner_shape, "a shape");
  uint64_t size = 0;
  check(gpucore_array_init(&layout, element.type, lengths.data(), lengths.size(), &size));
  return size;
}

}  // namespace gpucore::python
