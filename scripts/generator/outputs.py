"""The generated files. They are checked in, so that building with CMake or Go needs no Python."""

from generator import abuse_calls, python_binding
from generator.header import ROOT, Declaration


def stale_files(declarations: list[Declaration]) -> dict[str, str]:
    """The right text of each file that has another, by its path in the repository."""
    modules = python_binding.modules(declarations)
    files = {f"bindings/python/gpucore/{name}.py": text for name, text in modules.items()}
    files["tests/abuse/calls/api_calls.inc"] = abuse_calls.table(declarations)
    return {
        name: text
        for name, text in files.items()
        if not (ROOT / name).exists() or (ROOT / name).read_text() != text
    }
