"""Passing an array to another process, and growing a buffer in place."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Callable
from functools import cache, partial
from multiprocessing import reduction
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any

import numpy as np
import report
from contenders import BareDriver, CudaCore, NativeLibrary, has_gpu_peer, on_gpu
from report import SMALL, Sample, interleave, seconds

import gpucore

MIB = 1 << 20
PASSED = (8 if SMALL else 1024) * MIB
STEP, STEPS = (2 * MIB, 2) if SMALL else (64 * MIB, 16)
MARK = 7

bare_driver = cache(BareDriver)
cuda_core = cache(CudaCore)


def contenders(**jobs: Callable[[], Sample]) -> dict[str, Callable[[], Sample]]:
    present = {"gpucore": jobs["ours"]}
    if on_gpu() and NativeLibrary.path("driver").exists():
        present["driver"] = jobs["driver"]
    if has_gpu_peer("cuda.core"):
        present["cuda.core"] = jobs["peer"]
    return present


def last_byte(buffer: Any) -> int:
    """Of a buffer of cuda.core's."""
    peer, byte = cuda_core(), np.zeros(1, np.uint8)
    end = peer.core.Buffer.from_handle(int(buffer.handle) + buffer.size - 1, 1)
    end.copy_to(peer.core.Buffer.from_handle(byte.ctypes.data, 1), stream=peer.stream)
    peer.stream.sync()
    return int(byte[0])


# The other process runs one of these three. Each gives a time and the last byte, and lets go of the memory.


def receive_ours(pipe: Connection) -> tuple[float, int]:
    context = gpucore.context()
    pipe.send("ready")
    with pipe.recv() as array:
        result = monotonic(), int(array[-1])
    context.synchronize()
    return result


def receive_by_driver(pipe: Connection) -> tuple[float, int]:
    driver, byte = bare_driver(), np.zeros(1, np.uint8)
    pipe.send("ready")
    descriptor = reduction.recv_handle(pipe)
    time = driver.call("import_memory", descriptor, PASSED, byte)
    os.close(descriptor)
    return time, int(byte[0])


def receive_by_peer(pipe: Connection) -> tuple[float, int]:
    peer = cuda_core()
    pipe.send("ready")
    buffer = pipe.recv()
    result = monotonic(), last_byte(buffer)
    buffer.close()
    peer.device.sync()
    return result


def serve(pipe: Connection) -> None:
    while receive := pipe.recv():
        try:
            pipe.send(receive(pipe))
        except Exception as error:
            pipe.send(RuntimeError(repr(error)))


def passing() -> None:
    context = gpucore.context()
    stream, pool = context.stream(), context.create_pool(shareable=True)
    pipe, theirs = multiprocessing.Pipe()
    child = multiprocessing.Process(target=serve, args=(theirs,), daemon=True)
    child.start()
    theirs.close()

    def answer() -> Any:
        if isinstance(message := pipe.recv(), Exception):
            raise message
        return message

    def exchange(receive: Callable[..., Any], send: Callable[[], object]) -> tuple[float, float]:
        """When the sending began, and the other process's time."""
        pipe.send(receive)
        answer()
        start = monotonic()
        try:
            send()
        except Exception:
            pipe.send(None)  # The other process is waiting for something.
            pipe.recv()
            raise
        time, byte = answer()
        report.check(byte == MARK, "an array in another process")
        return start, time

    def ours() -> Sample:
        with stream.empty(PASSED, np.uint8, pool=pool) as array:
            stream.fill(array[-1], MARK)
            stream.synchronize()
            start, arrival = exchange(receive_ours, partial(pipe.send, array))
        context.synchronize()
        return Sample(arrival - start)

    def driver() -> Sample:
        descriptor = int(bare_driver().call("export_memory", PASSED, MARK))
        _, calls = exchange(receive_by_driver, partial(reduction.send_handle, pipe, descriptor, child.pid))
        os.close(descriptor)
        return Sample(calls)

    @cache
    def peer_pool() -> Any:
        core, device = cuda_core().core, cuda_core().device
        options = core.DeviceMemoryResourceOptions(ipc_enabled=True, max_size=4 * PASSED)
        return core.DeviceMemoryResource(device, options)

    def peer() -> Sample:
        its_stream = cuda_core().stream
        buffer = peer_pool().allocate(PASSED, stream=its_stream)
        buffer.fill(MARK, stream=its_stream)
        its_stream.sync()
        start, arrival = exchange(receive_by_peer, partial(pipe.send, buffer))
        buffer.close()
        its_stream.sync()
        return Sample(arrival - start)

    samples = interleave(contenders(ours=ours, driver=driver, peer=peer), 15)
    pipe.send(None)
    child.join()
    report.times("passing a 1 GiB array to a running process", "ms", samples)


def growing() -> None:
    context = gpucore.context()
    stream, sizes = context.stream(), range(2 * STEP, (STEPS + 2) * STEP, STEP)

    def ours() -> Sample:
        with context.reserve(sizes[-1]) as buffer:
            stream.fill(buffer.grow(STEP)[0], MARK)
            stream.synchronize()
            time = sum(seconds(buffer.grow, size) for size in sizes)
            stream.copy(buffer.grow(sizes[-1])[-1], buffer.grow(1)[0])
            report.check(int(buffer.grow(sizes[-1])[-1]) == MARK, "a buffer that has grown")
        context.synchronize()
        return Sample(time / STEPS)

    def driver() -> Sample:
        return Sample(bare_driver().call("grow", STEP, STEPS))

    def peer() -> Sample:
        """Each buffer grows once, as cuda.core may have to move it, and cannot move one that has grown."""
        core, its_stream = cuda_core().core, cuda_core().stream
        resource = core.VirtualMemoryResource(cuda_core().device)
        buffers = []

        def grow(buffer: Any) -> None:
            buffers.append(resource.modify_allocation(buffer, 2 * STEP))

        time = sum(seconds(grow, resource.allocate(STEP)) for _ in sizes)
        buffers[-1].fill(MARK, stream=its_stream)
        report.check(last_byte(buffers[-1]) == MARK, "a buffer that has grown")
        return Sample(time / STEPS)

    report.times(
        "growing a buffer by 64 MiB", "ms", interleave(contenders(ours=ours, driver=driver, peer=peer))
    )


if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    report.run(passing, growing)
