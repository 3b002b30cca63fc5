"""The chart of a tuning: time and energy against SM count, and the front of the two."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from gpucore.command.output import CommandError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from gpucore import Trial, Tuning

    _Measure = tuple[str, Callable[[Trial], float]]

_SMS: _Measure = ("SMs", lambda trial: trial.sm_count)
_RANK: _Measure = ("rank", lambda trial: (trial.rank or 0) + 1)
_TIME: _Measure = ("time per launch (ms)", lambda trial: trial.milliseconds or 0)
_ENERGY: _Measure = ("energy per launch (mJ)", lambda trial: 1000 * (trial.joules or 0))


def check(path: Path) -> None:
    if path.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise CommandError(f"cannot draw {path}: name a .svg, .png or .pdf file")
    if importlib.util.find_spec("matplotlib") is None:
        raise CommandError(
            "--plot needs Matplotlib: install gpucore's extra 'plot', or pip install matplotlib"
        )


def draw(tuning: Tuning, path: Path) -> None:
    """A tuning on one SM count is drawn against rank instead. At least one trial was measured."""
    import matplotlib
    from matplotlib.figure import Figure

    trials = tuning.ranking
    across = _SMS if len({trial.sm_count for trial in trials}) > 1 else _RANK
    measures = [_TIME, _ENERGY] if all(trial.joules for trial in trials) else [_TIME]
    panels = 3 if _ENERGY in measures else 1
    figure = Figure(figsize=(11 if panels > 1 else 6, 3.6), layout="constrained")
    figure.suptitle(f"{tuning.kernel} on {tuning.device_name}", parse_math=False)

    for index, measure in enumerate(measures):
        lowest = {across[1](trial): trial for trial in sorted(trials, key=measure[1], reverse=True)}
        line = sorted(lowest.values(), key=across[1])
        axes = figure.add_subplot(1, panels, index + 1)
        _panel(axes, across, measure, trials, line, "lowest")
        axes.set_xlim(left=0)
        axes.set_ylim(bottom=0)
    if panels > 1:
        # Close to the front, or the slowest trials would squeeze it into a corner.
        front = tuning.front
        reach = 1.25 * max(_TIME[1](trial) for trial in [*front, trials[0]])
        near = [trial for trial in trials if _TIME[1](trial) <= reach]
        axes = figure.add_subplot(1, panels, panels)
        _panel(axes, _TIME, _ENERGY, near, front, "Pareto front")
        axes.margins(x=0.25, y=0.1)
        for trial in front if across is _SMS else []:
            # Below and to the left of the front there is nothing else.
            place, label = (_TIME[1](trial), _ENERGY[1](trial)), f"{trial.sm_count} SMs"
            axes.annotate(label, place, (-6, -3), textcoords="offset points", ha="right", va="top", size=8)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, dpi=150)


def _panel(
    axes: Axes, x: _Measure, y: _Measure, trials: list[Trial], line: list[Trial], line_name: str
) -> None:
    def places(chosen: list[Trial]) -> tuple[list[float], list[float]]:
        return list(map(x[1], chosen)), list(map(y[1], chosen))

    axes.plot(*places(trials), "o", color="0.7", markersize=3, label="trials")
    axes.plot(*places(line), "o-", color="C0", markersize=3, label=line_name)
    axes.plot(*places(trials[:1]), "*", color="C3", markersize=12, label="winner")
    axes.set(xlabel=x[0], ylabel=y[0])
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8)
