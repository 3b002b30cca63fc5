"""Compiled code: programs on no device, modules on one, and their kernels."""

from __future__ import annotations

import ctypes
import os
from typing import TYPE_CHECKING

import numpy as np

from gpucore import _capi as capi
from gpucore import _native
from gpucore._array import Array
from gpucore._native import Handle

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from gpucore._native import Shape


def _text(text: bytes) -> str:
    return text.decode(errors="replace")


class Program(Handle):
    """Compiled code with its kernels' signatures, on no device."""

    _release = capi.program_release

    @property
    def kernels(self) -> dict[str, str]:
        """Each kernel's name, and its signature as C would write it."""
        count = capi.program_get_info.get(self).kernel_count
        described = (capi.program_describe_kernel.get(self, index) for index in range(count))
        return {_text(name): _text(signature) for name, signature in described}

    @property
    def log(self) -> str:
        """The compiler's warnings."""
        return _text(capi.program_get_info.get(self).log)

    def serialize(self) -> bytes:
        """A saved module, which Context.load opens with full checks and no NVRTC."""
        return ctypes.string_at(*capi.program_serialize.get(self))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes what serialize() gives to a file."""
        capi.program_save(self, path)


class Kernel(_native.KernelBase):
    """A function that Stream.launch runs, from Module.kernel. It keeps its module loaded."""

    _release = capi.kernel_release

    @property
    def name(self) -> str:
        """As in the source."""
        return _text(capi.kernel_get_info.get(self).name)

    @property
    def signature(self) -> str:
        """What launches are checked against, as C would write it."""
        return _text(capi.kernel_get_info.get(self).signature)

    @property
    def parameter_count(self) -> int:
        """How many arguments it takes."""
        return int(capi.kernel_get_info.get(self).parameter_count)

    @property
    def registers(self) -> int:
        """Of each thread."""
        return int(capi.kernel_get_info.get(self).registers)

    @property
    def max_block_threads(self) -> int:
        """The largest block that it can run in."""
        return int(capi.kernel_get_info.get(self).max_block_threads)

    @property
    def static_shared_bytes(self) -> int:
        """The shared memory that it declares."""
        return int(capi.kernel_get_info.get(self).static_shared_bytes)

    @property
    def max_dynamic_shared_bytes(self) -> int:
        """The most that LaunchConfig.shared_bytes may be."""
        return int(capi.kernel_get_info.get(self).max_dynamic_shared_bytes)

    @property
    def local_bytes(self) -> int:
        """The local memory of each thread."""
        return int(capi.kernel_get_info.get(self).local_bytes)

    def occupancy(self, block_threads: int, shared_bytes: int = 0) -> int:
        """How many such blocks one SM runs at once."""
        return int(capi.kernel_get_occupancy.get(self, block_threads, shared_bytes))

    def suggest_block_size(self, shared_bytes: int = 0) -> int:
        """The block size that keeps most threads running."""
        return int(capi.kernel_suggest_block_size.get(self, shared_bytes))

    def __repr__(self) -> str:
        return f"<gpucore.Kernel {'closed' if self.closed else self.signature}>"


class Module(Handle):
    """A program loaded on a device, from Context.compile or Context.load."""

    _release = capi.module_release

    def kernel(self, name: str) -> Kernel:
        """A kernel by its name in the source, such as "saxpy" or "scale<float, 4>"."""
        return Kernel(capi.module_get_kernel.get(self, name))

    def variable(self, name: str, dtype: DTypeLike = np.uint8, shape: Shape = -1) -> Array:
        """A __device__ or __constant__ variable, as an array to copy to and from."""
        contents = _native.wrap_buffer(capi.module_get_variable.get(self, name), None, np.uint8, None, 0)
        return contents.view(dtype).reshape(shape)

    @property
    def program(self) -> Program:
        """Its code, to save."""
        return Program(capi.module_get_program.get(self))

    @property
    def kernels(self) -> dict[str, str]:
        """Each kernel's name, and its signature as C would write it."""
        return self.program.kernels

    @property
    def log(self) -> str:
        """The compiler's warnings."""
        return self.program.log
