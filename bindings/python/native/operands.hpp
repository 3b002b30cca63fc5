// Python objects as the arrays and kernel arguments of one library call.
#pragma once

#include <forward_list>
#include <span>
#include <vector>

#include "bindings/python/native/array.hpp"

namespace gpucore::python {

struct Operand {
  const gpucore_array* layout;
  py::handle dtype;
};

// Gpucore's and NumPy's arrays and scalars are converted here. All else goes to a Loan, from _sharing.py,
// which turns it into one of those and keeps order with the library that it came from.
// Results are valid while this and the objects given to it live.
class Operands {
 public:
  // `borrower._loan()` makes the Loan, if one is needed.
  explicit Operands(py::handle borrower) : borrower_(borrower) {}

  // A source may also be a list or a number, which becomes a temporary array. A destination may not.
  Operand source(py::handle object) { return describe(object, "source"); }
  Operand destination(py::handle object);
  void convert_arguments(std::span<PyObject* const> objects, gpucore_arg* arguments);

  // Holds a reference that another thread could otherwise drop while the GIL is released.
  py::handle keep(py::object object) { return kept_.emplace_back(std::move(object)); }

  // Called once the work is queued.
  void finish() {
    if (loan_) loan_.attr("finish")();
  }

 private:
  Operand describe(py::handle object, const char* loan_method);
  gpucore_arg argument(py::handle object, size_t position);
  gpucore_arg uncommon_argument(py::handle object, size_t position);
  py::handle loan();

  py::handle borrower_;
  py::object loan_;
  std::vector<py::object> kept_;
  bool has_host_layout_ = false;
  gpucore_array first_host_layout_;  // Most calls have at most one, and then allocate nothing.
  std::forward_list<gpucore_array> more_host_layouts_;
};

void bind_operands(py::module_& module);

}  // namespace gpucore::python
