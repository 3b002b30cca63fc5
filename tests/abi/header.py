"""Reads the declarations of the public headers.

Run as a program, it prints C that asserts them all: `python tests/abi/header.py > tests/abi/v1_1/frozen.c`.
"""

import re
import subprocess
import tempfile
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "capi" / "include"

PREAMBLE = """\
/* The ABI of this version, as tests/abi/header.py wrote it. Every later header must compile it unchanged. */
/* clang-format off */
#include <gpucore/gpucore.h>

#define VALUE(name, value) _Static_assert(name == value, #name " has changed");
#define FIXED(type, size) _Static_assert(sizeof(type) == size, #type " has changed its size");
#define GROWING(type, size) _Static_assert(sizeof(type) >= size, #type " has shrunk");
#define FIELD(type, field, offset, size) \\
  _Static_assert(offsetof(type, field) == offset && sizeof(((type*)0)->field) == size, #field " has moved");
"""


def header_text():
    text = "".join(path.read_text() for path in sorted(INCLUDE.glob("gpucore/*.h")))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def prototypes(text):
    return [" ".join(found.split()) for found in re.findall(r"^GPUCORE_API ([^;]+;)", text, re.MULTILINE)]


def function_names(declarations):
    return {re.search(r"(\w+)\(", declaration)[1] for declaration in declarations}


def print_statements(text):
    """C that prints the assertions, as only the compiler knows the values."""
    enumerators = re.findall(r"\b(GPUCORE_\w+) =", text)
    for name in enumerators:
        yield f'printf("VALUE({name}, %d)\\n", {name});'
    for name in re.findall(r"^#define (GPUCORE_(?!API|VERSION)\w+) +\S", text, re.MULTILINE):
        yield f'printf("VALUE({name}, %lluu)\\n", (unsigned long long){name});'
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", text, re.DOTALL):
        fields = re.findall(r"(\w+)(?:\[\w+\])?;", body)
        kind = "GROWING" if fields[0] == "struct_size" else "FIXED"
        yield f'printf("\\n{kind}({name}, %zu)\\n", sizeof({name}));'
        for field in fields:
            place = f"offsetof({name}, {field}), sizeof((({name}*)0)->{field})"
            yield f'printf("FIELD({name}, {field}, %zu, %zu)\\n", {place});'


def freeze():
    text = header_text()
    body = "\n".join(print_statements(text))
    program = f"#include <gpucore/gpucore.h>\n#include <stdio.h>\nint main(void) {{ {body} }}"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["cc", f"-I{INCLUDE}", "-xc", "-", "-o", f"{folder}/a"], input=program.encode(), check=True
        )
        assertions = subprocess.check_output(f"{folder}/a", text=True)
    # Declaring a function or a callback's type again is an error unless the types agree.
    callbacks = [
        " ".join(found.split()) for found in re.findall(r"^typedef \w+ \(\*[^;]+;", text, re.MULTILINE)
    ]
    return "\n".join([PREAMBLE, assertions, *callbacks, "", *prototypes(text)])


if __name__ == "__main__":
    print(freeze())
