// DLPack's structs, declared from its specification. This holds no code of the core's, so bindings include it
// too.
#pragma once

#include <cstdint>

namespace gpucore::dlpack {

constexpr uint32_t kMajorVersion = 1;
// The minor versions that brought these in.
constexpr uint32_t kFloat8MinorVersion = 1;
constexpr uint32_t kExchangeMinorVersion = 3;

constexpr uint64_t kReadOnly = 1;
constexpr uint64_t kIsCopied = 2;

enum class DeviceType : int32_t { cpu = 1, cuda = 2, cuda_host = 3, cuda_managed = 13 };

enum class TypeCode : uint8_t {
  signed_integer = 0,
  unsigned_integer = 1,
  floating = 2,
  bfloat = 4,
  complex = 5,
  boolean = 6,
  float8_e3m4 = 7,
  float8_e8m0fnu = 14,  // The others lie between the two.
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

// What a Python type offers in the capsule `__dlpack_c_exchange_api__`. Each function returns 0, or else has
// set a Python exception; `allocate` calls `set_error` instead, and needs no GIL.
struct ExchangeTable {
  using SetError = void (*)(void* context, const char* kind, const char* message);

  uint32_t major;
  uint32_t minor;
  const ExchangeTable* older;
  int (*allocate)(Tensor* like, ManagedTensorVersioned** tensor, void* error_context, SetError set_error);
  int (*export_owned)(void* object, ManagedTensorVersioned** tensor);
  int (*import_owned)(ManagedTensorVersioned* tensor, void** object);
  int (*view)(void* object, Tensor* tensor);  // May be null.
  int (*current_stream)(DeviceType type, int32_t id, void** stream);
};

}  // namespace gpucore::dlpack
