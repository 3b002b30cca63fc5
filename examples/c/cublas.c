/* Multiplies two matrices with cuBLAS, in gpucore's buffers and on gpucore's stream. */

#include <cublas_v2.h>
#include <gpucore/gpucore.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

enum { N = 128 };

static void check_cublas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fprintf(stderr, "cuBLAS: %s\n", cublasGetStatusString(status));
  exit(1);
}

/* gpucore cannot see what cuBLAS does with an address, so it is told that this stream uses the buffer. */
static float* lend(gpucore_buffer buffer, gpucore_stream stream) {
  gpucore_buffer_info info = {sizeof info};
  check(gpucore_stream_keep_alive(stream, buffer));
  check(gpucore_buffer_get_info(buffer, &info));
  return (float*)(uintptr_t)info.address;
}

int main(void) {
  count_gpus_or_skip();

  /* Column-major, and small whole numbers, so that the product is exact. */
  static float a[N][N], b[N][N], product[N][N];
  for (int column = 0; column < N; column++) {
    for (int row = 0; row < N; row++) {
      a[column][row] = (float)((row + 2 * column) % 7);
      b[column][row] = (float)((3 * row + column) % 5);
    }
  }

  gpucore_context context;
  gpucore_stream stream;
  gpucore_buffer device_a, device_b, device_product;
  check(gpucore_context_open(GPUCORE_DEFAULT_DEVICE, &context));
  check(gpucore_stream_create(context, NULL, &stream));
  check(gpucore_stream_allocate(stream, sizeof a, NULL, &device_a));
  check(gpucore_stream_allocate(stream, sizeof b, NULL, &device_b));
  check(gpucore_stream_allocate(stream, sizeof product, NULL, &device_product));
  check(gpucore_stream_upload(stream, device_a, 0, a, sizeof a, NULL));
  check(gpucore_stream_upload(stream, device_b, 0, b, sizeof b, NULL));

  /* Unlike gpucore, cuBLAS works on the thread's current device. */
  uint64_t native_stream;
  cublasHandle_t cublas;
  const float one = 1, zero = 0;
  check(gpucore_stream_get_native(stream, &native_stream));
  check(gpucore_thread_push_device(GPUCORE_DEFAULT_DEVICE));
  check_cublas(cublasCreate(&cublas));
  check_cublas(cublasSetStream(cublas, (cudaStream_t)(uintptr_t)native_stream));
  check_cublas(cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, lend(device_a, stream), N,
                           lend(device_b, stream), N, &zero, lend(device_product, stream), N));

  /* Both are safe while the product is still running, as they take their turn on its stream. */
  check(gpucore_buffer_release(device_a));
  check(gpucore_stream_download(stream, product, device_product, 0, sizeof product, NULL));

  check_cublas(cublasDestroy(cublas));
  check(gpucore_thread_pop_device());
  check(gpucore_buffer_release(device_b));
  check(gpucore_buffer_release(device_product));
  check(gpucore_stream_release(stream));
  check(gpucore_context_release(context));

  int wrong = 0;
  for (int column = 0; column < N; column++) {
    for (int row = 0; row < N; row++) {
      float sum = 0;
      for (int k = 0; k < N; k++) sum += a[k][row] * b[column][k];
      wrong += product[column][row] != sum;
    }
  }
  printf("cuBLAS multiplied two %d x %d matrices; %d elements are wrong\n", N, N, wrong);
  return wrong != 0;
}
