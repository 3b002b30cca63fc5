// The real one is all host functions. Files include it out of habit, or for these.
#pragma once

#define CUDA_VERSION CUDART_VERSION
#define CU_TENSOR_MAP_NUM_QWORDS 16

typedef unsigned long long CUdeviceptr;
typedef struct CUtensorMap_st {
  alignas(__CUDACC_VER_MAJOR__ >= 13 ? 128 : 64) unsigned long long opaque[CU_TENSOR_MAP_NUM_QWORDS];
} CUtensorMap;
