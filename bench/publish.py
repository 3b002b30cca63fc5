"""Merges runs into bench/results.json, and writes the tables, the scores and the chart from it."""

from __future__ import annotations

import argparse
import re
import sys
from collections import defaultdict
from pathlib import Path

import chart
import results
import targets
from chart import PANELS, Headline
from results import EVERYDAY, EXPERT, Group, Row, best, cores_text, number, table

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "bench" / "results.json"
BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
NOTABLE_SPREAD = 10  # In percent. The README shows no smaller one.

TUNING = "tuning 12 variants of it, each checked, from empty caches"
HEADLINES = [
    PANELS[0],
    Headline("the same, down", "transfers", "1.08 GB down", "Python"),
    PANELS[1],
    Headline("a cached file of 2 GB, up", "files", "a cached file of 2 GB, mapped and copied up", "Python"),
    *PANELS[2:],
    Headline("a kernel on PyTorch's tensors", "frameworks", "a kernel on two tensors, host time", "kernel"),
    Headline("allocating and freeing from Python", "calls", "allocating and freeing 1 MiB", "Python"),
    Headline("loading a cached kernel", "compiling", "loading a cached kernel in a new process", "gpucore"),
    Headline("tuning 12 variants of a kernel", "tuning", TUNING, "gpucore"),
    Headline("the same, compiling on one thread", "tuning", TUNING, "gpucore, one compile thread"),
]


def headline_table(groups: dict[str, Group]) -> str:
    def cell(row: Row, names: tuple[str, ...], *, named: bool = True) -> str:
        if not (found := best(row, names)):
            return ""
        name, figure = found
        details = [name] * named + ([cores_text(figure.cores)] if figure.cores else [])
        spread = f" ±{figure.spread:.0f}%" if (figure.spread or 0) >= NOTABLE_SPREAD else ""
        return f"**{number(figure.median)}**{spread}" + (f" ({'; '.join(details)})" if details else "")

    lines = []
    for headline in HEADLINES:
        row = headline.row(groups)
        ours = cell(row, (headline.ours,), named=False)
        lines.append([headline.title, row["unit"], ours, cell(row, EVERYDAY), cell(row, EXPERT)])
    machines = sorted({"an {card} with {cores} cores".format(**groups[each.group]) for each in HEADLINES})
    heads = ["Work", "Unit", "gpucore", "The best everyday call", "An expert's best"]
    return f"Measured on {' and '.join(machines)}:\n\n{table(heads, lines)}"


def machine_table(groups: dict[str, Group]) -> str:
    runs = defaultdict(list)
    for name, group in groups.items():
        host = "{cores} cores of {processor}".format(**group)
        runs[group["card"], host, group["date"], group["commit"]].append(name)
    lines = [[", ".join(names), *facts] for facts, names in runs.items()]
    packages = sorted({each for group in groups.values() for each in group["packages"].split(", ") if each})
    return (
        f"{table(['Groups', 'Device', 'Host', 'Date', 'Commit'], lines)}\n\nThe peers: {', '.join(packages)}."
    )


def score_page(groups: dict[str, Group]) -> str:
    groups = {
        name: groups.get(name, {"group": name, "card": "no card yet", "rows": []})
        for name in targets.targets(card="")
    }
    scored = {name: list(targets.scores(group)) for name, group in groups.items()}
    tally = targets.tally([each for scores in scored.values() for each in scores])
    parts = [
        f"## {name}, on {groups[name]['card']}\n\n{targets.score_table(scored[name])}" for name in scored
    ]
    intro = "`publish.py` writes this page from `results.json` and `targets.py`."
    return "\n\n".join(["# Scores", f"{intro} {tally}", *parts]) + "\n"


def generate(groups: dict[str, Group]) -> dict[Path, str]:
    """Every file that shows figures, as it should be."""
    blocks = dict.fromkeys(targets.targets(card=""), "This group has not been measured yet.")
    blocks |= {name: results.group_table(group) for name, group in groups.items()}
    blocks |= {"headlines": headline_table(groups), "machines": machine_table(groups)}

    def filled(page: Path) -> str:
        text = page.read_text(encoding="utf-8")
        return BLOCK.sub(lambda block: f"{block[1]}\n{blocks[block[2]]}\n\n{block[3]}", text)

    return {
        **{page: filled(page) for page in (ROOT / "README.md", ROOT / "docs" / "performance.md")},
        ROOT / "docs" / "headline.svg": chart.draw(groups),
        ROOT / "bench" / "scores.md": score_page(groups),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    action = parser.add_mutually_exclusive_group()
    action.add_argument(
        "runs", nargs="*", default=[], type=Path, help="each replaces the groups that it holds"
    )
    action.add_argument(
        "--check", action="store_true", help="write nothing, and fail if a file is out of date"
    )
    options = parser.parse_args()

    groups = results.load(RESULTS) if RESULTS.exists() else {}
    for run in options.runs:
        groups |= results.load(run)
    names = [name for name in targets.targets(card="") if name in groups]
    if lacking := [name for name in names if groups[name]["trial"]]:
        sys.exit(f"these groups need a run with neither --small nor --alone: {', '.join(lacking)}")
    groups = {name: groups[name] for name in names}

    stale = {
        path: text
        for path, text in generate(groups).items()
        if not path.exists() or path.read_text("utf-8") != text
    }
    if not options.check:
        results.save(groups, RESULTS)
        for path, text in stale.items():
            path.write_text(text, encoding="utf-8")
    elif stale:
        sys.exit(f"run bench/publish.py to update {', '.join(str(path.relative_to(ROOT)) for path in stale)}")


if __name__ == "__main__":
    main()
