"""What GPUCORE_CHECK costs: `streams` for a launch, and all checks for a kernel on the CPU device."""

from __future__ import annotations

import ctypes
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import report
from contenders import SAXPY_ELEMENTS, GpucoreC, checking_saxpy
from cpu_kernels import BLOCK, SOURCE, Build, jobs

import gpucore

KERNELS = {"saxpy": "saxpy", "product": "a tiled matrix product"}
# The shapes of a kernel's three arrays. The second has ten times the elements of the first.
SHAPES = {"saxpy": [(1 << 20,), (10 << 20,)], "product": [(192, 192), (608, 608)]}
SMALL_SHAPES = {"saxpy": [(1 << 12,), (10 << 12,)], "product": [(16, 16), (48, 48)]}
BATCH = 10 if report.SMALL else 200


def launches() -> None:
    c = GpucoreC()
    c.reserve(4 * SAXPY_ELEMENTS)
    contenders = {
        name: partial(checking_saxpy, c, BATCH, c.call, "launches_under", checks, BATCH)
        for name, checks in (("streams", "streams"), ("no check", ""))
    }
    report.times("a launch from C under GPUCORE_CHECK, host time", "µs", report.interleave(contenders, 100))


def checked_times() -> None:
    """The baseline has no checks."""
    builds = {"gpucore": Build(report.BUILD / "lib" / "libgpucore.so")}
    if report.BASELINE:
        builds["baseline"] = Build(Path(report.BASELINE))
    builds["gpucore"].call("setting_set", "GPUCORE_CHECK", "all")
    try:
        all_jobs = jobs()
        for kernel, work in KERNELS.items():
            contenders = {name: build.timer(kernel, all_jobs[kernel]) for name, build in builds.items()}
            report.times(f"{work} with all checks", "ms", report.interleave(contenders))
    finally:
        builds["gpucore"].call("setting_set", "GPUCORE_CHECK", None)


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def shadow_share(name: str, shape: tuple[int, ...]) -> float:
    """How much more than its arrays a launch makes the process grow, as a multiple of them.

    It needs a process of its own, as memory that an earlier launch has freed would be used again unseen.
    """
    gpucore.override_setting("GPUCORE_CHECK", "all")
    context = gpucore.context("cpu")
    stream, kernel = context.stream(), context.compile(SOURCE).kernel(name)

    def launch(shape: tuple[int, ...]) -> list[gpucore.Array]:
        arrays = [stream.empty(shape, np.float32) for _ in range(3)]
        for array in arrays:
            stream.fill(array, 1.0)
        if name == "saxpy":
            stream.launch(kernel, gpucore.LaunchConfig.for_elements(shape[0], BLOCK), *arrays, 2.0)
        else:
            stream.launch(kernel, gpucore.LaunchConfig((shape[0] // 16,) * 2, (16, 16)), *arrays, shape[0])
        return arrays

    launch(SMALL_SHAPES[name][0])  # It brings the code into memory, and starts the threads.
    stream.synchronize()
    ctypes.CDLL(None).malloc_trim(0)
    before = peak = resident_bytes()
    arrays = launch(shape)
    while not stream.query():
        peak = max(peak, resident_bytes())
        time.sleep(0.0002)
    report.check((stream.download(arrays[0]) == (3 if name == "saxpy" else shape[0])).all(), name)
    return (peak - before) / sum(array.nbytes for array in arrays) - 1


def shadow_memory() -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as processes:
        for kernel, work in KERNELS.items():
            shapes = (SMALL_SHAPES if report.SMALL else SHAPES)[kernel]
            for size, shape in zip(("", ", ten times the size"), shapes, strict=True):
                share = processes.submit(shadow_share, kernel, shape).result()
                report.counts(f"shadow memory of {work}{size}", "× the bytes touched", {"gpucore": share})


if __name__ == "__main__":
    report.run(launches, checked_times, shadow_memory)
