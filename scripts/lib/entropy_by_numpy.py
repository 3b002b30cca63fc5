"""Prints a file's size and entropy as the demo's programs do, without gpucore."""

import sys

import numpy as np

counts = np.zeros(256, np.int64)
with open(sys.argv[1], "rb") as file:
    while piece := file.read(1 << 18):
        counts += np.bincount(np.frombuffer(piece, np.uint8), minlength=256)
shares = counts[counts > 0] / counts.sum()
print(f"size:    {counts.sum()} bytes")
print(f"entropy: {(shares * np.log2(1 / shares)).sum():.4f} bits per byte")
