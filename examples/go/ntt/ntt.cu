// A radix-2 number-theoretic transform over the BabyBear field, for a batch of polynomials of 2^log_size
// coefficients that lie one after another. Each thread does one butterfly of a stage.
//
// twiddles[i] is root^i * 2^32 for i < 2^log_size / 2. With that factor, a Montgomery product of a plain
// element and a twiddle is a plain element, so the data need no conversion.

#include <cstdint>

constexpr uint32_t kModulus = 15 * (1u << 27) + 1;
constexpr uint32_t kModulusInverse = 2 - kModulus;  // Modulo 2^32.
static_assert(kModulus * kModulusInverse == 1);

// From [0, 2 * kModulus). A subtraction that wraps gives the larger number.
__device__ uint32_t reduce(uint32_t x) { return min(x, x - kModulus); }

__device__ uint32_t montgomery_product(uint32_t a, uint32_t b) {
  const uint32_t quotient = a * b * kModulusInverse;
  return reduce(__umulhi(a, b) - __umulhi(quotient, kModulus) + kModulus);
}

__device__ void butterfly(uint32_t* values, const uint32_t* twiddles, uint32_t index, int stage,
                          int log_size) {
  const uint32_t half = 1u << stage;
  const uint32_t position = index & (half - 1);
  uint32_t* pair = values + 2 * index - position;
  const uint32_t even = pair[0];
  const uint32_t odd = montgomery_product(pair[half], twiddles[position << (log_size - 1 - stage)]);
  pair[0] = reduce(even + odd);
  pair[half] = reduce(even - odd + kModulus);
}

// Gathers a tile of 2^stages elements in bit-reversed order, and runs the stages that stay within it in
// shared memory. The grid is (tiles of a polynomial, polynomials).
__global__ void first_stages(uint32_t* out, const uint32_t* in, const uint32_t* twiddles, int stages,
                             int log_size) {
  extern __shared__ uint32_t tile[];
  const size_t polynomial = size_t{blockIdx.y} << log_size;
  const uint32_t first = blockIdx.x << stages;

  for (uint32_t i = threadIdx.x; i < 2 * blockDim.x; i += blockDim.x) {
    tile[i] = in[polynomial + (__brev(first + i) >> (32 - log_size))];
  }
  __syncthreads();
  for (int stage = 0; stage < stages; ++stage) {
    butterfly(tile, twiddles, threadIdx.x, stage, log_size);
    __syncthreads();
  }
  for (uint32_t i = threadIdx.x; i < 2 * blockDim.x; i += blockDim.x) out[polynomial + first + i] = tile[i];
}

// Runs one of the remaining stages in place, on the same grid.
__global__ void later_stage(uint32_t* values, const uint32_t* twiddles, int stage, int log_size) {
  const size_t polynomial = size_t{blockIdx.y} << log_size;
  butterfly(values + polynomial, twiddles, blockIdx.x * blockDim.x + threadIdx.x, stage, log_size);
}
