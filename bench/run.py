"""Runs the benchmark's groups, each in a process of its own, and reports a Markdown table and JSON."""

from __future__ import annotations

import argparse
import datetime
import importlib.metadata
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from report import BUILD

HERE = Path(__file__).resolve().parent
GROUPS = {
    "calls": [sys.executable, HERE / "calls.py"],
    "frameworks": [sys.executable, HERE / "frameworks.py"],
    "transfers": [sys.executable, HERE / "transfers.py"],
    "memory": [sys.executable, HERE / "memory.py"],
    "compiling": [sys.executable, HERE / "compiling.py"],
    "go": [Path(os.environ.get("GPUCORE_GO_PROGRAMS", BUILD / "go")) / "bench"],
    "layouts": [sys.executable, HERE / "layouts.py"],
    "tuning": [sys.executable, HERE / "tuning.py"],
    "cpu_device": [sys.executable, HERE / "cpu_device.py"],
}
PEERS = (
    "apache-tvm-ffi",
    "cuda-core",
    "cupy-cuda12x",
    "cupy-cuda13x",
    "jax",
    "jax-tvm-ffi",
    "kernel-tuner",
    "numba",
    "numpy",
    "torch",
)
VERDICTS = {True: "yes", False: "**no**", None: ""}


def describe_machine() -> dict[str, Any]:
    import gpucore

    packages = {}
    for name in PEERS:
        try:
            packages[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            continue
    return {
        "card": gpucore.context().device.name,
        "cores": len(os.sched_getaffinity(0)),
        "date": datetime.datetime.now(datetime.UTC).date().isoformat(),
        "packages": packages,
    }


def run_group(name: str, limit: float) -> dict[str, Any]:
    """A group that fails or runs out of time keeps the rows that it had reported."""
    start = time.monotonic()
    output, problem = b"", None
    try:
        process = subprocess.run(GROUPS[name], stdout=subprocess.PIPE, timeout=limit, check=False)
        output = process.stdout
        if process.returncode:
            problem = f"exit status {process.returncode}"
    except subprocess.TimeoutExpired as expiry:
        output, problem = expiry.stdout or b"", f"stopped after {limit:g} s"
    except OSError as error:
        problem = str(error)

    rows = []
    for line in output.decode(errors="replace").splitlines():
        if line.startswith('{"') and line.endswith("}"):
            rows.append(json.loads(line))
        else:
            print(line, file=sys.stderr)
    return {"name": name, "seconds": round(time.monotonic() - start, 1), "problem": problem, "rows": rows}


def format_figure(figure: float) -> str:
    return f"{figure:,.0f}" if abs(figure) >= 100 else f"{figure:.3g}"


def format_group(group: dict[str, Any]) -> str:
    lines = [f"\n### {group['name']} ({group['seconds']} s)\n"]
    if group["rows"]:
        lines += ["| Work | Unit | Figures | Result | Target | Met |", "| --- " * 6 + "|"]
    for row in group["rows"]:
        figures = ", ".join(f"{name} {format_figure(figure)}" for name, figure in row["figures"].items())
        cells = [row["work"], row["unit"], figures, row.get("result", ""), row.get("target", "")]
        lines.append(f"| {' | '.join(cells)} | {VERDICTS[row.get('met')]} |")
    if group["problem"]:
        lines.append(f"\n**This group failed: {group['problem']}.**")
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)} (default: all)")
    parser.add_argument("--small", action="store_true", help="only test the benchmark, with small sizes")
    parser.add_argument("--json", type=Path, default=BUILD / "bench.json", help="default: %(default)s")
    parser.add_argument("--limit", type=float, default=300, help="seconds for each group (default: 300)")
    options = parser.parse_args()
    for name in set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {name}; choose from {', '.join(GROUPS)}")
    if options.small:
        os.environ["GPUCORE_BENCH_SMALL"] = "1"

    machine = describe_machine()
    packages = ", ".join(f"{name} {version}" for name, version in machine["packages"].items())
    print(f"## {machine['card']}, {machine['cores']} cores, {machine['date']}\n\n{packages}", flush=True)
    groups = []
    for name in options.groups or GROUPS:
        group = run_group(name, options.limit)
        if options.small:
            group["rows"] = [{**row, "met": None} for row in group["rows"]]
        groups.append(group)
        print(format_group(group), flush=True)
        record = {"version": 1, **machine, "small": options.small, "groups": groups}
        options.json.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")

    verdicts = [row.get("met") for group in groups for row in group["rows"]]
    print(f"\n{verdicts.count(True)} targets met, {verdicts.count(False)} missed. JSON: {options.json}")
    return int(any(group["problem"] for group in groups))


if __name__ == "__main__":
    sys.exit(main())
