"""scripts/generate: what it makes of a change to the headers."""

import shutil
import subprocess
from pathlib import Path

import pytest

pytest.importorskip("pycparser")
from generator import frozen_abi, header, outputs

ADDITIONS = """
#define GPUCORE_WIDEST (UINT32_MAX - 1)
enum { GPUCORE_LOW = -0x10, GPUCORE_BOTH = 1 << 4 | GPUCORE_EVENT_TIMING };
typedef struct gpucore_sample {
  uint32_t struct_size; /* A comment; with { C } in it. */
  gpucore_stream stream;
  double first, values[GPUCORE_MAX_RANK];
} gpucore_sample;
GPUCORE_API gpucore_error*
gpucore_sample_take(const char *const *names,
                    gpucore_sample const* sample);
"""


def headers_with(folder: Path, addition: str) -> list[header.Declaration]:
    shutil.copytree(header.INCLUDE, folder, dirs_exist_ok=True)
    path = folder / "gpucore" / "gpucore.h"
    head, guard, tail = path.read_text().rpartition("#endif")
    path.write_text(head + addition + guard + tail)
    return header.read_declarations(path)


def test_generated_files_are_up_to_date() -> None:
    assert list(outputs.stale_files(header.read_declarations())) == []


def test_an_addition_reaches_python_and_the_abuse_tests(tmp_path: Path) -> None:
    stale = outputs.stale_files(headers_with(tmp_path, ADDITIONS))
    module = stale.pop("bindings/python/gpucore/_capi.py")
    assert "\nWIDEST = 4294967294\nLOW = -16\nBOTH = 17\n" in module
    assert '("stream", ctypes.c_uint64),\n        ("first", ctypes.c_double),\n' in module
    assert '("values", ctypes.c_double * MAX_RANK),\n' in module
    assert '{"names": ctypes.POINTER(ctypes.c_char_p), "sample": ctypes.POINTER(Sample)}' in module
    call = 'gpucore_sample_take, {"const char* const*", "names"}, {"const gpucore_sample*", "sample"}'
    assert f"API_CALL({call})\n" in stale.pop("tests/abuse/calls/api_calls.inc")
    assert not stale


def test_only_what_is_new_gets_frozen(tmp_path: Path) -> None:
    before = frozen_abi.unfrozen(header.read_declarations()).splitlines()
    after = frozen_abi.unfrozen(headers_with(tmp_path, ADDITIONS), tmp_path)
    assert "GPUCORE_ERROR_IO" not in after
    assert "gpucore_version" not in after
    assert [line for line in after.splitlines() if line not in before] == [
        "VALUE(GPUCORE_WIDEST, 4294967294u)",
        "VALUE(GPUCORE_LOW, -16)",
        "VALUE(GPUCORE_BOTH, 17)",
        "GROWING(gpucore_sample, 536)",
        "FIELD(gpucore_sample, struct_size, 0, 4)",
        "FIELD(gpucore_sample, stream, 8, 8)",
        "FIELD(gpucore_sample, first, 16, 8)",
        "FIELD(gpucore_sample, values, 24, 512)",
        "gpucore_error* gpucore_sample_take(const char* const* names, const gpucore_sample* sample);",
    ]
    command = ["cc", "-std=c11", "-Werror", "-fsyntax-only", f"-I{tmp_path}", "-xc", "-"]
    subprocess.run(command, input=after, text=True, check=True)


@pytest.mark.parametrize(
    ("addition", "complaint"),
    [
        ("typedef union gpucore_either { int32_t a; } gpucore_either;", r"gpucore\.h:\d+.*no rule"),
        ("typedef struct gpucore_bits { int32_t a : 3; } gpucore_bits;", r"gpucore\.h:\d+.*no rule"),
        ("enum { GPUCORE_IMPLICIT };", "write its value out"),
        ("GPUCORE_API long gpucore_vague(void);", "no ctypes equal of long"),
        ("GPUCORE_API void gpucore_broken(;", r"gpucore\.h"),
    ],
)
def test_what_cannot_be_translated_is_refused(tmp_path: Path, addition: str, complaint: str) -> None:
    with pytest.raises(header.HeaderError, match=complaint):
        outputs.stale_files(headers_with(tmp_path, f"{addition}\n"))
