"""What a command has to say, for people and as JSON."""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


class CommandError(Exception):
    """A failure whose message is all that the user needs."""


@dataclass
class Report:
    data: dict[str, Any] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    error: str = ""
    error_status: int = 1

    @staticmethod
    def interrupted() -> Report:
        return Report(error="interrupted", error_status=130)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Columns that are aligned right, but for the last, which holds remarks."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]).rstrip() for row in rows]


def size_text(size: float) -> str:
    for unit in ("bytes", "KiB", "MiB"):
        if size < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} GiB"


class ProgressBar:
    """Drawn on standard error, if that is a terminal."""

    _WIDTH = 30

    def __init__(self) -> None:
        self._first: tuple[float, int] | None = None

    def show(self, done: int, planned: int) -> None:
        now = time.monotonic()
        self._first = began, done_then = self._first or (now, done)
        line = f"{done} tried"
        if planned:
            line = f"[{'#' * (self._WIDTH * done // planned):.<{self._WIDTH}}] {done}/{planned}"
            if done > done_then:
                line += f", about {(now - began) / (done - done_then) * (planned - done):.0f} s left"
        self._draw(line)

    def note(self, message: str) -> None:
        self.clear()
        print(message, file=sys.stderr)

    def clear(self) -> None:
        self._draw("")

    @staticmethod
    def _draw(line: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
