#include <cuda_fp16.h>

// The half makes this need CUDA's headers as well as NVRTC.
extern "C" __global__ void saxpy(float* y, const float* x, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += __half2float(__float2half(a)) * x[i];
}
