"""Partitions, energy and the tuner, on the jobs in examples/tuning."""

from __future__ import annotations

import argparse
import functools
import importlib.util
import os
import random
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import report

import gpucore
from gpucore.command import chart
from gpucore.command.job import read_job

EXAMPLES = Path(__file__).resolve().parents[1] / "examples" / "tuning"
SMALL_JOBS = {
    "streaming": ["parameters.n=8192", 'sms=["25%", "100%"]', "timing_seconds=0.01"],
    "matmul": [
        "parameters.n=32",
        "macros.THREADS_X=8",
        "macros.THREADS_Y=8",
        "macros.DEPTH=8",
        "timing_seconds=0.01",
    ],
}
SCRATCH = tempfile.TemporaryDirectory(prefix="gpucore-bench-")

LATENCY_KERNELS = r"""
__device__ unsigned long long now() {
  unsigned long long time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}
extern "C" __global__ void __launch_bounds__(1024, 2) occupy(unsigned nanoseconds) {
  for (const auto start = now(); now() - start < nanoseconds;) {}
}
extern "C" __global__ void bump(unsigned* count) { atomicAdd(count, 1); }
"""


@functools.cache
def job(name: str) -> dict[str, Any]:
    keywords = read_job(EXAMPLES / f"{name}.toml", SMALL_JOBS[name] if report.SMALL else []).keywords()
    return {**keywords, "energy": False} if gpucore.context().device.is_cpu else keywords


def checked(tuning: gpucore.Tuning, name: str) -> gpucore.Trial:
    """Keeps the results, and returns the winner."""
    tuning.save(OUT / f"{name}.json")
    for trial in tuning.trials:
        if trial.status != "measured":
            raise RuntimeError(f"{trial.label}: {trial.status}: {trial.message}")
    return tuning.best


def retime(contenders: dict[str, gpucore.Tuned], args: list[Any]) -> dict[str, float]:
    """The milliseconds of one launch, by plain events and not by the tuner."""
    stream = gpucore.context().stream()
    args = [stream.upload(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
    stream.synchronize()
    launches = 1 if report.SMALL else 30

    def timing(tuned: gpucore.Tuned) -> float:
        tuned.launch(*args)
        start = tuned.stream.record(timing=True)
        for _ in range(launches):
            tuned.launch(*args)
        return start.elapsed_ms(tuned.stream.record(timing=True)) / launches

    timings = {name: functools.partial(timing, tuned) for name, tuned in contenders.items()}
    return report.interleave(timings, 1 if report.SMALL else 9)


def energy() -> None:
    if gpucore.context().device.is_cpu:
        return
    # The sweep checks this configuration's output. Here that would only add to the time.
    one = {**job("streaming"), "macros": {"UNROLL": 4}, "sms": "36%", "reference": None}
    joules, seconds = [], []
    for _ in range(5):
        with gpucore.tune(**one) as tuning:
            joules.append(tuning.best.joules)
            seconds.append(tuning.seconds)
    apart = max(joules) / min(joules) - 1
    report.row(
        "energy of one configuration, five repeats",
        "mJ",
        {"lowest": 1000 * min(joules), "highest": 1000 * max(joules)},
        result=f"{apart:.1%} apart; the longest took {max(seconds):.2f} s",
        target="within 3%, each in ≤ 1.5 s",
        met=apart <= 0.03 and max(seconds) <= 1.5,
    )


def fewest_sms() -> None:
    tuning = gpucore.tune(**job("streaming"))
    best, all_sms = checked(tuning, "streaming"), tuning.device_sm_count
    if importlib.util.find_spec("matplotlib"):
        chart.draw(tuning, OUT / "streaming.svg")
    whole = min(
        (trial for trial in tuning.trials if trial.sm_count == all_sms), key=lambda trial: trial.milliseconds
    )
    with tuning.apply() as winner, tuning.apply(whole) as everything:
        times = retime({"winner": winner, "all SMs": everything}, job("streaming")["args"])
    slowdown = times["winner"] / times["all SMs"] - 1
    report.row(
        "a streaming kernel on the fewest SMs within 3%, timed again",
        "ms",
        times,
        result=f"{best.sm_count} of {all_sms} SMs, {slowdown:+.1%} time",
        target="≤ half the SMs, ≤ 3% slower",
        met=2 * best.sm_count <= all_sms and slowdown <= 0.03,
    )
    if best.joules:
        figures = {"winner": 1000 * best.joules, "all SMs": 1000 * whole.joules}
        report.row("the same, energy", "mJ", figures, result=f"{best.joules / whole.joules - 1:+.1%} energy")


def latency() -> None:
    ctx = gpucore.context()
    module = ctx.compile(LATENCY_KERNELS)
    occupy, bump = module.kernel("occupy"), module.kernel("bump")
    threads, waves, samples = (32, 1, 5) if report.SMALL else (1024, 4, 1000)
    filling = gpucore.LaunchConfig(
        1 if report.SMALL else waves * occupy.occupancy(threads, 0) * ctx.device.sm_count, threads
    )
    short = gpucore.LaunchConfig(1, 32)
    small, rest = ctx.partition([1, None])
    pairs = {
        "partition": (small.stream(), rest.stream()),
        "plain stream": (ctx.stream(), ctx.stream()),
        "high-priority stream": (ctx.stream(priority=-100), ctx.stream()),
    }
    count = ctx.default_stream.zeros(1, np.uint32)
    ctx.synchronize()

    generator = random.Random(0)
    microseconds: dict[str, list[float]] = {name: [] for name in pairs}
    for _ in range(samples + 1):
        for name, (urgent, background) in pairs.items():
            for _ in range(2):
                background.launch(occupy, filling, 100_000)
            arrival = time.perf_counter() + generator.uniform(50e-6, 350e-6)
            while (start := time.perf_counter()) < arrival:
                pass
            urgent.launch(bump, short, count)
            urgent.synchronize()
            microseconds[name].append(1e6 * (time.perf_counter() - start))
            background.synchronize()
    if ctx.default_stream.download(count)[0] != 32 * len(pairs) * (samples + 1):
        raise RuntimeError("some short kernels did not run")

    tails = {name: np.percentile(values[1:], 99) for name, values in microseconds.items()}
    lower = {name: tail / tails["partition"] for name, tail in tails.items()}
    report.row(
        f"a short kernel beside GPU-filling ones ({waves} waves of 100 µs blocks), 99th percentile",
        "µs",
        tails,
        result=f"on {small.sm_count} SMs: {lower['plain stream']:.1f}× lower than plain, "
        f"{lower['high-priority stream']:.1f}× lower than high priority",
        target="≥ 5× lower than plain",
        met=lower["plain stream"] >= 5,
    )
    report.row(
        "the same, median", "µs", {name: np.median(values[1:]) for name, values in microseconds.items()}
    )


@functools.cache
def exhaustive() -> tuple[gpucore.Tuning, float, gpucore.Compiler]:
    compiler = gpucore.create_compiler(Path(SCRATCH.name) / "gpucore")
    keywords = job("matmul")
    start = time.perf_counter()
    tuning = gpucore.tune(**keywords, compiler=compiler, results=OUT / "matmul.json", restart=True)
    seconds = time.perf_counter() - start
    checked(tuning, "matmul")
    return tuning, seconds, compiler


def searches() -> None:
    whole, seconds, compiler = exhaustive()
    times = {trial.label: trial.milliseconds for trial in whole.trials}
    report.row(
        f"{len(times)} variants of a matrix product, cold caches",
        "s",
        {"gpucore": seconds},
        result=f"the winner takes {whole.best.milliseconds:.3f} ms",
    )

    # Each search measures for itself, and its winner is then judged by the exhaustive run's figure.
    budget, seeds = max(len(times) // 4, 1), range(1 if report.SMALL else 5)
    worst = {}
    for search in ("adaptive", "random"):
        settings = {**job("matmul"), "compiler": compiler, "search": search, "max_trials": budget}
        winners = [gpucore.tune(**settings, seed=seed).best for seed in seeds]
        worst[search] = 100 * (max(times[winner.label] for winner in winners) / min(times.values()) - 1)
    report.row(
        f"a search with {budget} of those measurements, worst of {len(seeds)} seeds",
        "% slower than the best",
        worst,
        target="adaptive ≤ 5%",
        met=worst["adaptive"] <= 5,
    )


def against_kernel_tuner() -> None:
    if gpucore.context().device.is_cpu or not all(map(importlib.util.find_spec, ["kernel_tuner", "cuda"])):
        return
    import kernel_tuner

    ours, our_seconds, _ = exhaustive()
    keywords = job("matmul")
    c, a, b, n = keywords["args"]
    answer = a @ b
    space = {name: list(values) for name, values in keywords["macros"].items()}
    start = time.perf_counter()
    results, _ = kernel_tuner.tune_kernel(
        "matmul",
        keywords["source"].read_text(),
        (n, n),
        [c, a, b, np.int32(n)],
        space,
        block_size_names=["THREADS_X", "THREADS_Y"],
        grid_div_x=["THREADS_X", "WORK_X"],
        grid_div_y=["THREADS_Y", "WORK_Y"],
        restrictions=[rule.replace("n %", f"{n} %") for rule in keywords["constraints"]],
        answer=[answer, None, None, None],
        atol=0.1,
        lang="nvcuda",  # NVRTC through NVIDIA's bindings, which starts sooner than its CuPy backend.
        compiler_options=["--std=c++17"],
        quiet=True,
    )
    their_seconds = time.perf_counter() - start
    if len(results) != len(ours.trials):
        raise RuntimeError(f"Kernel Tuner tried {len(results)} variants, and gpucore {len(ours.trials)}")

    their_best = min(
        (result for result in results if "__error__" not in result), key=lambda result: result["time"]
    )
    same = next(
        trial for trial in ours.trials if all(trial.values[name] == their_best[name] for name in space)
    )
    times = retime({"gpucore": ours.apply(), "Kernel Tuner": ours.apply(same)}, keywords["args"])
    sooner, behind = their_seconds / our_seconds, times["gpucore"] / times["Kernel Tuner"] - 1
    report.row(
        f"tuning {len(results)} variants of a matrix product, each checked, cold caches",
        "s",
        {"gpucore": our_seconds, "Kernel Tuner": their_seconds},
        result=f"{sooner:.1f}× sooner",
        target="≥ 3× sooner",
        met=sooner >= 3,
    )
    report.row(
        "their winners, timed again", "ms", times, result=f"{behind:+.1%}", target="≤ +3%", met=behind <= 0.03
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (latency, searches, fewest_sms, energy, against_kernel_tuner)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument(
        "--out", type=Path, default=report.BUILD / "tuning", help="a folder for the chart and the results"
    )
    arguments = parser.parse_args()
    OUT = Path(arguments.out)
    OUT.mkdir(parents=True, exist_ok=True)
    os.environ["CUDA_CACHE_DISABLE"] = "1"  # Both tuners start cold.
    report.run(*(parts[name] for name in arguments.parts or parts))
