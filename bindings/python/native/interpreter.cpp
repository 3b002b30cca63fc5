#include "bindings/python/native/interpreter.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>
#include <utility>

namespace gpucore::python {
namespace {

constinit PackageName argument_error_type("gpucore._errors", "ArgumentError");
constinit PackageName make_error("gpucore._errors", "make_error");

// What a signal handler raised during a wait. It cannot stay set while ctypes returns from the call.
thread_local PyObject* interruption = nullptr;

// Token to callable. Never freed, as the callables hold memory that queued work may use during exit.
PyObject* pending_callbacks = nullptr;

PyObject* new_exception(const gpucore_error* error) {
  return PyObject_CallFunction(make_error.get().ptr(), "iyi", gpucore_error_kind(error),
                               gpucore_error_message(error), gpucore_error_driver_code(error));
}

int32_t run_signal_handlers(void*) {
  // Only the main thread has handlers to run, so the others need not queue for the GIL.
  if (syscall(SYS_gettid) != getpid()) return 0;
  const PyGILState_STATE gil = PyGILState_Ensure();
  const bool raised = PyErr_CheckSignals() != 0;
  if (raised) Py_XSETREF(interruption, py::error_already_set().value().inc_ref().ptr());
  PyGILState_Release(gil);
  return raised;
}

// References are counted by hand here: see park_if_ended.
template <class Invoke>
void run_pending(void* token, Invoke&& invoke) {
  CallbackGate::pass([&] {
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject* const callback = PyObject_CallMethod(pending_callbacks, "pop", "N", PyLong_FromVoidPtr(token));
    PyObject* const result = callback ? invoke(callback) : nullptr;
    if (!result) PyErr_WriteUnraisable(callback);
    Py_XDECREF(result);
    Py_XDECREF(callback);
    PyGILState_Release(gil);
  });
}

void run_stream_callback(void* token, const gpucore_error* error) {
  run_pending(token, [&](PyObject* callback) {
    return PyObject_CallFunction(callback, "(N)", error ? new_exception(error) : Py_NewRef(Py_None));
  });
}

}  // namespace

py::handle argument_error() { return argument_error_type.get(); }

void raise_error(gpucore_error* error) {
  const std::unique_ptr<gpucore_error, void (*)(gpucore_error*)> owned(error, gpucore_error_release);
  const py::object exception =
      own(interruption ? std::exchange(interruption, nullptr) : new_exception(error));
  PyErr_SetObject(py::type::handle_of(exception).ptr(), exception.ptr());
  throw py::error_already_set();
}

gpucore_wait_options wait_options(py::handle timeout) {
  gpucore_wait_options options{sizeof options, 0, run_signal_handlers, nullptr};
  if (timeout.is_none()) return options;
  const double nanoseconds = PyFloat_AsDouble(timeout.ptr()) * 1e9;
  if (!(nanoseconds >= 0)) {
    PyErr_Clear();
    refuse("timeout must be None or a number of seconds that is not negative, not %R", timeout.ptr());
  }
  constexpr double kForever = 1e18;
  if (nanoseconds < kForever) options.timeout_ns = static_cast<uint64_t>(std::max(nanoseconds, 1.0));
  return options;
}

void CallbackGate::close() {
  closed_ = true;
  // A callback that is running may finish, but one that is stuck must not keep the process from ending.
  const py::gil_scoped_release unlocked;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (inside_ > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void run_release_callback(void* token) { run_pending(token, PyObject_CallNoArgs); }

void bind_interpreter(py::module_& module) {
  make_error.get();  // Callbacks need it, and must not throw.
  pending_callbacks = py::dict().release().ptr();
  module.attr("pending_callbacks") = py::handle(pending_callbacks);
  module.attr("RELEASE_CALLBACK") = reinterpret_cast<uintptr_t>(run_release_callback);
  module.attr("STREAM_CALLBACK") = reinterpret_cast<uintptr_t>(run_stream_callback);
  module.def("raise_error", [](const py::int_& address) {
    raise_error(static_cast<gpucore_error*>(PyLong_AsVoidPtr(address.ptr())));
  });
  module.def("wait_options", [](py::handle timeout) {
    const gpucore_wait_options options = wait_options(timeout);
    return py::bytes(reinterpret_cast<const char*>(&options), sizeof options);
  });
  py::module_::import("atexit").attr("register")(py::cpp_function(CallbackGate::close));
}

}  // namespace gpucore::python
