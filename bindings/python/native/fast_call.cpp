#include "bindings/python/native/fast_call.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

namespace gpucore::python {
namespace {

py::object to_index(py::handle value, const char* what) {
  PyObject* const index = PyNumber_Index(value.ptr());
  if (!index && PyErr_ExceptionMatches(PyExc_TypeError)) {
    PyErr_Clear();
    refuse("%s takes integers, not %R", what, value.ptr());
  }
  return own(index);
}

}  // namespace

void Call::bind(const char* function, std::span<const char* const> names, size_t required,
                std::span<py::handle> values) const {
  if (positional.size() > names.size()) {
    raise(PyExc_TypeError, "%s() takes at most %zu arguments (%zu given)", function, names.size(),
          positional.size());
  }
  std::copy(positional.begin(), positional.end(), values.begin());
  PyObject* const* const keyword_values = positional.data() + positional.size();
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i) {
    PyObject* const keyword = PyTuple_GET_ITEM(keywords, i);
    size_t at = 0;
    while (at < names.size() && PyUnicode_CompareWithASCIIString(keyword, names[at]) != 0) ++at;
    if (at == names.size()) raise(PyExc_TypeError, "%s() has no parameter %R", function, keyword);
    if (values[at]) raise(PyExc_TypeError, "%s() got two values for %R", function, keyword);
    values[at] = keyword_values[i];
  }
  for (size_t at = positional.size(); at < names.size(); ++at) {
    if (values[at]) continue;
    if (at < required) raise(PyExc_TypeError, "%s() needs the argument '%s'", function, names[at]);
    values[at] = Py_None;
  }
}

PyTypeObject* add_type(py::module_& module, const char* name, const char* doc, size_t size, unsigned flags,
                       PyTypeObject* base, std::initializer_list<PyType_Slot> slots) {
  std::vector<PyType_Slot> all(slots);
  all.push_back({Py_tp_doc, const_cast<char*>(doc)});
  all.push_back({});
  PyType_Spec spec{name, static_cast<int>(size), 0, static_cast<unsigned>(Py_TPFLAGS_DEFAULT | flags),
                   all.data()};
  py::object type = own(PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(base)));
  module.attr(std::strrchr(name, '.') + 1) = type;
  return reinterpret_cast<PyTypeObject*>(type.release().ptr());
}

void free_object(PyObject* object) {
  PyTypeObject* const type = Py_TYPE(object);
  type->tp_free(object);
  Py_DECREF(type);
}

int64_t to_signed(py::handle value, const char* what) {
  int overflow = 0;
  const int64_t result = PyLong_AsLongLongAndOverflow(to_index(value, what).ptr(), &overflow);
  if (overflow) refuse("%s cannot take %R, which does not fit a signed 64-bit integer", what, value.ptr());
  return result;
}

uint64_t to_unsigned(py::handle value, const char* what) {
  const uint64_t result = PyLong_AsUnsignedLongLong(to_index(value, what).ptr());
  if (result == UINT64_MAX && PyErr_Occurred()) {
    PyErr_Clear();
    refuse("%s cannot take %R, which is negative or needs over 64 bits", what, value.ptr());
  }
  return result;
}

Integers::Integers(py::handle value, const char* what) { extend(value, what); }

Integers::Integers(const Call& call, const char* what) {
  if (call.keywords) raise(PyExc_TypeError, "%s is given by position", what);
  if (call.positional.size() == 1) {
    extend(call.positional[0], what);
  } else {
    for (PyObject* value : call.positional) append(value, what);
  }
}

void Integers::extend(py::handle value, const char* what) {
  if (!PySequence_Check(value.ptr())) return append(value, what);
  const py::object items = own(PySequence_Tuple(value.ptr()));
  for (py::handle item : py::reinterpret_borrow<py::tuple>(items)) append(item, what);
}

void Integers::append(py::handle value, const char* what) {
  if (size_ == GPUCORE_MAX_RANK) refuse("%s has more than %d entries", what, GPUCORE_MAX_RANK);
  values_[size_++] = to_signed(value, what);
}

}  // namespace gpucore::python
