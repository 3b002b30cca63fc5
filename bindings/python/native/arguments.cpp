#include "bindings/python/native/arguments.hpp"

#include <pybind11/numpy.h>

#include <cstring>
#include <memory>

#include "bindings/python/native/host_array.hpp"
#include "bindings/python/native/tensor_map.hpp"

namespace gpucore::python {
namespace {

constexpr uint32_t kDeepestNesting = 32;
constexpr size_t kMostItems = size_t{1} << 20;

constinit ImportedName address_class("gpucore._array", "Address");
constinit ImportedName ctypes_aggregates("gpucore._declaring", "CTYPES_AGGREGATES");
constinit ImportedName ctypes_structure_class("gpucore._declaring", "CTYPES_STRUCTURE_CLASS");
constinit ImportedName members_of("gpucore._arguments", "members_of");
constinit ImportedName numpy_scalar("numpy", "generic");
constinit ImportedName numpy_number("numpy", "number");
constinit ImportedName numpy_record("numpy", "void");

const ArgumentPlace& outermost(const ArgumentPlace& place) {
  return place.outer ? outermost(*place.outer) : place;
}

// A NumPy number of up to 8 bytes, read in place.
bool read_number(py::handle object, gpucore_arg& argument) {
  Py_buffer bytes;
  if (PyObject_GetBuffer(object.ptr(), &bytes, PyBUF_SIMPLE) != 0) {
    PyErr_Clear();
    return false;
  }
  const bool fits = static_cast<size_t>(bytes.len) <= sizeof argument.value;
  if (fits) std::memcpy(&argument.value, bytes.buf, bytes.len);
  PyBuffer_Release(&bytes);
  argument.type = element_of(py::type::handle_of(object)).type;
  return fits;
}

// The bytes of a ctypes object stay where they are. There may be more than its class has, after
// ctypes.resize. It is always strict, since only `loosen` makes it fit wherever bytes would.
gpucore_arg ctypes_argument(py::handle object) {
  const gpucore_type type = declared_type_of(py::type::handle_of(object));
  Py_buffer bytes;
  if (PyObject_GetBuffer(object.ptr(), &bytes, PyBUF_SIMPLE) != 0) throw py::error_already_set();
  const void* const data = bytes.buf;
  const auto size = static_cast<uint64_t>(bytes.len);
  PyBuffer_Release(&bytes);
  if (size > UINT32_MAX) refuse("a ctypes object of 4 GiB or more cannot be passed by value; upload it");
  if (size != type.size) return gpucore_arg_bytes(data, static_cast<uint32_t>(size));
  gpucore_arg argument = gpucore_arg_value(data, type);
  argument.flags = GPUCORE_STRICT_TYPES;
  return argument;
}

// Kernel arguments for the calls that go through ctypes. They are strict until they are loosened.
class PackedArguments final : public ArgumentReader {
 public:
  PackedArguments(py::handle borrower, py::tuple given)
      : ArgumentReader(borrower, {}), objects(std::move(given)) {
    operands().keep(py::reinterpret_borrow<py::object>(borrower));
    for (const py::handle object : objects) arguments.push_back(read(object, {.index = arguments.size()}));
    for (gpucore_arg& argument : arguments) argument.flags |= GPUCORE_STRICT_TYPES;
  }

  py::tuple objects;
  std::vector<gpucore_arg> arguments;
};

}  // namespace

void loosen(std::span<gpucore_arg> arguments, std::span<PyObject* const> objects) {
  for (size_t index = 0; index < arguments.size(); ++index) {
    gpucore_arg& argument = arguments[index];
    argument.flags = 0;
    if (py::isinstance(objects[index], ctypes_aggregates.get()))
      argument = gpucore_arg_bytes(argument.data, argument.type.size);
  }
}

// The buffer protocol would spell out a record's format each time, which takes longer than the launch.
bool ArgumentReader::read_record(py::handle object, gpucore_arg& argument) {
  if (Py_IS_TYPE(object.ptr(), numpy_record.type())) {
    const auto& record = *reinterpret_cast<py::detail::PyVoidScalarObject_Proxy*>(object.ptr());
    argument = gpucore_arg_value(record.obval, declared_type_of(reinterpret_cast<PyObject*>(record.descr)));
  } else if (Py_IS_TYPE(py::type::handle_of(object).ptr(), ctypes_structure_class.type())) {
    argument = ctypes_argument(object);
  } else if (is_tensor_map(object) && foreign_array_of(object).is_none()) {
    argument = gpucore_arg_tensor_map({open_id(object)});
  } else {
    return false;
  }
  return true;
}

gpucore_arg ArgumentReader::read_unusual(py::handle object, const ArgumentPlace& place) {
  PyObject* const raw = object.ptr();
  // Another thread could change a list or a dict while the GIL is released, so those are copied.
  if (PyTuple_CheckExact(raw)) return read_items(object, place);
  if (PyList_CheckExact(raw)) return read_items(operands_.keep(own(PyList_AsTuple(raw))), place);
  if (PyDict_CheckExact(raw)) return read_fields(operands_.keep(own(PyDict_Copy(raw))), place);
  if (gpucore_arg foreign; read_foreign(object, place, foreign)) return foreign;
  if (is_tensor_map(object)) {
    open_id(object);
    const py::handle array = operands_.borrow_argument(foreign_array_of(object), label_of(place));
    return read(operands_.keep(object.attr("_over")(array)), place);
  }

  gpucore_arg value = gpucore_arg_value(nullptr, gpucore_type_of(GPUCORE_KIND_BOOL, 1));
  if (PyBool_Check(raw)) {
    value.value = raw == Py_True;
    return value;
  }
  if (PyObject_TypeCheck(raw, numpy_number.type()) && read_number(object, value)) return value;
  if (PyObject_TypeCheck(raw, numpy_scalar.type())) {
    const gpucore_type type = declared_type_of(object.attr("dtype"));
    return gpucore_arg_value(PyBytes_AS_STRING(operands_.keep(object.attr("tobytes")()).ptr()), type);
  }
  if (PyBytes_Check(raw) && PyBytes_GET_SIZE(raw) <= UINT32_MAX)
    return gpucore_arg_bytes(PyBytes_AS_STRING(raw), static_cast<uint32_t>(PyBytes_GET_SIZE(raw)));
  if (object.is_none()) return gpucore_arg_address(0);
  if (PyLong_CheckExact(raw)) return read_wide_integer(object, place);
  if (PyComplex_CheckExact(raw)) {
    const Py_complex& parts = reinterpret_cast<PyComplexObject*>(raw)->cval;
    return gpucore_arg_value(&parts, gpucore_type_of(GPUCORE_KIND_COMPLEX, sizeof parts));
  }
  if (PyObject_TypeCheck(raw, address_class.type()))
    return gpucore_arg_address(to_unsigned(raw, "an Address"));
  if (is_host_array(object)) {
    const Operand array = operands_.source(object);
    return array_argument(*array.layout, array.dtype);
  }
  if (py::isinstance(object, ctypes_aggregates.get())) return ctypes_argument(object);
  const py::handle members = operands_.keep(invoke_untraced(members_of.get(), object));
  return read(members.is_none() ? operands_.borrow_argument(object, label_of(place)) : members, place);
}

template <class Item>
Item* ArgumentReader::room_inside(const ArgumentPlace& place, size_t count) {
  if (place.depth == kDeepestNesting)
    refuse("%U holds itself, or is nested more than %u deep", label_of(outermost(place)).ptr(),
           kDeepestNesting);
  item_count_ += count;
  if (item_count_ > kMostItems)
    refuse("%U takes the launch past %zu items; upload them as an array", label_of(outermost(place)).ptr(),
           kMostItems);
  const size_t size = count * sizeof(Item);
  if (size > sizeof near_bytes_ - near_bytes_used_)
    return reinterpret_cast<Item*>(far_bytes_.emplace_back(size).data());
  return reinterpret_cast<Item*>(near_bytes_ + std::exchange(near_bytes_used_, near_bytes_used_ + size));
}

gpucore_arg ArgumentReader::read_items(py::handle tuple, const ArgumentPlace& place) {
  const auto objects = items_of(tuple);
  auto* const items = room_inside<gpucore_arg>(place, objects.size());
  for (size_t index = 0; index < objects.size(); ++index)
    read_into(items[index], objects[index], {&place, index, {}, place.depth + 1});
  return gpucore_arg_list(items, objects.size());
}

gpucore_arg ArgumentReader::read_fields(py::handle dict, const ArgumentPlace& place) {
  auto* const fields = room_inside<gpucore_named_arg>(place, PyDict_GET_SIZE(dict.ptr()));
  size_t count = 0;
  for (const auto& [key, object] : py::reinterpret_borrow<py::dict>(dict)) {
    Py_ssize_t size = 0;
    const char* const name = PyUnicode_AsUTF8AndSize(key.ptr(), &size);
    if (!name || std::strlen(name) != static_cast<size_t>(size)) {
      PyErr_Clear();
      refuse("%U has the key %R, which is not the name of a field", label_of(place).ptr(), key.ptr());
    }
    fields[count].name = name;
    read_into(fields[count].arg, object, {&place, count, key, place.depth + 1});
    ++count;
  }
  return gpucore_arg_fields(fields, count);
}

// One that does not fit an int64_t.
gpucore_arg ArgumentReader::read_wide_integer(py::handle integer, const ArgumentPlace& place) {
  const uint64_t narrow = PyLong_AsUnsignedLongLong(integer.ptr());
  if (!PyErr_Occurred()) return gpucore_arg_uint(narrow);
  PyErr_Clear();
  constexpr uint32_t kSize = 16;
  const bool is_negative = integer < py::int_(0);
  try {
    const py::handle bytes =
        operands_.keep(integer.attr("to_bytes")(kSize, "little", py::arg("signed") = is_negative));
    return gpucore_arg_value(PyBytes_AS_STRING(bytes.ptr()),
                             gpucore_type_of(is_negative ? GPUCORE_KIND_INT : GPUCORE_KIND_UINT, kSize));
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_OverflowError)) throw;
  }
  refuse("%U is an integer of more than 128 bits; pass a float, or its bytes", label_of(place).ptr());
}

py::str ArgumentReader::path_of(const ArgumentPlace& place) const {
  if (!place.outer) {
    const bool is_named = names_ && place.index < items_of(names_).size();
    return is_named ? py::reinterpret_borrow<py::str>(items_of(names_)[place.index]) : py::str();
  }
  const py::str outer = path_of(*place.outer);
  return own(place.name ? PyUnicode_FromFormat("%U.%U", outer.ptr(), place.name.ptr())
                        : PyUnicode_FromFormat("%U[%zu]", outer.ptr(), place.index));
}

py::str ArgumentReader::label_of(const ArgumentPlace& place) const {
  const py::str path = path_of(place);
  if (py::len(path) == 0) return own(PyUnicode_FromFormat("argument %zu", place.index + 1));
  return own(PyUnicode_FromFormat(place.outer ? "`%U` (argument %zu)" : "`%U`: argument %zu", path.ptr(),
                                  outermost(place).index + 1));
}

void bind_arguments(py::module_& module) {
  py::class_<PackedArguments>(module, "PackedArguments")
      .def("address",
           [](PackedArguments& self, bool is_strict) {
             if (!is_strict) loosen(self.arguments, items_of(self.objects));
             return reinterpret_cast<uintptr_t>(self.arguments.data());
           })
      .def_property_readonly("borrowing",
                             [](PackedArguments& self) {
                               return self.operands().borrowing() ? self.operands().borrowing() : Py_None;
                             })
      .def_property_readonly("count", [](PackedArguments& self) { return self.arguments.size(); });
  module.def("pack_arguments", [](py::handle borrower, const py::object& objects) {
    return std::make_unique<PackedArguments>(borrower, py::tuple(objects));
  });
}

}  // namespace gpucore::python
