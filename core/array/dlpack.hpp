// DLPack 1.x: its structs, declared from the specification, and conversion to and from layouts.
#pragma once

#include <cstdint>

#include "core/array/layout.hpp"

namespace gpucore::dlpack {

constexpr uint32_t kMajorVersion = 1;
constexpr uint32_t kMinorVersion = 0;  // The oldest that has all that is exported.
constexpr uint64_t kReadOnly = 1;

enum class DeviceType : int32_t { cpu = 1, cuda = 2, cuda_host = 3, cuda_managed = 13 };

enum class TypeCode : uint8_t {
  signed_integer = 0,
  unsigned_integer = 1,
  floating = 2,
  bfloat = 4,
  complex = 5,
  boolean = 6,
  float8_e3m4 = 7,
  float8_e4m3,
  float8_e4m3b11fnuz,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e8m0fnu,
};

struct Device {
  DeviceType type;
  int32_t id;
};

struct DataType {
  TypeCode code;
  uint8_t bits;
  uint16_t lanes;
};

struct Tensor {
  void* data;
  Device device;
  int32_t ndim;
  DataType dtype;
  int64_t* shape;
  int64_t* strides;  // In elements. Null stands for C order.
  uint64_t byte_offset;
};

struct ManagedTensor {
  Tensor tensor;
  void* manager;
  void (*deleter)(ManagedTensor* self);
};

struct ManagedTensorVersioned {
  uint32_t major;
  uint32_t minor;
  void* manager;
  void (*deleter)(ManagedTensorVersioned* self);
  uint64_t flags;
  Tensor tensor;
};

// The layout of a foreign tensor, checked. A vector type becomes a struct of its size.
Layout layout_of(const Tensor& tensor);

// Describes a layout in the tensor's rank, type, shape and strides; the last two point at room for `rank`
// entries. Refuses what DLPack cannot say, and negative strides, which its consumers do not all survive.
void describe(const Layout& layout, Tensor& tensor);

}  // namespace gpucore::dlpack
