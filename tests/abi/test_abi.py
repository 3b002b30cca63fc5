"""What programs built against an earlier version rely on. `scripts/test contracts` runs this."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("pycparser")
from generator import header

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["GPUCORE_BUILD_DIR"])
LIBRARY = BUILD / "lib" / "libgpucore.so.1"
VERSIONS = sorted(HERE.glob("v*_*"))
FIRST = HERE / "v1_0"
CLIENT_SOURCES = {"go": "client/main.go", "python": "client.py"}  # CTest runs each client.c.


def client(version, language):
    if language == "go":
        return [Path(os.environ["GPUCORE_GO_PROGRAMS"]) / f"client_{version.name}", version]
    return [sys.executable, version / "client.py", version]


def functions_in(source):
    return {each.name for each in header.read_declarations(source) if isinstance(each, header.Function)}


def new_functions_not_called_in(text):
    called = {*re.findall(r"gpucore_\w+(?=\()", text)}
    return functions_in(header.MAIN_HEADER) - functions_in(FIRST / "frozen.c") - called


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def output_of(*command, **options):
    process = run(*command, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def exports():
    """Each symbol's name and version."""
    symbols = [line.split()[1:] for line in output_of("nm", "-D", "--defined-only", LIBRARY).splitlines()]
    return {name for kind, name in symbols if kind != "A"}


def test_exports_are_exactly_the_headers_functions():
    names = functions_in(header.MAIN_HEADER)
    assert exports() == {f"{name}@@GPUCORE_1" for name in names}


def test_the_fault_injection_tour_calls_every_function_that_is_new_and_can_fail():
    tour = "".join(path.read_text() for path in (HERE.parent / "abuse").glob("tour*"))
    released = {f"gpucore_{kind}_release" for kind in re.findall(r"RELEASE\((\w+)", tour)}
    declared = header.read_declarations(header.MAIN_HEADER)
    can_fail = {each.name for each in declared if isinstance(each, header.Function) and each.can_fail}
    assert (new_functions_not_called_in(tour) & can_fail) - released == set()


def test_the_frozen_clients_call_every_function_that_is_new():
    clients = "".join((version / "client.c").read_text() for version in VERSIONS)
    assert new_functions_not_called_in(clients) == set()


def test_library_has_its_soname_and_needs_nothing_of_cuda():
    section = output_of("readelf", "-d", LIBRARY)
    assert "[libgpucore.so.1]" in section
    assert not re.search(r"NEEDED.*(cuda|nvrtc|nvidia)", section)


@pytest.mark.parametrize("standard", ["c99", "c11", "c++11", "c++20"])
def test_header_is_strictly_valid(standard):
    language = standard.rstrip("0123456789")
    flags = [f"-std={standard}", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-fsyntax-only"]
    output_of(
        "cc", *flags, f"-I{header.INCLUDE}", "-x", language, "-", input="#include <gpucore/gpucore.h>\n"
    )


def compile_frozen(version, include):
    return run("cc", "-std=c11", "-fsyntax-only", f"-I{include}", version / "frozen.c")


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_frozen_offsets_constants_and_functions_hold(version):
    assert compile_frozen(version, header.INCLUDE).stderr == ""
    assert {f"{name}@@GPUCORE_1" for name in functions_in(version / "frozen.c")} <= exports()


def test_a_frozen_function_is_missed_once_the_header_drops_it(tmp_path):
    frozen = tmp_path / "frozen.c"
    frozen.write_text((FIRST / "frozen.c").read_text() + "void gpucore_dropped(void);\n")
    assert functions_in(frozen) - functions_in(header.MAIN_HEADER) == {"gpucore_dropped"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("GPUCORE_ERROR_IO = 9", "GPUCORE_ERROR_IO = 12"),
        ("  uint64_t grid[3];", "  uint64_t first;\n  uint64_t grid[3];"),
        ("gpucore_device_count(int32_t*", "gpucore_device_count(int64_t*"),
    ],
)
def test_the_freeze_notices_a_change(tmp_path, old, new):
    shutil.copytree(header.INCLUDE, tmp_path, dirs_exist_ok=True)
    path = tmp_path / "gpucore" / "gpucore.h"
    path.write_text(path.read_text().replace(old, new))
    assert compile_frozen(FIRST, tmp_path).returncode != 0


@pytest.mark.parametrize(
    ("version", "language"),
    [
        pytest.param(version, language, id=f"{version.name}-{language}")
        for version in VERSIONS
        for language, source in CLIENT_SOURCES.items()
        if (version / source).exists()
    ],
)
def test_frozen_client_runs(version, language):
    assert output_of(*client(version, language)) == "ok\n"


@pytest.mark.parametrize("language", CLIENT_SOURCES)
@pytest.mark.parametrize(("version", "spelled"), [(901, "0.9.1"), (20000, "2.0.0")])
def test_binding_refuses_a_library_of_another_version(tmp_path, language, version, spelled):
    """Any other function of this library crashes, so the check must come first."""
    others = functions_in(header.MAIN_HEADER) - {"gpucore_version"}
    source = f"unsigned gpucore_version(void) {{ return {version}; }}"
    source += "".join(f"void {name}(void) {{ __builtin_trap(); }}" for name in others)
    library = tmp_path / LIBRARY.name
    linking = f"-Wl,-soname={LIBRARY.name},--version-script={BUILD / 'gpucore.map'}"
    output_of("cc", "-shared", "-fPIC", linking, "-xc", "-", "-o", library, input=source)
    process = run(*client(FIRST, language), env=os.environ | {"LD_PRELOAD": str(library)})
    assert process.returncode == 1
    assert spelled in process.stderr
