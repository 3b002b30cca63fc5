// The native half of gpucore.Kernel: what a launch needs to know of it.
#pragma once

#include <vector>

#include "bindings/python/native/handle.hpp"

namespace gpucore::python {

struct KernelObject {
  // What a parameter does with a tensor. An untyped one counts as writing.
  enum class Role : uint8_t { takes_value, reads, writes };

  Role role(size_t index) const { return index < roles.size() ? roles[index] : Role::reads; }

  HandleObject handle;
  std::vector<Role> roles;
};

// Refuses any other object.
const KernelObject& to_kernel(py::handle object);

void bind_kernel(py::module_& module);

}  // namespace gpucore::python
