"""A product of halves by mma.sync on one thread of the CPU device, with and without the checks."""

from __future__ import annotations

from functools import partial

import numpy as np
import report

import gpucore

SIDE = 128 if report.SMALL else 512

# As such kernels are usually written: two stages of cp.async, ldmatrix, and 32 x 32 sums for each of 4 warps.
SOURCE = r"""
#include <cuda_fp16.h>
__device__ unsigned shared(const half* place) { return __cvta_generic_to_shared(place); }

extern "C" __global__ void product(float* c, const half* a, const half* b, int n) {
  __shared__ __align__(16) half left[2][64][40], right[2][32][72];
  const int lane = threadIdx.x % 32, top = threadIdx.x / 64 * 32, side = threadIdx.x / 32 % 2 * 32;
  const auto fetch = [&](int stage, int start) {
    for (int piece = threadIdx.x; piece < 256; piece += 128) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::
                   "r"(shared(&left[stage][piece / 4][piece % 4 * 8])),
                   "l"(a + (blockIdx.y * 64 + piece / 4) * n + start + piece % 4 * 8));
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::
                   "r"(shared(&right[stage][piece / 8][piece % 8 * 8])),
                   "l"(b + (start + piece / 8) * n + blockIdx.x * 64 + piece % 8 * 8));
    }
  };
  float sums[2][4][4] = {};
  fetch(0, 0);
  for (int start = 0, stage = 0; start < n; start += 32, stage ^= 1) {
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    if (start + 32 < n) fetch(stage ^ 1, start + 32);
    for (int k = 0; k < 32; k += 16) {
      unsigned x[2][4], y[2][4];
      for (int i = 0; i < 2; ++i) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x[i][0]), "=r"(x[i][1]), "=r"(x[i][2]), "=r"(x[i][3])
                     : "r"(shared(&left[stage][top + 16 * i + lane % 16][k + lane / 16 * 8])));
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(y[i][0]), "=r"(y[i][1]), "=r"(y[i][2]), "=r"(y[i][3])
                     : "r"(shared(&right[stage][k + lane % 16][side + 16 * i + lane / 16 * 8])));
      }
      for (int i = 0; i < 2; ++i) {
        for (int j = 0; j < 4; ++j) {
          float* const d = sums[i][j];
          asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
              "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
              : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
              : "r"(x[i][0]), "r"(x[i][1]), "r"(x[i][2]), "r"(x[i][3]),
                "r"(y[j / 2][j % 2 * 2]), "r"(y[j / 2][j % 2 * 2 + 1]));
        }
      }
    }
  }
  c += (blockIdx.y * 64 + top + lane / 4) * n + blockIdx.x * 64 + side + lane % 4 * 2;
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 4; ++j) {
      for (int e = 0; e < 4; ++e) c[(16 * i + e / 2 * 8) * n + 8 * j + e % 2] = sums[i][j][e];
    }
  }
}"""


def product() -> None:
    gpucore.override_setting("GPUCORE_CPU_THREADS", 1)
    context = gpucore.context("cpu")
    stream, kernel = context.stream(), context.compile(SOURCE).kernel("product")
    a, b = np.random.default_rng(0).integers(-4, 5, (2, SIDE, SIDE)).astype(np.float16)
    expected = np.einsum("ik,kj", a, b, dtype=np.float32)
    config = gpucore.LaunchConfig((SIDE // 64, SIDE // 64), 128)

    def turn(checks: str) -> report.Sample:
        gpucore.override_setting("GPUCORE_CHECK", checks)
        arrays = stream.zeros(expected.shape, np.float32), stream.upload(a), stream.upload(b)
        stream.synchronize()

        def launch() -> None:
            stream.launch(kernel, config, *arrays, SIDE)
            stream.synchronize()

        sample = report.watched(report.seconds, launch)
        report.check((stream.download(arrays[0]) == expected).all(), "the product")
        return sample

    contenders = {"gpucore": partial(turn, ""), "all checks": partial(turn, "all")}
    report.times("a 512³ product of halves by mma.sync on one core", "ms", report.interleave(contenders))


if __name__ == "__main__":
    report.run(product)
