#include "bindings/python/native/kernel.hpp"

#include <memory>

#include "bindings/python/native/launch.hpp"

namespace gpucore::python {
namespace {

PyTypeObject* kernel_type = nullptr;

KernelObject& as_kernel(py::handle object) { return *reinterpret_cast<KernelObject*>(object.ptr()); }

KernelObject::Role role_of(gpucore_kernel kernel, uint32_t index) {
  using enum KernelObject::Role;
  gpucore_parameter_info parameter{sizeof parameter};
  check(gpucore_kernel_get_parameter(kernel, index, &parameter));
  if (parameter.form == GPUCORE_PARAMETER_VALUE) return takes_value;
  return parameter.is_const ? reads : writes;
}

PyObject* new_kernel(PyTypeObject* type, PyObject*, PyObject*) {
  PyObject* const self = type->tp_alloc(type, 0);
  if (self) std::construct_at(&as_kernel(self).roles);
  return self;
}

int initialize_kernel(PyObject* self, PyObject* positional, PyObject* keywords) {
  if (handle_type->tp_init(self, positional, keywords) != 0) return -1;
  return guarded_status([&] {
    const gpucore_kernel kernel{open_id(self)};
    gpucore_kernel_info info{sizeof info};
    check(gpucore_kernel_get_info(kernel, &info));
    auto& roles = as_kernel(self).roles;
    while (roles.size() < info.parameter_count) roles.push_back(role_of(kernel, roles.size()));
  });
}

void destroy_kernel(PyObject* self) {
  std::destroy_at(&as_kernel(self).roles);
  handle_type->tp_dealloc(self);
}

PyObject* guarded_call(PyObject* self, PyObject* positional, PyObject* keywords) {
  return guarded([&] { call_kernel(self, items_of(positional), keywords); });
}

}  // namespace

const KernelObject& to_kernel(py::handle object) {
  // Kernel is the only subclass, and a search of the bases is a call into the interpreter.
  if (Py_TYPE(object.ptr())->tp_base != kernel_type && !PyObject_TypeCheck(object.ptr(), kernel_type))
    refuse("expected a Kernel, not %R", object.ptr());
  return as_kernel(object);
}

void bind_kernel(py::module_& module) {
  kernel_type = add_type(module, "gpucore._native.KernelBase", "What a launch needs of a Kernel.",
                         sizeof(KernelObject), Py_TPFLAGS_BASETYPE, handle_type,
                         {slot(Py_tp_new, new_kernel), slot(Py_tp_init, initialize_kernel),
                          slot(Py_tp_dealloc, destroy_kernel), slot(Py_tp_call, guarded_call)});
}

}  // namespace gpucore::python
