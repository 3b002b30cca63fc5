/* Sums a vector over all GPUs with an NCCL all-reduce, in gpucore's buffers and on gpucore's streams.
 * Across machines only the communicators differ: each process makes its own with ncclCommInitRank. */

#include <gpucore/gpucore.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

enum { COUNT = 1 << 16, MAX_RANKS = 16 };

typedef struct {
  gpucore_context context;
  gpucore_stream stream;
  gpucore_buffer part, sum;
} Rank;

static int32_t values[COUNT];

static void check_nccl(ncclResult_t result) {
  if (result == ncclSuccess) return;
  fprintf(stderr, "NCCL: %s\n", ncclGetErrorString(result));
  exit(1);
}

/* gpucore cannot see what NCCL does with an address, so it is told that this stream uses the buffer. */
static void* lend(gpucore_buffer buffer, gpucore_stream stream) {
  gpucore_buffer_info info = {sizeof info};
  check(gpucore_stream_keep_alive(stream, buffer));
  check(gpucore_buffer_get_info(buffer, &info));
  return (void*)(uintptr_t)info.address;
}

static Rank open_rank(gpucore_device device) {
  Rank rank;
  for (int32_t i = 0; i < COUNT; i++) values[i] = i + device;
  check(gpucore_context_open(device, &rank.context));
  check(gpucore_stream_create(rank.context, NULL, &rank.stream));
  check(gpucore_stream_allocate(rank.stream, sizeof values, NULL, &rank.part));
  check(gpucore_stream_allocate(rank.stream, sizeof values, NULL, &rank.sum));
  check(gpucore_stream_upload(rank.stream, rank.part, 0, values, sizeof values, NULL));
  return rank;
}

static void close_rank(Rank rank) {
  check(gpucore_buffer_release(rank.part));
  check(gpucore_buffer_release(rank.sum));
  check(gpucore_stream_release(rank.stream));
  check(gpucore_context_release(rank.context));
}

int main(void) {
  int32_t size = count_gpus_or_skip();
  if (size > MAX_RANKS) size = MAX_RANKS;

  Rank ranks[MAX_RANKS];
  ncclComm_t communicators[MAX_RANKS];
  for (int32_t r = 0; r < size; r++) ranks[r] = open_rank(r);
  check_nccl(ncclCommInitAll(communicators, size, NULL));

  check_nccl(ncclGroupStart());
  for (int32_t r = 0; r < size; r++) {
    gpucore_stream stream = ranks[r].stream;
    uint64_t native;
    check(gpucore_stream_get_native(stream, &native));
    check_nccl(ncclAllReduce(lend(ranks[r].part, stream), lend(ranks[r].sum, stream), COUNT, ncclInt32,
                             ncclSum, communicators[r], (cudaStream_t)(uintptr_t)native));
  }
  check_nccl(ncclGroupEnd());

  int wrong = 0;
  for (int32_t r = 0; r < size; r++) {
    check(gpucore_stream_download(ranks[r].stream, values, ranks[r].sum, 0, sizeof values, NULL));
    for (int32_t i = 0; i < COUNT; i++) wrong += values[i] != size * i + size * (size - 1) / 2;
  }
  for (int32_t r = 0; r < size; r++) {
    check_nccl(ncclCommDestroy(communicators[r]));
    close_rank(ranks[r]);
  }
  printf("NCCL summed %d numbers over %d GPU(s); %d sums are wrong\n", COUNT, size, wrong);
  return wrong != 0;
}
