"""A program as it was written for version 1.0, which every later 1.x must run. Usage: client.py FOLDER"""

import sys
from pathlib import Path

import numpy as np

import gpucore


def run_saxpy(ctx, module):
    n = 1000
    values = np.arange(n, dtype=np.float32)
    stream = ctx.stream()
    saxpy = module.kernel("saxpy")
    x, y = stream.upload(values), stream.zeros(n, np.float32)

    config = gpucore.LaunchConfig.for_elements(n, 256)
    stream.launch(saxpy, config, y, x, 2.0, n)
    try:
        stream.launch(saxpy, config, y, x, 2.0, 2.5)
    except gpucore.ArgumentError:
        pass
    else:
        sys.exit("2.5 was taken for an int")
    with stream.capture() as graph:
        stream.launch(saxpy, config, y, x, 2.0, n)
    stream.replay(graph)

    pinned = ctx.pinned(n, np.float32, portable=True)
    stream.copy_async(pinned, y)
    stream.synchronize()
    np.testing.assert_array_equal(pinned, 4 * values)
    np.testing.assert_array_equal(stream.download(y.reshape(10, 100).transpose()), pinned.reshape(10, 100).T)


folder = Path(sys.argv[1])
ctx = gpucore.context()
run_saxpy(ctx, ctx.compile_file(folder / "saxpy.cu"))
run_saxpy(ctx, ctx.load((folder / "saxpy.module").read_bytes()))
print("ok")
