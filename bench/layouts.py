"""Copies that change an array's layout, beside PyTorch and CuPy."""

from __future__ import annotations

import importlib
import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import report

import gpucore

Shape = tuple[int, ...]

# What it is called, the element, the source's shape, and the order in which the copy takes its axes.
LAYOUTS: list[tuple[str, str, Shape, Shape]] = [
    ("transpose f32", "float32", (16384, 16384), (1, 0)),
    ("transpose f32, odd sizes", "float32", (16381, 16411), (1, 0)),
    ("transpose f16", "float16", (16384, 16384), (1, 0)),
    ("transpose u8", "uint8", (32768, 32768), (1, 0)),
    ("transpose f64", "float64", (8192, 16384), (1, 0)),
    ("NCHW to NHWC f16", "float16", (256, 256, 56, 56), (0, 2, 3, 1)),
    ("NHWC to NCHW u8, 3 channels", "uint8", (64, 1080, 1920, 3), (0, 3, 1, 2)),
    ("swap heads f16", "float16", (32, 2048, 32, 128), (0, 2, 1, 3)),
    ("reverse 6 axes f32", "float32", (24, 20, 28, 24, 20, 32), (5, 4, 3, 2, 1, 0)),
    ("rows of 8 to columns i32", "int32", (1 << 25, 8), (1, 0)),
]
ELEMENTS = ["uint8", "float16", "float32", "float64", "complex128"]
PEERS = ("PyTorch", "CuPy")
SHARE = "% of a plain copy"
MIB = 1 << 20

context = gpucore.context()
stream = context.stream()


def peer(name: str) -> Any:
    try:
        return None if context.device.is_cpu else importlib.import_module(name)
    except ImportError:
        return None


torch, cupy = peer("torch"), peer("cupy")


def finish() -> None:
    stream.synchronize()
    if torch:
        torch.cuda.synchronize()
    if cupy:
        cupy.cuda.Device().synchronize()


def timer(body: Callable[[], object], count: int = 1, *, to_completion: bool = True) -> Callable[[], float]:
    def measure() -> float:
        start = time.perf_counter()
        for _ in range(count):
            body()
        if to_completion:
            finish()
        seconds = (time.perf_counter() - start) / count
        finish()
        return seconds

    return measure


def check(right: object, what: str) -> None:
    if not right:
        raise AssertionError(f"{what} gave a wrong result")


class Arena:
    """A source of random bytes and room for a copy, which all contenders share."""

    def __init__(self, size: int) -> None:
        # A period that is prime, so that no axis of a test lines up with it.
        self.period = np.random.default_rng(0).integers(
            0, 256, 16_777_259 if size > 64 * MIB else 65_537, np.uint8
        )
        repeats = -(-size // self.period.size)
        self.source = stream.empty(repeats * self.period.size, np.uint8)
        rows = self.source.reshape((repeats, self.period.size))
        stream.copy(rows, stream.upload(self.period).broadcast_to(rows.shape))
        self.target = stream.empty(size, np.uint8)

    def verify(self, who: str, item: int, shape: Shape, axes: Shape) -> None:
        """Checks both ends of the copy, and a sample from all over it, against the source's period."""
        new_shape = tuple(shape[axis] for axis in axes)
        count = math.prod(shape)
        result = self.target[: count * item].reshape((count, item))
        for picked in (slice(0, 4096), slice(count - 4096, count), slice(0, count, count // 20_000 | 1)):
            index = np.unravel_index(np.arange(*picked.indices(count)), new_shape)
            origin = np.ravel_multi_index([index[axes.index(axis)] for axis in range(len(shape))], shape)
            expected = self.period[(origin[:, None] * item + np.arange(item)) % self.period.size]
            check(np.array_equal(stream.download(result[picked]), expected), f"{who} on {shape} by {axes}")

    def shares(self, dtype: str, shape: Shape, axes: Shape, *, peer_runs: int) -> dict[str, float]:
        """Each contender's speed, in percent of a plain copy of as many bytes."""
        item = np.dtype(dtype).itemsize
        size = math.prod(shape) * item
        source, target = self.source[:size], self.target[:size]
        dense = source.view(dtype).reshape(shape)
        view = dense.transpose(axes)
        out = target.view(dtype).reshape(view.shape)
        bodies: dict[str, Callable[[], object]] = {"gpucore": lambda: stream.copy(out, view)}
        if torch:
            torch_view, torch_out = torch.from_dlpack(view), torch.from_dlpack(out)
            bodies["PyTorch"] = lambda: torch_out.copy_(torch_view)
        if cupy:
            cupy_view, cupy_out = cupy.from_dlpack(view), cupy.from_dlpack(out)
            bodies["CuPy"] = lambda: cupy.copyto(cupy_out, cupy_view)
        for name, body in bodies.items():
            stream.fill(target, 0)
            finish()
            body()
            finish()
            self.verify(name, item, shape, axes)

        runs = 1 if report.SMALL else 10
        timers = {
            name: timer(body, runs if name == "gpucore" else peer_runs) for name, body in bodies.items()
        }
        times = report.interleave({"plain": timer(lambda: stream.copy(target, source), runs), **timers}, 3)
        return {name: 100 * times["plain"] / times[name] for name in bodies}


def shrunk(shape: Shape, count: int) -> Shape:
    lengths = list(shape)
    while math.prod(lengths) > count:
        lengths[lengths.index(max(lengths))] = max(lengths) // 2
    return tuple(lengths)


def named_layouts() -> None:
    arena = Arena(4 * MIB if report.SMALL else 1030 * MIB)
    ours = []
    for name, dtype, shape, axes in LAYOUTS:
        shares = arena.shares(dtype, shrunk(shape, 1 << 17) if report.SMALL else shape, axes, peer_runs=2)
        ours.append(shares["gpucore"])
        report.row(name, SHARE, shares, target="≥ 65%", met=ours[-1] >= 65)
    mean = statistics.geometric_mean(ours)
    report.row("those ten, geometric mean", SHARE, {"gpucore": mean}, target="≥ 85%", met=mean >= 85)


def random_permutation(rng: np.random.Generator, size: int) -> tuple[str, Shape, Shape]:
    """An element, a shape of just over `size` bytes with no round lengths, and a new order of its axes."""
    dtype = ELEMENTS[rng.integers(len(ELEMENTS))]
    rank = int(rng.integers(2, 9))
    count = size // np.dtype(dtype).itemsize
    shape = [max(2, round(count**share)) for share in rng.dirichlet(np.full(rank, 6.0))]
    shape = [length - (length % 8 == 0) for length in shape]
    longest = shape.index(max(shape))
    shape[longest] = -(-count * shape[longest] // math.prod(shape)) | 1
    axes = list(range(rank))
    while axes == sorted(axes):
        rng.shuffle(axes)
    return dtype, tuple(shape), tuple(axes)


def random_permutations() -> None:
    size, count = (MIB // 4, 5) if report.SMALL else (256 * MIB, 100)
    arena = Arena(2 * size)
    rng = np.random.default_rng(6)
    cases = [random_permutation(rng, size) for _ in range(count)]
    results = [arena.shares(*case, peer_runs=3) for case in cases]
    medians = {name: statistics.median(result[name] for result in results) for name in results[0]}
    report.row(
        f"{count} random permutations, median", SHARE, medians, target="≥ 75%", met=medians["gpucore"] >= 75
    )
    slowest = min(range(count), key=lambda i: results[i]["gpucore"])
    report.row("the slowest of them", SHARE, results[slowest], result="{} {} by {}".format(*cases[slowest]))
    if len(medians) > 1:
        leads = [result["gpucore"] / max(result.get(name, 0) for name in PEERS) for result in results]
        closest = leads.index(min(leads))
        result = "{:.2f}× on {} {} by {}".format(leads[closest], *cases[closest])
        report.row(
            "the closest to a peer",
            SHARE,
            results[closest],
            result=result,
            target="≥ 1×",
            met=min(leads) >= 1,
        )


def compare(
    work: str, times: dict[str, float], unit: str, rivals: tuple[str, ...], factor: float, size: int = 0
) -> None:
    """Reports times, or speeds where `size` is given, against the best of the rivals that took part."""
    scale = {"µs": 1e6, "ms": 1e3}.get(unit, 0)
    figures = {name: size / seconds / 1e9 if size else seconds * scale for name, seconds in times.items()}
    best = min((times[name] for name in rivals if name in times), default=None)
    lead = None if best is None else best / times["gpucore"]
    rival = rivals[0] if len(rivals) == 1 else "the best peer"
    result = "" if lead is None else f"{lead:.1f}× {rival}'s speed"
    report.row(
        work,
        unit,
        figures,
        result=result,
        target=f"≥ {factor:g}×",
        met=None if lead is None else lead >= factor,
    )


def small_copy() -> None:
    host = np.arange(512, dtype=np.float32).reshape(8, 8, 8)
    view, out = stream.upload(host).T, stream.zeros(host.shape, np.float32)
    bodies: dict[str, Callable[[], object]] = {"gpucore": lambda: stream.copy(out, view)}
    results: dict[str, Callable[[], Any]] = {"gpucore": lambda: stream.download(out)}
    if torch:
        torch_view, torch_out = torch.from_numpy(host).cuda().permute(2, 1, 0), torch.zeros(host.shape).cuda()
        bodies["PyTorch"], results["PyTorch"] = lambda: torch_out.copy_(torch_view), torch_out.cpu
    if cupy:
        cupy_view, cupy_out = cupy.asarray(host).T, cupy.zeros(host.shape, np.float32)
        bodies["CuPy"], results["CuPy"] = lambda: cupy.copyto(cupy_out, cupy_view), cupy_out.get
    timers = {name: timer(body, 200, to_completion=False) for name, body in bodies.items()}
    times = report.interleave(timers, 2 if report.SMALL else 30)
    for name, result in results.items():
        check(np.array_equal(result(), host.T), name)
    compare("a small strided copy, host time", times, "µs", ("PyTorch",), 1)


def many_small_copies() -> None:
    rng = np.random.default_rng(7)
    hosts = [rng.random(tuple(rng.integers(4, 40, 2)), np.float32) for _ in range(1000)]
    pairs = [(stream.zeros(host.T.shape, np.float32), stream.upload(host).T) for host in hosts]
    bodies: dict[str, Callable[[], object]] = {"gpucore": lambda: stream.copy_many(pairs)}
    if torch:
        tensors = [(torch.zeros(host.T.shape).cuda(), torch.from_numpy(host).cuda().T) for host in hosts]
        bodies["PyTorch"] = lambda: [out.copy_(view) for out, view in tensors]
    if cupy:
        arrays = [(cupy.zeros(host.T.shape, np.float32), cupy.asarray(host).T) for host in hosts]
        bodies["CuPy"] = lambda: [cupy.copyto(out, view) for out, view in arrays]
    times = report.interleave({name: timer(body) for name, body in bodies.items()}, 2 if report.SMALL else 15)
    for i, host in enumerate(hosts):
        check(np.array_equal(stream.download(pairs[i][0]), host.T), "copy_many")
        check(not torch or np.array_equal(tensors[i][0].cpu(), host.T), "PyTorch")
        check(not cupy or np.array_equal(arrays[i][0].get(), host.T), "CuPy")
    compare("1,000 small copies, to completion", times, "ms", ("PyTorch",), 5)


def strided_upload(work: str, host: np.ndarray[Any, Any]) -> None:
    out = stream.empty(host.shape, host.dtype)
    bodies: dict[str, Callable[[], object]] = {"gpucore": lambda: stream.copy(out, host)}
    if torch:
        torch_host, torch_out = torch.from_numpy(host), torch.from_dlpack(out)
        # Its own copy_ rearranges on the host, where to() moves a dense array as it is.
        bodies["PyTorch"] = lambda: torch_out.copy_(torch_host.to("cuda"))
    if cupy:
        cupy_out = cupy.from_dlpack(out)
        bodies["CuPy"] = lambda: cupy.copyto(cupy_out, cupy.asarray(host))
    for name, body in bodies.items():
        stream.fill(out, 0)
        finish()
        body()
        finish()
        check(np.array_equal(stream.download(out[::37, ::11]), host[::37, ::11]), name)
    times = report.interleave({name: timer(body) for name, body in bodies.items()}, 2)
    compare(work, times, "GB/s", PEERS, 3, host.nbytes)


def strided_uploads() -> None:
    side = 512 if report.SMALL else 16384
    wide = np.arange(side * (side + 100), dtype=np.int32)
    strided_upload("a transposed NumPy array of 1 GiB, up", wide[: side * side].reshape(side, side).T)
    strided_upload("a sliced NumPy array of 1 GiB, up", wide.reshape(side, side + 100)[:, 50:-50])


if __name__ == "__main__":
    report.run(named_layouts, random_permutations, small_copy, many_small_copies, strided_uploads)
