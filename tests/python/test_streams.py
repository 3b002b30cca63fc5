"""Order, waits, callbacks and graphs."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gpucore import ArgumentError, LaunchConfig

ONE_THREAD = LaunchConfig(1, 1)


@pytest.mark.parametrize("by_event", [True, False])
def test_one_stream_waits_for_another(ctx, stream, kernels, delay, by_event):
    other, y = ctx.stream(priority=-1), stream.zeros(1, np.float32)
    delay(stream)
    stream.launch(kernels.echo_float, ONE_THREAD, y, 5)
    other.wait(stream.record() if by_event else stream)
    assert other.download(y)[0] == 5
    assert other.priority < stream.priority
    with pytest.raises(ArgumentError, match="event"):
        other.wait(None)


def test_events_time_work(stream, delay):
    start = stream.record(timing=True)
    delay(stream)
    end = stream.record(timing=True)
    assert start.elapsed_ms(end) > 0
    assert end.query()
    assert start.native != end.native
    with pytest.raises(ArgumentError, match=r"(?i)timing"):
        start.elapsed_ms(stream.record())


def waits(stream, device):
    return [
        stream.synchronize,
        stream.context.synchronize,
        stream.record().synchronize,
        lambda **options: stream.download(device, **options),
    ]


def test_every_wait_takes_a_timeout(stream, stalled):
    device = stream.zeros(4, np.int32)
    stream.download(device)
    with stalled(stream):
        for wait in waits(stream, device):
            for timeout in (0, 0.005):
                with pytest.raises(TimeoutError):
                    wait(timeout=timeout)
        assert not stream.query()
    stream.synchronize(timeout=float("inf"))
    for wrong in (-1, float("nan"), "soon"):
        with pytest.raises(ArgumentError, match="timeout"):
            stream.synchronize(wrong)


def test_ctrl_c_ends_every_wait(stream, stalled):
    device = stream.zeros(4, np.int32)
    stream.download(device)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with stalled(stream):
            for wait in waits(stream, device):
                # The timer's thread can send the signal only if the wait has released the GIL.
                with pytest.raises(KeyboardInterrupt):
                    threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
                    wait()
                assert not stream.query()
    finally:
        signal.signal(signal.SIGINT, previous)


def test_callbacks_run_in_order_while_another_thread_calls_in(ctx, stream, settle):
    seen, last_reference = [], [stream.empty(16, np.uint8)]
    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(lambda: [stream.zeros(4, np.uint8).close() for _ in range(500)])
        for number in range(1000):
            stream.add_callback(lambda error, number=number: seen.append((number, error)))
        stream.add_callback(lambda _: last_reference.clear())
        busy.result()
    settle()
    assert seen == [(number, None) for number in range(1000)]
    assert not last_reference


def test_a_callback_s_exception_is_reported(stream, settle, monkeypatch):
    reported = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reported.append(report.exc_type))
    stream.add_callback(lambda _: 1 / 0)
    settle()
    assert reported == [ZeroDivisionError]
    with pytest.raises(ArgumentError, match="callable"):
        stream.add_callback(None)


def test_threads_work_side_by_side(ctx, kernels):
    def work(seed):
        stream = ctx.stream()
        for step in range(25):
            host = np.full(64, seed + step, np.float32)
            y = stream.upload(host)
            stream.launch(kernels.saxpy, LaunchConfig(1, 64), y, stream.upload(host), 2, 64)
            np.testing.assert_array_equal(stream.download(y), 3 * host)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_a_graph_replays_and_takes_new_arguments(stream, kernels):
    y = stream.zeros(4, np.float32)
    x = stream.upload(np.float32([1, 2, 3, 4]))
    with stream.capture() as graph:
        assert stream.capturing
        stream.launch(kernels.saxpy, LaunchConfig(1, 4), y, x, 1, 4)
        with pytest.raises(ArgumentError, match="captur"):
            stream.download(y)
    x.close()
    assert graph.launch_count == 1
    assert not stream.download(y).any()
    stream.replay(graph)
    stream.replay(graph)
    with pytest.raises(ArgumentError, match="argument 4"):
        graph.set_args(0, y, y, 1, 0.5)
    graph.set_args(0, y, stream.upload(np.ones(4, np.float32)), 10, 2)
    stream.replay(graph)
    assert stream.download(y).tolist() == [12, 14, 6, 8]


def test_an_exception_discards_a_capture(stream, kernels):
    y = stream.zeros(1, np.float32)
    with pytest.raises(KeyError), stream.capture() as graph:
        stream.launch(kernels.echo_float, ONE_THREAD, y, 1)
        raise KeyError
    assert graph.closed
    assert stream.download(y)[0] == 0


def test_a_release_on_another_thread_stays_out_of_a_capture(ctx, stream, kernels):
    y, x = stream.zeros(1, np.float32), stream.upload(np.float32([1]))
    unrelated = [stream.zeros(1000, np.uint8)]
    with stream.capture() as graph, ThreadPoolExecutor(1) as pool:
        stream.launch(kernels.saxpy, ONE_THREAD, y, x, 1, 1)
        pool.submit(unrelated.clear).result()
    before = ctx.pool.stats().reserved
    for _ in range(1000):
        stream.replay(graph)
    assert stream.download(y)[0] == 1000
    assert ctx.pool.stats().reserved <= before


def test_a_graph_is_not_replayed_inside_its_own_block(stream):
    with stream.capture() as graph, pytest.raises(ArgumentError, match="still being captured"):
        stream.replay(graph)
    stream.replay(graph)
