// NVRTC has size_t and ptrdiff_t built in.
#pragma once

typedef struct {
  alignas(16) long long __words[2];
} __gpucore_max_align;

#ifndef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#endif

namespace std {
using ::ptrdiff_t;
using ::size_t;
typedef decltype(nullptr) nullptr_t;
typedef __gpucore_max_align max_align_t;
#if __cplusplus >= 201703L
enum class byte : unsigned char {};
#endif
}  // namespace std
