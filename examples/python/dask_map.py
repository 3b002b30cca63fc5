"""Maps a kernel over the chunks of a Dask array, on the workers of a cluster.

    python dask_map.py [SCHEDULER]

With no scheduler's address it starts two local workers. The kernel is compiled here, once, and travels in a
pickle, so workers need no compiler. Each uses its own default device: give it one with GPUCORE_DEVICE or
CUDA_VISIBLE_DEVICES.
"""

import sys

import dask.array
import numpy as np
from distributed import Client

import gpucore

SOURCE = """
__global__ void collatz_steps(int* steps, const long long* starts, size_t n) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int count = 0;
  for (long long x = starts[i]; x != 1; ++count) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
  steps[i] = count;
}
"""
LIMIT = 10_000


def run_on_chunk(starts: np.ndarray, kernel: gpucore.Kernel) -> np.ndarray:
    stream = gpucore.context().stream()
    steps = stream.empty(starts.shape, np.int32)
    stream.launch(
        kernel, gpucore.LaunchConfig.for_elements(starts.size), steps, stream.upload(starts), starts.size
    )
    return stream.download(steps)


def main(scheduler: str | None = None) -> None:
    kernel = gpucore.context().compile(SOURCE).kernel("collatz_steps")
    with (
        Client(scheduler) if scheduler else Client(n_workers=2, threads_per_worker=1, dashboard_address=None)
    ):
        starts = dask.array.arange(1, LIMIT, dtype=np.int64, chunks=1000)
        steps = starts.map_blocks(run_on_chunk, kernel, meta=np.empty(0, np.int32)).compute()
    print(f"below {LIMIT}, {steps.argmax() + 1} takes the most steps to reach 1: {steps.max()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
