"""Reading a JSON or TOML file, and checking its values so that each mistake is named by its key."""

from __future__ import annotations

import codecs
import difflib
import json
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from gpucore.command.output import CommandError


def _decode(raw: bytes) -> str:
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8; save the file in that encoding") from None
    if "\0" in text:
        raise ValueError("it holds NUL bytes; save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {key!r} is given twice")
        members[key] = value
    return members


def read_document(path: Path) -> Any:
    try:
        text = _decode(path.read_bytes())
        if path.suffix.lower() == ".json" or text.lstrip().startswith("{"):
            return json.loads(text, object_pairs_hook=_without_repeats)
        return tomllib.loads(text)
    except ValueError as error:
        raise CommandError(f"{path}: {error}") from None
    except RecursionError:
        raise CommandError(f"{path}: it is nested too deeply") from None


def override(document: Any, setting: str) -> None:
    """Applies "KEY=VALUE". The key may have dots, and a value that is not TOML is text."""
    key, equals, text = setting.partition("=")
    if not equals:
        raise CommandError(f"--set takes KEY=VALUE, not {setting!r}")
    *parents, last = key.strip().split(".")
    for parent in parents:
        document = document.setdefault(parent, {}) if isinstance(document, dict) else None
    if not isinstance(document, dict):
        raise CommandError(f"--set {key}: that key is not in a table")
    try:
        document[last] = tomllib.loads(f"value = {text}")["value"]
    except ValueError:
        document[last] = text


@dataclass(frozen=True)
class Field:
    """A value in a document, and the way to it."""

    value: Any
    file: Path
    key: str = ""

    def fail(self, problem: str) -> NoReturn:
        raise CommandError(": ".join(filter(None, [str(self.file), self.key, problem])))

    def require(self, holds: bool, wanted: str) -> Any:
        if not holds:
            self.fail(
                f"expected {wanted}, not {json.dumps(self.value, default=str, ensure_ascii=False)[:80]}"
            )
        return self.value

    def table(self, known: Collection[str] | None = None, required: Collection[str] = ()) -> dict[str, Field]:
        """The members, but for those that are null."""
        self.require(isinstance(self.value, dict), "a table")
        members = {
            key: Field(value, self.file, f"{self.key}.{key}".lstrip(".")) for key, value in self.value.items()
        }
        for key, member in members.items():
            if known is not None and key not in known:
                close = difflib.get_close_matches(key.lower(), known, n=1)
                hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"
                member.fail(f"no such key; {hint}")
        members = {key: member for key, member in members.items() if member.value is not None}
        for key in required:
            if key not in members:
                self.fail(f"the key {key} is missing")
        return members

    def items(self) -> Iterator[Field]:
        """A list's items. Any other value counts as a list of one."""
        if not isinstance(self.value, list):
            return iter([self])
        return (Field(item, self.file, f"{self.key}[{index}]") for index, item in enumerate(self.value))

    def text(self) -> str:
        return str(
            self.require(isinstance(self.value, str) and self.value != "" and "\0" not in self.value, "text")
        )

    def texts(self) -> list[str]:
        return [item.text() for item in self.items()]

    def flag(self) -> bool:
        return bool(self.require(isinstance(self.value, bool), "true or false"))

    def count(self) -> int:
        is_count = type(self.value) in (int, float) and 0 <= self.value < 2**63 and self.value % 1 == 0
        return int(self.require(is_count, "a whole number, 0 or more"))

    def amount(self) -> float:
        is_amount = type(self.value) in (int, float) and 0 <= self.value < 1e300
        return float(self.require(is_amount, "a number, 0 or more"))

    def choice(self, choices: Collection[str]) -> str:
        return str(
            self.require(
                isinstance(self.value, str) and self.value in choices, "one of " + ", ".join(choices)
            )
        )

    def path(self) -> Path:
        """A file or folder that exists, as seen from the document's own folder."""
        path = self.file.parent / Path(self.text()).expanduser()
        if not path.exists():
            self.fail(f"{path} does not exist")
        return path
