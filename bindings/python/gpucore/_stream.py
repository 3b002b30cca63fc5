"""Streams, and the events and graphs that they record."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from gpucore import _capi as capi
from gpucore import _native
from gpucore._array import Array
from gpucore._device import Device, describe_device
from gpucore._errors import ArgumentError, Error
from gpucore._ffi import lend, wait_options
from gpucore._native import Handle
from gpucore._sharing import Loan

if TYPE_CHECKING:
    from gpucore._context import Context


class Event(Handle):
    """A point in a stream's work, from Stream.record."""

    _release = capi.event_release

    def query(self) -> bool:
        """Whether the work before it is done."""
        return bool(capi.event_query.get(self))

    def synchronize(self, timeout: float | None = None) -> None:
        """Waits for the work before it."""
        capi.event_synchronize(self, wait_options(timeout))

    def elapsed_ms(self, end: Event, timeout: float | None = None) -> float:
        """Waits for both events, which need timing=True, and returns the milliseconds between them."""
        return float(capi.event_elapsed_ms.get(self, end, wait_options(timeout)))

    @property
    def native(self) -> int:
        """The CUevent, to wait for but not to record. Valid while this is open."""
        return int(capi.event_get_native.get(self))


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

    def _loan(self) -> Loan:
        return Loan(open_context(self._device).default_stream, ordered=False)


def open_context(device: Device | None) -> Context:
    from gpucore._context import context  # That module is built on this one.

    return context(device)


class Stream(_native.StreamBase):
    """A queue of work for a device, from Context.stream.

    Work on one stream runs in order. Between streams, order data with wait(); memory is kept alive for you.
    Ctrl-C ends any wait, and so does `timeout`, in seconds; the queued work goes on.
    """

    _release = capi.stream_release
    _context: Context | None = None

    def query(self) -> bool:
        """Whether all queued work is done."""
        return bool(capi.stream_query.get(self))

    def record(self, timing: bool = False) -> Event:
        """A new event, which is done when the work queued so far is."""
        return Event(capi.stream_record.get(self, capi.EVENT_TIMING if timing else 0))

    def wait(self, event: Event | Stream) -> None:
        """Makes later work wait for an event, or for what another stream has queued. The host goes on."""
        (capi.stream_wait_stream if isinstance(event, Stream) else capi.stream_wait_event)(self, event)

    def add_callback(self, callback: Callable[[Error | None], object]) -> None:
        """Calls `callback(None)` after the work queued so far, or `callback(error)` if that faulted.

        It runs on a thread of the library's, may use gpucore, and does not hold up the stream. What it raises
        goes to sys.unraisablehook. Callbacks still pending at exit never run.
        """
        with lend(callback) as token:
            capi.stream_add_callback(self, _native.STREAM_CALLBACK, token)

    def keep_alive(self, array: Any) -> None:
        """Names memory that work here reaches unseen: by an Address, through a struct or in another library.

        An Array, or a pinned or registered one, then outlives all that the stream has queued by the time it
        is dropped. Another library's array outlives what is queued now, so name it after the work.
        """
        if not isinstance(array, Array | np.ndarray):
            array = Loan(self, ordered=False).array(array)
        if isinstance(array, Array):
            capi.stream_keep_alive(self, array)
        elif array.size:
            capi.stream_keep_alive_host(self, array.ctypes.data)

    @contextmanager
    def capture(self) -> Iterator[Graph]:
        """Records the work of a `with` block instead of running it. The Graph is ready when the block ends.

        Another stream joins by waiting for an event recorded in the block. A call that would wait for the
        stream is refused, and spoils nothing. An exception that leaves the block discards the work.
        """
        graph = Graph(0)
        graph._device = self.device
        capi.stream_begin_capture(self)
        graph._capturing = True
        try:
            yield graph
        except BaseException:
            with suppress(Error):  # The block's own exception says more.
                capi.stream_end_capture(self, None)
            raise
        finally:
            graph._capturing = False
        Handle.__init__(graph, capi.stream_end_capture.get(self))

    def replay(self, graph: Graph) -> None:
        """Queues a graph's work."""
        if getattr(graph, "_capturing", False):
            raise ArgumentError("the graph is still being captured; replay it after its `with` block")
        capi.stream_replay(self, graph)

    @property
    def capturing(self) -> bool:
        """Whether work is being recorded rather than run."""
        return bool(capi.stream_get_info.get(self).is_capturing)

    @property
    def priority(self) -> int:
        """As granted. Lower runs first."""
        return int(capi.stream_get_info.get(self).priority)

    @property
    def sm_count(self) -> int:
        """How many SMs its kernels run on."""
        return int(capi.stream_get_info.get(self).sm_count)

    @property
    def device(self) -> Device:
        """The device that runs its work."""
        return describe_device(capi.stream_get_info.get(self).device)

    @property
    def context(self) -> Context:
        """The device's context."""
        if self._context is None or self._context.closed:
            self._context = open_context(self.device)
        return self._context

    @property
    def native(self) -> int:
        """The CUstream, for other libraries to queue work on. Valid while this is open."""
        return int(capi.stream_get_native.get(self))

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.native

    def close(self) -> None:
        """Lets go of the stream. Work already queued still runs."""
        self._context = None
        super().close()

    def _loan(self) -> Loan:
        return Loan(self)
