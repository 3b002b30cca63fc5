"""Launch configurations, and Python values as kernel arguments."""

import ctypes
import enum
import pickle

import numpy as np
import pytest

import gpucore
from gpucore import ArgumentError, LaunchConfig

ONE_THREAD = LaunchConfig(1, 1)
PARTICLE = np.dtype([("position", np.float32, 3), ("id", np.int32), ("mass", np.float64)])


class Particle(ctypes.Structure):
    _fields_ = (("position", ctypes.c_float * 3), ("id", ctypes.c_int), ("mass", ctypes.c_double))


class Mode(enum.IntEnum):
    FAST = 5


@pytest.fixture
def echo(stream, kernels):
    def run(kernel, dtype, *values):
        out = stream.zeros((), dtype)
        stream.launch(getattr(kernels, kernel), ONE_THREAD, out, *values)
        return stream.download(out)[()]

    return run


def test_saxpy(stream, kernels):
    n = 1000
    x = stream.upload(np.arange(n, dtype=np.float32))
    y = stream.zeros(n, np.float32)
    stream.launch(kernels.saxpy, LaunchConfig.for_elements(n, 256), y, x, 2.0, n)
    np.testing.assert_array_equal(stream.download(y), 2 * np.arange(n))


@pytest.mark.parametrize(
    ("kernel", "dtype", "value", "expected"),
    [
        ("echo_float", np.float32, 1.5, 1.5),
        ("echo_float", np.float32, 3, 3.0),
        ("echo_float", np.float32, np.float64(0.25), 0.25),
        ("echo_float", np.float32, np.float16(-2), -2),
        ("echo_float", np.float32, ctypes.c_float(4.5), 4.5),
        ("echo_double", np.float64, 0.1, 0.1),
        ("echo_int", np.int32, 2**31 - 1, 2**31 - 1),
        ("echo_int", np.int32, np.int8(-7), -7),
        ("echo_int", np.int32, np.int64(9), 9),
        ("echo_int", np.int32, Mode.FAST, 5),
        ("echo_wide", np.uint64, 2**64 - 1, 2**64 - 1),
        ("echo_bool", np.bool_, True, True),
        ("echo_bool", np.bool_, np.True_, True),
        ("echo_address", np.uint64, None, 0),
        ("echo_address", np.uint64, gpucore.Address(4096), 4096),
        ("echo_address", np.uint64, ctypes.c_void_p(512), 512),
    ],
)
def test_a_value_becomes_the_declared_type(echo, kernel, dtype, value, expected):
    assert echo(kernel, dtype, value) == expected


@pytest.mark.parametrize(
    ("kernel", "dtype", "value"),
    [
        ("echo_int", np.int32, 2**31),
        ("echo_int", np.int32, 2.5),
        ("echo_int", np.int32, np.int64(2**40)),
        ("echo_int", np.int32, "3"),
        ("echo_int", np.int32, [3]),
        ("echo_int", np.int32, None),
        ("echo_unsigned", np.uint32, -1),
        ("echo_wide", np.uint64, 2**64),
        ("echo_wide", np.uint64, -(2**63) - 1),
        ("echo_float", np.float32, 1j),
        ("echo_address", np.uint64, 4096),
    ],
)
def test_a_value_that_does_not_fit_is_refused_by_position(echo, kernel, dtype, value):
    with pytest.raises(ArgumentError, match="argument 2"):
        echo(kernel, dtype, value)


@pytest.mark.parametrize("values", [(), (1, 2)])
def test_a_wrong_count_shows_the_signature(echo, kernels, values):
    with pytest.raises(ArgumentError) as caught:
        echo("echo_float", np.float32, *values)
    assert kernels.echo_float.signature in str(caught.value)


def test_many_arguments(echo):
    assert echo("sum_many", np.int32, *range(17)) == sum(range(16)) + 1600


def test_a_struct_by_value(echo):
    scalar = np.array(([1, 2, 3], 4, 5.5), PARTICLE)[()]
    for value in (scalar, Particle((1, 2, 3), 4, 5.5), scalar.tobytes()):
        assert echo("echo_particle", PARTICLE, 0, value) == scalar
    with pytest.raises(ArgumentError, match="argument 3"):
        echo("echo_particle", PARTICLE, 0, bytes(20))


def test_a_pointer_takes_only_its_own_contiguous_elements(stream, kernels):
    square = stream.zeros((4, 4), np.float32)
    read_only = stream.context.adopt(square.address, 16, np.float32, read_only=True, owner=square)
    for wrong, cause in [
        (stream.zeros(4, np.float64), "float64"),
        (square.T, "contiguous"),
        (square[0, ::-1], "contiguous"),
        (square[0].broadcast_to(4, 4), "contiguous|read-only"),
        (read_only, "read-only"),
        (np.zeros(4, np.float32), "host"),
    ]:
        with pytest.raises(ArgumentError, match=cause):
            stream.launch(kernels.echo_float, ONE_THREAD, wrong, 1)
    stream.launch(kernels.echo_float, ONE_THREAD, square.T[1].address, 1)
    stream.launch(kernels.echo_float, ONE_THREAD, square[2, 1:], 2)
    assert np.flatnonzero(stream.download(square)).tolist() == [1, 9]


def test_a_strided_parameter_takes_any_layout(ctx, stream):
    kernel = ctx.compile("""
        #include <gpucore/strided.cuh>
        __global__ void corner(int* out, gpucore::Strided<const int, 2> matrix) { *out = matrix(0, 1); }
    """).kernel("corner")
    matrix, out = stream.upload(np.int32([[1, 2], [3, 4]])), stream.zeros(3, np.int32)
    for index, view in enumerate((matrix, matrix.T, matrix[1:])):
        stream.launch(kernel, ONE_THREAD, out[index], view)
    assert stream.download(out).tolist() == [2, 3, 4]


def test_mapped_memory_is_an_argument(ctx, stream, kernels):
    pinned = ctx.pinned(4, np.float32, mapped=True, zeroed=True)
    ordinary = np.float32([1, 2, 3])
    with ctx.register(ordinary, mapped=True):
        stream.launch(kernels.saxpy, LaunchConfig(1, 4), pinned[1:], ordinary, 2, 3)
    assert pinned.tolist() == [0, 2, 4, 6]


def test_a_configuration_is_a_value():
    config = LaunchConfig((2, 3), 32, shared_bytes=8, cluster=2, cooperative=True)
    assert (config.grid, config.block, config.cluster) == ((2, 3, 1), (32, 1, 1), (2, 1, 1))
    assert pickle.loads(pickle.dumps(config)) == eval(repr(config)) == config != ONE_THREAD
    assert {LaunchConfig.for_elements(513), LaunchConfig([3], (256, 1, 1))} == {LaunchConfig(3, 256)}
    assert LaunchConfig.for_elements(1, block=32, shared_bytes=64) == LaunchConfig(1, 32, 64)


def test_the_kernel_sees_the_configuration(stream, kernels):
    out = stream.zeros(6, np.uint32)
    for empty in (0, (4, 0), (4, 2, 0)):
        stream.launch(kernels.report_shape, LaunchConfig(empty, 1), out)
    stream.launch(kernels.report_shape, LaunchConfig.for_elements(0), out)
    assert not stream.download(out).any()
    stream.launch(kernels.report_shape, LaunchConfig((2, 3, 4), (5, 1, 2)), out)
    assert stream.download(out).tolist() == [2, 3, 4, 5, 1, 2]


@pytest.mark.parametrize(
    "make",
    [
        lambda: LaunchConfig(2**32 + 1, 1),
        lambda: LaunchConfig(2**64 + 1, 1),
        lambda: LaunchConfig(-1, 1),
        lambda: LaunchConfig(1.0, 1),
        lambda: LaunchConfig((), 1),
        lambda: LaunchConfig((1, 1, 1, 1), 1),
        lambda: LaunchConfig(1, 2048),
        lambda: LaunchConfig(1, (4, 0)),
        lambda: LaunchConfig(1, 1, shared_bytes=-1),
        lambda: LaunchConfig(1, 1, cluster=0),
        lambda: LaunchConfig.for_elements(-1),
        lambda: LaunchConfig.for_elements(1, 0),
        lambda: (1, 1),
    ],
)
def test_a_bad_configuration_is_refused(stream, kernels, make):
    with pytest.raises(ArgumentError):
        stream.launch(kernels.stall, make(), None, 0)


def test_only_a_kernel_is_launched(stream, kernels):
    for wrong in (None, "saxpy", kernels.module):
        with pytest.raises(ArgumentError, match=r"[Kk]ernel"):
            stream.launch(wrong, ONE_THREAD)
    with pytest.raises(TypeError):
        stream.launch(kernels.saxpy)


def test_large_shared_memory_needs_no_opting_in(stream, kernels):
    kernel, out = kernels.use_shared, stream.zeros(1, np.int32)
    most = kernel.max_dynamic_shared_bytes
    assert kernel.static_shared_bytes == 2048
    for size in (47 << 10, 48 << 10, min(100 << 10, most), most):
        stream.copy(out, np.int32([0]))
        stream.launch(kernel, LaunchConfig(1, 1, size), out, size - 1)
        assert stream.download(out)[0] == 7
    with pytest.raises(ArgumentError, match=str(most + 1)):
        stream.launch(kernel, LaunchConfig(1, 1, most + 1), out, 0)


def test_a_kernel_describes_itself(kernels):
    kernel = kernels.saxpy
    assert (kernel.name, kernel.parameter_count, kernel.local_bytes) == ("saxpy", 4, 0)
    assert "const float*" in kernel.signature
    assert kernel.registers > 0
    assert 32 <= kernel.suggest_block_size() <= kernel.max_block_threads
    assert kernel.occupancy(128) > kernel.occupancy(128, shared_bytes=40_000) > 0
