"""Trains a small model in bfloat16, with fused kernels for SwiGLU, silu(gate) * up, and for its gradient.

The losses follow those of plain PyTorch, eagerly and compiled. With no GPU, set GPUCORE_DEVICE=cpu.
"""

from collections.abc import Callable

import torch

import gpucore
import gpucore.torch

SOURCE = """
#include <cuda_bf16.h>

template <class T>
__global__ void swiglu(T* y, const T* gate, const T* up, size_t n) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float g = gate[i];
  y[i] = g / (1 + expf(-g)) * float(up[i]);
}

template <class T>
__global__ void swiglu_backward(T* d_gate, T* d_up, const T* d_y, const T* gate, const T* up, size_t n) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float g = gate[i], sigmoid = 1 / (1 + expf(-g));
  d_gate[i] = float(d_y[i]) * float(up[i]) * sigmoid * (1 + g * (1 - sigmoid));
  d_up[i] = float(d_y[i]) * g * sigmoid;
}
"""
BLOCK = 256
STEPS = 40

ctx = gpucore.context()
DEVICE = "cpu" if ctx.device.is_cpu else f"cuda:{ctx.device.index}"
instances = [
    f"{name}<{kind}>" for name in ("swiglu", "swiglu_backward") for kind in ("float", "__nv_bfloat16")
]
module = ctx.compile(SOURCE, kernels=instances)
swiglu = gpucore.torch.op(module.instances("swiglu"), backward=module.instances("swiglu_backward"))

Activation = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def fused(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    n = gate.numel()
    return swiglu((n + BLOCK - 1) // BLOCK, BLOCK, gate, up, n)


def plain(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.silu(gate) * up


class Model(torch.nn.Module):
    def __init__(self, activation: Activation) -> None:
        super().__init__()
        self.activation = activation
        self.gate, self.up, self.down = (
            torch.nn.Linear(16, 64),
            torch.nn.Linear(16, 64),
            torch.nn.Linear(64, 1),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.down(self.activation(self.gate(x), self.up(x)))


def train(activation: Activation, compiled: bool = False) -> torch.Tensor:
    """The loss at each step, in learning the product of two features."""
    torch.manual_seed(0)
    model = Model(activation).to(DEVICE, torch.bfloat16)
    x = torch.randn(128, 16).to(DEVICE, torch.bfloat16)
    target = (x[:, :1] * x[:, 1:2]).float()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    run = torch.compile(model, mode="reduce-overhead", fullgraph=True) if compiled else model
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(run(x).float(), target)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return torch.tensor(losses)


def main() -> None:
    runs = {"plain": train(plain), "fused": train(fused), "fused and compiled": train(fused, compiled=True)}
    for name, losses in runs.items():
        print(f"{name:20}", *(f"{loss:.4f}" for loss in losses[:: STEPS // 8]))
        torch.testing.assert_close(losses, runs["plain"], rtol=0.03, atol=0)
        assert losses[-1] < losses[0] / 2
    print("the losses agree")


if __name__ == "__main__":
    main()
