"""Kernels that are called on PyTorch's tensors, and PyTorch's vocabulary."""

import copy
import weakref

import numpy as np
import pytest

import gpucore
from gpucore import ArgumentError, LaunchConfig

N = 64
FLOAT8 = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"]


@pytest.fixture
def x(torch, device):
    return torch.arange(N, dtype=torch.float32, device=device)


@pytest.fixture
def y(torch, x):
    return torch.zeros_like(x)


def test_a_call_takes_either_form_of_launch(torch, kernels, module, x, y):
    kernels.saxpy(2, N // 2, y, x, 2, N)
    kernels.saxpy((1, 1), [N], y, x, 0.5, N)
    kernels.saxpy(LaunchConfig.for_elements(N), y, x, np.float32(0.5), N)
    assert torch.equal(y, 3 * x)
    module.kernel("reverse")(1, N, y, x, shared_bytes=4 * N)
    assert torch.equal(y, x.flip(0))


def test_views_parameters_and_empty_tensors(torch, kernels, module, x, y):
    kernels.saxpy(1, 4, y[8:], torch.nn.Parameter(x)[2:], 1, 4)
    assert y[7:13].tolist() == [0, 2, 3, 4, 5, 0]
    module.kernel("gather")(1, N, y, x.reshape(8, 8).T)
    assert torch.equal(y, x.reshape(8, 8).T.flatten())
    module.kernel("gather")(1, N, y, x[:8].expand(8, 8))
    assert torch.equal(y, x % 8)
    kernels.saxpy(0, N, y[:0], torch.empty(0, device=x.device), 1, 0)


def test_a_tensor_with_no_axes_is_a_number_or_a_pointer(torch, kernels, x, y):
    kernels.saxpy(1, N, y, x, x[2], torch.tensor(N))
    assert torch.equal(y, 2 * x)
    kernels.echo_float(1, 1, y[0], 7)
    assert y[0] == 7
    with pytest.raises(ArgumentError, match="never rounded"):
        kernels.saxpy(1, N, y, x, 1, torch.tensor(1.5))
    with pytest.raises(ArgumentError, match="no pointer"):
        kernels.saxpy(1, N, y, x, x[:1], N)


def test_a_write_raises_the_version_and_a_read_does_not(torch, kernels, x, y):
    weight = torch.ones_like(x, requires_grad=True)
    reading, writing = (weight * x).sum(), (weight * y).sum()
    kernels.saxpy(1, N, y, x, 2, N)
    reading.backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        writing.backward()


def test_inference_mode(torch, kernels, x):
    with torch.inference_mode():
        y = torch.zeros_like(x)
        kernels.saxpy(1, N, y, x, 2, N)
    assert torch.equal(y, 2 * x)


def test_nothing_is_held_after_a_call(torch, kernels, x, y):
    dropped = x.clone()
    alive = [weakref.ref(dropped), weakref.ref(dropped.untyped_storage())]
    kernels.saxpy(1, N, y, dropped, 1, N)
    del dropped
    assert [reference() for reference in alive] == [None, None]


def freed_view_of(torch, x):
    view = x[4:]
    x.untyped_storage().resize_(0)
    return view


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda torch, x: x.double(), "float64"),
        (lambda torch, x: x[::2], "contiguous"),
        (lambda torch, x: x.to(torch.complex64).conj(), "conjugated"),
        (lambda torch, x: x.to(torch.complex64).conj().imag[:1], "negated"),
        (lambda torch, x: x.to_sparse(), "sparse"),
        (lambda torch, x: x.to("meta"), "meta"),
        (lambda torch, x: torch.nested.as_nested_tensor([x, x[1:]]), "nested"),
        (freed_view_of, "has no memory"),
    ],
)
@pytest.mark.parametrize("as_op", [False, True])
@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_a_bad_tensor_is_refused_by_name(torch, kernels, x, y, make, cause, as_op):
    saxpy = gpucore.torch.op(kernels.saxpy) if as_op else kernels.saxpy
    with pytest.raises(ArgumentError, match=f"argument 2.*{cause}"):
        saxpy(1, N, y, make(torch, x + 1), 1, 1)
    assert (y.count_nonzero(), y._version) == (0, 0)


def test_an_expanded_tensor_is_not_written(module, y):
    with pytest.raises(ArgumentError, match="expanded"):
        module.kernel("bump")(1, N, y[:8].expand(8, 8))
    assert not y.any()


@pytest.mark.gpu
@pytest.mark.parametrize("on_cpu", [(0,), (1,), (0, 1)])
def test_a_gpu_refuses_cpu_tensors(kernels, x, y, on_cpu):
    tensors = [tensor.cpu() if at in on_cpu else tensor for at, tensor in enumerate((y, x))]
    with pytest.raises(ArgumentError, match="CPU tensor"):
        kernels.saxpy(1, N, *tensors, 1, N)


@pytest.mark.cpu_device
def test_the_cpu_device_checks_a_kernel_s_reach_into_a_tensor(torch, run_python):
    run_python(
        """
        import pytest, torch
        kernel = gpucore.context().compile_file(KERNELS).kernel("set_all")
        with pytest.raises(gpucore.DeviceFaultError, match="set_all"):
            kernel(1, 9, torch.zeros(16)[:8], 1, 9)
        """,
        GPUCORE_DEVICE="cpu",
    )


def test_a_pytorch_with_an_exchange_table_is_read_natively(torch):
    from gpucore._torch_functions import NATIVE

    assert (NATIVE is not None) == hasattr(torch.Tensor, "__dlpack_c_exchange_api__")


def test_a_pytorch_with_no_exchange_table(torch, device, run_python):
    run_python(f"""
        import pytest, torch
        torch.Tensor.__dlpack_c_exchange_api__ = None
        y = torch.ones(8, device="{device}", requires_grad=True)
        saxpy = gpucore.context().compile_file(KERNELS).kernel("saxpy")
        saxpy(1, 8, y[4:], y, 2, 4)
        assert (y.tolist(), y._version) == ([1] * 4 + [3] * 4, 1)
        with pytest.raises(gpucore.ArgumentError, match="negated"):
            saxpy(1, 8, y, torch._neg_view(y), 2, 4)
    """)


def test_our_arrays_mix_with_tensors_and_keep_their_order(torch, stream, kernels, delay, x, y):
    ours = stream.zeros(N, np.float32)
    delay(stream)
    stream.fill(ours, 3)
    kernels.saxpy(1, N, y, ours, 1, N)
    kernels.saxpy(1, N, ours, x, 1, N)
    assert stream.download(ours).tolist() == (x + 3).tolist()
    assert (y == 3).all()


def test_a_model_that_holds_a_kernel_can_be_copied(torch, kernels, x, y):
    model = torch.nn.Linear(1, 1)
    model.kernel = kernels.module.kernel("saxpy")
    twin = copy.deepcopy(model)
    model.kernel.close()
    twin.kernel(1, N, y, x, 1, N)
    assert torch.equal(x, y)


def test_devices_and_dtypes(torch, ctx, stream, x):
    assert (
        gpucore.context(x.device).device == gpucore.context(torch.device(x.device.type)).device == ctx.device
    )
    assert stream.empty(1, torch.int16).dtype == np.int16
    assert stream.empty(1, torch.bool).view(torch.uint8).dtype == np.uint8
    ml_dtypes = pytest.importorskip("ml_dtypes")
    assert stream.empty(1, torch.bfloat16).dtype == ml_dtypes.bfloat16
    with pytest.raises(ArgumentError, match="qint8"):
        stream.empty(1, torch.qint8)


@pytest.mark.parametrize("name", FLOAT8)
def test_float8_goes_both_ways(torch, stream, device, name):
    pytest.importorskip("ml_dtypes")
    tensor = torch.tensor([0.5, 1, 4]).to(getattr(torch, name)).to(device)
    array = stream.upload(tensor)
    assert array.dtype.name == name
    assert stream.download(array).astype(float).tolist() == [0.5, 1, 4]
    back = torch.from_dlpack(
        array.__dlpack__(max_version=(1, 1), dl_device=(1, 0)) if device == "cpu" else array
    )
    assert (back.dtype, back.cpu().float().tolist()) == (tensor.dtype, [0.5, 1, 4])


@pytest.mark.parametrize("name", FLOAT8)
def test_a_kernel_takes_only_its_own_float8(torch, module, x, y, name):
    narrow = (x % 8).cpu().to(getattr(torch, name)).to(x.device)
    if name == "float8_e4m3fn":
        module.kernel("widen")(1, N, y, narrow)
        assert torch.equal(y, x % 8)
    else:
        with pytest.raises(ArgumentError, match="types differ"):
            module.kernel("widen")(1, N, y, narrow)
