"""The manual's C runs and prints what it shows, and its links and names lead somewhere."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import gpucore

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = ROOT / "capi" / "include"
LIBRARIES = Path(os.environ["GPUCORE_BUILD_DIR"]) / "lib"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("bench/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def test_c_page_prints_what_it_shows(tmp_path):
    page = ROOT / "docs" / "c.md"
    program, *pieces = blocks(page, "c")
    releases = program.index("  /* Any order")
    source = program[:releases] + "".join(f"{{\n{piece}}}\n" for piece in pieces) + program[releases:]
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", f"-I{INCLUDE}", f"-L{LIBRARIES}", "-lgpucore"]
    subprocess.run(["cc", "-xc", "-", *flags, "-o", tmp_path / "saxpy"], input=source.encode(), check=True)
    assert subprocess.check_output(tmp_path / "saxpy", text=True) == "".join(blocks(page, "text"))


@each_page
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def feature_names(column):
    tables = (ROOT / "docs" / "features.md").read_text().split("\n## ", 1)[1]
    rows = [line.split(" | ") for line in tables.splitlines() if "`" in line]
    return {name for row in rows for name in re.findall(r"`([^`]+)`", row[column])}


def text_of(pattern):
    return "".join(path.read_text() for path in ROOT.glob(pattern))


def test_features_are_exactly_the_c_functions():
    functions = re.findall(r"^GPUCORE_API [^(]*?gpucore_(\w+)\(", text_of("capi/include/*/*.h"), re.MULTILINE)
    assert feature_names(1) == {name for name in functions if "_release" not in name or "threshold" in name}


def test_features_are_in_go():
    declaration = r"^(?:type|func) (?:\(\w+ \*?(\w+)[^)]*\) )?([A-Z]\w*)"
    found = re.findall(declaration, text_of("bindings/go/gpucore/*.go"), re.MULTILINE)
    assert feature_names(2) <= {f"{receiver}.{name}".lstrip(".") for receiver, name in found}


def test_features_are_in_python():
    def exists(name):
        owner, _, member = name.rpartition(".")
        holder = getattr(gpucore, owner) if owner else gpucore
        return hasattr(holder, member) or member in getattr(holder, "__annotations__", ())

    assert [name for name in feature_names(3) if not exists(name)] == []


def test_every_setting_and_kind_of_error_is_described():
    page = (ROOT / "docs" / "errors.md").read_text()
    settings = re.findall(r'"(GPUCORE_\w+)"', text_of("core/support/settings.cpp"))
    kinds = re.findall(r"GPUCORE_ERROR_(\w+) =", text_of("capi/include/*/*.h"))
    assert settings
    assert kinds
    assert [name for name in settings + kinds if f"\n| `{name}` |" not in page] == []
