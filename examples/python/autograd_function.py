"""A custom CUDA kernel as a differentiable PyTorch function: swish, x * sigmoid(x)."""

import functools

import torch

import gpucore

SOURCE = """
template <class T>
__global__ void forward(T* y, const T* x, size_t n) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] / (1 + exp(-x[i]));
}

template <class T>
__global__ void backward(T* dx, const T* dy, const T* x, size_t n) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const T sigmoid = 1 / (1 + exp(-x[i]));
  dx[i] = dy[i] * sigmoid * (1 + x[i] * (1 - sigmoid));
}
"""
C_TYPES = {torch.float32: "float", torch.float64: "double"}


@functools.cache
def kernel(name: str, device: int) -> gpucore.Kernel:
    return gpucore.context(device).compile(SOURCE, kernels=[name]).kernel(name)


def elementwise(template: str, *inputs: torch.Tensor) -> torch.Tensor:
    """Runs a kernel on PyTorch's current stream, like any of its own operations."""
    first = inputs[0]
    out = torch.empty_like(first, memory_format=torch.contiguous_format)
    stream = gpucore.context(first.device.index).adopt_stream(torch.cuda.current_stream(first.device))
    stream.launch(
        kernel(f"{template}<{C_TYPES[first.dtype]}>", first.device.index),
        gpucore.LaunchConfig.for_elements(out.numel()),
        out,
        *(tensor.contiguous() for tensor in inputs),
        out.numel(),
    )
    return out


class Swish(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return elementwise("forward", x)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx, dy):
        return elementwise("backward", dy, *ctx.saved_tensors)


def main() -> None:
    x = torch.randn(300, 200, device="cuda", requires_grad=True)
    ours, theirs = Swish.apply(x.T), torch.nn.functional.silu(x.T)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(ours.sum(), x), torch.autograd.grad(theirs.sum(), x))
    print("values and gradients agree with PyTorch's silu")


if __name__ == "__main__":
    main()
