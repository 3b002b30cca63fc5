"""Closing in any order, garbage collection, fork, exit and faults."""

import itertools

import numpy as np
import pytest

import gpucore
from gpucore import LaunchConfig


def live_ids():
    return {handle.id for handle in gpucore.live_handles()}


def open_four():
    ctx = gpucore.context()
    pool, stream = ctx.create_pool(), ctx.stream()
    return [ctx, pool, stream, stream.zeros(100, np.uint8, pool=pool)]


def test_every_order_of_closing(settle):
    settle()
    before = live_ids()
    for order in itertools.permutations(range(4)):
        objects = open_four()
        for index in order * 2:
            objects[index].close()
        assert live_ids() == before


def test_a_cycle_is_collected(settle):
    settle()
    before = live_ids()
    cycle = open_four()
    cycle.append(cycle)
    cycle[0].attached = cycle
    assert ("buffer", 100) in [(handle.type, handle.size) for handle in gpucore.live_handles()]
    del cycle
    settle()
    assert live_ids() == before


def test_the_leak_report_lists_any_number(stream):
    arrays = [stream.empty(12345, np.uint8) for _ in range(200)]
    assert sum(handle.size == 12345 for handle in gpucore.live_handles()) == len(arrays)


def test_a_closed_object_says_so(ctx, stream, kernels):
    array, other = stream.zeros(1, np.float32), ctx.stream()
    array.close()
    other.close()
    assert "closed" in repr(array)
    for use in (
        lambda: stream.download(array),
        lambda: stream.launch(kernels.echo_float, LaunchConfig(1, 1), array, 1),
        lambda: array[0],
        lambda: array.address,
        lambda: array.__dlpack__(),
        lambda: other.empty(1, np.uint8),
        other.synchronize,
    ):
        with pytest.raises(gpucore.ClosedError, match=r"this (Array|Stream) is closed"):
            use()


def test_memory_goes_with_its_last_view(ctx, stream):
    pool = ctx.create_pool()
    with stream.upload(np.arange(4), pool=pool) as whole:
        view = whole[2:]
    assert stream.download(view).tolist() == [2, 3]
    view.close()
    assert pool.stats().used == 0


@pytest.mark.parametrize("by_address", [False, True])
def test_memory_outlives_work_on_another_stream(ctx, stream, kernels, delay, by_address):
    other = ctx.stream()
    x, y = stream.upload(np.ones(256, np.float32)), other.zeros(256, np.float32)
    other.wait(stream)
    delay(other)
    other.launch(kernels.saxpy, LaunchConfig(1, 256), y, x.address if by_address else x, 1, 256)
    if by_address:
        other.keep_alive(x)
    del x
    stream.zeros(256, np.float32)
    assert (other.download(y) == 1).all()


def test_a_child_forked_before_first_use_works(run_python):
    run_python("""
        import os
        if os.fork() == 0:
            stream = gpucore.context().stream()
            raise SystemExit(stream.download(stream.upload([0]))[0].item())
        assert os.wait()[1] == 0
    """)


def test_a_child_forked_after_use_is_told_to_spawn(run_python):
    done = run_python("""
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        ctx = gpucore.context()
        stream = ctx.stream()
        x, pinned, registration = stream.upload([5]), ctx.pinned(4, "u1"), ctx.register(bytearray(64))
        if os.fork() == 0:
            for call in (stream.synchronize, lambda: stream.download(x), gpucore.context):
                try:
                    call()
                except gpucore.Error as error:
                    print("spawn" in str(error))
            raise SystemExit(0)
        assert os.wait()[1] == 0
        assert stream.download(x)[0] == 5
    """)
    assert (done.stdout.split(), done.stderr) == (["True"] * 3, "")


@pytest.mark.parametrize(("ending", "code"), [("pass", 0), ("raise SystemExit(3)", 3), ("1 / 0", 1)])
def test_exit_in_the_midst_of_work(run_python, kernels, ending, code):
    program = f"""
        import threading
        ctx = gpucore.context()
        stream, idle = ctx.stream(), ctx.stream()
        host, stall = np.zeros(1 << 20), ctx.compile_file(KERNELS).kernel("stall")
        x, registration = stream.upload(host), ctx.register(host)
        stream.launch(stall, gpucore.LaunchConfig(1, 1), None, 300)
        stream.copy_async(host, x)
        stream.add_callback(lambda error: None)

        def again(error):
            idle.add_callback(again)

        def allocate():
            while True:
                idle.empty(4, "u1")

        again(None)
        threading.Thread(target=allocate, daemon=True).start()
        threading.Thread(target=stream.synchronize, daemon=True).start()
        {ending}
    """
    errors = run_python(program, code).stderr
    assert errors.endswith("division by zero\n") if code == 1 else errors == ""


def test_a_fault_is_cited_from_then_on(run_python, kernels):
    run_python("""
        import threading
        ctx = gpucore.context()
        stream = ctx.stream()
        kernels = ctx.compile_file(KERNELS)
        stall, echo = kernels.kernel("stall"), kernels.kernel("echo_int")
        x, told, called = stream.zeros(1, "i4"), [], threading.Event()
        stream.launch(stall, gpucore.LaunchConfig(1, 1), None, 200)
        stream.launch(echo, gpucore.LaunchConfig(1, 1), gpucore.Address(64), 1)
        stream.add_callback(lambda error: (told.append(error), called.set()))
        for call in (stream.synchronize, ctx.check, lambda: stream.download(x)):
            try:
                call()
            except gpucore.DeviceFaultError as error:
                assert "restart" in str(error), error
            else:
                raise AssertionError(call)
        assert called.wait(10) and isinstance(told[0], gpucore.DeviceFaultError)
        for handle in (x, echo, stream, ctx):
            handle.close()
    """)


def test_the_library_works_again_after_shutdown(run_python):
    run_python("""
        for _ in range(2):
            called = []
            with gpucore.context() as ctx, ctx.stream() as stream:
                assert stream.download(stream.upload([4]))[0] == 4
                stream.add_callback(called.append)
            gpucore.shutdown(timeout=30)
            assert called == [None] and gpucore.live_handles() == []
    """)
