#include "bindings/python/native/launch.hpp"

#include <vector>

#include "bindings/python/native/launch_config.hpp"
#include "bindings/python/native/operands.hpp"

namespace gpucore::python {
namespace {

struct KernelObject {
  HandleObject handle;
  bool needs_layouts;  // Seen to take whole arrays where it refuses buffers, as a gpucore::Strided does.
};

PyTypeObject* kernel_type = nullptr;

// The library checks a typed buffer faster than an array, and for a pointer the two mean the same.
// Returns whether any argument changed.
bool pass_dense_arrays_as_buffers(std::span<gpucore_arg> arguments) {
  bool changed = false;
  for (gpucore_arg& argument : arguments) {
    if (argument.kind != GPUCORE_ARG_ARRAY) continue;
    const auto& array = *static_cast<const gpucore_array*>(argument.data);
    if (array.buffer.id == 0 || dense_size(array) == 0) continue;
    // Field by field, as copying a struct that was just built stalls the CPU. `data` stays, for the way back.
    argument.kind = GPUCORE_ARG_BUFFER;
    argument.flags = array.flags;
    argument.type = array.type;
    argument.value = array.buffer.id;
    argument.offset = array.offset;
    changed = true;
  }
  return changed;
}

void pass_buffers_as_arrays(std::span<gpucore_arg> arguments) {
  for (gpucore_arg& argument : arguments) {
    if (argument.kind != GPUCORE_ARG_BUFFER) continue;
    argument = gpucore_arg_array(static_cast<const gpucore_array*>(argument.data));
  }
}

}  // namespace

void launch(py::handle self, const Call& call) {
  if (call.keywords || call.positional.size() < 2) {
    raise(PyExc_TypeError, "launch() takes a kernel, a LaunchConfig and the kernel's arguments, by position");
  }
  PyObject* const function = call.positional[0];
  if (!PyObject_TypeCheck(function, kernel_type)) refuse("expected a Kernel, not %R", function);
  const gpucore_stream stream{open_id(self)};
  const gpucore_kernel kernel{open_id(function)};
  const gpucore_launch_config& config = to_launch_config(call.positional[1]);
  const auto objects = call.positional.subspan(2);

  gpucore_arg few[16];
  std::vector<gpucore_arg> many(objects.size() > std::size(few) ? objects.size() : 0);
  const std::span arguments(many.empty() ? few : many.data(), objects.size());
  Operands operands(self);
  operands.convert_arguments(objects, arguments.data());

  bool& needs_layouts = reinterpret_cast<KernelObject*>(function)->needs_layouts;
  const bool shortened = !needs_layouts && pass_dense_arrays_as_buffers(arguments);
  bool retried = false;
  const auto queue = [&] {
    return gpucore_stream_launch(stream, kernel, &config, arguments.data(), arguments.size());
  };
  // The driver blocks while its queue of launches is full.
  call_without_gil([&] {
    gpucore_error* const error = queue();
    retried = error && shortened && gpucore_error_kind(error) == GPUCORE_ERROR_ARGUMENT;
    if (!retried) return error;
    // A refused launch has done nothing. The arrays either pass, or give a message with their shapes.
    gpucore_error_release(error);
    pass_buffers_as_arrays(arguments);
    return queue();
  });
  if (retried) needs_layouts = true;
  operands.finish();
}

void bind_kernel(py::module_& module) {
  kernel_type = add_type(module, "gpucore._native.KernelBase", "What a launch needs of a Kernel.",
                         sizeof(KernelObject), Py_TPFLAGS_BASETYPE, handle_type, {});
}

}  // namespace gpucore::python
