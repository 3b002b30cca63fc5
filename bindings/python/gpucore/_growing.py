"""Buffers that grow in place."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Self

from gpucore import _capi as capi
from gpucore import _native
from gpucore._array import Address, Array
from gpucore._native import Handle

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from gpucore._native import Shape


class GrowingBuffer:
    """Device memory that grows with no copy and keeps its address, from Context.reserve."""

    def __init__(self, context: Handle, max_bytes: int) -> None:
        self._start = _native.wrap_buffer(capi.buffer_reserve.get(context, max_bytes))
        self._max_bytes = operator.index(max_bytes)

    def grow(self, shape: Shape, dtype: DTypeLike = "uint8", timeout: float | None = None) -> Array:
        """An array at the buffer's start, for which the buffer grows if need be. New bytes are unspecified.

        Earlier arrays stay valid, and the buffer never shrinks. If it fails, the buffer is as it was.
        """
        return _native.grown_view(self._start, shape, dtype, timeout)

    @property
    def nbytes(self) -> int:
        """How far it has grown."""
        return int(capi.buffer_get_info.get(self._start).size)

    @property
    def max_bytes(self) -> int:
        """How far it can grow."""
        return self._max_bytes

    @property
    def address(self) -> Address:
        """Where it starts, for good. Work that uses this is unseen: call Stream.keep_alive on an array."""
        return self._start.address

    @property
    def closed(self) -> bool:
        """Whether it has been closed."""
        return self._start.closed

    def close(self) -> None:
        """Ends its growth. The memory is freed once its arrays and their queued work are gone too."""
        self._start.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "closed" if self.closed else f"{self.nbytes:,} of at most {self.max_bytes:,} bytes"
        return f"<gpucore.GrowingBuffer, {state}>"
