"""What a benchmark group uses to measure contenders fairly and to report its rows."""

from __future__ import annotations

import json
import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path

SMALL = os.environ.get("GPUCORE_BENCH_SMALL") == "1"
"""Small sizes and few repeats: a test of the benchmark itself, whose figures mean nothing."""

BUILD = Path(os.environ.get("GPUCORE_BUILD_DIR", Path(__file__).resolve().parents[1] / "build" / "release"))
"""The CMake build, with programs in bin/ and libraries in lib/."""


def row(
    work: str,
    unit: str,
    figures: Mapping[str, float],
    *,
    result: str = "",
    target: str = "",
    met: bool | None = None,
) -> None:
    """Reports one row: each contender's figure, what they come to, and how that compares with the target."""
    fields = {
        "work": work,
        "unit": unit,
        "figures": {name: float(figure) for name, figure in figures.items()},
        "result": result,
        "target": target,
        "met": None if met is None else bool(met),
    }
    print(json.dumps(fields), flush=True)


def seconds(body: Callable[..., object], *args: object) -> float:
    """How long one call takes."""
    start = time.perf_counter()
    body(*args)
    return time.perf_counter() - start


def interleave(contenders: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, float]:
    """The median of what each contender returns, in rounds in which all take a turn.

    A first round warms up. Each round starts with another contender, so that none always goes first.
    """
    names = list(contenders)
    samples: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(repeats + 1):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(contenders[name]())
    return {name: statistics.median(values[1:]) for name, values in samples.items()}


def run(*jobs: Callable[[], object]) -> None:
    """Runs every job, also after one has failed, and exits with 1 if any did."""
    failed = False
    for job in jobs:
        try:
            job()
        except Exception:
            traceback.print_exc()
            failed = True
    sys.exit(int(failed))
