// NVRTC has the functions that device code may call built in.
#pragma once

#include <stddef.h>

namespace std {
using ::memcpy;
using ::memset;
}  // namespace std
