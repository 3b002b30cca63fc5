// Python objects as a kernel's arguments.
//
// This only describes: a tuple becomes a list of arguments, a dict becomes named ones, and a record becomes
// its bytes with a declared type. Matching them to the parameters, and converting them, is the library's job.
#pragma once

#include <cstddef>
#include <new>
#include <span>
#include <vector>

#include "bindings/python/native/operands.hpp"

namespace gpucore::python {

// Where an object stands: among the arguments, or inside the one at `outer`.
struct ArgumentPlace {
  const ArgumentPlace* outer = nullptr;
  size_t index = 0;
  py::handle name;  // Its key in a dict, or null.
  uint32_t depth = 0;
};

// Results are valid while this and the objects given to it live.
class ArgumentReader {
 public:
  // `borrower` is as for Operands. `names` is a tuple of the parameters' names, for messages, or null.
  ArgumentReader(py::handle borrower, py::handle names)
      : operands_(borrower, Operands::Use::queued), names_(names) {}
  ArgumentReader(const ArgumentReader&) = delete;
  ArgumentReader& operator=(const ArgumentReader&) = delete;

  // Takes an int, a float, an Array or its TensorMap, a NumPy record or a ctypes structure, which need no
  // storage.
  static bool read_usual(py::handle object, gpucore_arg& argument);
  gpucore_arg read_unusual(py::handle object, const ArgumentPlace& place);
  gpucore_arg read(py::handle object, const ArgumentPlace& place) {
    gpucore_arg argument;
    read_into(argument, object, place);
    return argument;
  }

  Operands& operands() { return operands_; }

 protected:
  ~ArgumentReader() = default;

  // Has the first say on any object that is neither usual nor a tuple, a list or a dict.
  virtual bool read_foreign(py::handle /*object*/, const ArgumentPlace& /*place*/,
                            gpucore_arg& /*argument*/) {
    return false;
  }

  // "`x`: argument 2", or "`job.rows[3]` (argument 2)".
  py::str label_of(const ArgumentPlace& place) const;

 private:
  void read_into(gpucore_arg& argument, py::handle object, const ArgumentPlace& place) {
    if (!read_usual(object, argument)) argument = read_unusual(object, place);
  }
  static bool read_record(py::handle object, gpucore_arg& argument);
  gpucore_arg read_items(py::handle tuple, const ArgumentPlace& place);
  gpucore_arg read_fields(py::handle dict, const ArgumentPlace& place);
  gpucore_arg read_wide_integer(py::handle integer, const ArgumentPlace& place);
  py::str path_of(const ArgumentPlace& place) const;
  template <class Item>
  Item* room_inside(const ArgumentPlace& place, size_t count);

  Operands operands_;
  py::handle names_;
  size_t item_count_ = 0;
  size_t near_bytes_used_ = 0;
  std::vector<std::vector<std::byte>> far_bytes_;
  alignas(gpucore_arg) std::byte near_bytes_[1024];
};

// For the second try of a call that tolerates a mismatch of types. Drops GPUCORE_STRICT_TYPES, and turns
// ctypes objects into bare bytes, which any parameter of their size takes.
void loosen(std::span<gpucore_arg> arguments, std::span<PyObject* const> objects);

inline gpucore_arg array_argument(const gpucore_array& layout, py::handle dtype) {
  gpucore_arg argument = gpucore_arg_array(&layout);
  if (layout.type.kind == GPUCORE_KIND_STRUCT) [[unlikely]]
    argument.type = declared_type_of(dtype);
  return argument;
}

// Each is made in its place, as copying a struct that was just written in smaller pieces stalls the
// processor.
[[gnu::always_inline]] inline bool ArgumentReader::read_usual(py::handle object, gpucore_arg& argument) {
  if (PyLong_CheckExact(object.ptr())) {
    int64_t value = 0;
    if (!read_integer(object, value)) return false;
    new (&argument) gpucore_arg(gpucore_arg_int(value));
  } else if (PyFloat_CheckExact(object.ptr())) {
    new (&argument) gpucore_arg(gpucore_arg_real(PyFloat_AS_DOUBLE(object.ptr())));
  } else if (is_array(object)) {
    open_id(object);
    new (&argument) gpucore_arg(array_argument(as_array(object).layout, as_array(object).dtype));
  } else {
    return read_record(object, argument);
  }
  return true;
}

void bind_arguments(py::module_& module);

}  // namespace gpucore::python
