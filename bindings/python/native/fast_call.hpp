// Types and methods in the interpreter's own calling convention. pybind11's dispatch costs more than the
// whole budget of a launch, so the hot paths use only its references and exceptions.
#pragma once

#include <array>
#include <initializer_list>
#include <new>
#include <span>
#include <type_traits>

#include "bindings/python/native/interpreter.hpp"

namespace gpucore::python {

// The arguments of one call.
struct Call {
  std::span<PyObject* const> positional;
  PyObject* keywords;  // A tuple of names, or null. Their values follow the positional ones.

  // Matches them to parameters, of which the first `required` have no default and the others default to None.
  template <size_t N>
  std::array<py::handle, N> bind(const char* function, const char* const (&names)[N], size_t required) const {
    std::array<py::handle, N> values;
    bind(function, names, required, values);
    return values;
  }

 private:
  void bind(const char* function, std::span<const char* const> names, size_t required,
            std::span<py::handle> values) const;
};

// Runs a body for the interpreter, which wants a null result in place of an exception.
template <class Body>
PyObject* guarded(Body&& body) {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return Py_NewRef(Py_None);
    } else {
      return body().release().ptr();
    }
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

// The same where it wants 0 or -1.
template <class Body>
int guarded_status(Body&& body) {
  return py::reinterpret_steal<py::object>(guarded(body)) ? 0 : -1;
}

inline std::span<PyObject* const> items_of(py::handle tuple) {
  return {PySequence_Fast_ITEMS(tuple.ptr()), static_cast<size_t>(PyTuple_GET_SIZE(tuple.ptr()))};
}

// `Function` takes the object and a Call.
template <auto Function>
PyMethodDef method(const char* name, const char* doc, int flags = 0) {
  const auto entry = +[](PyObject* self, PyObject* const* values, Py_ssize_t count, PyObject* keywords) {
    return guarded([&] { return Function(self, Call{{values, static_cast<size_t>(count)}, keywords}); });
  };
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(entry)),
          METH_FASTCALL | METH_KEYWORDS | flags, doc};
}

// `Function` takes the object.
template <auto Function>
PyGetSetDef property(const char* name, const char* doc) {
  return {name, [](PyObject* self, void*) { return guarded([&] { return Function(self); }); }, nullptr, doc};
}

template <class Pointer>
PyType_Slot slot(int id, Pointer* pointer) {
  return {id, reinterpret_cast<void*>(pointer)};
}

// Adds a class to the module. `name` is dotted, and lives for good.
PyTypeObject* add_type(py::module_& module, const char* name, const char* doc, size_t size, unsigned flags,
                       PyTypeObject* base, std::initializer_list<PyType_Slot> slots);

// Frees an object of such a class, whose own fields are done with.
void free_object(PyObject* object);

// An exact int, if it fits. Most are read with no call into the interpreter.
inline bool read_integer(py::handle exact, int64_t& value) {
#if PY_VERSION_HEX >= 0x030C0000
  if (const auto* number = reinterpret_cast<PyLongObject*>(exact.ptr()); PyUnstable_Long_IsCompact(number)) {
    value = PyUnstable_Long_CompactValue(number);
    return true;
  }
#endif
  int overflow = 0;
  value = PyLong_AsLongLongAndOverflow(exact.ptr(), &overflow);
  return overflow == 0;
}

// Any integer that fits; `what` names it in the message.
int64_t to_signed(py::handle value, const char* what);
uint64_t to_unsigned(py::handle value, const char* what);

// A shape, strides or a list of axes.
class Integers {
 public:
  // From an integer or a sequence of them.
  Integers(py::handle value, const char* what);
  // From a call such as reshape(2, 3) or reshape((2, 3)).
  Integers(const Call& call, const char* what);

  void extend(py::handle value, const char* what);

  const int64_t* data() const { return values_; }
  uint32_t size() const { return size_; }
  int64_t operator[](uint32_t index) const { return values_[index]; }

 private:
  void append(py::handle value, const char* what);

  int64_t values_[GPUCORE_MAX_RANK];
  uint32_t size_ = 0;
};

template <class Integer>
py::tuple to_tuple(const Integer* values, size_t count) {
  py::tuple result(count);
  for (size_t i = 0; i < count; ++i) result[i] = py::int_(values[i]);
  return result;
}

}  // namespace gpucore::python
