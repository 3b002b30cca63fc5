"""A CUDA kernel as a differentiable function of JAX's: swish, x * sigmoid(x).

With no GPU, set GPUCORE_DEVICE=cpu.
"""

import jax
import jax.numpy as jnp
import numpy as np

import gpucore
import gpucore.jax

SOURCE = """
__global__ void forward(float* y, const float* x, size_t n) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] / (1 + expf(-x[i]));
}

__global__ void backward(float* d_x, const float* d_y, const float* x, size_t n) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float sigmoid = 1 / (1 + expf(-x[i]));
  d_x[i] = d_y[i] * sigmoid * (1 + x[i] * (1 - sigmoid));
}
"""
module = gpucore.context().compile(SOURCE)


def elementwise(name: str, *inputs: jax.Array) -> jax.Array:
    like = inputs[0]
    config = gpucore.LaunchConfig.for_elements(like.size)
    output = jax.ShapeDtypeStruct(like.shape, like.dtype)
    return gpucore.jax.call(module.kernel(name), config, output, *inputs, like.size)


@jax.custom_vjp
def swish(x: jax.Array) -> jax.Array:
    return elementwise("forward", x)


swish.defvjp(lambda x: (swish(x), x), lambda x, d_y: (elementwise("backward", d_y, x),))


def main() -> None:
    x = jnp.linspace(-4, 4, 1000)
    ours = jax.jit(jax.grad(lambda x: jnp.sum(swish(x) ** 2)))(x)
    theirs = jax.grad(lambda x: jnp.sum(jax.nn.silu(x) ** 2))(x)
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6)
    print("the gradients agree")


if __name__ == "__main__":
    main()
