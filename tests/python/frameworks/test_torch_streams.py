"""Order, lifetimes and captures, beside PyTorch on a GPU."""

import gc
import threading
import weakref

import numpy as np
import pytest

import gpucore
from gpucore import ArgumentError, LaunchConfig

pytestmark = pytest.mark.gpu
N = 256
CONFIG = LaunchConfig(1, N)


@pytest.fixture
def x(torch):
    ones = torch.ones(N, device="cuda")
    # The first use of a kernel may wait for the device, and hide a missing wait.
    ones.clone().add_(1).zero_().sum().item()
    return ones


@pytest.fixture
def y(torch, x):
    zeros = torch.zeros_like(x)
    torch.cuda.synchronize()
    return zeros


def test_a_call_runs_on_the_current_stream_alone(torch, ctx, kernels, stalled, x, y):
    side = torch.cuda.Stream()
    with stalled(ctx.adopt_stream(side)):
        with torch.cuda.stream(side):
            x.add_(1)
            kernels.saxpy(1, N, y, x, 1, N)
        assert y.sum().item() == 0
    side.synchronize()
    assert y.sum().item() == 2 * N


def test_a_chain_of_calls_takes_no_more_memory_than_pytorch_s(torch, ctx, kernels, stalled, x):
    def peak(step):
        torch.cuda.reset_peak_memory_stats()
        with stalled(ctx.adopt_stream(0)):
            value = x
            for _ in range(50):
                value = step(value)
        return torch.cuda.max_memory_allocated()

    def ours(value):
        result = torch.zeros_like(value)
        kernels.saxpy(1, N, result, value, 1, N)
        return result

    assert peak(ours) == peak(torch.clone)


def test_a_launch_holds_a_tensor_s_memory_until_it_has_run(torch, stream, kernels, stalled, settle, x, y):
    dropped = torch.nn.Parameter(x.clone())
    alive = weakref.ref(dropped.untyped_storage())
    with stalled(stream):
        stream.launch(kernels.saxpy, CONFIG, y, dropped, 1, N)
        dropped.data = x
        assert alive() is not None
    settle()
    assert alive() is None
    assert (y.sum().item(), y._version) == (N, 0)


def test_a_loop_of_launches_lets_go_of_every_tensor(torch, stream, kernels, settle, x, y):
    before = torch.cuda.memory_allocated()
    for _ in range(2000):
        stream.launch(kernels.saxpy, CONFIG, y, x.clone(), 1, N)
    settle()
    assert torch.cuda.memory_allocated() == before
    assert y[0].item() == 2000


@pytest.mark.parametrize("way", ["call", "op", "adopted", "launch", "stream 0"])
def test_a_capture_takes_the_kernel_and_keeps_it_loaded(torch, ctx, stream, kernels, settle, x, y, way):
    module = ctx.load(kernels.module.program.serialize())
    saxpy, side, graph = module.kernel("saxpy"), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    on = {"adopted": ctx.adopt_stream(side), "launch": stream, "stream 0": ctx.adopt_stream(0)}.get(way)
    run = gpucore.torch.op(saxpy) if way == "op" else saxpy
    for _ in range(3):  # So that the stream has unfinished business when the capture begins.
        (on or stream).launch(saxpy, CONFIG, y, x, 0, N)
    with torch.cuda.graph(graph, stream=side):
        x.add_(1)
        on.launch(saxpy, CONFIG, y, x, 1, N) if on else run(CONFIG, y, x, 1, N)
        y.add_(10)
    assert y.sum().item() == 0
    del module, saxpy, run
    settle()
    graph.replay()
    graph.replay()
    assert y[0].item() == 25


def test_a_number_on_the_gpu_is_not_read_in_a_capture(torch, kernels, x, y):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        with pytest.raises(ArgumentError, match="during a capture"):
            kernels.saxpy(1, N, y, x, x[0], N)
        kernels.saxpy(1, N, y, x, torch.tensor(3.0), N)
    graph.replay()
    assert y[0].item() == 3


@pytest.mark.parametrize("on_other_thread", [False, True])
def test_dropping_an_export_spoils_no_capture(torch, ctx, stream, x, on_other_thread):
    pool = ctx.create_pool()
    exported = [torch.from_dlpack(stream.zeros(100 << 20, np.uint8, pool=pool)) for _ in range(3)]

    def drop():
        exported.clear()
        gc.collect()
        stream.zeros(1 << 20, np.uint8).__dlpack__(stream=-1)
        ctx.synchronize()
        ctx.pool.trim()

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.add_(1)
        if on_other_thread:
            thread = threading.Thread(target=drop)
            thread.start()
            thread.join()
        else:
            drop()
        x.add_(1)
    graph.replay()
    assert x[0].item() == 3
    pool.trim()
    assert pool.stats().reserved == 0


def test_a_loop_of_exports_stays_bounded_and_reuses_nothing_early(torch, ctx, stream, kernels):
    pool, sums = ctx.create_pool(), []
    with torch.cuda.stream(torch.cuda.Stream()):
        for step in range(200):
            array = stream.empty(4 << 20, np.int32, pool=pool)
            stream.fill(array, step)
            tensor = torch.as_tensor(array, device="cuda")
            torch.cuda.current_stream().wait_stream(torch.cuda.default_stream())
            kernels.stall(1, 1, tensor[:0], 1)
            sums.append(tensor.max())
            if step % 4 == 0:
                sums[-1].item()
        assert torch.stack(sums).tolist() == list(range(200))
    assert pool.stats().peak_reserved <= 512 << 20


@pytest.mark.parametrize("kind", ["stream", "event", "generic event"])
def test_waiting_for_pytorch(torch, ctx, stream, delay, x, kind):
    ours, side = gpucore.from_dlpack(x, stream), torch.cuda.Stream()
    stream.wait(torch.cuda.Event())  # Never recorded.
    delay(ctx.adopt_stream(side))
    with torch.cuda.stream(side):
        x.add_(1)
        event = torch.cuda.Event() if kind == "event" else torch.Event("cuda")
        event.record()
    stream.wait(side if kind == "stream" else event)
    assert stream.download(ours)[0] == 2


def test_pinned_tensors_are_copied_without_waiting(torch, stream, stalled, settle):
    array, back = stream.zeros((4, 4), np.float32), torch.zeros(2, 4, 4).pin_memory()
    stream.copy(array.T, stream.zeros((4, 4), np.float32))  # Loads the kernel that transposes.
    stream.copy_many([(array, stream.zeros((4, 4), np.float32))] * 1)
    with stalled(stream):
        stream.copy_async(array, torch.arange(16.0).reshape(4, 4).pin_memory())
        torch.full((4, 4), -1.0).pin_memory()
        stream.copy_async(back[0], array)
        assert not stream.query()
    stream.copy_many([(back[1], array.T)])
    stream.synchronize()
    assert back[0].flatten().tolist() == back[1].T.flatten().tolist() == list(range(16))
    with pytest.raises(ArgumentError, match="pin"):
        stream.copy_async(array, torch.zeros(4, 4))


def test_a_kernel_reaches_a_pinned_tensor(torch, kernels, x):
    pinned = torch.zeros(N).pin_memory()
    kernels.saxpy(1, N, pinned, x, 2, N)
    torch.cuda.synchronize()
    assert (pinned.sum().item(), pinned._version) == (2 * N, 1)


def test_a_kernel_of_the_cpu_device_follows_its_tensors_to_the_gpu(x, y):
    kernel = gpucore.context("cpu").compile("__global__ void k(float* y) { *y = 5; }").kernel("k")
    kernel(1, 1, y)
    assert y[0].item() == 5
