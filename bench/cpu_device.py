"""The CPU device's interpreter, with its checks on: speed, scaling over cores, and memory.

GPUCORE_BENCH_BASELINE may name the libgpucore.so of another build, to compare the speed with. The targets of
those rows are set against version 1.0.0 (commit 1477882).
"""

from __future__ import annotations

import ctypes
import importlib.util
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import report
from contenders import SAXPY, NativeLibrary
from cpu_kernels import Build, jobs
from report import Bound, ratio, seconds

import gpucore

ELEMENTS = 1 << (16 if report.SMALL else 23)
SIMULATED_ELEMENTS = 1 << (8 if report.SMALL else 12)
REPEATS = 1 if report.SMALL else 7
BLOCK = 256
MIB = 1 << 20
BASELINE = os.environ.get("GPUCORE_BENCH_BASELINE")

# The jobs of cpu_kernels.py, and how many times the baseline's speed each should reach.
KERNELS = {
    "product": ("a tiled matrix product", 2.5),
    "halves": ("half arithmetic", 2),
    "saxpy": ("consecutive loads and stores", 1),
    "reduce": ("a shared-memory reduction", 1),
    "gather": ("scattered loads", 1),
    "histogram": ("atomic additions", 1),
    "collatz": ("a divergent loop", 1),
}

REDUCE = """extern "C" __global__ void reduce(float* sums, const float* x) {
  __shared__ float part[256];
  part[threadIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
  for (int step = 128; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = part[0];
}
"""


class Interpreter:
    """Each timing checks its result, and gives seconds for one element."""

    def __init__(self) -> None:
        context = gpucore.context("cpu")
        self.stream = context.stream()
        self.module = context.compile(SAXPY + REDUCE)
        self.x = self.stream.empty(ELEMENTS, np.float32)
        self.y = self.stream.empty(ELEMENTS, np.float32)
        self.stream.fill(self.x, 1.0)

    def run(self, threads: int, name: str, *args: object) -> float:
        gpucore.override_setting("GPUCORE_CPU_THREADS", threads)
        kernel = self.module.kernel(name)
        self.stream.fill(self.y, 1.0)
        self.stream.synchronize()

        def launch() -> None:
            self.stream.launch(
                kernel, gpucore.LaunchConfig.for_elements(ELEMENTS, BLOCK), self.y, self.x, *args
            )
            self.stream.synchronize()

        return seconds(launch) / ELEMENTS

    def saxpy(self, threads: int) -> float:
        time = self.run(threads, "saxpy", 2.0, ELEMENTS)
        report.check((self.stream.download(self.y) == 3).all(), "saxpy")
        return time

    def reduce(self, threads: int) -> float:
        time = self.run(threads, "reduce")
        report.check((self.stream.download(self.y[: ELEMENTS // BLOCK]) == BLOCK).all(), "reduce")
        return time


def plain_loop() -> float:
    loop = NativeLibrary("plain_saxpy").library.plain_saxpy
    x, y = np.ones(ELEMENTS, np.float32), np.ones(ELEMENTS, np.float32)
    time = seconds(loop, *map(NativeLibrary.convert, (y, x)), ctypes.c_float(2), ELEMENTS)
    report.check((y == 3).all(), "the C loop")
    return time / ELEMENTS


def numba_simulator() -> float:
    # The simulator finds `cuda` among a kernel's globals, and is chosen when Numba is first imported.
    global cuda
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    from numba import cuda

    @cuda.jit
    def saxpy(y: np.ndarray, x: np.ndarray, a: float, n: int) -> None:
        i = cuda.grid(1)
        if i < n:
            y[i] += a * x[i]

    x, y = np.ones(SIMULATED_ELEMENTS, np.float32), np.ones(SIMULATED_ELEMENTS, np.float32)
    time = seconds(saxpy[len(x) // BLOCK, BLOCK], y, x, 2.0, len(x))
    report.check((y == 3).all(), "Numba's simulator")
    return time / len(x)


def rates(contenders: dict[str, Callable[[], float]]) -> dict[str, float]:
    return {name: 1e-6 / time for name, time in report.interleave(contenders, REPEATS).items()}


def one_core() -> None:
    contenders = {"gpucore": partial(Interpreter().saxpy, 1), "a C loop": plain_loop}
    if importlib.util.find_spec("numba"):
        contenders["Numba's simulator"] = numba_simulator
    figures = rates(contenders)
    report.judged_row(
        "saxpy on one core",
        "M elements/s",
        figures,
        Bound(figures["gpucore"] / figures["a C loop"], "a C loop", least=1 / 40),
        Bound(ratio(figures["gpucore"], figures.get("Numba's simulator")), "Numba's simulator", least=10),
    )


def kernels() -> None:
    builds = {"gpucore": Build(report.BUILD / "lib" / "libgpucore.so")}
    if BASELINE:
        builds["the baseline"] = Build(Path(BASELINE))
    for kernel, job in jobs().items():
        work, least = KERNELS[kernel]
        contenders = {name: build.timer(kernel, job) for name, build in builds.items()}
        times = report.scaled(report.interleave(contenders, 3 * REPEATS), 1e3)
        speedup = Bound(ratio(times.get("the baseline"), times["gpucore"]), "the baseline", least=least)
        report.judged_row(f"{work} on one core", "ms of CPU time", times, speedup)


def two_cores() -> None:
    if len(os.sched_getaffinity(0)) < 2:
        return
    interpreter = Interpreter()
    for name, work in (("saxpy", interpreter.saxpy), ("a shared-memory reduction", interpreter.reduce)):
        figures = rates({"two cores": partial(work, 2), "one core": partial(work, 1)})
        speedup = Bound(figures["two cores"] / figures["one core"], "one core", least=1.6)
        report.judged_row(f"{name} on two cores", "M elements/s", figures, speedup)


def status_bytes(field: str) -> int:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024


def memory() -> None:
    """The process's peak, from before the device was opened, so the compiler's memory counts too."""
    before = status_bytes("VmRSS")
    interpreter = Interpreter()
    interpreter.run(len(os.sched_getaffinity(0)), "reduce")
    buffers = interpreter.x.nbytes + interpreter.y.nbytes
    extra = status_bytes("VmHWM") - before - buffers
    report.row(
        f"peak memory beyond {buffers / MIB:g} MiB of buffers",
        "MiB",
        {"gpucore": extra / MIB},
        target="≤ 2× the buffers + 64 MiB",
        met=extra <= 2 * buffers + 64 * MIB,
    )


if __name__ == "__main__":
    report.run(memory, one_core, kernels, two_cores)
