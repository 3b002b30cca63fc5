"""Counts the bytes of a file on the device, and prints their entropy. Usage: python entropy.py FILE"""

import sys
import time
from pathlib import Path

import numpy as np

import gpucore

# The file goes through in pieces, so it may be larger than either memory.
PIECE_BYTES = 256 << 20


def main(path: str) -> None:
    ctx = gpucore.context()
    stream = ctx.stream()
    source = Path(__file__).resolve().parents[1] / "byte_histogram.cu"
    byte_histogram = ctx.compile_file(source).kernel("byte_histogram")
    config = gpucore.LaunchConfig(grid=8 * ctx.device.sm_count, block=256)
    device_counts = stream.zeros(256, np.uint64)

    piece = np.empty(PIECE_BYTES, np.uint8)
    size, seconds = 0, 0.0
    with open(path, "rb") as file:
        while length := file.readinto(piece.data):
            start = time.perf_counter()
            # The uploaded array is dropped at once, which is safe: its memory outlives the launch.
            stream.launch(byte_histogram, config, device_counts, stream.upload(piece[:length]), length)
            stream.synchronize()
            seconds += time.perf_counter() - start
            size += length

    counts = stream.download(device_counts)
    shares = counts[counts > 0] / size
    print(f"device:  {ctx.device.name}")
    print(f"size:    {size} bytes")
    print(f"entropy: {np.sum(shares * np.log2(1 / shares)):.4f} bits per byte")
    print(f"rate:    {size / seconds / 1e9 if size else 0:.3f} GB/s")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        print("usage: python entropy.py FILE", file=sys.stderr)
        sys.exit(2)
    try:
        main(sys.argv[1])
    except (gpucore.Error, OSError) as error:
        sys.exit(f"entropy: {error}")
