"""Arrays in device memory, and the protocols by which other libraries take them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NoReturn

from gpucore import _capi as capi
from gpucore import _native
from gpucore._device import Device, OpenDevice, describe_device
from gpucore._errors import ArgumentError

# From the DLPack and CUDA Array Interface specifications.
DLPACK_CPU = 1
DLPACK_CUDA = 2
DLPACK_CUDA_HOST = 3
NO_ORDERING = -1
LEGACY_STREAM = 1


class Address(int):
    """A raw device address as a kernel's argument. It is neither checked nor kept alive."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"Address({self:#x})"

    __str__ = int.__repr__


class _DefaultStream(_native.StreamBase):
    _release = capi.stream_release


class Array(_native.ArrayBase):
    """Elements in device memory, with NumPy's shapes, strides, dtypes and basic indexing.

    A Stream makes arrays, and does all that reads or writes them. Indexing gives views, which cost no copy.
    """

    __slots__ = ("__weakref__",)
    __dlpack_c_exchange_api__ = _native.EXCHANGE_TABLE

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that a contiguous copy takes."""
        return self.size * self.dtype.itemsize

    @property
    def T(self) -> Array:
        """A view with the axes reversed."""
        return self.transpose()

    @property
    def device(self) -> Device:
        """The device whose memory this is."""
        return describe_device(capi.buffer_get_info.get(self).device)

    @property
    def address(self) -> Address:
        """Where the element at index 0 is. Work that uses this is unseen: call Stream.keep_alive."""
        return Address(capi.buffer_get_info.get(self).address + self._offset)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<gpucore.Array of {self.dtype}, shape {self.shape}{', closed' if self.closed else ''}>"

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError("an Array is in device memory; use stream.download(array) to get a NumPy array")

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.device.index

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports a DLPack capsule. The consumer's `stream` waits for all work that has named the memory."""
        if stream == 0:
            raise ArgumentError("DLPack forbids stream 0; CUDA's default stream is 1 or None")
        versioned = max_version is not None and max_version[0] >= 1
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if dl_device[0] != DLPACK_CPU or copy is False:
                raise BufferError(
                    f"an Array is exported on its own device or copied to the host, not {dl_device}"
                )
            return _native.export_capsule(self._after_all_work().download(self), 0, versioned, True)
        consumer = (
            LEGACY_STREAM if stream is None else capi.UNKNOWN_STREAM if stream == NO_ORDERING else stream
        )
        exported = self
        if copy:
            copier = self._after_all_work()
            exported = copier.upload(self)
            if stream == NO_ORDERING:  # A consumer that orders itself cannot know of this work.
                copier.synchronize()
        return _native.export_capsule(exported, consumer, versioned, bool(copy))

    def _after_all_work(self) -> _DefaultStream:
        stream = _DefaultStream(capi.context_get_default_stream.get(OpenDevice(self.device)))
        capi.buffer_share(self, capi.stream_get_native.get(stream))
        return stream

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """Version 3. Reading it makes CUDA's default stream wait for all work that has named the memory."""
        if any(stride < 0 for stride in self.strides):
            raise BufferError("a reversed view is not exported, as PyTorch aborts on one; copy it first")
        capi.buffer_share(self, LEGACY_STREAM)
        capi.buffer_share(self, capi.UNKNOWN_STREAM)  # The consumer may go on to use any stream.
        return {
            "version": 3,
            "shape": self.shape,
            "strides": None if self.contiguous else self.strides,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "data": (int(self.address) if self.size else 0, self.read_only),
            "stream": LEGACY_STREAM,
        }
