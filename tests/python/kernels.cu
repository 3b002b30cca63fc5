// The kernels that the Python tests share. They are compiled once, as one module.

struct Particle {
  float position[3];
  int id;
  double mass;
};

__device__ int counter;
__constant__ float weights[4];

__device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// Holds up its stream until *open is set, and at most for that long, so that no test can hang.
extern "C" __global__ void stall(const volatile int* open, unsigned milliseconds) {
  const unsigned long long end = nanoseconds() + milliseconds * 1000000ull;
  while (!(open && *open) && nanoseconds() < end) __nanosleep(200000);
}

extern "C" __global__ void saxpy(float* y, const float* x, float a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

extern "C" __global__ void set_all(float* y, float value, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = value;
}

extern "C" __global__ void echo_float(float* out, float value) { *out = value; }
extern "C" __global__ void echo_double(double* out, double value) { *out = value; }
extern "C" __global__ void echo_int(int* out, int value) { *out = value; }
extern "C" __global__ void echo_unsigned(unsigned* out, unsigned value) { *out = value; }
extern "C" __global__ void echo_wide(unsigned long long* out, unsigned long long value) { *out = value; }
extern "C" __global__ void echo_bool(bool* out, bool value) { *out = value; }
extern "C" __global__ void echo_particle(Particle* out, char pad, Particle value) { *out = value; }
extern "C" __global__ void echo_address(unsigned long long* out, const void* address) {
  *out = reinterpret_cast<unsigned long long>(address);
}

extern "C" __global__ void sum_many(int* out, int a, int b, int c, int d, int e, int f, int g, int h, int i,
                                    int j, int k, int l, int m, int n, int o, int p, int q) {
  *out = a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p + 100 * q;
}

extern "C" __global__ void report_shape(unsigned* out) {
  const unsigned shape[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
  for (int i = 0; i < 6; ++i) out[i] = shape[i];
}

extern "C" __global__ void use_shared(int* out, int last) {
  __shared__ volatile char fixed[2048];
  extern __shared__ volatile char dynamic[];
  fixed[last % 2048] = 3;
  dynamic[last] = 4;
  *out = fixed[last % 2048] + dynamic[last];
}

extern "C" __global__ void weigh(float* out) { *out = weights[0] + weights[3] * ++counter; }
