"""Copies of ordinary memory that is in no cache, timed to completion."""

from __future__ import annotations

import shutil
import statistics
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import hostdata
import numpy as np
import report
from contenders import AnyBuild, gather_copiers
from report import SMALL, Sample, interleave, nth, watched_alone

import gpucore

SMALL_SIZES = [64, 1000, 17_000, 60_000, 70_000, 150_000, 270_000, 530_000, 700_000]
SIZES = [*SMALL_SIZES, 1_050_008, 2_100_008, 4_700_008, 18_900_008, 70_000_008, 270_000_008, 1_080_000_008]
SIZES_READ = [2_100_008, 4_700_008, 8_300_008]
SIZES_ISOLATED = [270_000, 530_000, 700_000, 1_050_008, 4_700_008]
IDLE_SECONDS = 0.005
BURST_BYTES, BURST_COPIES = (0, 1) if SMALL else (48_000_000, 100)
POOL_BYTES = 16_000_000 if SMALL else 2_200_000_000


def describe(size: int) -> str:
    unit, name = next(pair for pair in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")) if size >= pair[0])
    return f"{size / unit:.3g} {name}"


def moved(size: int) -> int:
    return min(size, 3_000_008) if SMALL else size


def burst(size: int) -> int:
    """How many copies follow each other in a turn."""
    return max(1, min(BURST_BYTES // size, BURST_COPIES))


def mean_time(copy: Callable[[np.ndarray], float], hosts: list[np.ndarray]) -> float:
    return statistics.fmean([copy(host) for host in hosts])


class Host:
    """Cold sources and cleared targets, of one kind of memory."""

    def __init__(self, allocate: Callable[[int], np.ndarray]) -> None:
        self.sources = hostdata.ColdMemory(hostdata.scramble(allocate(POOL_BYTES)))
        self.targets = hostdata.ColdMemory(hostdata.clear(allocate(POOL_BYTES)))

    def round_trip(self, contender: Any, size: int, count: int, idle: float = 0) -> tuple[Sample, Sample]:
        """`count` uploads, and then as many downloads of the last one."""
        sources, targets = ([pool.take(size) for _ in range(count)] for pool in (self.sources, self.targets))
        up = watched_alone(mean_time, contender.upload, sources, idle=idle)
        down = watched_alone(mean_time, contender.download, targets, idle=idle)
        for target in targets:
            report.check(hostdata.equal(sources[-1], target), f"a copy of {size} bytes")
            hostdata.clear(target)
        return up, down


class ThenReading:
    """A contender whose download is followed by one quick pass over the result."""

    def __init__(self, contender: Any) -> None:
        self.reserve, self.upload, self.only_download = (
            contender.reserve,
            contender.upload,
            contender.download,
        )

    def download(self, host: np.ndarray) -> float:
        return self.only_download(host) + report.seconds(host.view(np.int32).max)


class Transfers:
    def __init__(self, stack: ExitStack) -> None:
        self.contenders = gather_copiers()
        self.ordinary = Host(hostdata.empty)
        self.hosts = {}
        if driver := self.contenders.get("driver"):
            self.contenders["pinned"] = driver
            self.hosts["pinned"] = Host(lambda size: stack.enter_context(driver.pinned(size)))

    def rounds(self, contenders: dict[str, Any], size: int, count: int, idle: float = 0) -> Any:
        for contender in contenders.values():
            contender.reserve(moved(size))
        trips = {
            name: partial(self.hosts.get(name, self.ordinary).round_trip, contender, moved(size), count, idle)
            for name, contender in contenders.items()
        }
        return interleave(trips, 15 if idle else report.ROUNDS)

    @staticmethod
    def both_rows(size: int, trips: Any, condition: str = "") -> None:
        for index, direction in enumerate(("up", "down")):
            work = f"{describe(size)} {direction}{condition}"
            if size in SMALL_SIZES:
                report.times(work, "µs", nth(index, trips))
            else:
                report.rates(work, moved(size), nth(index, trips))

    def every_size(self) -> None:
        for size in SIZES:
            self.both_rows(size, self.rounds(self.contenders, size, burst(size)))

    def isolated(self) -> None:
        for size in SIZES_ISOLATED:
            trips = self.rounds(self.contenders, size, 1, IDLE_SECONDS)
            self.both_rows(size, trips, f", after {1000 * IDLE_SECONDS:g} ms of idleness")

    def then_read(self) -> None:
        readers = {name: ThenReading(contender) for name, contender in self.contenders.items()}
        for size in SIZES_READ:
            trips = self.rounds(readers, size, burst(size))
            report.times(f"{describe(size)} down, and one pass over the result", "µs", nth(1, trips))

    def new_arrays(self) -> None:
        size = moved(SIZES[-2])

        def turn(contender: Any) -> Sample:
            source, arrays = self.ordinary.sources.take(size), []
            contender.reserve(size)
            contender.upload(source)
            sample = watched_alone(report.seconds, lambda: arrays.append(contender.download_new()))
            report.check(hostdata.equal(source, arrays[0]), "a new array")
            return sample

        able = {name: each for name, each in self.contenders.items() if hasattr(each, "download_new")}
        samples = interleave({name: partial(turn, contender) for name, contender in able.items()})
        report.rates(f"{describe(SIZES[-2])} down, into a new NumPy array", size, samples)

    def four_threads(self) -> None:
        paths = {"C": report.BUILD / "lib" / "libgpucore.so", "baseline": report.BASELINE}
        settings = {"GPUCORE_COPY_THREADS": "4"}
        with tempfile.TemporaryDirectory() as folder:
            # A copy of the file is a library of its own, which starts with the setting as a process would.
            copies = {
                name: shutil.copy(path, Path(folder, f"{name}.so")) for name, path in paths.items() if path
            }
            builds = {name: AnyBuild(Path(path), settings) for name, path in copies.items()}
        self.both_rows(SIZES[-1], self.rounds(builds, SIZES[-1], 1), ", with GPUCORE_COPY_THREADS=4")


def staging_memory() -> None:
    held = gpucore.context().staging_memory / 2**20
    report.counts("pinned memory held for staging, after all of these", "MiB", {"gpucore": held})


if __name__ == "__main__":
    with ExitStack() as pinned_memory:
        each = Transfers(pinned_memory)
        report.run(
            each.every_size, each.isolated, each.then_read, each.new_arrays, staging_memory, each.four_threads
        )
