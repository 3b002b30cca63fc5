"""The sharing protocols, against stand-ins for other libraries, so that they run on the CPU device too."""

import ctypes
import threading
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import gpucore
from gpucore import ArgumentError, LaunchConfig

ONE_THREAD = LaunchConfig(1, 1)
VERSIONED = b"dltensor_versioned"
READ_ONLY, IS_COPIED = 1, 2
Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class Tensor(ctypes.Structure):
    """A DLManagedTensorVersioned."""

    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", Deleter),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def python_api(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


new_capsule = python_api("PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
capsule_pointer = python_api("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
rename_capsule = python_api("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)


def tensor_in(capsule):
    return Tensor.from_address(capsule_pointer(capsule, VERSIONED))


class Producer:
    """Another library's int32 tensor of one axis, over an Array's memory."""

    def __init__(self, memory, length, stride=None, **fields):
        self.memory, self.streams, self.releases = memory, [], []
        fields = {"major": 1, "ndim": 1, "bits": 32, "lanes": 1, "data": memory.address, **fields}
        self.tensor = Tensor(deleter=Deleter(self.releases.append), **fields)
        self.tensor.device[:] = memory.__dlpack_device__()
        self.tensor.shape = (ctypes.c_int64 * 1)(length)
        self.tensor.strides = stride and (ctypes.c_int64 * 1)(stride)

    def __dlpack_device__(self):
        return tuple(self.tensor.device)

    def __dlpack__(self, stream=None, max_version=None):
        self.streams.append(stream)
        return new_capsule(ctypes.addressof(self.tensor), VERSIONED, None)


@pytest.fixture
def produce(stream, settle):
    """Makes Producers over 0 to 7, and keeps them until the library has called their deleters."""
    made = []

    def make(*layout, **fields):
        made.append(Producer(stream.upload(np.arange(8, dtype=np.int32)), *layout, **fields))
        return made[-1]

    yield make
    settle()


@pytest.fixture
def pool(ctx):
    return ctx.create_pool()


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f4", "c8", "c16", gpucore.bfloat16], ids=str)
@pytest.mark.parametrize("max_version", [None, (1, 3)])
def test_dlpack_there_and_back(stream, dtype, max_version):
    view = stream.empty((4, 6), dtype)[1:, ::2].T
    capsule = view.__dlpack__(max_version=max_version)
    assert ("versioned" in repr(capsule)) == bool(max_version)
    back = gpucore.from_dlpack(capsule, stream)
    for name in ("address", "shape", "strides", "dtype", "read_only"):
        assert getattr(back, name) == getattr(view, name)


@pytest.mark.parametrize(
    ("layout", "fields", "expected"),
    [
        ((3,), {}, [0, 1, 2]),
        ((3, 2), {"byte_offset": 4}, [1, 3, 5]),
        ((3, -1), {"byte_offset": 28}, [7, 6, 5]),
    ],
)
def test_imported_layouts(stream, produce, layout, fields, expected):
    assert stream.download(produce(*layout, **fields)).tolist() == expected


@pytest.mark.parametrize("fields", [{"stride": 2**62 - 1}, {"major": 2}, {"ndim": -1}, {"bits": 3}])
def test_a_rejected_tensor_stays_with_its_producer(stream, produce, settle, fields):
    producer = produce(3, **fields)
    capsule = producer.__dlpack__(None, None)
    with pytest.raises(ArgumentError):
        gpucore.from_dlpack(capsule, stream)
    settle()
    assert "used" not in repr(capsule)
    assert producer.releases == []


def test_a_tensor_is_released_once_after_the_work(stream, kernels, produce, stalled, settle):
    producer = produce(8)
    with stalled(stream):
        stream.launch(kernels.echo_int, ONE_THREAD, producer, 9)
        assert producer.releases == []
    settle()
    assert producer.releases == [ctypes.addressof(producer.tensor)]
    assert stream.download(producer.memory)[0] == 9


def test_import_names_our_stream_but_never_0(ctx, stream, produce):
    producer = produce(8)
    gpucore.from_dlpack(producer, stream)
    gpucore.from_dlpack(producer, ctx.adopt_stream(0))
    assert producer.streams == [stream.native, 1]


def test_a_producer_from_before_dlpack_1(stream):
    array = stream.upload([1, 2])
    old = SimpleNamespace(
        __dlpack__=lambda stream: array.__dlpack__(stream=stream), __dlpack_device__=array.__dlpack_device__
    )
    assert stream.download(old).tolist() == [1, 2]


def test_host_tensors_are_copied_but_not_imported(stream):
    host = np.arange(3)
    foreign = SimpleNamespace(__dlpack__=host.__dlpack__, __dlpack_device__=host.__dlpack_device__)
    assert stream.download(stream.upload(foreign)).tolist() == [0, 1, 2]
    with pytest.raises(ArgumentError, match="upload"):
        gpucore.from_dlpack(foreign, stream)
    with pytest.raises(ArgumentError, match="Stream"):
        gpucore.from_dlpack(foreign, None)


FLOAT8 = ["e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]


@pytest.mark.parametrize(("code", "name"), list(enumerate(FLOAT8, 7)))
def test_each_float8_keeps_its_code(stream, produce, code, name):
    array = gpucore.from_dlpack(produce(8, code=code, bits=8), stream)
    assert f"float8_{name}" in (array.dtype.name, *(array.dtype.names or ()))
    capsule = stream.upload(stream.download(array)).__dlpack__(max_version=(1, 1))
    assert (tensor_in(capsule).code, tensor_in(capsule).bits) == (code, 8)
    with pytest.raises(ArgumentError, match="float8"):
        stream.copy(array, produce(8, code=7 if code > 7 else 8, bits=8))


@pytest.mark.parametrize("by_dlpack", [False, True])
def test_mapped_memory_goes_by_either_protocol(ctx, stream, kernels, produce, settle, by_dlpack):
    memory = ctx.pinned(1, np.int32, mapped=True, zeroed=True)
    interface = {"version": 3, "shape": (1,), "typestr": "<i4", "data": (memory.ctypes.data, False)}
    foreign = SimpleNamespace(__cuda_array_interface__=interface)
    if by_dlpack:
        foreign = produce(1, data=memory.ctypes.data)
        foreign.tensor.device[:] = 3, 0
    stream.launch(kernels.echo_int, ONE_THREAD, foreign, 4)
    settle()
    assert memory[0] == 4


def test_the_array_interface_serves_where_dlpack_refuses(stream):
    structs = stream.upload(np.array([(1, 2)], "i4,i4"))
    names = ("__dlpack__", "__dlpack_device__", "__cuda_array_interface__")
    foreign = SimpleNamespace(**{name: getattr(structs, name) for name in names})
    assert stream.download(foreign).tolist() == [(1, 2)]
    del foreign.__cuda_array_interface__
    with pytest.raises(BufferError):
        stream.download(foreign)


def test_the_read_only_flag_survives(stream, kernels, produce):
    array = gpucore.from_dlpack(produce(8, flags=READ_ONLY), stream)
    for write in (
        lambda: stream.fill(array, 0),
        lambda: stream.copy(array[:1], np.int32([0])),
        lambda: stream.launch(kernels.echo_int, ONE_THREAD, array, 0),
    ):
        with pytest.raises(ArgumentError, match="read-only"):
            write()
    capsule = array.__dlpack__(max_version=(1, 0))
    assert tensor_in(capsule).flags == READ_ONLY
    assert array.__cuda_array_interface__["data"][1]
    with pytest.raises(BufferError):
        array.__dlpack__()


def test_a_reversed_view_is_exported_only_as_a_copy(stream, delay):
    array = stream.zeros(4, np.int32)
    delay(stream)
    stream.fill(array[0], 5)
    for copy in (None, False):
        with pytest.raises(BufferError, match="negative"):
            array[::-1].__dlpack__(copy=copy)
    with pytest.raises(BufferError, match="reversed"):
        _ = array[::-1].__cuda_array_interface__
    capsule = array[::-1].__dlpack__(stream=stream.native, max_version=(1, 0), copy=True)
    assert tensor_in(capsule).flags == IS_COPIED
    assert stream.download(capsule).tolist() == [0, 0, 0, 5]


def test_export_to_the_host_is_a_copy(stream):
    array = stream.upload([1, 2])

    class OnHost:
        def __dlpack__(self, **options):
            return array.__dlpack__(**options | {"dl_device": (1, 0)})

    assert np.from_dlpack(OnHost()).tolist() == [1, 2]
    for options in ({"dl_device": (1, 0), "copy": False}, {"dl_device": (2, 99)}):
        with pytest.raises(BufferError):
            array.__dlpack__(**options)
    with pytest.raises(ArgumentError, match="stream 0"):
        array.__dlpack__(stream=0)


@pytest.mark.parametrize("dtype", [np.float32, gpucore.bfloat16], ids=str)
def test_a_copy_on_the_host_says_so(stream, dtype):
    host = np.arange(8, dtype=np.uint16).view(dtype)
    capsule = stream.upload(host).__dlpack__(max_version=(1, 0), dl_device=(1, 0))
    assert (tensor_in(capsule).flags, tensor_in(capsule).device[0]) == (IS_COPIED, 1)
    foreign = SimpleNamespace(__dlpack__=lambda **_: capsule, __dlpack_device__=lambda: (1, 0))
    np.testing.assert_array_equal(stream.download(stream.upload(foreign)), host, strict=True)


def test_a_loop_of_exports_stays_bounded(stream, pool):
    for _ in range(300):
        stream.empty(4 << 20, np.uint8, pool=pool).__dlpack__(stream=-1)
        stream.synchronize()
    assert pool.stats().peak_reserved <= 400 << 20


@pytest.mark.parametrize("consumer", [None, 1, 2, "own"])
def test_the_consumer_sees_finished_data(ctx, stream, kernels, delay, consumer):
    theirs = ctx.stream() if consumer == "own" else ctx.adopt_stream(consumer or 0)
    array = stream.zeros(1, np.int32)
    delay(stream)
    stream.launch(kernels.echo_int, ONE_THREAD, array, 6)
    capsule = array.__dlpack__(stream=theirs.native if consumer == "own" else consumer)
    assert theirs.download(ctx.adopt(array.address, 1, np.int32, owner=capsule))[0] == 6


def test_a_consumer_that_orders_itself_gets_no_wait(ctx, stream, kernels, stalled):
    array = stream.zeros(1, np.int32)
    with stalled(stream):
        stream.launch(kernels.echo_int, ONE_THREAD, array, 6)
        array.__dlpack__(stream=-1)
        ctx.adopt_stream(0).synchronize(timeout=2)
        assert not stream.query()


@pytest.mark.parametrize("reveals_stream", [True, False])
def test_exported_memory_outlives_the_consumer_s_work(ctx, stream, kernels, delay, reveals_stream):
    theirs, first = ctx.stream(), stream.upload(np.ones(256, np.float32))
    seen = theirs.zeros(256, np.float32)
    stream.synchronize()
    capsule, address = first.__dlpack__(stream=theirs.native if reveals_stream else -1), first.address
    delay(theirs)
    theirs.launch(kernels.saxpy, LaunchConfig(1, 256), seen, address, 1, 256)
    del first, capsule
    stream.zeros(256, np.float32)
    assert (theirs.download(seen) == 1).all()


def test_an_unused_capsule_releases_its_memory_and_hides_no_error(stream, pool, settle):
    capsule = stream.empty(100, np.uint8, pool=pool).__dlpack__()
    assert pool.stats().used == 100
    del capsule
    with pytest.raises(ZeroDivisionError):
        print(stream.empty(100, np.uint8, pool=pool).__dlpack__(max_version=(1, 0)), 1 / 0)
    settle()
    assert pool.stats().used == 0


def test_a_capsule_is_consumed_once(stream, pool, settle):
    capsule = stream.upload([7], pool=pool).__dlpack__(stream=stream.native)
    array = gpucore.from_dlpack(capsule, stream)
    with pytest.raises(ArgumentError, match="only once"):
        gpucore.from_dlpack(capsule, stream)
    del capsule
    assert stream.download(array)[0] == 7
    assert pool.stats().used == 8
    array.close()
    settle()
    assert pool.stats().used == 0


def test_the_deleter_runs_on_a_native_thread(stream, pool, settle):
    capsule = stream.empty(100, np.uint8, pool=pool).__dlpack__(max_version=(1, 0))
    tensor = tensor_in(capsule)
    rename_capsule(capsule, b"used_dltensor_versioned")
    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    assert libc.pthread_create(ctypes.byref(thread), None, tensor.deleter, ctypes.byref(tensor)) == 0
    assert libc.pthread_join(thread, None) == 0
    settle()
    assert pool.stats().used == 0


@pytest.mark.parametrize("dtype", ["f4", np.dtype([("a", "u1"), ("b", "f8")], align=True)], ids=str)
def test_the_array_interface_there_and_back(stream, dtype):
    for view in (stream.empty((4, 6), dtype)[1:, ::2], stream.empty((2, 3), dtype)):
        interface = view.__cuda_array_interface__
        assert (interface["strides"] is None) == view.contiguous
        back = gpucore.from_dlpack(SimpleNamespace(__cuda_array_interface__=interface), stream)
        for name in ("address", "shape", "strides", "dtype"):
            assert getattr(back, name) == getattr(view, name)


def test_the_array_interface_names_a_stream_that_follows_ours(ctx, stream, kernels, delay):
    array = stream.zeros(1, np.int32)
    delay(stream)
    stream.launch(kernels.echo_int, ONE_THREAD, array, 6)
    foreign = SimpleNamespace(__cuda_array_interface__=array.__cuda_array_interface__)
    assert ctx.stream().download(foreign)[0] == 6


def test_order_holds_both_ways_with_a_producer_that_names_its_stream(ctx, stream, kernels, delay):
    theirs = ctx.stream()
    x, y = theirs.zeros(1, np.float32), theirs.zeros(1, np.float32)
    foreign_x, foreign_y = (
        SimpleNamespace(
            __cuda_array_interface__={
                "version": 3,
                "shape": (1,),
                "typestr": "<f4",
                "data": (array.address, False),
                "stream": theirs.native,
            }
        )
        for array in (x, y)
    )
    delay(theirs)
    theirs.launch(kernels.echo_float, ONE_THREAD, x, 3)
    stream.launch(kernels.saxpy, ONE_THREAD, foreign_y, foreign_x, 2, 1)
    assert stream.download(y)[0] == 6
    delay(stream)
    stream.launch(kernels.echo_float, ONE_THREAD, foreign_y, 8)
    assert theirs.download(y)[0] == 8


def test_a_graph_keeps_a_foreign_array(stream, kernels, produce, settle):
    first, second = produce(8), produce(8)
    with stream.capture() as graph:
        stream.launch(kernels.echo_int, ONE_THREAD, first, 9)
    settle()
    assert (first.streams, first.releases) == ([1], [])
    graph.set_args(0, second, 4)
    stream.replay(graph)
    graph.close()
    settle()
    assert (len(first.releases), len(second.releases)) == (1, 1)
    assert stream.download(second.memory)[0] == 4


class ExchangeTable(ctypes.Structure):
    SetError = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p)
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("older", ctypes.c_void_p),
        (
            "allocate",
            ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, SetError),
        ),
        ("export", ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)),
        ("wrap", ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)),
        ("view", ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)),
        ("stream", ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_void_p)),
    )


@pytest.fixture
def table():
    capsule = gpucore.Array.__dlpack_c_exchange_api__
    return ExchangeTable.from_address(capsule_pointer(capsule, b"dlpack_exchange_api"))


def wrapped(table, managed):
    result = ctypes.py_object()
    table.wrap(managed, ctypes.byref(result))
    array = result.value
    ctypes.pythonapi.Py_DecRef(result)
    return array


def test_the_exchange_table_shows_an_array_on_its_stream(ctx, stream, delay, table):
    array, seen, native = stream.zeros((2, 6), np.int32)[1, ::2], Tensor(), ctypes.c_uint64()
    delay(stream)
    stream.fill(array, 6)
    table.view(array, ctypes.byref(seen, Tensor.data.offset))
    table.stream(*seen.device, ctypes.byref(native))
    assert table.version[:] == [1, 3]
    assert (seen.data, seen.ndim, seen.shape[0], seen.strides[0], seen.bits) == (array.address, 1, 3, 2, 32)
    assert ctx.adopt_stream(native.value).download(ctx.adopt(seen.data, 1, np.int32))[0] == 6
    for wrong, error in [(array[::-1], BufferError), (array.broadcast_to(2, 3), BufferError), (1, TypeError)]:
        with pytest.raises(error):
            table.view(wrong, ctypes.byref(seen, Tensor.data.offset))


def test_the_exchange_table_passes_ownership(stream, pool, settle, table):
    managed, seen = ctypes.c_void_p(), Tensor()
    with stream.upload([1, 2], pool=pool) as array:
        table.view(array, ctypes.byref(seen, Tensor.data.offset))
        table.export(array, ctypes.byref(managed))
    settle()
    with wrapped(table, managed) as back:
        assert stream.download(back).tolist() == [1, 2]
    settle()
    settle()  # The import's release lets go of the export, which is then parked in its turn.
    assert pool.stats().used == 0


def test_the_exchange_table_allocates(produce, table):
    like, managed, errors = produce(5, code=4, bits=16).tensor, ctypes.c_void_p(), []
    set_error = table.SetError(lambda _, *error: errors.append(error[0]))
    assert table.allocate(ctypes.byref(like, Tensor.data.offset), ctypes.byref(managed), None, set_error) == 0
    array = wrapped(table, managed)
    assert (array.shape, array.dtype) == ((5,), gpucore.bfloat16)
    like.device[0] = 1
    assert (
        table.allocate(ctypes.byref(like, Tensor.data.offset), ctypes.byref(managed), None, set_error) == -1
    )
    assert errors == [b"ValueError"]


class ForeignStream:
    def __init__(self, stream, version=0):
        self.stream, self.version = stream, version

    def __cuda_stream__(self):
        return self.version, self.stream.native


def test_waiting_for_a_foreign_stream(ctx, stream, delay):
    theirs = ctx.stream()
    array = theirs.zeros(1, np.int32)
    delay(theirs)
    theirs.fill(array, 6)
    stream.wait(ForeignStream(theirs))
    assert stream.download(array)[0] == 6
    for wrong in (theirs.native, None, "stream", ctx):
        with pytest.raises(ArgumentError):
            stream.wait(wrong)


def test_an_adopted_stream_keeps_its_owner(ctx, stream, settle):
    assert stream.__cuda_stream__() == (0, stream.native)
    owner = ForeignStream(stream)
    adopted, alive = ctx.adopt_stream(owner), weakref.ref(owner)
    del owner
    settle()
    assert adopted.native == stream.native
    assert alive() is not None
    adopted.close()
    settle()
    assert alive() is None
    for wrong in (ForeignStream(stream, version=1), "stream", None, -1):
        with pytest.raises(ArgumentError):
            ctx.adopt_stream(wrong)


def test_adopted_memory_is_released_after_unseen_work(ctx, stream, stalled):
    memory, released = stream.upload(np.arange(6)), threading.Event()
    array = ctx.adopt(memory[5].address, (2, 3), np.int64, strides=(-8, -16), release=released.set)
    assert stream.download(array).tolist() == [[5, 3, 1], [4, 2, 0]]
    stream.keep_alive(array)
    with stalled(stream):
        array.close()
        assert not released.wait(0.02)
    stream.synchronize()
    assert released.wait(10)


def test_keep_alive_takes_pinned_memory_but_not_ordinary(ctx, stream):
    stream.keep_alive(ctx.pinned(8, np.uint8)[3:])
    with pytest.raises(ArgumentError):
        stream.keep_alive(np.zeros(8))
