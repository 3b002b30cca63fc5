"""The tuner beside Kernel Tuner, on the matrix product in examples/tuning."""

from __future__ import annotations

import functools
import os
import random
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import report
from contenders import has_gpu_peer
from report import Sample, interleave, seconds, watched

import gpucore
from gpucore.command.job import read_job

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "tuning"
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
# Few enough variants that a tuner which compiles on one thread can take its turn in every round.
FEW = {"THREADS_X": [16], "THREADS_Y": [8, 16], "WORK_X": [4, 8], "WORK_Y": [2, 4, 8], "DEPTH": [16]}


@functools.cache
def job(name: str) -> dict[str, Any]:
    keywords = read_job(EXAMPLES / f"{name}.toml", SMALL_JOBS[name] if report.SMALL else []).keywords()
    return {**keywords, "energy": False}


def empty_compiler() -> gpucore.Compiler:
    return gpucore.create_compiler(tempfile.mkdtemp(dir=os.environ["GPUCORE_CACHE_DIR"]))


def tuned(**keywords: Any) -> gpucore.Tuning:
    tuning = gpucore.tune(**keywords)
    for trial in tuning.trials:
        report.check(trial.status == "measured", f"{trial.label}: {trial.status}: {trial.message}")
    return tuning


def time_again(work: str, contenders: dict[str, gpucore.Tuned], args: list[Any]) -> None:
    """Reports the time of one launch, by plain events and not by the tuner."""
    stream = gpucore.context().stream()
    args = [stream.upload(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
    stream.synchronize()
    launches = 1 if report.SMALL else 30

    def turn(winner: gpucore.Tuned) -> Sample:
        winner.launch(*args)
        start = winner.stream.record(timing=True)
        for _ in range(launches):
            winner.launch(*args)
        return Sample(start.elapsed_ms(winner.stream.record(timing=True)) / launches)

    report.row(
        work, "ms", interleave({name: functools.partial(turn, each) for name, each in contenders.items()})
    )


def searches() -> None:
    keywords = {**job("matmul"), "compiler": empty_compiler()}
    tunings = []
    once = watched(seconds, lambda: tunings.append(tuned(**keywords)))
    whole = tunings[0]
    times = {trial.label: trial.milliseconds for trial in whole.trials}
    budget, seeds = max(len(times) // 4, 1), range(report.ROUNDS)
    # The search measures for itself, and its winner is then judged by the exhaustive run's figure.
    winners = [tuned(**keywords, search="adaptive", max_trials=budget, seed=seed).best for seed in seeds]
    found = {
        "adaptive search": [times[winner.label] for winner in winners],
        "random choice": [min(random.Random(seed).sample(list(times.values()), budget)) for seed in seeds],
    }
    report.times("tuning all 216 variants of a matrix product, once", "s", {"gpucore": [once]})
    report.counts(
        "the winner among a quarter of them, worst of 7 seeds",
        "% slower than the best",
        {name: 100 * (max(each) / min(times.values()) - 1) for name, each in found.items()},
    )


def by_kernel_tuner(keywords: dict[str, Any], answer: np.ndarray) -> dict[str, int]:
    """The winner's macros."""
    import kernel_tuner

    (source,), (c, a, b, n) = keywords["source"], keywords["args"]
    results, _ = kernel_tuner.tune_kernel(
        "matmul",
        source.read_text(),
        (n, n),
        [c, a, b, np.int32(n)],
        {name: list(values) for name, values in FEW.items()},
        block_size_names=["THREADS_X", "THREADS_Y"],
        grid_div_x=["THREADS_X", "WORK_X"],
        grid_div_y=["THREADS_Y", "WORK_Y"],
        answer=[answer, None, None, None],
        atol=0.1,
        lang="nvcuda",  # NVRTC through NVIDIA's bindings, which starts sooner than its CuPy backend.
        compiler_options=["--std=c++17"],
        quiet=True,
    )
    report.check(sum("__error__" not in result for result in results) == 12, "the count of variants")
    best = min(results, key=lambda result: result["time"])
    return {name: best[name] for name in FEW}


def beside_kernel_tuner() -> None:
    keywords = job("matmul") if report.SMALL else {**job("matmul"), "macros": FEW}
    tuners = {
        "gpucore": lambda: tuned(**keywords, compiler=empty_compiler()),
        "gpucore, one compile thread": lambda: tuned(
            **keywords, compiler=empty_compiler(), compile_threads=1
        ),
    }
    if has_gpu_peer("kernel_tuner") and not report.SMALL:
        _, a, b, _ = keywords["args"]
        tuners["Kernel Tuner"] = functools.partial(by_kernel_tuner, keywords, a @ b)
    last: dict[str, Any] = {}

    def turn(name: str) -> Sample:
        return watched(seconds, lambda: last.update({name: tuners[name]()}))

    samples = interleave({name: functools.partial(turn, name) for name in tuners})
    report.times("tuning 12 variants of it, each checked, from empty caches", "s", samples)

    ours = last["gpucore"]
    winners = {"gpucore": ours.apply()}
    if theirs := last.get("Kernel Tuner"):
        same = next(trial for trial in ours.trials if all(trial.values[key] == theirs[key] for key in FEW))
        winners["Kernel Tuner"] = ours.apply(same)
    time_again("their winners, timed again", winners, keywords["args"])


if __name__ == "__main__":
    os.environ["CUDA_CACHE_DISABLE"] = "1"  # NVRTC would keep what it compiled in the driver's cache.
    with tempfile.TemporaryDirectory() as os.environ["GPUCORE_CACHE_DIR"]:
        report.run(searches, beside_kernel_tuner)
