#include "bindings/python/native/dlpack.hpp"

#include <memory>
#include <utility>

#include "bindings/python/native/array.hpp"

namespace gpucore::python {
namespace {

constinit PackageName dtype_of_element("gpucore._dtypes", "dtype_of");

struct Tensor {
  uint64_t opaque[6];  // A DLTensor.
};

struct Unversioned {  // A DLManagedTensor.
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";
  static constexpr uint32_t kLibraryFlags = GPUCORE_DLPACK_UNVERSIONED;

  Tensor tensor;
  void* manager;
  void (*deleter)(Unversioned*);
};

struct Versioned {  // A DLManagedTensorVersioned.
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";
  static constexpr uint32_t kLibraryFlags = 0;
  static constexpr uint64_t kIsCopied = 2;

  uint32_t major;
  uint32_t minor;
  void* manager;
  void (*deleter)(Versioned*);
  uint64_t flags;
  Tensor tensor;
};

// A consumer renames the capsule when it takes the tensor over. This may run while an exception is set.
template <class Managed>
void destroy_capsule(PyObject* capsule) {
  if (!PyCapsule_IsValid(capsule, Managed::kName)) return;
  auto* const managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName));
  managed->deleter(managed);
}

template <class Managed>
py::object export_as(py::handle array, uint64_t consumer, bool copied) {
  open_id(array);
  void* tensor = nullptr;
  call_without_gil([&] {
    return gpucore_array_to_dlpack(&as_array(array).layout, consumer, Managed::kLibraryFlags, &tensor);
  });
  auto* const managed = static_cast<Managed*>(tensor);
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (copied) managed->flags |= Versioned::kIsCopied;
  }
  PyObject* const capsule = PyCapsule_New(managed, Managed::kName, destroy_capsule<Managed>);
  if (!capsule) managed->deleter(managed);
  return own(capsule);
}

py::object export_capsule(py::handle array, py::handle consumer, bool versioned, bool copied) {
  const uint64_t stream = to_unsigned(consumer, "the consumer's stream");
  return versioned ? export_as<Versioned>(array, stream, copied)
                   : export_as<Unversioned>(array, stream, copied);
}

// The library runs a deleter on a thread of its own, and a producer's may take the GIL. So the library gets
// a stand-in, whose deleter passes the gate.
template <class Managed>
void delete_stand_in(Managed* stand_in) {
  auto* const original = static_cast<Managed*>(std::unique_ptr<Managed>(stand_in)->manager);
  if (original->deleter) CallbackGate::pass([&] { original->deleter(original); });
}

template <class Managed>
py::object import_as(py::handle context, py::handle capsule) {
  py::object array = new_array(Py_None);
  py::object buffer = new_handle(gpucore_buffer_release);
  ArrayObject& fields = as_array(array);

  // The GIL is held from here to the renaming, so that two threads cannot both take the tensor.
  auto* const original = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  if (!original) throw py::error_already_set();
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (original->major != 1)
      refuse("the tensor is of DLPack %u, and gpucore reads DLPack 1", original->major);
  }
  auto stand_in = std::make_unique<Managed>(*original);
  stand_in->manager = original;
  stand_in->deleter = delete_stand_in<Managed>;
  check(
      gpucore_array_from_dlpack({open_id(context)}, stand_in.get(), Managed::kLibraryFlags, &fields.layout));
  std::ignore = stand_in.release();
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);

  as_handle(buffer).id = fields.layout.buffer.id;
  attach_buffer(array, std::move(buffer));
  const gpucore_type type = fields.layout.type;
  Py_SETREF(fields.dtype, dtype_of_element.get()(type.kind, type.size).release().ptr());
  return array;
}

py::object import_capsule(py::handle context, py::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), Versioned::kName)) return import_as<Versioned>(context, capsule);
  if (PyCapsule_IsValid(capsule.ptr(), Unversioned::kName)) return import_as<Unversioned>(context, capsule);
  refuse("%R holds no DLPack tensor; a capsule can be consumed only once", capsule.ptr());
}

}  // namespace

void bind_dlpack(py::module_& module) {
  module.def("export_capsule", export_capsule);
  module.def("import_capsule", import_capsule);
  module.def("is_capsule", [](py::handle object) { return PyCapsule_CheckExact(object.ptr()) != 0; });
}

}  // namespace gpucore::python
