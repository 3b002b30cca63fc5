#include "bindings/python/native/array.hpp"

#include <algorithm>
#include <utility>

#include "bindings/python/native/loans.hpp"

namespace gpucore::python {
namespace {

gpucore_array& layout_of(py::handle array) { return as_array(array).layout; }

void close_method(py::handle self, const Call&) { close_array(self); }

void destroy_array(PyObject* self) {
  Py_XDECREF(as_array(self).buffer);
  Py_XDECREF(as_array(self).exported);
  Py_XDECREF(as_array(self).dtype);
  free_object(self);
}

gpucore_array_extent extent_of(const gpucore_array& layout) {
  gpucore_array_extent extent{sizeof extent};
  check(gpucore_array_get_extent(&layout, &extent));
  return extent;
}

// A second array over the same elements, for the caller to rewrite.
py::object new_view(py::handle self, py::handle dtype) {
  py::object view = new_array(dtype);
  const ObjectLock lock(self);
  open_id(self);
  layout_of(view) = layout_of(self);
  attach_buffer(view, py::reinterpret_borrow<py::object>(as_array(self).buffer));
  return view;
}
py::object new_view(py::handle self) { return new_view(self, as_array(self).dtype); }

void insert_axis(gpucore_array& layout, uint32_t axis) {
  if (layout.rank == GPUCORE_MAX_RANK) refuse("an array has at most %d axes", GPUCORE_MAX_RANK);
  std::copy_backward(layout.shape + axis, layout.shape + layout.rank, layout.shape + layout.rank + 1);
  std::copy_backward(layout.strides + axis, layout.strides + layout.rank, layout.strides + layout.rank + 1);
  layout.shape[axis] = 1;
  layout.strides[axis] = 0;
  ++layout.rank;
}

void slice_axis(gpucore_array& layout, uint32_t axis, PyObject* slice) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(slice, &start, &stop, &step) < 0) throw py::error_already_set();
  const Py_ssize_t count = PySlice_AdjustIndices(layout.shape[axis], &start, &stop, step);
  check(gpucore_array_slice(&layout, axis, count > 0 ? start : 0, count, count > 1 ? step : 1));
}

void select_position(gpucore_array& layout, uint32_t axis, PyObject* key) {
  if (PyBool_Check(key) || PySequence_Check(key) || !PyIndex_Check(key)) {
    raise(PyExc_IndexError, "only integers, slices, None and ... give a view, not %R", key);
  }
  const Py_ssize_t index = PyNumber_AsSsize_t(key, PyExc_IndexError);
  if (index == -1 && PyErr_Occurred()) throw py::error_already_set();
  const Py_ssize_t length = layout.shape[axis];
  if (index < -length || index >= length) {
    raise(PyExc_IndexError, "index %zd is outside an axis of length %zd", index, length);
  }
  check(gpucore_array_select(&layout, axis, index < 0 ? index + length : index));
}

py::object subscript(py::handle self, PyObject* key) {
  const auto keys = PyTuple_Check(key) ? items_of(key) : std::span<PyObject* const>(&key, 1);
  const size_t rank = layout_of(self).rank;
  const size_t ellipses = std::count(keys.begin(), keys.end(), Py_Ellipsis);
  const size_t indexed = keys.size() - ellipses - std::count(keys.begin(), keys.end(), Py_None);
  if (ellipses > 1) raise(PyExc_IndexError, "an index has at most one ...");
  if (indexed > rank) raise(PyExc_IndexError, "%zu indices for an array of %zu axes", indexed, rank);

  py::object view = new_view(self);
  uint32_t axis = 0;
  for (PyObject* item : keys) {
    if (item == Py_Ellipsis) {
      axis += rank - indexed;
    } else if (item == Py_None) {
      insert_axis(layout_of(view), axis++);
    } else if (PySlice_Check(item)) {
      slice_axis(layout_of(view), axis++, item);
    } else {
      select_position(layout_of(view), axis, item);
    }
  }
  return view;
}

PyObject* guarded_subscript(PyObject* self, PyObject* key) {
  return guarded([&] { return subscript(self, key); });
}

py::object transpose(py::handle self, const Call& call) {
  const Integers given(call, "the order of axes");
  const int rank = static_cast<int>(layout_of(self).rank);
  uint32_t axes[GPUCORE_MAX_RANK];
  for (uint32_t i = 0; i < given.size(); ++i) {
    const long long axis = given[i];
    if (axis < -rank || axis >= rank) refuse("an array of %d axes has no axis %lld", rank, axis);
    axes[i] = static_cast<uint32_t>(axis < 0 ? axis + rank : axis);
  }
  py::object view = new_view(self);
  const bool reverse = call.positional.empty();
  check(gpucore_array_transpose(&layout_of(view), reverse ? nullptr : axes, reverse ? rank : given.size()));
  return view;
}

template <auto Rewrite>
py::object with_shape(py::handle self, const Call& call) {
  const Integers shape(call, "a shape");
  py::object view = new_view(self);
  check(Rewrite(&layout_of(view), shape.data(), shape.size()));
  return view;
}

py::object reinterpret(py::handle self, const Call& call) {
  const auto [dtype] = call.bind("view", {"dtype"}, 1);
  const Element element = element_of(dtype);
  if (!element.inner_shape.is_none())
    refuse("a view cannot take a dtype that has axes; view it as %S, and then reshape it",
           element.dtype.ptr());
  py::object view = new_view(self, element.dtype);
  check(gpucore_array_reinterpret(&layout_of(view), element.type));
  return view;
}

py::tuple get_shape(py::handle self) { return to_tuple(layout_of(self).shape, layout_of(self).rank); }
py::tuple get_strides(py::handle self) { return to_tuple(layout_of(self).strides, layout_of(self).rank); }
py::object get_dtype(py::handle self) { return py::reinterpret_borrow<py::object>(as_array(self).dtype); }
py::bool_ get_read_only(py::handle self) { return (layout_of(self).flags & GPUCORE_MEMORY_READ_ONLY) != 0; }
py::bool_ get_contiguous(py::handle self) { return extent_of(layout_of(self)).is_contiguous != 0; }
py::int_ get_offset(py::handle self) { return layout_of(self).offset; }

// An array of a buffer's bytes.
py::object wrap_buffer(py::handle source) {
  py::object buffer = new_handle(gpucore_buffer_release);
  argument_id(source, "a buffer");
  set_id(buffer, take_from(source).id);
  gpucore_buffer_info info{sizeof info};
  check(gpucore_buffer_get_info({open_id(buffer)}, &info));

  const Element element = element_of(py::str("uint8"));
  py::object array = new_array(element.dtype);
  lay_out(layout_of(array), py::int_(info.size), element);
  layout_of(array).flags = info.flags & GPUCORE_MEMORY_READ_ONLY;
  attach_buffer(array, std::move(buffer));
  return array;
}

void set_strides(gpucore_array& layout, py::handle shape, py::handle strides) {
  if (strides.is_none()) return;
  const Integers steps(strides, "strides");
  if (steps.size() != Integers(shape, "a shape").size())
    refuse("the shape %R and the strides %R differ in length", shape.ptr(), strides.ptr());
  std::copy_n(steps.data(), steps.size(), layout.strides);
}

// Any other elements in an array's buffer. Each call that takes the result checks that they lie within it.
py::object view_in_buffer(py::handle array, py::handle shape, py::handle dtype, py::handle strides,
                          int64_t offset, bool read_only) {
  if (!is_array(array)) refuse("expected an Array, not %R", array.ptr());
  const Element element = element_of(dtype);
  py::object view = new_view(array, element.dtype);
  gpucore_array& layout = layout_of(view);
  const gpucore_buffer buffer = layout.buffer;
  lay_out(layout, shape, element);
  set_strides(layout, shape, strides);
  layout.buffer = buffer;
  layout.offset = offset;
  layout.flags = read_only ? GPUCORE_MEMORY_READ_ONLY : 0;
  return view;
}

// An array at the start of a growing buffer, which grows to hold it.
py::object grown_view(py::handle start, py::handle shape, py::handle dtype, py::handle timeout) {
  py::object array = view_in_buffer(start, shape, dtype, py::none(), 0, false);
  const gpucore_buffer buffer{open_id(array)};
  const uint64_t size = extent_of(layout_of(array)).size;
  const gpucore_wait_options wait = wait_options(timeout);
  call_without_gil([&] { return gpucore_buffer_grow(buffer, size, &wait); });
  return array;
}

// `address` is that of the element at index 0. `finished` is called only if this succeeds.
py::object adopt(py::handle context, py::handle address, py::handle shape, py::handle dtype,
                 py::handle strides, uint32_t flags, py::handle finished) {
  const Element element = element_of(dtype);
  py::object array = new_array(element.dtype);
  gpucore_array& layout = layout_of(array);
  lay_out(layout, shape, element);
  set_strides(layout, shape, strides);
  const gpucore_array_extent extent = extent_of(layout);
  layout.offset = static_cast<int64_t>(extent.before);
  layout.flags = flags & GPUCORE_MEMORY_READ_ONLY;

  const gpucore_context native{open_id(context)};
  const uint64_t lowest = to_unsigned(address, "the address") - extent.before;
  const gpucore_adopt_options options{sizeof options, flags, run_release_callback, finished.ptr()};
  py::object owner = new_handle(gpucore_buffer_release);
  gpucore_buffer buffer{};
  lend(finished, [&] { return gpucore_buffer_adopt(native, lowest, extent.size, &options, &buffer); });
  set_id(owner, buffer.id, finished);
  attach_buffer(array, std::move(owner));
  return array;
}

}  // namespace

py::object new_array(py::handle dtype) {
  PyTypeObject* const type = array_class.type();
  py::object array = own(type->tp_alloc(type, 0));
  as_array(array).dtype = dtype.inc_ref().ptr();
  return array;
}

void attach_buffer(py::handle array, py::object buffer) {
  ArrayObject& fields = as_array(array);
  fields.layout.buffer.id = as_handle(buffer).id;
  set_id(array, fields.layout.buffer.id);
  fields.buffer = buffer.release().ptr();
}

void close_array(py::handle array) {
  const ObjectLock lock(array);
  set_id(array, 0);
  Py_CLEAR(as_array(array).buffer);
  Py_CLEAR(as_array(array).exported);
}

void bind_array(py::module_& module) {
  static PyMethodDef methods[] = {
      method<close_method>("close",
                           "close($self)\n--\n\n"
                           "Let go of the memory. It is reused once every view of it is gone too, and the\n"
                           "queued work that names it has run."),
      method<transpose>("transpose",
                        "transpose($self, *axes)\n--\n\nA view with the axes in this order, or reversed."),
      method<with_shape<gpucore_array_reshape>>(
          "reshape",
          "reshape($self, *shape)\n--\n\n"
          "A view of another shape, in which one length may be -1. A shape that needs a copy is refused."),
      method<with_shape<gpucore_array_broadcast>>(
          "broadcast_to", "broadcast_to($self, *shape)\n--\n\nA read-only view that repeats the elements."),
      method<reinterpret>("view",
                          "view($self, dtype)\n--\n\n"
                          "The same bytes as another type. A change of size rescales the last axis."),
      {},
  };
  static PyGetSetDef properties[] = {
      property<get_shape>("shape", "The length of each axis."),
      property<get_strides>("strides", "The bytes from one element to the next, along each axis."),
      property<get_dtype>("dtype", "The NumPy dtype of the elements."),
      property<get_read_only>("read_only", "Whether writes are refused."),
      property<get_contiguous>("contiguous", "Whether it is C-contiguous, as a kernel's pointer needs."),
      property<get_offset>("_offset", "The bytes from the buffer's start to the element at index 0."),
      {},
  };
  add_type(module, "gpucore._native.ArrayBase", "The methods of Array that must be fast.",
           sizeof(ArrayObject), Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, handle_type,
           {slot(Py_tp_dealloc, destroy_array), slot(Py_mp_subscript, guarded_subscript),
            slot(Py_tp_methods, methods), slot(Py_tp_getset, properties)});
  module.def("wrap_buffer", wrap_buffer);
  module.def("view_in_buffer", view_in_buffer);
  module.def("grown_view", grown_view);
  module.def("adopt", adopt);
}

}  // namespace gpucore::python
