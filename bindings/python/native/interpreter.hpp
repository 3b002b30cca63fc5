// The border between the interpreter and the library: errors, the GIL, waits and callbacks.
#pragma once

#include <gpucore/gpucore.h>
#include <pybind11/pybind11.h>
#include <unistd.h>

#include <atomic>

namespace gpucore::python {

namespace py = pybind11;

// Something defined in the package's Python half. It is imported at first need, as that half imports this
// module, and then kept for good.
class PackageName {
 public:
  constexpr PackageName(const char* module, const char* name) : module_(module), name_(name) {}

  py::handle get() {
    if (!found_) found_ = py::object(py::module_::import(module_).attr(name_)).release().ptr();
    return found_;
  }
  PyTypeObject* type() { return reinterpret_cast<PyTypeObject*>(get().ptr()); }

 private:
  const char* module_;
  const char* name_;
  PyObject* found_ = nullptr;
};

// Takes over the result of a C API call, which is null if that raised.
inline py::object own(PyObject* result) {
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

// Raise an exception of `type`, or an ArgumentError. The format is PyUnicode_FromFormat's.
template <class... Values>
[[noreturn, gnu::cold]] void raise(py::handle type, const char* format, Values... values) {
  PyErr_Format(type.ptr(), format, values...);
  throw py::error_already_set();
}
py::handle argument_error();
template <class... Values>
[[noreturn, gnu::cold]] void refuse(const char* format, Values... values) {
  raise(argument_error(), format, values...);
}

// Releases the error and raises it, or else the exception of the signal handler that ended a wait.
[[noreturn]] void raise_error(gpucore_error* error);
inline void check(gpucore_error* error) {
  if (error) raise_error(error);
}

// An interpreter that is shutting down ends any other thread that asks for the GIL, by unwinding its stack.
// Destructors would then touch objects without the GIL, so such a thread is parked until the process ends.
template <class Action>
void park_if_ended(Action&& action) {
  struct Guard {
    bool returned = false;
    ~Guard() {
      while (!returned) pause();
    }
  } guard;
  action();
  guard.returned = true;
}

// Makes a library call that may block, and raises its error.
template <class LibraryCall>
void call_without_gil(LibraryCall&& call) {
  PyThreadState* const thread = PyEval_SaveThread();
  gpucore_error* const error = call();
  park_if_ended([&] { PyEval_RestoreThread(thread); });
  check(error);
}

// A wait that Ctrl-C ends. `timeout` is in seconds, or None.
gpucore_wait_options wait_options(py::handle timeout);

// Lets the library's thread run code that may take the GIL, until the interpreter begins to shut down.
class CallbackGate {
 public:
  template <class Action>
  static void pass(Action&& action) {
    ++inside_;
    if (!closed_) park_if_ended(action);
    --inside_;
  }
  static void close();

 private:
  static inline std::atomic<bool> closed_ = false;
  static inline std::atomic<int> inside_ = 0;
};

// The gpucore_release_callback that calls, and forgets, the entry of `pending_callbacks` under this token.
void run_release_callback(void* token);

void bind_interpreter(py::module_& module);

}  // namespace gpucore::python
