"""Launches and copies on the frameworks' arrays, and our arrays in their calls."""

import numpy as np
import pytest

import gpucore
from gpucore import ArgumentError, LaunchConfig

pytestmark = pytest.mark.gpu
N = 256
CONFIG = LaunchConfig(1, N)


@pytest.mark.parametrize("side_stream", [False, True])
def test_order_holds_both_ways_with_pytorch(torch, ctx, stream, kernels, delay, side_stream):
    with torch.cuda.stream(torch.cuda.Stream() if side_stream else torch.cuda.default_stream()):
        x, y = torch.zeros(N, device="cuda"), torch.zeros(N, device="cuda")
        x.add_(1).sum().item()  # The first use of a kernel may wait for the device, and hide a missing wait.
        delay(ctx.adopt_stream(torch.cuda.current_stream()))
        x.add_(2)
        stream.launch(kernels.saxpy, CONFIG, y, x, 2, N)
        assert (stream.download(y) == 6).all()
        delay(stream)
        stream.launch(kernels.set_all, CONFIG, y, 1, N)
        assert y.sum().item() == N


def test_a_dropped_tensor_outlives_our_work(torch, stream, kernels, delay):
    x, y = torch.ones(N, device="cuda", requires_grad=True), stream.zeros(N, np.float32)
    imported = gpucore.from_dlpack(x, stream)
    delay(stream)
    stream.launch(kernels.saxpy, CONFIG, y, imported, 1, N)
    del x, imported
    torch.full((N,), 9.0, device="cuda")
    assert (stream.download(y) == 1).all()


def test_pytorch_reads_the_first_batch(torch, ctx, stream, delay):
    (torch.ones(N, device="cuda") * 2).sum().item()
    batch = torch.from_dlpack(stream.upload(np.ones(N, np.float32)))
    delay(ctx.adopt_stream(torch.cuda.current_stream()))
    doubled = batch * 2
    del batch
    stream.upload(np.zeros(N, np.float32))
    assert doubled.sum().item() == 2 * N


@pytest.mark.parametrize("name", ["bool", "uint8", "int64", "float16", "bfloat16", "complex64"])
@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_pytorch_s_dtypes_and_layouts(torch, stream, name, device):
    tensor = torch.arange(24).reshape(2, 3, 4).to(getattr(torch, name)).to(device).permute(2, 0, 1)[1:]
    array = stream.upload(tensor)
    assert array.dtype == (gpucore.bfloat16 if name == "bfloat16" else np.dtype(name))
    assert torch.equal(torch.from_dlpack(array).cpu(), tensor.cpu())
    target = torch.zeros_like(tensor)
    stream.copy(target, array)
    assert torch.equal(target, tensor)


def test_pytorch_s_tensors_are_checked(torch, stream, kernels):
    square = torch.zeros(16, 16, device="cuda")
    for wrong, cause in [(square.double(), "float64"), (square.T, "contiguous"), (square.cpu(), "host")]:
        with pytest.raises(ArgumentError, match=cause):
            stream.launch(kernels.set_all, CONFIG, wrong, 1, N)
    with pytest.raises(ArgumentError, match="resolve_conj"):
        stream.upload(square.to(torch.complex64).conj())
    with pytest.raises(BufferError):
        torch.from_dlpack(stream.empty(4, np.float32)[::-1])
    assert stream.download(square[:0]).shape == (0, 16)


def test_pytorch_takes_the_array_interface_and_our_stream(torch, stream, kernels, delay):
    array = stream.zeros(N, np.float32)
    delay(stream)
    stream.launch(kernels.set_all, CONFIG, array, 2, N)
    tensor = torch.as_tensor(array, device="cuda")
    assert (tensor.data_ptr(), tensor.sum().item()) == (array.address, 2 * N)
    with torch.cuda.stream(torch.cuda.ExternalStream(stream.native)):
        tensor.add_(1)
    assert (stream.download(array) == 3).all()


def test_a_graph_over_pytorch_s_tensors(torch, stream, kernels):
    x, y = torch.ones(N, device="cuda"), torch.zeros(N, device="cuda")
    torch.cuda.synchronize()
    with stream.capture() as graph:
        stream.launch(kernels.saxpy, CONFIG, y, x, 1, N)
    stream.replay(graph)
    stream.replay(graph)
    assert (stream.download(y) == 2).all()


@pytest.mark.parametrize("side_stream", [False, True])
def test_order_holds_both_ways_with_cupy(cupy, ctx, stream, kernels, delay, side_stream):
    with cupy.cuda.Stream(non_blocking=True) if side_stream else cupy.cuda.Stream.null as theirs:
        x, y, threes = (cupy.asarray(np.full(N, value, np.float32)) for value in (0, 0, 3))
        delay(ctx.adopt_stream(theirs))
        x.data.copy_from_device_async(threes.data, x.nbytes, theirs)
        stream.launch(kernels.saxpy, CONFIG, y, x, 2, N)
        assert (stream.download(y) == 6).all()
        delay(stream)
        stream.launch(kernels.set_all, CONFIG, y, 1, N)
        assert (y.get() == 1).all()


def test_cupy_shares_memory_both_ways(cupy, stream):
    array = stream.upload(np.arange(6))
    for theirs in (cupy.from_dlpack(array), cupy.asarray(array)):
        assert (theirs.data.ptr, theirs.get().tolist()) == (array.address, list(range(6)))
        assert stream.download(theirs[::-2]).tolist() == [5, 3, 1]


def test_jax_shares_memory_both_ways(jnp, stream, kernels):
    y = stream.zeros(N, np.float32)
    stream.launch(kernels.saxpy, CONFIG, y, jnp.asarray(np.arange(N, dtype=np.float32)), 2, N)
    np.testing.assert_array_equal(jnp.from_dlpack(y), 2 * np.arange(N))
    halves = np.array([0.5, 1.5], jnp.bfloat16)
    for source in (halves, jnp.asarray(halves)):
        assert gpucore.from_bfloat16(stream.download(stream.upload(source))).tolist() == [0.5, 1.5]
