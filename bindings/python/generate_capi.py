"""Writes the package's ctypes declarations from the public C headers: one module for each header."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
HEADERS = HERE.parents[1] / "capi" / "include" / "gpucore"
PACKAGE = HERE / "gpucore"
MAIN_HEADER = "gpucore.h"

BUILT_IN_TYPES = {
    "void": "None",
    "void*": "ctypes.c_void_p",
    "char": "ctypes.c_char",
    "char*": "ctypes.c_char_p",
    "double": "ctypes.c_double",
    "gpucore_error*": "ctypes.c_void_p",
    **{f"{sign}int{bits}_t": f"ctypes.c_{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
HANDLE = "_ffi.HandleId"


def python_name(c_name: str) -> str:
    return re.sub(r"\b(gpucore|GPUCORE)_", "", c_name)


def class_name(c_name: str) -> str:
    return python_name(c_name).title().replace("_", "")


def statements(header: str) -> Iterator[str]:
    """The header's constants and declarations, each on one line."""
    text = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    text = re.sub(r"#ifdef __cplusplus.*?#endif", "", text, flags=re.DOTALL)
    text = re.sub(r"^static inline .*?^}", "", text, flags=re.DOTALL | re.MULTILINE)
    text = re.sub(r"^#define (?!GPUCORE_API)(\w+) (.+)$", r"enum { \1 = \2 };", text, flags=re.MULTILINE)
    text = re.sub(r"^#.*$", "", text, flags=re.MULTILINE)
    for statement in re.findall(r"((?:[^;{]|\{[^}]*\})+);", text):
        yield " ".join(statement.split())


class Translator:
    """Translates headers in turn, and remembers the types that each declares."""

    def __init__(self) -> None:
        self.types = dict(BUILT_IN_TYPES)
        self.own_names: list[str] = []

    def module(self, header: Path) -> str:
        inherited, self.own_names = self.own_names, []
        body = "\n".join(self.translate(statement) for statement in statements(header.read_text()))
        imports = "from gpucore import _ffi\n"
        if header.name != MAIN_HEADER:
            self.own_names = inherited
            used = sorted(name for name in inherited if re.search(rf"\b{name}\b", body))
            imports += "".join(f"from gpucore._capi import {name} as {name}\n" for name in used)
        return (
            f'"""Generated from {header.name} by generate_capi.py. Do not edit."""\n\n'
            f"# fmt: off\n# ruff: noqa: E501\nimport ctypes\n\n{imports}\n{body}\n"
        )

    def translate(self, statement: str) -> str:
        if match := re.fullmatch(r"enum \{(.*)\}", statement):
            return "\n".join(self.constant(entry) for entry in match[1].split(",") if entry.strip())
        if match := re.fullmatch(r"typedef struct (\w+) \{ uint64_t id; \} \1", statement):
            self.types[match[1]] = HANDLE
            return f"# {match[1]} is a handle."
        if match := re.fullmatch(r"typedef struct (\w+) \{(.*)\} \1", statement):
            return self.struct(match[1], match[2])
        if match := re.fullmatch(r"typedef struct (\w+) \1", statement):
            return f"# {match[1]} is opaque."
        if match := re.fullmatch(r"typedef (.+) \(\*(\w+)\)\((.*)\)", statement):
            types = [self.ctype(match[1]), *self.declarations(match[3], ",").values()]
            return f"{self.declare(match[2])} = ctypes.CFUNCTYPE({', '.join(types)})"
        if match := re.fullmatch(r"typedef (\w+) (\w+)", statement):
            return f"{self.declare(match[2])} = {self.ctype(match[1])}"
        if match := re.fullmatch(r"GPUCORE_API (.+) (\w+)\((.*)\)", statement):
            return self.function(match[2], match[1], match[3])
        raise ValueError(f"cannot translate this declaration: {statement}")

    def constant(self, entry: str) -> str:
        name, value = (python_name(side.strip()) for side in entry.split("="))
        self.own_names.append(name)
        return f"{name} = {value.replace('UINT64_MAX', '2**64 - 1')}"

    def declare(self, c_name: str) -> str:
        name = self.types[c_name] = class_name(c_name)
        self.own_names.append(name)
        return name

    def struct(self, c_name: str, body: str) -> str:
        # ctypes reads a field back as an int only if its type is a plain one.
        fields = "".join(
            f'        ("{name}", {"ctypes.c_uint64" if ctype == HANDLE else ctype}),\n'
            for name, ctype in self.declarations(body, ";").items()
        )
        return f"\nclass {self.declare(c_name)}(_ffi.Struct):\n    _fields_ = (\n{fields}    )\n"

    def function(self, c_name: str, result: str, parameters: str) -> str:
        returns = "_ffi.ERROR" if result == "gpucore_error*" else self.ctype(result)
        table = ", ".join(f'"{name}": {ctype}' for name, ctype in self.declarations(parameters, ",").items())
        return f'{python_name(c_name)} = _ffi.Function("{c_name}", {returns}, lambda: {{{table}}})'

    def declarations(self, text: str, separator: str) -> dict[str, str]:
        """Fields or parameters, as their names and ctypes."""
        found = {}
        for declaration in map(str.strip, text.split(separator)):
            if declaration in ("", "void"):
                continue
            match = re.fullmatch(r"(.+) (\w+)(?:\[(\w+)\])?", declaration)
            if not match:
                raise ValueError(f"cannot translate this field or parameter: {declaration}")
            found[match[2]] = self.ctype(match[1]) + (f" * {python_name(match[3])}" if match[3] else "")
        return found

    def ctype(self, c_type: str) -> str:
        plain = re.sub(r"\bconst\b|\s", "", c_type)
        if plain not in self.types and plain.endswith("*"):
            return f"ctypes.POINTER({self.ctype(plain[:-1])})"
        return self.types[plain]


def generate(headers: Path) -> dict[str, str]:
    """The name and text of each module."""
    translator = Translator()
    modules = {"_capi.py": translator.module(headers / MAIN_HEADER)}
    for header in sorted(headers.glob("*.h")):
        if header.name != MAIN_HEADER:
            modules[f"_capi_{header.stem}.py"] = translator.module(header)
    return modules


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a module is stale")
    parser.add_argument("--headers", type=Path, default=HEADERS, help="the folder of the headers")
    arguments = parser.parse_args()
    for name, text in generate(arguments.headers).items():
        module = PACKAGE / name
        if module.exists() and module.read_text() == text:
            continue
        if arguments.check:
            print(f"{module} differs from its header. Run {HERE / 'generate_capi.py'}.", file=sys.stderr)
            return 1
        module.write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
