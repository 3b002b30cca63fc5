"""Feeds PyTorch: uint8 NHWC image batches on the host become normalised NCHW tensors on the GPU.

The images cross the bus as bytes, a quarter of their final size. The loader has a stream of its own, so while
PyTorch computes on one batch the next is already being copied.
"""

from collections.abc import Iterable, Iterator

import numpy as np

import gpucore

MEAN = np.float32([0.485, 0.456, 0.406])
DEVIATION = np.float32([0.229, 0.224, 0.225])

SOURCE = """
__global__ void normalise(float* planes, const uchar3* pixels, size_t area, size_t count,
                          float3 mean, float3 deviation) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const uchar3 pixel = pixels[i];
  float* red = planes + i / area * 3 * area + i % area;
  red[0] = (pixel.x / 255.0f - mean.x) / deviation.x;
  red[area] = (pixel.y / 255.0f - mean.y) / deviation.y;
  red[2 * area] = (pixel.z / 255.0f - mean.z) / deviation.z;
}
"""


def load(batches: Iterable[np.ndarray]) -> Iterator[gpucore.Array]:
    """Each batch on the device, for torch.from_dlpack or any other library's."""
    ctx = gpucore.context()
    stream = ctx.stream()
    normalise = ctx.compile(SOURCE).kernel("normalise")
    for batch in batches:
        images, height, width, _ = batch.shape
        area, count = height * width, images * height * width
        planes = stream.empty((images, 3, height, width), np.float32)
        pixels = stream.upload(batch)
        config = gpucore.LaunchConfig.for_elements(count)
        stream.launch(normalise, config, planes, pixels, area, count, MEAN.tobytes(), DEVIATION.tobytes())
        yield planes


def main() -> None:
    import torch

    random = np.random.default_rng(0)
    batches = [random.integers(0, 256, (32, 224, 224, 3), np.uint8) for _ in range(8)]
    total = torch.zeros(3, device="cuda")
    # Nothing here waits. PyTorch's stream follows the loader's, and a dropped batch outlives its kernels.
    for images in map(torch.from_dlpack, load(batches)):
        total += images.square().mean(dim=(0, 2, 3))

    expected = sum(np.square((batch / 255 - MEAN) / DEVIATION).mean(axis=(0, 1, 2)) for batch in batches)
    np.testing.assert_allclose(total.cpu().numpy(), expected, rtol=1e-4)
    print(f"{len(batches)} batches of {tuple(images.shape)} agree with NumPy")


if __name__ == "__main__":
    main()
