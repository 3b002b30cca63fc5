// Kernels in the forms that the frameworks' adapters tell apart.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <gpucore/strided.cuh>

__device__ size_t position() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class T>
__global__ void scale(T* y, const T* x, double a, size_t n) {
  if (const size_t i = position(); i < n) y[i] = T(double(x[i]) * a);
}

template <class T>
__global__ void product(T* y, const T* a, const T* b, size_t n) {
  if (const size_t i = position(); i < n) y[i] = T(double(a[i]) * double(b[i]));
}

template <class T>
__global__ void product_backward(T* d_a, T* d_b, const T* d_y, const T* a, const T* b, size_t n) {
  if (const size_t i = position(); i < n) {
    d_a[i] = T(double(d_y[i]) * double(b[i]));
    d_b[i] = T(double(d_y[i]) * double(a[i]));
  }
}

__global__ void first_factor_backward(double* d_a, const double* d_y, const double*, const double* b,
                                      size_t n) {
  if (const size_t i = position(); i < n) d_a[i] = d_y[i] * b[i];
}

// The outputs come last, one has no gradient, and the backward kernel reads the other.
__global__ void exponential(const double* x, int n, double* y, int* is_large) {
  if (const int i = position(); i < n) y[i] = exp(x[i]), is_large[i] = x[i] > 0;
}

__global__ void exponential_backward(double* d_x, const double* d_y, const double*, int n, const double* y,
                                     const int*) {
  if (const int i = position(); i < n) d_x[i] = d_y[i] * y[i];
}

__global__ void sum_rows(float* sums, const float* x, int columns) {
  atomicAdd(&sums[blockIdx.x], x[blockIdx.x * columns + threadIdx.x]);
}

__global__ void add_if_given(float* y, const float* x, bool negate) {
  y[position()] += (negate ? -1 : 1) * (x ? x[position()] : 100);
}

__global__ void gather(float* y, gpucore::Strided<const float, 2> x) { y[position()] = x[position()]; }
__global__ void bump(gpucore::Strided<float, 2> x) { x[position()] += 1; }

struct Line {
  float slope;
  int offset;
};
__global__ void follow_line(float* y, Line line) { y[position()] = line.slope * position() + line.offset; }

__global__ void reverse(float* y, const float* x) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  y[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

__global__ void conjugate(float2* y, const float2* x) { y[position()] = {x[position()].x, -x[position()].y}; }
__global__ void widen(float* y, const __nv_fp8_e4m3* x) { y[position()] = float(x[position()]); }
