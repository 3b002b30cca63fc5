// The part of XLA's foreign function interface that a handler of buffers and one array needs, declared from
// its specification.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpucore::xla {

struct Error;

enum class ErrorCode : int { invalid_argument = 3, resource_exhausted = 8, internal = 13 };
enum class ExtensionType : int { metadata = 1 };
enum class AttributeType : int { array = 1 };
enum class DataType : int { s64 = 5 };

constexpr uint32_t kCommandBufferCompatible = 1;

struct Extension {
  size_t struct_size;
  ExtensionType type;
  Extension* next;
};

struct Version {
  size_t struct_size;
  Extension* extensions;
  int major;
  int minor;
};

struct Metadata {
  size_t struct_size;
  Version version;
  uint32_t traits;
};

struct MetadataExtension {
  Extension base;
  Metadata* metadata;
};

struct CreateError {
  size_t struct_size;
  Extension* extensions;
  const char* message;
  ErrorCode code;
};

struct GetStream {
  size_t struct_size;
  Extension* extensions;
  void* context;
  void* stream;
};

// The table's start. What follows differs between versions.
struct Api {
  size_t struct_size;
  Extension* extensions;
  Version version;
  const void* internal;
  Error* (*create_error)(CreateError*);
  void* unused[3];
  Error* (*get_stream)(GetStream*);
};

struct Buffer {
  size_t struct_size;
  Extension* extensions;
  DataType dtype;
  void* data;
  int64_t rank;
  int64_t* shape;
};

struct Buffers {
  size_t struct_size;
  Extension* extensions;
  int64_t count;
  int* types;
  Buffer** all;
};

struct Array {
  DataType dtype;
  size_t size;
  void* data;
};

struct Attributes {
  size_t struct_size;
  Extension* extensions;
  int64_t count;
  AttributeType* types;
  void** names;
  void** all;
};

struct CallFrame {
  size_t struct_size;
  Extension* extensions;
  const Api* api;
  void* context;
  int stage;
  Buffers inputs;
  Buffers outputs;
  Attributes attributes;
};

}  // namespace gpucore::xla
