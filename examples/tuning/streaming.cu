// y = a * x + y, with UNROLL loads of 16 bytes in flight for each thread and array. n is a multiple of 4.
extern "C" __global__ void saxpy(float* __restrict__ y, const float* __restrict__ x, float a, int n) {
  const int first = blockIdx.x * blockDim.x * UNROLL + threadIdx.x;
  float4 xs[UNROLL];
  float4 ys[UNROLL];
#pragma unroll
  for (int k = 0; k < UNROLL; ++k) {
    const int i = first + k * blockDim.x;
    if (i >= n / 4) break;
    xs[k] = reinterpret_cast<const float4*>(x)[i];
    ys[k] = reinterpret_cast<const float4*>(y)[i];
  }
#pragma unroll
  for (int k = 0; k < UNROLL; ++k) {
    const int i = first + k * blockDim.x;
    if (i >= n / 4) break;
    reinterpret_cast<float4*>(y)[i] = make_float4(a * xs[k].x + ys[k].x, a * xs[k].y + ys[k].y,
                                                  a * xs[k].z + ys[k].z, a * xs[k].w + ys[k].w);
  }
}

extern "C" __global__ void plain_saxpy(float* y, const float* x, float a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
