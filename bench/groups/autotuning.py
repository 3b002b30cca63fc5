"""gpucore.autotune beside Triton's autotuner, on saxpy and on a matrix product."""

from __future__ import annotations

import functools
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
import report
from contenders import has_gpu_peer
from report import SMALL, Sample, interleave, seconds, watched

import gpucore

SAXPY = """
extern "C" __global__ void saxpy(float* y, const float* x, float a, int n) {
  for (int k = 0; k < WORK; ++k) {
    const int i = (blockIdx.x * WORK + k) * THREADS + threadIdx.x;
    if (i < n) y[i] += a * x[i];
  }
}"""
# c = a * b, where the tiles divide the sides.
MATMUL = """
extern "C" __global__ void __launch_bounds__(16 * ROWS)
    matmul(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b,
           int m, int n, int k) {
  constexpr int kThreads = 16 * ROWS, kWidth = 16 * WORK_X, kHeight = ROWS * WORK_Y;
  __shared__ float a_tile[kHeight][16], b_tile[16][kWidth];
  const int thread = threadIdx.y * 16 + threadIdx.x, top = blockIdx.y * kHeight, left = blockIdx.x * kWidth;
  float sums[WORK_Y][WORK_X] = {};
  for (int start = 0; start < k; start += 16) {
    for (int i = thread; i < kHeight * 16; i += kThreads)
      a_tile[i / 16][i % 16] = a[(top + i / 16) * k + start + i % 16];
    for (int i = thread; i < 16 * kWidth; i += kThreads)
      b_tile[i / kWidth][i % kWidth] = b[(start + i / kWidth) * n + left + i % kWidth];
    __syncthreads();
#pragma unroll 4
    for (int i = 0; i < 16; ++i) {
      for (int y = 0; y < WORK_Y; ++y) {
        for (int x = 0; x < WORK_X; ++x)
          sums[y][x] += a_tile[threadIdx.y + y * ROWS][i] * b_tile[i][threadIdx.x + x * 16];
      }
    }
    __syncthreads();
  }
  for (int y = 0; y < WORK_Y; ++y) {
    for (int x = 0; x < WORK_X; ++x)
      c[(top + threadIdx.y + y * ROWS) * n + left + threadIdx.x + x * 16] = sums[y][x];
  }
}"""
SAXPY_VARIANTS = (
    {"THREADS": [32, 64], "WORK": [1]}
    if SMALL
    else {"THREADS": [32, 64, 128, 256, 512, 1024], "WORK": [1, 2, 4, 8]}
)
MATMUL_VARIANTS = (
    {"ROWS": [8], "WORK_X": [1, 2], "WORK_Y": [2]}
    if SMALL
    else {"ROWS": [8, 16], "WORK_X": [2, 4, 8], "WORK_Y": [1, 2, 4, 8]}
)
SHAPES = (
    [(16, 32, 16), (32, 32, 16)]
    if SMALL
    else [
        *[(256, 256, 1024), (512, 512, 512), (768, 768, 768), (1024, 1024, 1024), (2048, 2048, 512)],
        *[(128, 4096, 1024), (4096, 128, 1024), (512, 2048, 256), (1536, 384, 1536), (256, 1024, 4096)],
    ]
)
SMALL_N, LARGE_N = 256, 1 << (8 if SMALL else 22)
BATCH = 10 if SMALL else 200
TIMING = {"timing_seconds": 0.002} if SMALL else {}


def empty_folder() -> str:
    return tempfile.mkdtemp(dir=os.environ["GPUCORE_CACHE_DIR"])


def our_saxpy(variants: dict[str, list[int]], folder: str) -> gpucore.Autotuned:
    return gpucore.autotune(
        SAXPY,
        "saxpy",
        key="n",
        macros=variants,
        grid="ceil_div(n, THREADS * WORK)",
        block="THREADS",
        compiler=gpucore.create_compiler(folder),
        **TIMING,
    )


def triton_saxpy(variants: dict[str, list[int]]) -> Callable[[Any, Any, float, int], object]:
    """It has caches of its own, in memory and on disk, and restores y between trials as gpucore does."""
    import triton
    from autotuning_triton import saxpy

    os.environ["TRITON_CACHE_DIR"] = empty_folder()
    configs = [
        triton.Config({"BLOCK": threads * work}, num_warps=threads // 32)
        for threads, work in itertools.product(variants["THREADS"], variants["WORK"])
    ]
    kernel = triton.autotune(configs, key=["n"], restore_value=["y"])(triton.jit(saxpy))
    launchers: dict[int, Any] = {}

    def call(y: Any, x: Any, a: float, n: int) -> object:
        if n not in launchers:  # The grid is bound once, and divides with no call of triton.cdiv.
            launchers[n] = kernel[lambda meta: (-(-n // meta["BLOCK"]),)]
        return launchers[n](y, x, a, n)

    return call


class Vectors:
    """PyTorch's tensors where there is PyTorch, and else gpucore's arrays."""

    def __init__(self, count: int) -> None:
        self._stream = gpucore.context().default_stream
        if has_gpu_peer("torch"):
            import torch

            self.x, self.y = torch.ones(count, device="cuda"), torch.zeros(count, device="cuda")
        else:
            self.x, self.y = (self._stream.upload(np.full(count, value, np.float32)) for value in (1, 0))

    def first(self) -> float:
        """Waits for the work on y."""
        is_ours = isinstance(self.y, gpucore.Array)
        return float(self._stream.download(self.y[:1])[0] if is_ours else self.y[0])


def known_key() -> None:
    vectors, few = Vectors(SMALL_N), {"THREADS": [128, 256], "WORK": [1]}
    x, y = vectors.x, vectors.y
    tuned = our_saxpy(few, empty_folder())
    plain = gpucore.context().compile(SAXPY, macros={"THREADS": SMALL_N, "WORK": 1}).kernel("saxpy")
    calls = {
        "gpucore": lambda: tuned(y, x, 2.0, SMALL_N),
        "plain call": lambda: plain(1, SMALL_N, y, x, 2.0, SMALL_N),
    }
    if has_gpu_peer("triton"):
        theirs = triton_saxpy(few)
        calls["Triton"] = lambda: theirs(y, x, 2.0, SMALL_N)

    def batch(call: Callable[[], object]) -> None:
        for _ in range(BATCH):
            call()

    def turn(name: str) -> Sample:
        before = vectors.first()
        sample = watched(lambda: seconds(batch, calls[name]) / BATCH)
        report.check(vectors.first() == before + 2 * BATCH, "saxpy")
        return sample

    samples = interleave({name: functools.partial(turn, name) for name in calls}, 100)
    report.times("a call with a known key, host time", "µs", samples)
    pairs = zip(samples["gpucore"], samples["plain call"], strict=True)
    extra = [Sample(ours.value - plain.value) for ours, plain in pairs]
    report.counts("what that adds to a plain call", "µs", {"gpucore": report.middle(extra).value * 1e6})


def first_call() -> None:
    vectors = Vectors(LARGE_N)

    def turn(make: Callable[[], Callable[..., object]]) -> Sample:
        before = vectors.first()
        sample = watched(seconds, lambda: (make()(vectors.y, vectors.x, 2.0, LARGE_N), vectors.first()))
        report.check(vectors.first() == before + 2, "one saxpy")
        return sample

    # Both have started their compilers in known_key.
    makers = {"gpucore": lambda: our_saxpy(SAXPY_VARIANTS, empty_folder())}
    if has_gpu_peer("triton"):
        makers["Triton"] = lambda: triton_saxpy(SAXPY_VARIANTS)
    samples = interleave(
        {name: functools.partial(turn, make) for name, make in makers.items()}, 1, warm_up=False
    )
    report.times("the first call for 24 variants, from empty caches, once", "s", samples)


def call_once(folder: str) -> dict[str, int]:
    """What one call costs beyond its own launch."""
    stream, launches = gpucore.context().default_stream, gpucore.counters().launches
    x, y = (stream.upload(np.full(SMALL_N, value, np.float32)) for value in (1, 0))
    compiler = gpucore.create_compiler(folder)
    rules: dict[str, Any] = {"grid": "ceil_div(n, THREADS * WORK)", "block": "THREADS", **TIMING}
    gpucore.autotune(SAXPY, "saxpy", macros=SAXPY_VARIANTS, compiler=compiler, **rules)(y, x, 2.0, SMALL_N)
    report.check((stream.download(y) == 2).all(), "one saxpy")
    return {"trial launches": gpucore.counters().launches - launches - 1, "compiles": compiler.stats().misses}


def new_process() -> None:
    folder = empty_folder()
    report.check(all(call_once(folder).values()), "a first call that measures and compiles")
    printed = subprocess.run([sys.executable, __file__, folder], stdout=subprocess.PIPE, check=True).stdout
    report.counts("a new process with stored winners", "count", json.loads(printed))


def ten_shapes() -> None:
    """The exhaustive search is independent of the tuner: it times every variant with plain events."""
    ctx, generator = gpucore.context(), np.random.default_rng(0)
    stream = ctx.default_stream
    grid = ["n // (16 * WORK_X)", "m // (ROWS * WORK_Y)"]
    tuned = gpucore.autotune(
        MATMUL, "matmul", key=["m", "n", "k"], macros=MATMUL_VARIANTS, grid=grid, block=[16, "ROWS"], **TIMING
    )

    def milliseconds(variant: tuple[int, ...], args: tuple[Any, ...], launches: int) -> float:
        (rows, work_x, work_y), (m, n) = variant, args[3:5]
        config = gpucore.LaunchConfig((n // (16 * work_x), m // (rows * work_y)), (16, rows))
        kernel = variant_kernel(variant)
        stream.launch(kernel, config, *args)  # The device is busy before the clock starts.
        start = stream.record(timing=True)
        for _ in range(launches):
            stream.launch(kernel, config, *args)
        return float(start.elapsed_ms(stream.record(timing=True)) / launches)

    @functools.cache
    def variant_kernel(variant: tuple[int, ...]) -> gpucore.Kernel:
        return ctx.compile(MATMUL, macros=dict(zip(MATMUL_VARIANTS, variant, strict=True))).kernel("matmul")

    losses = []
    for m, n, k in SHAPES:
        a, b = generator.random((m, k), np.float32), generator.random((k, n), np.float32)
        args = (stream.zeros((m, n), np.float32), stream.upload(a), stream.upload(b), m, n, k)
        tuned(*args)
        report.check(np.allclose(stream.download(args[0][-2:]), a[-2:] @ b, rtol=1e-3), "the product")
        winner = tuple(tuned.winners[-1].values.values())
        rough = {each: milliseconds(each, args, 2) for each in itertools.product(*MATMUL_VARIANTS.values())}
        close = {winner, *(each for each, time in rough.items() if time < 1.25 * min(rough.values()))}
        timers = {
            str(each): functools.partial(milliseconds, each, args, 1 if SMALL else 10) for each in close
        }
        times = {name: float(np.median(each)) for name, each in interleave(timers, 5).items()}
        losses.append(100 * (times[str(winner)] / min(times.values()) - 1))
    report.counts(
        "the winners for ten shapes of a matrix product, the worst of them",
        "% slower than the best",
        {"gpucore": max(losses)},
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(call_once(sys.argv[1])))
        sys.exit()
    os.environ["CUDA_CACHE_DISABLE"] = "1"  # NVRTC would keep what it compiled in the driver's cache.
    with tempfile.TemporaryDirectory() as os.environ["GPUCORE_CACHE_DIR"]:
        report.run(known_key, new_process, ten_shapes, first_call)
