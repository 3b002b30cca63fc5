"""Compiles, cache hits, and the time from starting a process to its first result."""

from __future__ import annotations

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from time import perf_counter

import report
from contenders import SAXPY, BareNvrtc, GpucoreC, NativeLibrary, architecture, installed, on_gpu
from report import SMALL, Bound, interleave, judged_row, ratio, scaled

import gpucore

# Each prints its seconds from an open context to a loaded kernel, and checks its own result.
GPUCORE_PROCESS = f"""
import gpucore, numpy as np, time
ctx = gpucore.context()
stream = ctx.stream()
start = time.perf_counter()
saxpy = ctx.compile({SAXPY!r}).kernel("saxpy")
print(time.perf_counter() - start)
x, y = stream.upload(np.ones(32, "f4")), stream.zeros(32, "f4")
stream.launch(saxpy, gpucore.LaunchConfig.for_elements(32, 32), y, x, 2.0, 32)
assert (stream.download(y) == 2).all()
"""
CUPY_PROCESS = f"""
import cupy, numpy as np, time
x, y = cupy.asarray(np.ones(32, "f4")), cupy.zeros(32, "f4")
start = time.perf_counter()
saxpy = cupy.RawKernel({SAXPY!r}, "saxpy")
saxpy.compile()
print(time.perf_counter() - start)
saxpy((1,), (32,), (y, x, np.float32(2), np.int32(32)))
assert (y.get() == 2).all()
"""
BARE_PROCESS = """
import ctypes, numpy
driver = ctypes.CDLL("libcuda.so.1")
assert driver.cuInit(0) == 0 and driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0) == 0
print(0)
"""


def first_compile(c: GpucoreC) -> None:
    sources = (SAXPY.replace("i < n", f"i < n + {extra}") for extra in itertools.count())
    jobs = {"gpucore": lambda: c.call("compile", next(sources), architecture())}
    if NativeLibrary.path("nvrtc").exists():
        nvrtc = BareNvrtc()
        jobs["NVRTC"] = lambda: nvrtc.compile(next(sources))
    ms = scaled(interleave(jobs, 1 if SMALL else 15), 1e3)
    bound = Bound(ratio(ms["gpucore"], ms.get("NVRTC")), "NVRTC", most=1.15)
    judged_row("first compile of saxpy, signatures included", "ms", ms, bound)


def memory_hit(c: GpucoreC) -> None:
    context, count, repeats = gpucore.context(), 20, 1 if SMALL else 20

    def from_python() -> float:
        start = perf_counter()
        for _ in range(count):
            context.compile(SAXPY).kernel("saxpy")
        return (perf_counter() - start) / count

    before = context.compiler.stats().hits
    us = scaled(interleave({"C": partial(c.call, "memory_hits", count), "Python": from_python}, repeats), 1e6)
    report.check(context.compiler.stats().hits - before == 2 * count * (repeats + 1), "the count of hits")
    work = "memory cache hit, from source to kernel"
    report.row(work, "µs", us, target="≤ 20 µs", met=max(us.values()) <= 20)


def run_process(script: str, cache: str) -> tuple[float, float]:
    """The whole process's seconds, and those that it prints."""
    settings = os.environ | {"GPUCORE_CACHE_DIR": cache, "CUPY_CACHE_DIR": os.path.join(cache, "cupy")}
    start = perf_counter()
    output = subprocess.run([sys.executable, "-c", script], env=settings, stdout=subprocess.PIPE, check=True)
    return perf_counter() - start, float(output.stdout)


def new_processes() -> None:
    scripts = {"gpucore": GPUCORE_PROCESS}
    if on_gpu():
        scripts["NumPy + bare context"] = BARE_PROCESS
        if installed("cupy"):
            scripts["CuPy"] = CUPY_PROCESS
    loads = defaultdict(list)

    def process(name: str, cache: str) -> float:
        whole, load = run_process(scripts[name], cache)
        loads[name].append(load * 1e3)
        return whole

    # The round that warms up finds the cache empty, and so times the compile.
    with tempfile.TemporaryDirectory() as cache:
        whole = interleave({name: partial(process, name, cache) for name in scripts}, 1 if SMALL else 5)

    ms = {name: statistics.median(loads[name][1:]) for name in ("gpucore", "CuPy") if name in scripts}
    ms["compile"] = loads["gpucore"][0]
    judged_row(
        "disk cache hit in a new process, from context to kernel, Python",
        "ms",
        ms,
        Bound(ms["compile"] / ms["gpucore"], "as fast as the compile", least=20),
        Bound(ratio(ms["gpucore"], ms.get("CuPy")), "CuPy", most=1),
    )
    bound = Bound(ratio(whole["gpucore"], whole.get("NumPy + bare context")), "bare", most=1.15)
    judged_row("process start to first result, warm cache, Python", "s", whole, bound)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["GPUCORE_CACHE_DIR"]:
        native = GpucoreC()
        report.run(partial(first_compile, native), partial(memory_hit, native), new_processes)
