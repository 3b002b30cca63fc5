// gpucore._native: what ctypes cannot do fast or safely. Like the rest of the package it sees only the
// public header.
#include "bindings/python/native/array.hpp"
#include "bindings/python/native/dlpack.hpp"
#include "bindings/python/native/handle.hpp"
#include "bindings/python/native/host_array.hpp"
#include "bindings/python/native/launch.hpp"
#include "bindings/python/native/launch_config.hpp"
#include "bindings/python/native/operands.hpp"
#include "bindings/python/native/stream.hpp"

PYBIND11_MODULE(_native, module) {
  using namespace gpucore::python;
  bind_interpreter(module);
  bind_handle(module);
  bind_array(module);
  bind_host_array(module);
  bind_kernel(module);
  bind_launch_config(module);
  bind_operands(module);
  bind_stream(module);
  bind_dlpack(module);
}
