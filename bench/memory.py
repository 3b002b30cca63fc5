"""Pinning, registration, and what the pools hold."""

from __future__ import annotations

from contextlib import ExitStack
from functools import partial
from time import perf_counter
from typing import Any

import hostdata
import numpy as np
import report
from contenders import gather
from report import SMALL, Bound, interleave, judged_row, ratio

import gpucore

MIB = 1 << 20
SIZE = (8 if SMALL else 1024) * MIB


def pool_churn(contenders: dict[str, Any]) -> None:
    """Flat means that the last nine tenths of the run add at most a tenth."""
    pool = gpucore.context().pool
    pool.trim()
    before = pool.stats().reserved
    count, live = (2000, 16) if SMALL else (1_000_000, 1024)
    reserved = np.zeros(10, np.uint64)
    each = contenders["C"].call("churn", count, live, reserved, len(reserved))
    pool.trim()
    first, most, left = int(reserved[0]), int(reserved.max()), pool.stats().reserved - before
    report.row(
        f"reserved over {count:,} random allocations and frees, C",
        "MiB",
        {"after a tenth": first / MIB, "halfway": reserved[4] / MIB, "at the end": reserved[-1] / MIB},
        result=f"{most / first:.2f}×, {left / MIB:g} MiB after trim, {each * 1e6:.2f} µs a pair",
        target="≤ 1.1× after the first tenth, 0 after trim",
        met=most <= 1.1 * first and left <= 0,
    )


def first_pinning(contenders: dict[str, Any]) -> None:
    context = gpucore.context()

    def by_gpucore() -> float:
        context.pinned_pool.trim()
        report.check(context.pinned_pool.stats().reserved < SIZE, "the pinned pool is not empty")
        start = perf_counter()
        block = context.pinned(SIZE, np.uint8, portable=True)
        time = perf_counter() - start
        report.check(block.nbytes == SIZE, "a pinned block's size")
        return time

    def by_driver() -> float:
        with contenders["driver"].pinned(SIZE) as (_, time):
            return time

    jobs = {"gpucore": by_gpucore} | ({"cuMemHostAlloc": by_driver} if "driver" in contenders else {})
    ms = report.scaled(interleave(jobs, 1 if SMALL else 3), 1e3)
    bound = Bound(ratio(ms.get("cuMemHostAlloc"), ms["gpucore"]), "cuMemHostAlloc's speed", least=5)
    judged_row(f"first pinned allocation of {SIZE // MIB:,} MiB", "ms", ms, bound)


def pinned_slack(_: dict[str, Any]) -> None:
    context = gpucore.context()
    slack = {}
    for name, size in {
        "2 MiB + 1": 2 * MIB + 1,
        "33 MiB": 33 * MIB,
        f"{SIZE // MIB:,} MiB + 4 KiB": SIZE + 4096,
    }.items():
        context.pinned_pool.trim()
        before = context.pinned_pool.stats().reserved
        block = context.pinned(size, np.uint8)
        slack[f"for {name}:"] = (context.pinned_pool.stats().reserved - before - block.nbytes) / MIB
        del block
    report.check(min(slack.values()) >= 0, "the pinned pool reserves less than it gave out")
    met = max(slack.values()) <= 2
    report.row("pinned memory held beyond what was asked", "MiB", slack, target="≤ 2 MiB", met=met)


def pinned_copies(contenders: dict[str, Any]) -> None:
    context, python = gpucore.context(), contenders["Python"]
    data = hostdata.scramble(hostdata.empty(SIZE))
    with ExitStack() as stack:
        registered = hostdata.clear(hostdata.empty(SIZE))
        stack.enter_context(context.register(registered, portable=True))
        ways = {
            "pinned pool": (python, context.pinned(SIZE // 4, np.float32)),
            "registered": (python, registered),
        }
        if driver := contenders.get("driver"):
            ways["cuMemHostAlloc"] = (driver, stack.enter_context(driver.pinned(SIZE))[0])
        for contender, host in ways.values():
            contender.reserve(SIZE)
            hostdata.scramble(host)

        def up(contender: Any, host: np.ndarray) -> float:
            return SIZE / contender.upload(host) / 1e9

        def down(contender: Any, host: np.ndarray) -> float:
            time = contender.download(hostdata.clear(host))
            report.check(hostdata.equal(host, data), "a copy of pinned memory")
            return SIZE / time / 1e9

        for direction in (up, down):
            rates = interleave(
                {name: partial(direction, *way) for name, way in ways.items()}, 1 if SMALL else 5
            )
            limit = {name: rate for name, rate in rates.items() if name == "cuMemHostAlloc"}
            for name, least in (("pinned pool", 0.97), ("registered", 0.95)):
                bound = Bound(
                    ratio(rates[name], rates.get("cuMemHostAlloc")), "cuMemHostAlloc's", least=least
                )
                work = f"{SIZE // MIB:,} MiB {direction.__name__}, {name}"
                judged_row(work, "GB/s", {"gpucore": rates[name], **limit}, bound)


if __name__ == "__main__":
    everyone = gather(peers=False)
    report.run(*(partial(job, everyone) for job in (pool_churn, first_pinning, pinned_slack, pinned_copies)))
