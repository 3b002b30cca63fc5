"""What a benchmark group uses to measure contenders fairly and to report its rows."""

from __future__ import annotations

import json
import os
import random
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Bound:
    """A target for the ratio of a figure to that of the contender called `other`."""

    ratio: float | None
    other: str
    least: float | None = None
    most: float | None = None

    @property
    def met(self) -> bool | None:
        if self.ratio is None:
            return None
        return self.ratio >= self.least if self.least is not None else self.ratio <= self.most

    @property
    def target(self) -> str:
        return (
            f"≥ {self.least:.3g}× {self.other}"
            if self.least is not None
            else f"≤ {self.most:g}× {self.other}"
        )


def ratio(figure: float | None, other: float | None) -> float | None:
    """None where either contender is absent."""
    return None if figure is None or other is None else figure / other


def judged_row(work: str, unit: str, figures: Mapping[str, float], *bounds: Bound) -> None:
    """A row whose target is met if all its bounds are, and unjudged if a contender for one is absent."""
    verdicts = [bound.met for bound in bounds]
    row(
        work,
        unit,
        figures,
        result=", ".join(f"{bound.ratio:.2f}× {bound.other}" for bound in bounds if bound.ratio is not None),
        target=", ".join(bound.target for bound in bounds),
        met=False if False in verdicts else None if None in verdicts else True,
    )


def scaled(figures: Mapping[str, float], factor: float) -> dict[str, float]:
    return {name: figure * factor for name, figure in figures.items()}


def seconds(body: Callable[..., object], *args: object) -> float:
    """How long one call takes."""
    start = time.perf_counter()
    body(*args)
    return time.perf_counter() - start


def interleave(contenders: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, float]:
    """The median of what each contender returns, in rounds in which all take a turn.

    A first round warms up. Each round has an order of its own, as a contender gains from following one that
    leaves the same code in the caches.
    """
    names = list(contenders)
    samples: dict[str, list[float]] = {name: [] for name in names}
    order = random.Random(0)
    for _ in range(repeats + 1):
        for name in order.sample(names, len(names)):
            samples[name].append(contenders[name]())
    return {name: statistics.median(values[1:]) for name, values in samples.items()}


def check(right: object, what: str) -> None:
    if not right:
        raise RuntimeError(f"wrong result: {what}")


_failures: list[Exception] = []


@contextmanager
def surviving() -> Iterator[None]:
    """Reports a failure and goes on. `run` then exits with 1."""
    try:
        yield
    except Exception as failure:
        traceback.print_exc()
        _failures.append(failure.with_traceback(None))


def run(*jobs: Callable[[], object]) -> None:
    """Runs every job, also after one has failed, and exits with 1 if any did."""
    for job in jobs:
        with surviving():
            job()
    sys.exit(1 if _failures else 0)
