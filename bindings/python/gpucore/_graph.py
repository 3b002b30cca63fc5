"""Graphs."""

from __future__ import annotations

from typing import Any

from gpucore import _capi as capi
from gpucore import _native
from gpucore._borrowing import Borrowing
from gpucore._device import Device, OpenDevice
from gpucore._native import Handle


class Graph(Handle):
    """Captured work, from Stream.capture. It keeps alive all that the work uses."""

    _release = capi.graph_release
    _device: Device
    _capturing = False

    @property
    def launch_count(self) -> int:
        """How many launches it captured, leaving out those with an empty grid."""
        return int(capi.graph_get_launch_count.get(self))

    def set_args(self, launch: int, *args: Any) -> None:
        """Gives a captured launch, counted from 0, new arguments for later replays. They are checked."""
        packed = _native.pack_arguments(self, args)
        capi.graph_set_args(self, launch, packed.address, packed.count)

    def _borrow(self, queued: bool) -> Borrowing:
        return Borrowing(OpenDevice(self._device), None, queued)
