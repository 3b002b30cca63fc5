// c = a * b, for n x n matrices in row-major order. n is a multiple of the tile's sides and of DEPTH.
//
// A block of THREADS_X x THREADS_Y threads computes one tile of c, and each thread WORK_X x WORK_Y elements
// of it. The operands pass through shared memory, DEPTH columns of a and rows of b at a time.
constexpr int kThreads = THREADS_X * THREADS_Y;
constexpr int kTileWidth = THREADS_X * WORK_X;
constexpr int kTileHeight = THREADS_Y * WORK_Y;

extern "C" __global__ void __launch_bounds__(kThreads)
    matmul(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b, int n) {
  __shared__ float a_tile[kTileHeight][DEPTH];
  __shared__ float b_tile[DEPTH][kTileWidth];
  const int thread = threadIdx.y * THREADS_X + threadIdx.x;
  const int top = blockIdx.y * kTileHeight;
  const int left = blockIdx.x * kTileWidth;
  float sums[WORK_Y][WORK_X] = {};

  for (int start = 0; start < n; start += DEPTH) {
    for (int i = thread; i < kTileHeight * DEPTH; i += kThreads) {
      a_tile[i / DEPTH][i % DEPTH] = a[(top + i / DEPTH) * n + start + i % DEPTH];
    }
    for (int i = thread; i < DEPTH * kTileWidth; i += kThreads) {
      b_tile[i / kTileWidth][i % kTileWidth] = b[(start + i / kTileWidth) * n + left + i % kTileWidth];
    }
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < DEPTH; ++k) {
#pragma unroll
      for (int y = 0; y < WORK_Y; ++y) {
#pragma unroll
        for (int x = 0; x < WORK_X; ++x) {
          sums[y][x] += a_tile[threadIdx.y + y * THREADS_Y][k] * b_tile[k][threadIdx.x + x * THREADS_X];
        }
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int y = 0; y < WORK_Y; ++y) {
#pragma unroll
    for (int x = 0; x < WORK_X; ++x) {
      c[(top + threadIdx.y + y * THREADS_Y) * n + left + threadIdx.x + x * THREADS_X] = sums[y][x];
    }
  }
}

extern "C" __global__ void plain_matmul(float* c, const float* a, const float* b, int n) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}
