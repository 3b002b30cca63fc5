/* Counts the bytes of a file on the device, and prints their entropy. Usage: entropy FILE */

#include <gpucore/gpucore.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "check.h"

/* The file goes through in pieces, so it may be larger than either memory. */
enum { PIECE_BYTES = 256 << 20 };

static void exit_with_errno(const char* subject) {
  perror(subject);
  exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double entropy(const uint64_t counts[256], uint64_t size) {
  double bits = 0;
  for (int byte = 0; byte < 256; byte++) {
    if (counts[byte] == 0) continue;
    double share = (double)counts[byte] / (double)size;
    bits -= share * log2(share);
  }
  return bits;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: entropy FILE\n");
    return 2;
  }
  FILE* file = fopen(argv[1], "rb");
  if (!file) exit_with_errno(argv[1]);
  void* piece = malloc(PIECE_BYTES);
  if (!piece) exit_with_errno("entropy");

  gpucore_context context;
  gpucore_stream stream;
  gpucore_module module;
  gpucore_kernel kernel;
  gpucore_device_info device = {sizeof device};
  check(gpucore_context_open(GPUCORE_DEFAULT_DEVICE, &context));
  check(gpucore_device_get_info(GPUCORE_DEFAULT_DEVICE, &device));
  check(gpucore_context_get_default_stream(context, &stream));
  check(gpucore_module_compile_file(context, EXAMPLES_DIR "/byte_histogram.cu", NULL, &module));
  check(gpucore_module_get_kernel(module, "byte_histogram", &kernel));

  uint64_t counts[256];
  gpucore_buffer device_counts;
  gpucore_allocate_options zeroed = {sizeof zeroed, GPUCORE_MEMORY_ZEROED};
  check(gpucore_stream_allocate(stream, sizeof counts, &zeroed, &device_counts));
  gpucore_launch_config config = {sizeof config, .grid = {8 * (uint64_t)device.sm_count}, .block = {256}};

  uint64_t size = 0;
  double seconds = 0;
  while (!feof(file)) {
    size_t length = fread(piece, 1, PIECE_BYTES, file);
    if (ferror(file)) exit_with_errno(argv[1]);
    double start = now();
    gpucore_buffer data;
    check(gpucore_stream_allocate(stream, length, NULL, &data));
    check(gpucore_stream_upload(stream, data, 0, piece, length, NULL));
    gpucore_arg args[] = {gpucore_arg_buffer(device_counts), gpucore_arg_buffer(data),
                          gpucore_arg_uint(length)};
    check(gpucore_stream_launch(stream, kernel, &config, args, 3));
    check(gpucore_buffer_release(data)); /* Safe at once: the memory outlives the launch. */
    check(gpucore_stream_synchronize(stream, NULL));
    seconds += now() - start;
    size += length;
  }
  check(gpucore_stream_download(stream, counts, device_counts, 0, sizeof counts, NULL));

  printf("device:  %s\n", device.name);
  printf("size:    %" PRIu64 " bytes\n", size);
  printf("entropy: %.4f bits per byte\n", entropy(counts, size));
  printf("rate:    %.3f GB/s\n", (double)size / seconds / 1e9);

  check(gpucore_buffer_release(device_counts));
  check(gpucore_kernel_release(kernel));
  check(gpucore_module_release(module));
  check(gpucore_stream_release(stream));
  check(gpucore_context_release(context));
  free(piece);
  fclose(file);
  return 0;
}
