// What a kernel takes, as the compiler saw it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/compile/reflect/data_type.hpp"

namespace gpucore {

struct Parameter {
  enum class Form : uint8_t {
    unknown,  // Its type is not known, or only by name: size, alignment and offset are all that count.
    value,
    pointer,  // A reference too.
    strided,  // gpucore::Strided<T, Rank>: { T* data; long long shape[Rank]; long long strides[Rank]; }.
  };

  Form form = Form::unknown;

  // The value's type, or the pointee's. Untyped, of size 0, for void, functions and incomplete types. An enum
  // is its integer, a pointer is a uint64, and a CUDA vector is its scalar with several lanes. A pointer to
  // an array, as in `float (*)[3]`, also has lanes. One value therefore takes type.size * lanes bytes.
  ElementType type;
  uint32_t lanes = 1;
  uint32_t type_alignment = 1;  // Of all the lanes together: 16 for float4.
  bool is_const = false;        // Of the pointee.
  bool is_plain_char = false;   // `char`, which stands for int8 and uint8 alike.
  uint32_t rank = 0;            // Of a strided parameter.

  // The parameter's own place in the kernel's block of arguments.
  uint32_t size = 0;
  uint32_t alignment = 1;
  uint32_t offset = 0;

  std::string name;                    // Empty where it has none, or that is not known.
  const DataType* declared = nullptr;  // In the program's table. Null where only the above is known.
  bool is_restricted = false;          // It is known to be declared __restrict__.

  bool operator==(const Parameter&) const = default;
};

// Whether a kernel calls grid.sync(), which traps unless the launch is cooperative.
enum class GridSync : uint8_t { never, possible, certain };

struct KernelSignature {
  std::string name;    // As in the source: "saxpy", "blas::scale<float, 4>". Overloads share it.
  std::string symbol;  // As in the image.
  std::vector<Parameter> parameters;
  GridSync grid_sync = GridSync::never;  // Read from the image, and so not stored.

  // The types are those that a bare image's symbol spells. Launches that are not strict check only sizes.
  bool is_typed_by_symbol = false;

  bool operator==(const KernelSignature&) const = default;
};

// A parameter of this type, without a name or an offset. A type that is known only by its name, and is small
// enough to be an enum or a pointer, gives the form `unknown`.
Parameter parameter_of(const DataType& type);

// Gives a kernel's parameters these types. Its image has the last word on sizes and offsets: if the types do
// not suit those, it returns false and changes nothing.
bool declare_parameters(KernelSignature& kernel, const std::vector<const DataType*>& types);

// Whether a parameter's fields agree with each other, as they do in all that a compiler reports.
bool is_possible(const Parameter& parameter);

// Whether two lists have as many parameters, each of the same size.
bool have_same_sizes(const std::vector<Parameter>& some, const std::vector<Parameter>& others);

// As far as a launch can tell.
inline bool is_same_kernel(const KernelSignature& one, const KernelSignature& other) {
  return one.symbol == other.symbol && have_same_sizes(one.parameters, other.parameters);
}

// The type as the fields from `form` to `rank` tell it: "const float*", "8-byte struct", "8 bytes".
std::string flat_type_name(const Parameter& parameter);

// Writes the type alone: "Job", "const float*". Where none is declared, that is its flat name.
void append_text(std::string& out, const Parameter& parameter);

// "Job job, const float* x, int n".
std::string named_parameters(const KernelSignature& signature);

// Writes "step(Job job, const float* x, int n)".
void append_text(std::string& out, const KernelSignature& signature);

}  // namespace gpucore
