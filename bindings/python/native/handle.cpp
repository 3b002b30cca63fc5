#include "bindings/python/native/handle.hpp"

namespace gpucore::python {
namespace {

constinit ImportedName closed_error_type("gpucore._errors", "ClosedError");

// Every handle type is a struct of one uint64_t, so all are passed alike.
using Release = gpucore_error* (*)(gpucore_buffer);
using ReleaseAndCallBack = gpucore_error* (*)(gpucore_buffer, gpucore_release_callback, void*);

gpucore_error* release(const HandleObject& handle, uint64_t id) {
  const gpucore_buffer native{id};
  if (native.id == 0 || !handle.release) return nullptr;
  if (!handle.token) return reinterpret_cast<Release>(handle.release)(native);
  return reinterpret_cast<ReleaseAndCallBack>(handle.release)(native, run_release_callback, handle.token);
}

int initialize_handle(PyObject* self, PyObject* positional, PyObject* /*keywords*/) {
  unsigned long long id = 0;
  unsigned long long token = 0;
  if (!PyArg_ParseTuple(positional, "K|K", &id, &token)) return -1;
  return guarded_status([&] {
    const py::object address = py::handle(self).attr("_release").attr("address");
    HandleObject& handle = as_handle(self);
    handle.release = PyLong_AsVoidPtr(address.ptr());
    handle.token = reinterpret_cast<void*>(token);  // NOLINT(performance-no-int-to-ptr): never followed.
    handle.id = id;
  });
}

void destroy_handle(PyObject* self) {
  // It fails in a forked child, with nobody to tell.
  gpucore_error_release(release(as_handle(self), as_handle(self).id));
  free_object(self);
}

void close_handle(py::handle self, const Call&) {
  check(release(as_handle(self), as_handle(self).id.exchange(0)));
}
void disown(py::handle self, const Call&) { set_id(self, 0); }
py::object enter(py::handle self, const Call&) { return py::reinterpret_borrow<py::object>(self); }
void leave(py::handle self, const Call&) { self.attr("close")(); }
py::bool_ get_closed(py::handle self) { return as_handle(self).id == 0; }
py::int_ get_id(py::handle self) { return open_id(self); }

}  // namespace

void refuse_closed(py::handle object) {
  raise(closed_error_type.get(), "this %s is closed", Py_TYPE(object.ptr())->tp_name);
}

void bind_handle(py::module_& module) {
  static PyMethodDef methods[] = {
      method<close_handle>("close",
                           "close($self)\n--\n\n"
                           "Let go of it now, without waiting. Queued work and other objects that need it\n"
                           "keep what they need. Closing twice is harmless."),
      method<enter>("__enter__", nullptr),
      method<leave>("__exit__", nullptr),
      method<disown>("_disown", "Count as closed, without releasing the id."),
      {},
  };
  static PyGetSetDef properties[] = {
      property<get_closed>("closed", "Whether it has been closed."),
      property<get_id>("_id", "The library's handle."),
      {},
  };
  handle_type = add_type(
      module, "gpucore.Handle",
      "Something that the library holds until close(), the end of a `with` block or\n"
      "garbage collection, whichever comes first. Any order of closing is safe.",
      sizeof(HandleObject), Py_TPFLAGS_BASETYPE, nullptr,
      {slot(Py_tp_new, PyType_GenericNew), slot(Py_tp_init, initialize_handle),
       slot(Py_tp_dealloc, destroy_handle), slot(Py_tp_methods, methods), slot(Py_tp_getset, properties)});
}

}  // namespace gpucore::python
