"""gpucore.jax.call under each of JAX's transformations."""

import struct
import sys

import numpy as np
import pytest

import gpucore
from gpucore import ArgumentError, LaunchConfig

N = 32


@pytest.fixture
def call(jax):
    return gpucore.jax.call


@pytest.fixture
def x(jnp):
    return jnp.arange(N, dtype=jnp.float32)


@pytest.fixture
def like(jax):
    return lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype)


@pytest.fixture
def scale(call, module, like):
    return lambda x, a=2.0: call(module.kernel("scale<float>"), 1, N, like(x), x, a, x.size)


def test_eager_and_jitted(jax, scale, x):
    np.testing.assert_array_equal(scale(x), 2 * x)
    np.testing.assert_array_equal(jax.jit(lambda x: scale(scale(x + 1), 3) - 1)(x), 6 * x + 5)


def test_scan_and_vmap(jax, jnp, scale, x):
    last, each = jax.jit(lambda x: jax.lax.scan(lambda x, _: (scale(x), x[1]), x, length=20))(x)
    np.testing.assert_array_equal(last, 2**20 * x)
    np.testing.assert_array_equal(each, 2 ** np.arange(20))
    batch = jnp.outer(x, x[:3])
    np.testing.assert_array_equal(jax.jit(jax.vmap(scale, 1, 1))(batch), 2 * batch)


def test_a_long_chain_sees_new_inputs(jax, scale, x):
    """On a GPU, XLA replays this as a graph."""

    @jax.jit
    def chain(x):
        for a in (2, 0.5) * 10:
            x = scale(x, a)
        return x

    for step in range(4):
        np.testing.assert_array_equal(chain(x + step), x + step)


def test_custom_vjp(jax, call, module, like, x):
    @jax.custom_vjp
    def product(a, b):
        return call(module.kernel("product<float>"), 1, N, like(a), a, b, N)

    def backward(saved, d_y):
        return call(module.kernel("product_backward<float>"), 1, N, like(d_y), like(d_y), d_y, *saved, N)

    product.defvjp(lambda a, b: (product(a, b), (a, b)), backward)
    d_a, d_b = jax.jit(jax.grad(lambda a, b: 3 * product(a, b).sum(), (0, 1)))(x, x + 1)
    np.testing.assert_array_equal([d_a, d_b], [3 * (x + 1), 3 * x])


@pytest.mark.parametrize("jit", [False, True])
def test_an_update_in_place_leaves_the_old_value(jax, jnp, call, kernels, x, jit):
    def update(y, x):
        return call(kernels.saxpy, LaunchConfig(1, N), gpucore.jax.in_place(y), x, 2, N)

    ones = jnp.ones(N)
    np.testing.assert_array_equal((jax.jit(update) if jit else update)(ones, x), 1 + 2 * x)
    np.testing.assert_array_equal(ones, np.ones(N))
    np.testing.assert_array_equal(jax.vmap(update, (0, None))(jnp.ones((2, N)), x)[1], 1 + 2 * x)


def test_every_kind_of_argument(jax, jnp, call, module, like, scale, x):
    line = call(module.kernel("follow_line"), 1, N, like(x), struct.pack("fi", 2, 5))
    added = call(module.kernel("add_if_given"), 1, N, gpucore.jax.in_place(line), None, True)
    reversed_ = call(module.kernel("reverse"), 1, N, like(x), added, shared_bytes=4 * N)
    np.testing.assert_array_equal(reversed_[::-1], 2 * x - 95)
    np.testing.assert_array_equal(
        call(module.kernel("gather"), 1, N, like(x), np.float32(x).reshape(4, 8)), x
    )
    np.testing.assert_array_equal(scale(scale(x, jnp.float32(3)), np.float16(2)), 6 * x)
    assert scale(x[:0]).shape == (0,)


def test_narrow_numbers(jnp, stream, call, module, like, x):
    half = x.astype(jnp.bfloat16)
    assert (call(module.kernel("scale<__nv_bfloat16>"), 1, N, like(half), half, 2, N) == 2 * half).all()
    eighth = (x % 8).astype(jnp.float8_e4m3fn)
    np.testing.assert_array_equal(call(module.kernel("widen"), 1, N, like(x), eighth), x % 8)
    np.testing.assert_array_equal(stream.download(stream.upload(eighth)), eighth, strict=True)


def test_a_computation_outlives_its_kernel_and_runs_no_python_of_ours(jax, ctx, call, settle, like, x):
    with (
        ctx.compile("__global__ void k(float* y) { y[threadIdx.x] = 4; }") as module,
        module.kernel("k") as kernel,
    ):
        function = jax.jit(lambda x: x + call(kernel, 1, N, like(x))).lower(x).compile()
    settle()
    seen = []
    sys.setprofile(lambda frame, *_: seen.append(frame.f_globals.get("__name__")))
    result = function(x).block_until_ready()
    sys.setprofile(None)
    np.testing.assert_array_equal(result, x + 4)
    assert not [name for name in seen if str(name).startswith("gpucore")]


def test_the_kernel_s_refusal_is_an_error_of_jax_s(jax, jnp, call, module, like, scale, x):
    with pytest.raises(
        (jax.errors.JaxRuntimeError, ValueError), match=r"INVALID_ARGUMENT.*argument 1.*int32"
    ):
        jax.jit(scale)(x.astype(jnp.int32)).block_until_ready()
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=r"INVALID_ARGUMENT.*block"):
        call(module.kernel("scale<float>"), 1, 2048, like(x), x, 1, N).block_until_ready()
    np.testing.assert_array_equal(scale(x), 2 * x)


def test_a_wrong_call_is_refused_while_tracing(jax, stream, call, kernels, like, scale, x):
    for function, cause in [
        (lambda x: scale(x, x[0]), "traced number"),
        (lambda x: call(kernels.saxpy, 1, N, x, x, 1, N), "in_place"),
        (lambda x: call(kernels.saxpy, 1, N, like(x), like(x), 1, N), "leave undefined"),
        (lambda x: call(kernels.saxpy, 1, N, None, x, 1, N), "no output"),
        (lambda x: call(kernels.saxpy, 1, N, like(x), x), "takes 4 arguments"),
        (lambda x: call(kernels.saxpy, 1, N, like(x), stream.zeros(N, "f4"), 1, N), "JAX does not own"),
        (lambda x: kernels.set_all(1, N, x, 1, N), r"gpucore\.jax"),
        (lambda x: stream.launch(kernels.set_all, LaunchConfig(1, N), x, 1, N), r"gpucore\.jax"),
        (stream.upload, r"gpucore\.jax"),
    ]:
        with pytest.raises(ArgumentError, match=cause):
            jax.jit(function)(x)


def test_outputs_vary_between_the_devices_of_a_shard_map(jax, run_python):
    run_python(
        """
        import jax
        from jax.sharding import Mesh, PartitionSpec as P
        saxpy = gpucore.context().compile_file(KERNELS).kernel("saxpy")

        def part(w, x):
            return w * gpucore.jax.call(saxpy, 1, 2, gpucore.jax.in_place(np.ones(2, "f4")), x, 2, 2)

        whole = jax.shard_map(part, mesh=Mesh(jax.devices(), "i"), in_specs=(P(), P("i")), out_specs=P("i"))
        assert jax.jit(jax.grad(lambda w: whole(w, jax.numpy.arange(8.0)).sum()))(1.0) == 64
        """,
        GPUCORE_DEVICE="cpu",
        JAX_PLATFORMS="cpu",
        JAX_NUM_CPU_DEVICES="4",
    )


def test_devices(ctx, x):
    assert gpucore.context(x.device).device == ctx.device
