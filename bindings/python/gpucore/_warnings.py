"""Python's warnings: the compiler's, and those of data that a kernel would misread."""

import ctypes
import sys
import threading
import warnings
from collections.abc import Callable, Hashable
from typing import TypeVar

from gpucore import _capi as capi
from gpucore._errors import ArgumentError, CompileWarning, TuningWarning, TypeMismatchWarning
from gpucore._ffi import Function
from gpucore._native import Handle

H = TypeVar("H", bound=Handle)
T = TypeVar("T")

# The library's callback sets an attribute of `_heard`, whose name is its user_data. That runs no bytecode, in
# which a pending Ctrl-C would be raised and lost.
_heard = threading.local()
_ATTRIBUTE = "warnings"
_listen = ctypes.CFUNCTYPE(None, ctypes.py_object, ctypes.c_char_p)(_heard.__setattr__)

LISTENING = {"warn": ctypes.cast(_listen, capi.WarningCallback), "user_data": id(_ATTRIBUTE)}
"""The fields of gpucore_compile_options with which compile_and_warn comes to hear of any."""


def compile_and_warn(kind: Callable[[Handle], H], function: Function, *arguments: object) -> H:
    """Makes a call whose options are LISTENING, and issues its warnings."""
    heard = _heard.__dict__
    heard.clear()  # Those of a compile that Ctrl-C ended.
    compiled = kind(function.get(*arguments))
    if heard:
        _warn_of_compile(heard.pop(_ATTRIBUTE))
    return compiled


def warn_of_program(program: Handle) -> None:
    """Issues a program's warnings, if it has any. It owns their text, and so is held while that is read."""
    if text := capi.program_get_info.get(program).warnings:
        _warn_of_compile(text)


def _warn_of_compile(text: bytes) -> None:
    _warn(text.decode(errors="replace"), CompileWarning)


def warn_of_tuning(text: bytes) -> None:
    """Issues one TuningWarning."""
    _warn(text.decode(errors="replace"), TuningWarning)


class Mismatches:
    """Warns of a mismatch of types once for each key, such as a kernel's symbol."""

    def __init__(self) -> None:
        self._warned: set[Hashable] = set()

    def warn(self, key: Hashable, mismatch: str) -> None:
        if key not in self._warned:
            _warn(f"{mismatch}. It is passed as it is; GPUCORE_CHECK=types refuses it", TypeMismatchWarning)
            self._warned.add(key)  # Not where warnings are errors, so that the next call fails too.

    def tolerating(self, key: Hashable, call: Callable[[bool], T]) -> T:
        """Makes a call that is told whether to be strict. If only that fails it, warns and goes without."""
        if key in self._warned:
            return call(False)
        try:
            return call(True)
        except ArgumentError as error:
            if not error._flags & capi.ERROR_IS_MISMATCH:
                raise
            mismatch = str(error)
        self.warn(key, mismatch)
        return call(False)


def _warn(message: str, category: type[Warning]) -> None:
    """At the line from which the package was called."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("gpucore."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
