"""A kernel on PyTorch's, CuPy's and JAX's arrays, beside their own operations and tvm-ffi."""

from __future__ import annotations

import functools
import os
import tempfile
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
import report
from contenders import SAXPY, installed, on_gpu
from contenders import SAXPY_ELEMENTS as N
from report import SMALL, Bound, interleave, judged_row, ratio, scaled

import gpucore

BATCH = 10 if SMALL else 200
REPEATS = 2 if SMALL else 150
CHAIN = 100

# With the checks that a kernel's call makes of its tensors.
TVM_FFI_SOURCE = (
    SAXPY
    + """
void check(tvm::ffi::TensorView tensor) {
  TVM_FFI_ICHECK(tensor.dtype() == (DLDataType{kDLFloat, 32, 1}) && tensor.IsContiguous() &&
                 tensor.device().device_type == kDLCUDA);
}

void launch(tvm::ffi::TensorView y, tvm::ffi::TensorView x, float a, int n) {
  check(y), check(x);
  const auto stream = static_cast<cudaStream_t>(TVMFFIEnvGetStream(kDLCUDA, y.device().device_id));
  saxpy<<<1, n, 0, stream>>>(static_cast<float*>(y.data_ptr()), static_cast<float*>(x.data_ptr()), a, n);
}

// JAX also passes the input that the output is an alias of.
void launch_aliased(tvm::ffi::TensorView y, tvm::ffi::TensorView, tvm::ffi::TensorView x, float a, int n) {
  launch(y, x, a, n);
}
"""
)


@functools.cache
def our_saxpy() -> gpucore.Kernel:
    return gpucore.context().compile(SAXPY).kernel("saxpy")


@functools.cache
def tvm_ffi_module() -> Any:
    import tvm_ffi.cpp

    with tempfile.TemporaryDirectory() as folder:
        return tvm_ffi.cpp.load_inline(
            "saxpy",
            cuda_sources=TVM_FFI_SOURCE,
            functions=["launch", "launch_aliased"],
            build_directory=folder,
        )


def host_times(y: Any, calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """In µs, for one of a batch of calls. Each adds 2 to `y`, and a read of `y` waits for them."""

    def batch(name: str) -> float:
        call = calls[name]
        y[:] = 0
        float(y[0])
        start = perf_counter()
        for _ in range(BATCH):
            call()
        time = perf_counter() - start
        report.check(bool((y == 2 * BATCH).all()), f"saxpy by {name}")
        return time / BATCH

    return scaled(interleave({name: functools.partial(batch, name) for name in calls}, REPEATS), 1e6)


def on_tensors() -> None:
    import torch

    device = "cuda" if on_gpu() else "cpu"
    x, y = torch.ones(N, device=device), torch.zeros(N, device=device)
    saxpy, config, stream = our_saxpy(), gpucore.LaunchConfig(1, N), gpucore.context().stream()
    op = gpucore.torch.op(saxpy)
    calls = {
        "kernel": lambda: saxpy(1, N, y, x, 2.0, N),
        "op": lambda: op(1, N, y, x, 2.0, N),
        "add_": lambda: y.add_(x, alpha=2),
    }
    if on_gpu():
        calls["stream.launch"] = lambda: stream.launch(saxpy, config, y, x, 2.0, N)
    if on_gpu() and installed("tvm_ffi"):
        launch = tvm_ffi_module().launch
        calls["tvm-ffi"] = lambda: launch(y, x, 2.0, N)
    us = host_times(y, calls)

    def judge(work: str, ours: str, limits: dict[str, float]) -> None:
        figures = {name: us[name] for name in (ours, *limits) if name in us}
        bounds = (Bound(ratio(us.get(ours), us.get(peer)), peer, most=most) for peer, most in limits.items())
        judged_row(f"{work} on two tensors and two scalars, host time", "µs", figures, *bounds)

    judge("a call of a kernel", "kernel", {"tvm-ffi": 1, "add_": 0.75})
    judge("a launch on another stream", "stream.launch", {"add_": 2})
    judge("an eager gpucore.torch.op", "op", {"add_": 1})


def peak_memory() -> None:
    import torch

    count, steps = (1 << 10, 4) if SMALL else (16 << 20, 200)
    source = """__global__ void step(float* y, const float* x) {
      const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
      y[i] = x[i] + 1;
    }"""
    kernel = gpucore.context().compile(source).kernel("step")

    def ours(x: Any) -> Any:
        y = torch.empty_like(x)
        kernel(count // 256, 256, y, x)
        return y

    def peak(step: Callable[[Any], Any]) -> float:
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        x = torch.zeros(count, device="cuda")
        for _ in range(steps):
            x = step(x)
        most = torch.cuda.max_memory_allocated() - before
        report.check(bool((x == steps).all()), "the chain")
        return most / 2**20

    mib = {"kernel": peak(ours), "PyTorch": peak(lambda x: x + 1)}
    bound = Bound(mib["kernel"] / mib["PyTorch"], "its own op", most=1)
    judged_row(f"PyTorch's peak memory in a chain of {steps} steps", "MiB", mib, bound)


def on_cupy_arrays() -> None:
    import cupy

    x, y = cupy.ones(N, np.float32), cupy.zeros(N, np.float32)
    saxpy, raw, a, n = our_saxpy(), cupy.RawKernel(SAXPY, "saxpy"), np.float32(2), np.int32(N)
    grid, block = (1,), (N,)
    us = host_times(
        y, {"kernel": lambda: saxpy(1, N, y, x, 2.0, N), "RawKernel": lambda: raw(grid, block, (y, x, a, n))}
    )
    bound = Bound(us["kernel"] / us["RawKernel"], "RawKernel", most=1)
    judged_row("a call of a kernel on two CuPy arrays and two scalars, host time", "µs", us, bound)


def in_jit() -> None:
    import jax

    x = jax.numpy.ones(N)
    steps = {
        "gpucore.jax": lambda y, x: gpucore.jax.call(our_saxpy(), 1, N, gpucore.jax.in_place(y), x, 2.0, N)
    }
    if on_gpu() and installed("jax_tvm_ffi"):
        import jax_tvm_ffi

        spec = ["rets", "args", "attrs.a", "attrs.n"]
        jax_tvm_ffi.register_ffi_target(
            "saxpy", tvm_ffi_module().launch_aliased, spec, platform="gpu", allow_cuda_graph=True
        )
        launch = jax.ffi.ffi_call(
            "saxpy", jax.ShapeDtypeStruct(x.shape, x.dtype), input_output_aliases={0: 0}
        )
        steps["jax-tvm-ffi"] = lambda y, x: launch(y, x, a=np.float32(2), n=np.int32(N))

    def timer(name: str) -> Callable[[], float]:
        chain = jax.jit(lambda x: functools.reduce(steps[name], [x] * CHAIN, 0 * x))

        def run() -> float:
            start = perf_counter()
            y = chain(x).block_until_ready()
            time = perf_counter() - start
            report.check((np.asarray(y) == 2 * CHAIN).all(), f"saxpy by {name}")
            return time / CHAIN

        return run

    us = scaled(interleave({name: timer(name) for name in steps}, REPEATS), 1e6)
    bound = Bound(ratio(us["gpucore.jax"], us.get("jax-tvm-ffi")), "jax-tvm-ffi", most=1.1)
    judged_row(f"one of {CHAIN} kernels in jax.jit, with CUDA graphs, to completion", "µs", us, bound)


if __name__ == "__main__":
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if not on_gpu():
        os.environ["JAX_PLATFORMS"] = "cpu"
    jobs = {
        on_tensors: installed("torch"),
        peak_memory: installed("torch") and on_gpu(),
        on_cupy_arrays: installed("cupy") and on_gpu(),
        in_jit: installed("jax"),
    }
    report.run(*(job for job, can_run in jobs.items() if can_run))
