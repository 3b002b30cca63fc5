"""A kernel's parameters, as the frameworks' adapters need them."""

from __future__ import annotations

from typing import NamedTuple

from gpucore import _capi as capi
from gpucore._dtypes import dtype_of
from gpucore._errors import ArgumentError
from gpucore._module import Kernel


class Parameter(NamedTuple):
    form: int
    """A capi.PARAMETER_*."""
    dtype: str | None
    """The name, in all the frameworks, of the number that it is or points to. None for void and structs."""
    kind: int
    """The capi.KIND_* of the same."""
    lanes: int
    is_const: bool

    @property
    def is_array(self) -> bool:
        return self.form in (capi.PARAMETER_POINTER, capi.PARAMETER_STRIDED)

    @property
    def is_integer(self) -> bool:
        return self.kind in (capi.KIND_INT, capi.KIND_UINT)

    @property
    def may_have_gradient(self) -> bool:
        return self.is_array and not self.is_integer and self.kind != capi.KIND_BOOL

    @property
    def is_written(self) -> bool:
        return self.is_array and not self.is_const


def parameters_of(kernel: Kernel) -> list[Parameter]:
    if not isinstance(kernel, Kernel):
        raise ArgumentError(f"expected a Kernel, not {kernel!r}")
    infos = (capi.kernel_get_parameter.get(kernel, index) for index in range(kernel.parameter_count))
    return [
        Parameter(info.form, _name_of(info.type), info.type.kind, info.lanes, bool(info.is_const))
        for info in infos
    ]


def _name_of(element: capi.Type) -> str | None:
    if element.kind in (capi.KIND_UNTYPED, capi.KIND_STRUCT):
        return None
    dtype = dtype_of(element.kind, element.size)
    return dtype.names[0] if dtype.names else dtype.name
