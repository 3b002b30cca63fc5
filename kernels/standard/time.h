// NVRTC has the functions that device code may call built in.
#pragma once

namespace std {
using ::clock;
using ::clock_t;
}  // namespace std
