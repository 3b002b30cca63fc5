"""Copies of ordinary memory that was never registered, from another buffer each time, timed to completion."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from time import perf_counter
from typing import Any

import hostdata
import numpy as np
import report
from contenders import OURS, PEERS, gather
from report import SMALL, Bound, judged_row, ratio

import gpucore

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
SIZES = [64, KIB, *(16 * KIB << 2 * step for step in range(6 if SMALL else 9))]
LARGEST = SIZES[-1]
LEAST_REPEATS = 1 if SMALL else 3


def describe(size: int) -> str:
    unit, name = next(
        pair for pair in ((GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB"), (1, "B")) if size >= pair[0]
    )
    return f"{size // unit} {name}"


def peer_bound(size: int, direction: str) -> float:
    if size >= 256 * MIB:
        return 4 if direction == "up" else 3
    return 1.5 if size == 16 * MIB else 1 / 1.1


class Transfers:
    def __init__(self, contenders: dict[str, Any], pinned: np.ndarray | None) -> None:
        self.contenders, self.pinned = contenders, pinned
        arena = (LEAST_REPEATS + 1) * LARGEST
        self.sources = hostdata.scramble(hostdata.empty(arena))
        self.targets = hostdata.clear(hostdata.empty(arena))

    def buffers(self, size: int, first: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Pairs of a source and a cleared target. They come round again only when the arenas run out."""
        step = max(size, 4 * KIB) // 4
        at = first * step
        while True:
            at %= len(self.sources)
            yield self.sources[at : at + size // 4], self.targets[at : at + size // 4]
            at += step

    def round_trips(self, size: int) -> None:
        repeats = LEAST_REPEATS if SMALL else min(max(256 * MIB // size, LEAST_REPEATS), 200)
        downloads = defaultdict(list)

        def round_trip(name: str, buffers: Iterator[tuple[np.ndarray, np.ndarray]]) -> float:
            source, target = next(buffers)
            time = self.contenders[name].upload(source)
            downloads[name].append(self.contenders[name].download(target))
            report.check(hostdata.equal(source, target), f"{describe(size)} by {name}")
            hostdata.clear(target)
            return time

        def pinned_trip() -> float:
            block = self.pinned[: size // 4]
            time = self.contenders["driver"].upload(block)
            downloads["pinned"].append(self.contenders["driver"].download(block))
            return time

        jobs = {}
        for index, (name, contender) in enumerate(self.contenders.items()):
            contender.reserve(size)
            jobs[name] = partial(round_trip, name, self.buffers(size, index * (repeats + 2)))
        if self.pinned is not None and size >= 256 * MIB:
            jobs["pinned"] = pinned_trip
        self.report(size, "up", report.interleave(jobs, repeats))
        self.report(size, "down", {name: statistics.median(times[1:]) for name, times in downloads.items()})

    @staticmethod
    def report(size: int, direction: str, times: dict[str, float]) -> None:
        """Judges the slower of C and Python."""
        ours = max(times[name] for name in OURS)
        best_peer = min((times[name] for name in PEERS if name in times), default=None)
        bounds = [Bound(ratio(best_peer, ours), "best peer's speed", least=peer_bound(size, direction))]
        if size >= 256 * MIB:
            bounds.append(Bound(ratio(times.get("pinned"), ours), "pinned", least=0.65))
        if size < MIB:
            unit, figures = "µs", report.scaled(times, 1e6)
        else:
            unit, figures = "GB/s", {name: size / time / 1e9 for name, time in times.items()}
        judged_row(f"{describe(size)} {direction}", unit, figures, *bounds)

    def new_arrays(self) -> None:
        source = self.sources[: LARGEST // 4]

        def rate(name: str) -> float:
            start = perf_counter()
            array = self.contenders[name].download_new()
            time = perf_counter() - start
            report.check(hostdata.equal(source, array), f"a new array by {name}")
            return LARGEST / time / 1e9

        names = [name for name, contender in self.contenders.items() if hasattr(contender, "download_new")]
        for name in names:
            self.contenders[name].reserve(LARGEST)
            self.contenders[name].upload(source)
        rates = report.interleave({name: partial(rate, name) for name in names}, LEAST_REPEATS)
        best_peer = max((rates[name] for name in PEERS if name in rates), default=None)
        bound = Bound(ratio(rates["Python"], best_peer), "best peer's speed", least=4)
        judged_row(f"{describe(LARGEST)} down into a new NumPy array", "GB/s", rates, bound)


def staging_memory() -> None:
    held = gpucore.context().staging_memory / MIB
    work = "pinned memory held for staging, after all of these"
    report.row(work, "MiB", {"gpucore": held}, target="≤ 128 MiB", met=held <= 128)


def main() -> None:
    contenders = gather()
    with ExitStack() as stack:
        pinned = (
            stack.enter_context(contenders["driver"].pinned(LARGEST))[0] if "driver" in contenders else None
        )
        transfers = Transfers(contenders, pinned)
        jobs = [partial(transfers.round_trips, size) for size in SIZES]
        report.run(*jobs, transfers.new_arrays, staging_memory)


if __name__ == "__main__":
    main()
