#include "bindings/python/native/interpreter.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>
#include <utility>

namespace gpucore::python {
namespace {

constinit ImportedName argument_error_type("gpucore._errors", "ArgumentError");
constinit ImportedName make_error("gpucore._errors", "make_error");
constinit ImportedName untraced_call("gpucore._frameworks", "untraced_call");
constinit ImportedName is_any_capturing("gpucore._frameworks", "is_any_capturing");

// What a signal handler raised during a wait. It cannot stay set while ctypes returns from the call.
thread_local PyObject* interruption = nullptr;

// Token to callable. Never freed, as the callables hold memory that queued work may use during exit.
PyObject* pending_callbacks = nullptr;

const char* exception_name(int32_t kind) {
  switch (kind) {
    case GPUCORE_ERROR_ARGUMENT:
    case GPUCORE_ERROR_HANDLE:  // Of the wrong kind: a closed one never reaches the library.
      return "ArgumentError";
    case GPUCORE_ERROR_COMPILE:
      return "CompileError";
    case GPUCORE_ERROR_OUT_OF_MEMORY:
      return "OutOfMemoryError";
    case GPUCORE_ERROR_DEVICE_FAULT:
      return "DeviceFaultError";
    case GPUCORE_ERROR_UNAVAILABLE:
      return "UnavailableError";
    case GPUCORE_ERROR_TIMEOUT:
      return "WaitTimeoutError";
    case GPUCORE_ERROR_IO:
      return "FileError";
    default:
      return "Error";
  }
}

PyObject* new_exception(const gpucore_error* error) {
  return PyObject_CallFunction(make_error.get().ptr(), "syi", exception_name(gpucore_error_kind(error)),
                               gpucore_error_message(error), gpucore_error_driver_code(error));
}

// A framework that cannot answer may be capturing.
int32_t ask_about_captures(void*) {
  bool capturing = false;
  CallbackGate::pass_with_gil([&] {
    PyObject* const answer = PyObject_CallNoArgs(is_any_capturing.get().ptr());
    if (!answer) PyErr_WriteUnraisable(is_any_capturing.get().ptr());
    capturing = answer != Py_False;
    Py_XDECREF(answer);
  });
  return capturing;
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

template <class Invoke>
void run_pending(void* token, Invoke&& invoke) {
  CallbackGate::pass_with_gil([&] {
    PyObject* const callback = PyObject_CallMethod(pending_callbacks, "pop", "N", PyLong_FromVoidPtr(token));
    PyObject* const result = callback ? invoke(callback) : nullptr;
    if (!result) PyErr_WriteUnraisable(callback);
    Py_XDECREF(result);
    Py_XDECREF(callback);
  });
}

void run_stream_callback(void* token, const gpucore_error* error) {
  run_pending(token, [&](PyObject* callback) {
    return PyObject_CallFunction(callback, "(N)", error ? new_exception(error) : Py_NewRef(Py_None));
  });
}

}  // namespace

PyObject* ImportedName::import() {
  const py::object getter = py::module_::import("operator").attr("attrgetter")(name_);
  return found_ = getter(py::module_::import(module_)).release().ptr();
}

py::object Remembered::ask(py::handle question) {
  constexpr Py_ssize_t kMostAnswers = 1024;
  PyErr_Clear();  // The question is new, or has no hash, as a list of fields has none.
  py::object answer = function_.get()(question);
  if (!answers_) answers_ = py::dict().release().ptr();
  if (PyDict_Size(answers_) >= kMostAnswers) PyDict_Clear(answers_);
  if (PyDict_SetItem(answers_, question.ptr(), answer.ptr()) != 0) PyErr_Clear();
  return answer;
}

py::object untraced_caller() { return untraced_call.get()(); }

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
  // Callbacks need these, and must not throw.
  make_error.get();
  is_any_capturing.get();
  module.def("watch_captures", [] { check(gpucore_capture_probe_set(ask_about_captures, nullptr)); });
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
