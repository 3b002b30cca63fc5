"""Kernels that are called on CuPy's arrays, and CuPy's vocabulary."""

import weakref

import numpy as np
import pytest

import gpucore
from gpucore import ArgumentError

N = 256


@pytest.fixture
def x(cupy):
    return cupy.asarray(np.ones(N, np.float32))


@pytest.fixture
def y(cupy):
    return cupy.asarray(np.zeros(N, np.float32))


def test_a_call_runs_on_the_current_stream_and_holds_nothing(cupy, ctx, kernels, stalled, x, y):
    side, view = cupy.cuda.Stream(non_blocking=True), x[:]
    alive = weakref.ref(view)
    with stalled(ctx.adopt_stream(side)):
        with side:
            kernels.saxpy(1, N, y, view, 2, N)
        del view
        assert alive() is None
        assert not y.get().any()
    side.synchronize()
    assert (y.get() == 2).all()


def test_layouts_structs_and_numbers(cupy, kernels, module, y):
    host = np.arange(N, dtype=np.float32).reshape(16, 16)
    module.kernel("gather")(1, N, y, cupy.asarray(host)[::-1].T)
    np.testing.assert_array_equal(y.get(), host[::-1].T.ravel())
    kernels.set_all(1, N, y, cupy.asarray(7.0), N)
    assert (y.get() == 7).all()
    particle = np.dtype([("position", "f4", 3), ("id", "i4"), ("mass", "f8")])
    out = cupy.ndarray(1, particle)
    kernels.echo_particle(1, 1, out, 0, np.array(((1, 2, 3), 4, 5), particle)[()])
    assert out.get()["id"] == 4


def test_arrays_are_checked(cupy, kernels, module, x, y):
    for wrong, cause in [(cupy.ndarray(N, "f8"), "float64"), (x[::2], "contiguous")]:
        with pytest.raises(ArgumentError, match=cause):
            kernels.saxpy(1, N, y, wrong, 1, 1)
    with pytest.raises(ArgumentError, match="expanded"):
        module.kernel("bump")(1, N, cupy.broadcast_to(y[:16], (16, 16)))


def test_a_second_library_keeps_its_order(cupy, torch, ctx, kernels, delay, x, y):
    tensor = torch.zeros(N, device="cuda")
    tensor.sum().item()
    with cupy.cuda.Stream(non_blocking=True) as side:
        delay(ctx.adopt_stream(side))
        kernels.set_all(1, N, x, 3, N)
        kernels.saxpy(1, N, tensor, x, 1, N)
        assert tensor.sum().item() == 3 * N
        delay(ctx.adopt_stream(0))
        kernels.set_all(1, N, tensor, 5, N)
        kernels.saxpy(1, N, y, tensor, 1, N)
        assert (y.get() == 5).all()


def test_an_array_of_jax_s_is_read_in_order(jnp, kernels, y):
    kernels.saxpy(1, N, y, jnp.cumsum(jnp.ones(N)), 1, N)
    np.testing.assert_array_equal(y.get(), np.arange(N) + 1)


def test_a_capture(cupy, ctx, stream, kernels, x, y):
    exported = cupy.from_dlpack(stream.zeros(200 << 20, np.uint8))
    with cupy.cuda.Stream(non_blocking=True) as side:
        side.begin_capture()
        kernels.saxpy(1, N, y, x, 1, N)
        del exported
        ctx.synchronize()
        graph = side.end_capture()
        graph.launch()
        graph.launch()
        assert (y.get() == 2).all()


def test_managed_memory(cupy, stream, kernels, x):
    managed = cupy.ndarray(N, np.float32, cupy.cuda.malloc_managed(4 * N))
    stream.fill(managed, 1)
    kernels.saxpy(1, N, managed, x, 1, N)

    class ByDlpack:
        __dlpack__, __dlpack_device__ = managed.__dlpack__, managed.__dlpack_device__

    class ByInterface:
        __cuda_array_interface__ = managed.__cuda_array_interface__

    for protocol in (ByDlpack(), ByInterface()):
        stream.launch(kernels.saxpy, gpucore.LaunchConfig(1, N), protocol, x, 1, N)
    assert (stream.download(managed) == 4).all()


@pytest.mark.parametrize("by_event", [False, True])
def test_devices_streams_and_events(cupy, ctx, stream, kernels, delay, x, by_event):
    assert gpucore.context(x.device).device == ctx.device
    ours = gpucore.from_dlpack(x, stream)
    with cupy.cuda.Stream(non_blocking=True) as side:
        delay(ctx.adopt_stream(side))
        kernels.set_all(1, N, x, 3, N)
    stream.wait(side.record() if by_event else side)
    assert stream.download(ours)[0] == 3
