"""What the extension calls to read a PyTorch tensor. It imports this when it meets the first.

A call of a kernel must ask each tensor whether it is negated, and raise the version of those that it writes.
Through Python that takes a tenth of the whole call, so the extension is given the C++ functions behind it.
"""

from __future__ import annotations

import ctypes
import struct

import torch
import torch.utils.dlpack

from gpucore import _native
from gpucore._errors import ArgumentError
from gpucore._frameworks import check_plain_tensor

_SYMBOLS = (
    "_ZN2at6native6is_negERKNS_6TensorE",
    "_ZN2at6native7is_conjERKNS_6TensorE",
    "_ZN2at6native12is_inferenceERKNS_6TensorE",
    "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE",
)


def _find_native() -> bytes | None:
    """The addresses of the exchange table and of those functions, or None if this PyTorch differs at all."""
    table = _native.exchange_table_of(torch.Tensor)
    if not table:
        return None
    try:
        library = ctypes.CDLL(torch._C.__file__)
        functions = [ctypes.cast(library[symbol], ctypes.c_void_p).value for symbol in _SYMBOLS]
    except (AttributeError, OSError):
        return None
    # An at::Tensor is one pointer, which must be the first field of the Python object.
    sample = torch.empty(0, device="cpu")
    first_field = ctypes.c_void_p.from_address(id(sample) + object.__basicsize__).value
    if first_field != sample._cdata:
        return None
    return struct.pack("5P", table, *functions)


NATIVE = _find_native()


def is_plain(tensor: torch.Tensor) -> bool:
    try:
        check_plain_tensor(tensor)
    except ArgumentError:
        return False
    return True


def capsule_of(tensor: torch.Tensor) -> object:
    """The slower way: a DLPack capsule, or None for a tensor that is out of the ordinary."""
    try:
        return torch.utils.dlpack.to_dlpack(tensor) if is_plain(tensor) else None
    except (RuntimeError, BufferError):
        return None
