"""How a call waits."""

import ctypes
import functools
from typing import Any

from gpucore import _capi as capi
from gpucore import _native


@functools.lru_cache(maxsize=8)
def _pointer_to(packed: bytes) -> Any:
    return ctypes.pointer(capi.WaitOptions.from_buffer_copy(packed))


def wait_options(timeout: float | None) -> Any:
    """A pointer to a gpucore_wait_options that ends on Ctrl-C, or after `timeout` seconds."""
    return _pointer_to(_native.wait_options(timeout))
