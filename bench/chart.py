"""Draws the README's chart from the JSON of a run."""

from __future__ import annotations

import argparse
import json
import re
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# A panel shows the last row whose work matches, which for transfers is the largest.
PANELS = [
    (r"\d+ [MG]iB up", "NumPy array to the GPU", "higher"),
    (r"\d+ [MG]iB down", "GPU to a NumPy array", "higher"),
    (r"\d+ random permutations, median", "Permuting axes, median", "higher"),
    (r"checked launch, .*, Python", "A launch from Python", "lower"),
]
LABELS = {"Python": "gpucore", "driver": "bare driver"}
SHOWN = ["gpucore", "bare driver", "cuda.core", "CuPy", "PyTorch"]
GREY = "#777777"  # Legible on light and dark pages.


def draw_panel(axes: Axes, row: dict[str, Any], title: str, better: str) -> None:
    figures = {LABELS.get(name, name): figure for name, figure in row["figures"].items()}
    names = [name for name in SHOWN if name in figures]
    colors = ["#1f77d0" if name == "gpucore" else "#b0b0b0" for name in names]
    axes.bar_label(axes.barh(names, [figures[name] for name in names], color=colors), fmt="%.1f", padding=3)
    axes.set_title(f"{title}\n{row['unit']}, {better} is better", loc="left", size=10)
    axes.set(xticks=[], ylim=(len(SHOWN) - 0.5, -0.5))
    axes.margins(x=0.25)
    axes.tick_params(length=0, labelcolor=GREY)
    axes.spines[:].set_visible(False)


def draw(run: dict[str, Any], path: Path) -> None:
    rows = [row for group in run["groups"] for row in group["rows"]]
    style = {"svg.fonttype": "none", "svg.hashsalt": "gpucore", "text.color": GREY}
    with matplotlib.rc_context(style):
        figure = Figure(figsize=(11, 2.3), layout="constrained")
        for axes, (work, title, better) in zip(figure.subplots(1, len(PANELS)), PANELS, strict=True):
            matches = [row for row in rows if re.fullmatch(work, row["work"])]
            if not matches:
                raise SystemExit(f"the run has no row for '{title}': run calls, transfers and layouts")
            draw_panel(axes, matches[-1], title, better)
        figure.savefig(path, transparent=True, metadata={"Date": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="what scripts/bench --json wrote")
    parser.add_argument("chart", type=Path, help="an .svg or .png file")
    arguments = parser.parse_args()
    draw(json.loads(arguments.run.read_text(encoding="utf-8")), arguments.chart)
