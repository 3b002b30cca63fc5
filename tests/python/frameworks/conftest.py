"""Tests with PyTorch, CuPy, JAX and Dask themselves. Each is skipped where its library is not installed."""

from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent == HERE:
            item.add_marker("frameworks")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy(ctx):
    if ctx.device.is_cpu:
        pytest.skip("needs a GPU")
    return pytest.importorskip("cupy")


@pytest.fixture
def jax(ctx):
    jax = pytest.importorskip("jax")
    with jax.default_device(jax.devices("cpu" if ctx.device.is_cpu else "gpu")[0]):
        yield jax


@pytest.fixture
def jnp(jax):
    return jax.numpy


@pytest.fixture
def device(ctx):
    """Where PyTorch's tensors go."""
    return "cpu" if ctx.device.is_cpu else "cuda"


@pytest.fixture
def module(ctx):
    """That of operations.cu."""
    kinds = ("float", "double", "__half", "__nv_bfloat16")
    instances = [f"{name}<{kind}>" for name in ("scale", "product", "product_backward") for kind in kinds]
    return ctx.compile_file(HERE / "operations.cu", kernels=instances)
