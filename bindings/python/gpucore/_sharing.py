"""Other libraries' arrays and streams as gpucore's, with no copy, and with work in order both ways."""

from __future__ import annotations

import ctypes
import functools
import operator
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from gpucore import _native
from gpucore._array import DLPACK_CPU, DLPACK_CUDA_HOST, LEGACY_STREAM, NO_ORDERING, Address, Array
from gpucore._dtypes import bfloat16
from gpucore._errors import ArgumentError

if TYPE_CHECKING:
    from gpucore._stream import Stream

HostArray = np.ndarray[Any, Any]


def native_stream(stream: Any) -> int:
    """The CUstream behind another library's stream object."""
    protocol = getattr(stream, "__cuda_stream__", None)
    if protocol is not None:
        version, native = protocol() if callable(protocol) else protocol
        if version != 0:
            raise ArgumentError(f"__cuda_stream__ is of version {version}, and gpucore reads version 0")
        return operator.index(native)
    # Older versions of PyTorch and CuPy have only an attribute.
    native = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(native, int):
        raise ArgumentError(f"expected a CUDA stream or its address, not {type(stream).__name__}")
    return native


def _library_of(array: Any, library: str, class_name: str) -> Any:
    """The library's module if the array is one of its own, else None. It is never imported here."""
    module = sys.modules.get(library)
    return module if module is not None and isinstance(array, getattr(module, class_name)) else None


class Loan:
    """The foreign arrays of one call. The stream waits for their producers, and they for it at finish().

    A capture cannot be ordered with work outside it, so there the arrays are only kept alive.
    """

    def __init__(self, stream: Stream, ordered: bool = True) -> None:
        self._stream = stream
        self._wants_order = ordered
        self._producers: dict[int, Stream] = {}

    def finish(self) -> None:
        # Also after reads, or the producer could overwrite what our work has yet to read.
        for producer in self._producers.values():
            producer.wait(self._stream)

    def argument(self, value: Any, position: int) -> Any:
        """A kernel's argument, as one of the types that the extension converts."""
        if isinstance(value, ctypes.c_void_p):
            return Address(value.value or 0)
        if isinstance(value, ctypes._SimpleCData) and isinstance(value.value, int | float):
            return np.frombuffer(bytes(value), np.dtype(type(value)))[0]
        if isinstance(value, ctypes.Structure | ctypes.Union | ctypes.Array):
            return bytes(value)
        if isinstance(value, int | float):  # A subclass, such as an enum.
            return int(value) if isinstance(value, int) else float(value)
        if isinstance(value, complex):
            return np.complex128(value)
        array = self._take(value)
        if array is None:
            raise ArgumentError(
                f"argument {position} is a {type(value).__name__}; a kernel takes device arrays, mapped "
                "host memory, numbers, an Address or None, and structs as NumPy scalars, ctypes structures "
                "or bytes"
            )
        return array

    def array(self, value: Any) -> Array | HostArray:
        """A view of the object's own memory, on the device or the host."""
        array = self._take(value)
        if array is None:
            raise ArgumentError(f"expected an array or a buffer, not {type(value).__name__}")
        return array

    def source(self, value: Any) -> Array | HostArray:
        """As array(), but lists and numbers will do too."""
        if isinstance(value, list | tuple | range | int | float | complex | np.generic):
            return np.asarray(value)
        return self.array(value)

    def _take(self, value: Any) -> Array | HostArray | None:
        if torch := _library_of(value, "torch", "Tensor"):
            return self._take_tensor(torch, value.detach() if value.requires_grad else value)
        if cupy := _library_of(value, "cupy", "ndarray"):
            with value.device:
                self._follow(cupy.cuda.get_current_stream().ptr)
                # DLPack has no structs, and CuPy writes negative strides into it wrongly.
                is_struct = value.dtype.kind == "V" and value.dtype.name != "bfloat16"
                if is_struct or min(value.strides, default=0) < 0:
                    return self._take_interface(value, value.__cuda_array_interface__, value.dtype)
                return self._take_dlpack(value, NO_ORDERING)
        if hasattr(value, "__dlpack__"):
            if value.__dlpack_device__()[0] in (DLPACK_CPU, DLPACK_CUDA_HOST):
                return np.from_dlpack(value)
            # Not every producer honours NO_ORDERING, and nothing of ours waits for the default stream.
            return self._take_dlpack(value, self._ordered_native or LEGACY_STREAM)
        if interface := getattr(value, "__cuda_array_interface__", None):
            return self._take_interface(value, interface)
        if _native.is_capsule(value):
            return _native.import_capsule(self._stream.context, value)
        try:
            return np.asarray(memoryview(value))
        except TypeError:
            return None

    def _take_tensor(self, torch: Any, tensor: Any) -> Array | HostArray:
        if tensor.is_conj() or tensor.is_neg():
            raise ArgumentError(
                "the tensor's memory does not hold its values; use resolve_conj().resolve_neg()"
            )
        if not tensor.is_cuda:
            is_bfloat16 = tensor.dtype == torch.bfloat16
            host: HostArray = (
                tensor.view(torch.int16).numpy().view(bfloat16) if is_bfloat16 else tensor.numpy()
            )
            return host
        index = tensor.get_device()
        self._follow(torch.cuda.current_stream(index).cuda_stream)
        # PyTorch exports only from its current device.
        with nullcontext() if index == torch.cuda.current_device() else torch.cuda.device(index):
            return self._take_dlpack(tensor, NO_ORDERING)

    def _take_dlpack(self, value: Any, consumer: int) -> Array:
        try:
            capsule = value.__dlpack__(stream=consumer, max_version=(1, 0))
        except TypeError:  # The producer is older than DLPack 1.
            capsule = value.__dlpack__(stream=consumer)
        return _native.import_capsule(self._stream.context, capsule)

    def _take_interface(self, owner: Any, interface: Mapping[str, Any], dtype: Any = None) -> Array:
        if interface.get("mask") is not None:
            raise ArgumentError("an array with a mask cannot be shared")
        if interface.get("stream") is not None:
            self._follow(interface["stream"])
        if dtype is None:
            has_fields = any(field[0] for field in interface.get("descr") or ())
            dtype = np.lib.format.descr_to_dtype(interface["descr"] if has_fields else interface["typestr"])
        address, read_only = interface["data"]
        return self._stream.context.adopt(
            address,
            interface["shape"],
            dtype,
            strides=interface.get("strides"),
            read_only=read_only,
            owner=owner,
        )

    @functools.cached_property
    def _ordered_native(self) -> int | None:
        """The stream's CUstream, or None if no order is kept."""
        return self._stream.native if self._wants_order and not self._stream.capturing else None

    def _follow(self, native: int) -> None:
        """Makes the stream wait for what a producer's has queued."""
        native = 0 if native == LEGACY_STREAM else native
        if self._ordered_native not in (None, native) and native not in self._producers:
            self._producers[native] = self._stream.context.adopt_stream(native)
            self._stream.wait(self._producers[native])


def from_dlpack(array: Any, stream: Stream) -> Array:
    """An Array over another library's device memory, which it keeps alive.

    Takes anything with `__dlpack__` or `__cuda_array_interface__`, or a DLPack capsule. `stream` waits for
    what the producer has queued so far. Later order is up to the caller, unlike when the foreign array goes
    straight into launch or copy.
    """
    if not isinstance(stream, _native.StreamBase):
        raise ArgumentError(f"from_dlpack needs a gpucore Stream, not {type(stream).__name__}")
    result = Loan(stream).array(array)
    if not isinstance(result, Array):
        raise ArgumentError(f"this {type(array).__name__} is in host memory; use stream.upload")
    return result
