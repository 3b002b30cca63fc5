// The kernels that most tests launch.

#include <cstdint>
#include <gpucore/strided.cuh>

struct Particle {
  double mass;
  float position[3];
  int32_t id;
};

struct Pair {
  int16_t low, high;
};

__device__ int total;
__constant__ float weights[4];

extern "C" __global__ void saxpy(float* y, const float* x, float a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

extern "C" __global__ void add(uint32_t* values, uint32_t amount, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] += amount;
}

extern "C" __global__ void numbers(double* out, int i, unsigned u, float f, int8_t small, uint64_t wide,
                                   bool flag) {
  const double values[] = {double(i), double(u), f, double(small), double(wide), double(flag)};
  for (int k = 0; k < 6; ++k) out[k] = values[k];
}

extern "C" __global__ void by_value(Particle* out, Pair pair, Particle particle, float4 shift) {
  particle.id += pair.low - pair.high;
  particle.position[0] += shift.x;
  particle.position[2] += shift.w;
  *out = particle;
}

extern "C" __global__ void twenty(int* out, int a, int b, int c, int d, int e, int f, int g, int h, int i,
                                  int j, int k, int l, int m, int n, int o, int p, int q, int r, int s) {
  *out = a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p + q + r + 1000 * s;
}

extern "C" __global__ void is_null(bool* out, const void* pointer) { *out = pointer == nullptr; }

extern "C" __global__ void number_elements(gpucore::Strided<int32_t, 2> array) {
  if (threadIdx.x < array.size()) array[threadIdx.x] = threadIdx.x;
}

extern "C" __global__ void weigh() { total = weights[0] + 10 * weights[3]; }

extern "C" __global__ void count_threads(uint32_t* count) { atomicAdd(count, 1); }

// Uses 2 KiB of static shared memory, and the last byte of its dynamic shared memory.
extern "C" __global__ void use_shared(uint32_t* out, uint32_t dynamic_bytes) {
  __shared__ volatile uint32_t fixed[512];
  extern __shared__ volatile uint8_t dynamic[];
  fixed[dynamic_bytes % 512] = dynamic_bytes;
  dynamic[dynamic_bytes - 1] = 1;
  *out = fixed[(dynamic_bytes + threadIdx.x) % 512] + dynamic[dynamic_bytes - 1];
}

__device__ uint64_t nanoseconds() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// Holds up its stream until the host sets gate[0]. It gives up in the end, and says so in gate[1].
extern "C" __global__ void wait_for_gate(volatile int32_t* gate, uint64_t patience_ns) {
  const uint64_t start = nanoseconds();
  while (gate[0] == 0) {
    if (nanoseconds() - start > patience_ns) {
      gate[1] = 1;
      return;
    }
    __nanosleep(100000);
  }
}
