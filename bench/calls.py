"""What one call costs: launches, allocations and graph replays, also among many live objects."""

from __future__ import annotations

import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import report
from contenders import PEERS, checking_saxpy, gather
from report import SMALL, Bound, interleave, judged_row, ratio, scaled

# Few enough that the driver's queue never fills, which would make the host wait for the device.
BATCH = 10 if SMALL else 200
REPEATS = 2 if SMALL else 100


def checked_launches(contender: Any) -> float:
    return checking_saxpy(contender, BATCH, partial(contender.launches, BATCH))


def without(figures: dict[str, float], *names: str) -> dict[str, float]:
    return {name: figure for name, figure in figures.items() if name not in names}


def launches(contenders: dict[str, Any]) -> None:
    jobs = {name: partial(checked_launches, contender) for name, contender in contenders.items()}
    us = scaled(interleave(jobs, REPEATS), 1e6)
    judged_row(
        "checked launch, 4 arguments, host time, C",
        "µs",
        without(us, "Python", *PEERS),
        Bound(ratio(us["C"], us.get("driver")), "driver", most=1.1),
    )
    judged_row(
        "checked launch, 4 arguments, host time, Python",
        "µs",
        without(us, "C"),
        Bound(ratio(us["Python"], us.get("driver")), "driver", most=1.2),
        Bound(ratio(us["Python"], us.get("cuda.core")), "cuda.core", most=1),
    )


# Times a batch of launches for each line of its input.
LAUNCHER = """
import sys
from calls import checked_launches
from contenders import GpucorePython, SAXPY_ELEMENTS
python = GpucorePython()
python.reserve(4 * SAXPY_ELEMENTS)
for _ in sys.stdin:
    print(checked_launches(python), flush=True)
"""


def launches_beside_baseline(library: Path) -> None:
    """Two builds cannot share a process, so each has several, and all take turns."""
    builds = {"this build": report.BUILD, "baseline": library.resolve().parents[1]}
    with ExitStack() as stack:

        def timer(build: Path) -> Callable[[], float]:
            paths = {
                "PYTHONPATH": f"{build}/python:{Path(__file__).parent}",
                "LD_LIBRARY_PATH": f"{build}/lib",
            }
            child = stack.enter_context(
                Popen(
                    [sys.executable, "-c", LAUNCHER],
                    stdin=PIPE,
                    stdout=PIPE,
                    bufsize=0,
                    env=os.environ | paths,
                )
            )

            def batch() -> float:
                child.stdin.write(b"\n" * 3)  # The first two warm the caches up.
                return [float(child.stdout.readline()) for _ in range(3)][-1]

            return batch

        times = interleave(
            {f"{name}/{copy}": timer(build) for name, build in builds.items() for copy in range(5)}, REPEATS
        )
    us = {
        name: 1e6 * statistics.median(time for key, time in times.items() if key.startswith(name))
        for name in builds
    }
    judged_row(
        "checked launch, 4 arguments, host time, Python, beside another build",
        "µs",
        us,
        Bound(us["this build"] / us["baseline"], "baseline", most=1),
    )


def allocations(contenders: dict[str, Any]) -> None:
    jobs = {name: partial(contender.allocations, 5 * BATCH) for name, contender in contenders.items()}
    us = scaled(interleave(jobs, REPEATS // 4 + 1), 1e6)
    best_peer = min((us[name] for name in PEERS if name in us), default=None)
    judged_row(
        "allocate + free 1 MiB, warm, C",
        "µs",
        without(us, "Python", *PEERS),
        Bound(ratio(us["C"], us.get("driver")), "driver", most=0.25),
    )
    judged_row(
        "allocate + free 1 MiB, warm, Python",
        "µs",
        without(us, "C", "driver"),
        Bound(ratio(us["Python"], best_peer), "best peer", most=1),
    )


def parallel_allocations(contenders: dict[str, Any]) -> None:
    count = 1000 * BATCH

    def rate(threads: int) -> float:
        return threads * count / contenders["C"].call("parallel_allocations", threads, count) / 1e6

    rates = interleave({"8 threads": partial(rate, 8), "1 thread": partial(rate, 1)}, 1 if SMALL else 5)
    bound = Bound(rates["8 threads"] / rates["1 thread"], "one thread", least=4)
    judged_row("allocate + free, a stream for each thread, C", "million/s", rates, bound)


def replays(contenders: dict[str, Any]) -> None:
    python = contenders["Python"]
    with python.stream.capture() as graph:
        python.launches(BATCH)

    def replay() -> None:
        python.stream.replay(graph)
        python.stream.synchronize()

    def launch() -> None:
        python.launches(BATCH)
        python.stream.synchronize()

    jobs = {
        "replay": partial(checking_saxpy, python, BATCH, partial(report.seconds, replay)),
        "launches": partial(checking_saxpy, python, BATCH, partial(report.seconds, launch)),
    }
    if driver := contenders.get("driver"):
        driver.call("capture", BATCH)
        jobs["driver"] = partial(checking_saxpy, driver, BATCH, partial(driver.call, "replay"))
    us = scaled(interleave(jobs, REPEATS), 1e6)
    judged_row(
        f"replay of {BATCH} small kernels, to completion, Python",
        "µs",
        us,
        Bound(us["launches"] / us["replay"], "as fast as launches", least=3),
        Bound(ratio(us["replay"], us.get("driver")), "driver", most=1.05),
    )


def crowds(contenders: dict[str, Any]) -> None:
    """The target is no growth at all; a tenth is allowed for noise."""
    c = contenders["C"]
    usual = (10, 1, 1) if SMALL else (1000, 16, 10)
    calls = {
        "launch": partial(checked_launches, c),
        "allocate + free": partial(c.allocations, 5 * BATCH),
        "memory cache hit": partial(c.call, "memory_hits", BATCH // 10),
    }
    samples: dict[tuple[str, int], list[float]] = {(call, scale): [] for call in calls for scale in (1, 10)}
    for scale in (1, 10) if SMALL else (1, 10, 10, 1, 1, 10):
        c.call("crowd", *(scale * count for count in usual))
        for call, time in interleave(calls, REPEATS // 5 + 1).items():
            samples[call, scale].append(time * 1e6)
    for call in calls:
        few, many = (statistics.median(samples[call, scale]) for scale in (1, 10))
        work = "{} among {:,} buffers, {} streams and {} kernels, C".format(call, *usual)
        figures = {"as many": few, "ten times as many": many}
        judged_row(work, "µs", figures, Bound(many / few, "the cost", most=1.1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["GPUCORE_CACHE_DIR"]:
        everyone = gather()
        jobs = (launches, allocations, parallel_allocations, replays, crowds)
        baseline = os.environ.get("GPUCORE_BENCH_BASELINE")
        compared = [partial(launches_beside_baseline, Path(baseline))] if baseline else []
        report.run(*(partial(job, everyone) for job in jobs), *compared)
