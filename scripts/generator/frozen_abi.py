"""C that compiles only while the headers keep a version's constants, layouts and functions."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from generator.header import INCLUDE, ROOT, Callback, Constant, Declaration, Signature, Struct

_PREAMBLE = """\
/* What this version added to the ABI, from scripts/generate. Every later header must compile it unchanged. */
/* clang-format off */
#include <gpucore/gpucore.h>

#define VALUE(name, value) _Static_assert(name == value, #name " has changed");
#define FIXED(type, size) _Static_assert(sizeof(type) == size, #type " has changed its size");
#define GROWING(type, size) _Static_assert(sizeof(type) >= size, #type " has shrunk");
#define FIELD(type, field, offset, size) \\
  _Static_assert(offsetof(type, field) == offset && sizeof(((type*)0)->field) == size, #field " has moved");
"""


def unfrozen(declarations: list[Declaration], include: Path = INCLUDE) -> str:
    """A frozen.c of all that no frozen.c in tests/abi holds yet."""
    frozen = {line for path in ROOT.glob("tests/abi/v*/frozen.c") for line in path.read_text().splitlines()}
    groups = [
        [
            _value(each)
            for each in declarations
            if isinstance(each, Constant) and each.name != "GPUCORE_VERSION"
        ],
        *_layouts([each for each in declarations if isinstance(each, Struct)], include),
        [_prototype(each) for each in declarations if isinstance(each, Signature)],
    ]
    paragraphs = ["".join(f"{line}\n" for line in group if line not in frozen) for group in groups]
    return "\n".join([_PREAMBLE, *filter(None, paragraphs)])


def _value(constant: Constant) -> str:
    suffix = "u" if constant.is_macro and constant.value >= 0 else ""
    return f"VALUE({constant.name}, {constant.value}{suffix})"


def _prototype(signature: Signature) -> str:
    """Declaring a function or a callback's type again is an error unless the types agree."""
    parameters = ", ".join(
        f"{each.type.spelling} {each.name}{f'[{each.length}]' if each.length else ''}"
        for each in signature.parameters
    )
    if isinstance(signature, Callback):
        return f"typedef {signature.result.spelling} (*{signature.name})({parameters or 'void'});"
    return f"{signature.result.spelling} {signature.name}({parameters or 'void'});"


def _layouts(structs: list[Struct], include: Path) -> list[list[str]]:
    """The assertions for each struct. A program prints them, as only the compiler knows the numbers."""
    body = 'puts("");'.join("".join(_print_statements(struct)) for struct in structs)
    program = f"#include <gpucore/gpucore.h>\n#include <stdio.h>\nint main(void) {{ {body} }}"
    with tempfile.TemporaryDirectory() as folder:
        printer = Path(folder, "layouts")
        subprocess.run(["cc", f"-I{include}", "-xc", "-", "-o", printer], input=program.encode(), check=True)
        return [text.splitlines() for text in subprocess.check_output(printer, text=True).split("\n\n")]


def _print_statements(struct: Struct) -> Iterator[str]:
    name = struct.name
    yield f'printf("{"GROWING" if struct.can_grow else "FIXED"}({name}, %zu)\\n", sizeof({name}));'
    for field in struct.fields:
        place = f"offsetof({name}, {field.name}), sizeof((({name}*)0)->{field.name})"
        yield f'printf("FIELD({name}, {field.name}, %zu, %zu)\\n", {place});'
