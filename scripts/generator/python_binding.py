"""The Python package's ctypes declarations: one module for each header."""

from pathlib import Path

from generator import header
from generator.header import Alias, Callback, Constant, Declaration, Function, Member, Opaque, Struct, Type

_HANDLE = "_ffi.HandleId"

# By a C type's name and its number of pointers.
_BUILT_IN_TYPES = {
    ("void", 0): "None",
    ("void", 1): "ctypes.c_void_p",
    ("char", 0): "ctypes.c_char",
    ("char", 1): "ctypes.c_char_p",
    ("double", 0): "ctypes.c_double",
    **{(name, 0): f"ctypes.c_{name.removesuffix('_t')}" for name in header.INTEGER_TYPES},
}


def modules(declarations: list[Declaration]) -> dict[str, str]:
    """The name and text of each module."""
    files = dict.fromkeys(declaration.file for declaration in declarations)
    return {_module_name(file): _Module(file, declarations).text() for file in files}


def _module_name(file: str) -> str:
    return "_capi" if file == header.MAIN_HEADER.name else f"_capi_{Path(file).stem}"


def _python_name(declaration: Declaration) -> str:
    name = declaration.name.removeprefix("gpucore_").removeprefix("GPUCORE_")
    return name if isinstance(declaration, Constant | Function) else name.title().replace("_", "")


class _Module:
    def __init__(self, file: str, declarations: list[Declaration]) -> None:
        self._file = file
        self._declared = {declaration.name: declaration for declaration in declarations}
        self._imports: set[str] = set()

    def text(self) -> str:
        body = "\n".join(self._translate(each) for each in self._declared.values() if each.file == self._file)
        return (
            f'"""Generated from {self._file} by scripts/generate. Do not edit."""\n\n'
            "# fmt: off\n# ruff: noqa: E501\nimport ctypes\n\nfrom gpucore import _ffi\n"
            f"{''.join(sorted(self._imports))}\n{body}\n"
        )

    def _translate(self, declaration: Declaration) -> str:
        name = _python_name(declaration)
        match declaration:
            case Constant(value=value):
                return f"{name} = {value}"
            case Alias(type=meaning):
                return f"{name} = {self._ctype(meaning)}"
            case Opaque():
                return f"# {declaration.name} is opaque."
            case Struct(is_handle=True):
                return f"# {declaration.name} is a handle."
            case Struct(fields=fields):
                rows = "".join(f'        ("{each.name}", {self._field_ctype(each)}),\n' for each in fields)
                return f"\nclass {name}(_ffi.Struct):\n    _fields_ = (\n{rows}    )\n"
            case Callback(result=result, parameters=parameters):
                types = map(self._ctype, [result, *(each.type for each in parameters)])
                return f"{name} = ctypes.CFUNCTYPE({', '.join(types)})"
            case Function(result=result, parameters=parameters):
                returns = "_ffi.ERROR" if declaration.can_fail else self._ctype(result)
                table = ", ".join(f'"{each.name}": {self._member_ctype(each)}' for each in parameters)
                return f'{name} = _ffi.Function("{declaration.name}", {returns}, lambda: {{{table}}})'
        raise TypeError(declaration)

    def _refer_to(self, declaration: Declaration) -> str:
        name = _python_name(declaration)
        if declaration.file != self._file:
            self._imports.add(f"from gpucore.{_module_name(declaration.file)} import {name} as {name}\n")
        return name

    def _field_ctype(self, member: Member) -> str:
        # ctypes reads a field back as an int only if its type is a plain one.
        ctype = self._member_ctype(member)
        return "ctypes.c_uint64" if ctype == _HANDLE else ctype

    def _member_ctype(self, member: Member) -> str:
        ctype = self._ctype(member.type)
        if member.length is None:
            return ctype
        constant = self._declared.get(member.length)
        return f"{ctype} * {self._refer_to(constant) if constant else member.length}"

    def _ctype(self, c_type: Type) -> str:
        declaration = self._declared.get(c_type.base)
        base = "void" if isinstance(declaration, Opaque) else c_type.base
        pointers = c_type.pointers
        if pointers > 0 and (base, 1) in _BUILT_IN_TYPES:
            ctype, pointers = _BUILT_IN_TYPES[base, 1], pointers - 1
        elif isinstance(declaration, Struct) and declaration.is_handle:
            ctype = _HANDLE
        elif declaration:
            ctype = self._refer_to(declaration)
        elif (base, 0) in _BUILT_IN_TYPES:
            ctype = _BUILT_IN_TYPES[base, 0]
        else:
            raise header.HeaderError(f"{Path(__file__).name} has no ctypes equal of {c_type.spelling}")
        return "ctypes.POINTER(" * pointers + ctype + ")" * pointers
