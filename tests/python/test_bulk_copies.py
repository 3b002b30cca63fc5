"""Hopper's bulk copies and mbarriers, held to NumPy. On the CPU device every check is on."""

import numpy as np
import pytest

import gpucore
from gpucore import LaunchConfig, TensorMap

WARP = LaunchConfig(1, 32)
TILE_BYTES = 4096

# The array's type and shape, the box, its corner, and the map's options.
BOXES = {
    "a row": ("u1", (100,), (64,), (16,), {}),
    "past both ends": ("i2", (20,), (48,), (-8,), {}),
    "a tile": ("f4", (20, 24), (8, 12), (3, 4), {}),
    "over a corner": ("f8", (5, 6), (8, 4), (2, 4), {}),
    "before a corner": ("f4", (5, 8), (4, 8), (-2, -4), {}),
    "wholly outside": ("i4", (4, 4), (4, 4), (4, 0), {}),
    "halves filled with NaN": ("f2", (5, 24), (8, 32), (-1, 0), {"nan_fill": True}),
    "doubles filled with NaN": ("f8", (3, 2), (4, 4), (0, 0), {"nan_fill": True}),
    "swizzled by 32": ("f2", (20, 32), (18, 16), (1, 8), {"swizzle": 32}),
    "swizzled by 64": ("f4", (20, 12), (18, 16), (4, 0), {"swizzle": 64, "l2_promotion": 128}),
    "swizzled by 128": ("f2", (20, 128), (18, 64), (0, 56), {"swizzle": 128}),
    "narrower than its swizzle": ("u1", (12, 64), (10, 32), (1, 16), {"swizzle": 128}),
    "with steps": ("i4", (9, 7, 4), (7, 6, 4), (1, 2, 0), {"steps": (3, 2, 1)}),
    "of four axes": ("u8", (3, 1, 5, 4), (2, 2, 3, 2), (1, 0, 3, 2), {}),
    "of five axes": ("u2", (3, 2, 3, 4, 16), (2, 2, 2, 3, 16), (1, 0, 2, 1, 0), {"swizzle": 32}),
}


@pytest.fixture
def stream(hopper):
    gpucore.override_setting("GPUCORE_CHECK", "all" if hopper.device.is_cpu else None)
    try:
        with hopper.stream() as stream:
            yield stream
            stream.synchronize(timeout=30)
    finally:
        gpucore.override_setting("GPUCORE_CHECK", None)


def box_at(corner, offset=0):
    return len(corner), (*corner[::-1], 0, 0, 0, 0)[:5], offset


def elements_of_box(array, box, corner, options, offset):
    """For each element of a box: its index in the flat array or else -1, and its index in the tile."""
    steps = options.get("steps", [1] * len(box))
    axes = [
        start + np.arange(0, length, step) for start, length, step in zip(corner, box, steps, strict=True)
    ]
    indices = np.stack(np.meshgrid(*axes, indexing="ij")).reshape(len(box), -1, box[-1])
    is_inside = ((indices >= 0) & (indices < np.reshape(array.shape, (-1, 1, 1)))).all(axis=0)
    in_array = np.where(is_inside, np.ravel_multi_index(tuple(indices), array.shape, mode="clip"), -1)
    swizzle = options.get("swizzle", 0)
    row, column = np.indices(in_array.shape)
    address = offset + row * (swizzle or box[-1] * array.itemsize) + column * array.itemsize
    if swizzle:
        address ^= address // 128 % (swizzle // 16) * 16
    return in_array, address // array.itemsize


def counting(shape, dtype, first=1):
    return (first + np.arange(np.prod(shape)) % 2000).reshape(shape).astype(dtype)


# A swizzle goes by the address, so a box that starts within its pattern shows a later part of that.
@pytest.mark.parametrize("offset", [0, 384])
@pytest.mark.parametrize("case", BOXES)
def test_a_load_lays_its_box_out_in_shared_memory(stream, bulk, case, offset):
    dtype, shape, box, corner, options = BOXES[case]
    array, expected = counting(shape, dtype), np.full(TILE_BYTES, 0x33, np.uint8).view(dtype)
    tensor_map, image = (
        TensorMap(stream.upload(array), box, **options),
        stream.upload(expected.view(np.uint8)),
    )
    stream.launch(bulk.load_box, WARP, tensor_map, box_at(corner, offset), tensor_map.box_bytes, image)

    in_array, in_tile = elements_of_box(array, box, corner, options, offset)
    expected[in_tile] = np.where(in_array >= 0, array.flat[in_array], np.nan if "nan_fill" in options else 0)
    np.testing.assert_array_equal(stream.download(image).view(dtype), expected)
    assert tensor_map.box_bytes == in_tile.size * array.itemsize
    assert repr(tensor_map).startswith(f"<gpucore.TensorMap with boxes of {box}, ")


@pytest.mark.parametrize("case", [case for case in BOXES if min(BOXES[case][3]) >= 0])
def test_a_store_leaves_out_what_is_outside_the_array(stream, bulk, case):
    dtype, shape, box, corner, options = BOXES[case]
    expected, image = np.zeros(shape, dtype), counting(TILE_BYTES // np.dtype(dtype).itemsize, dtype)
    array = stream.upload(expected)
    stream.launch(
        bulk.store_box,
        WARP,
        TensorMap(array, box, **options),
        box_at(corner),
        stream.upload(image.view("u1")),
    )

    in_array, in_tile = elements_of_box(expected, box, corner, options, 0)
    expected.flat[in_array[in_array >= 0]] = image[in_tile[in_array >= 0]]
    np.testing.assert_array_equal(stream.download(array), expected)


def test_a_view_is_read_by_its_own_strides_and_ends(stream, bulk):
    whole = counting((4, 3, 12), "f4")
    view, image = whole.transpose(1, 0, 2)[1:, ::2, 4:11], stream.zeros(TILE_BYTES, np.uint8)
    tensor_map = TensorMap(stream.upload(whole).transpose(1, 0, 2)[1:, ::2, 4:11], (2, 2, 8))
    stream.launch(bulk.load_box, WARP, tensor_map, box_at((0, 0, 0)), 128, image)
    loaded = stream.download(image).view("f4")[:32].reshape(2, 2, 8)
    np.testing.assert_array_equal(loaded, np.pad(view, [(0, 0), (0, 0), (0, 1)]))


REDUCTIONS = {
    "add": (np.add, "u4 i4 u8 f2 f4"),
    "min": (np.minimum, "u4 i4 u8 i8 f2"),
    "max": (np.maximum, "u4 i4 u8 i8 f2"),
    "inc": (lambda old, limit: np.where(old >= limit, 0, old + 1), "u4"),
    "dec": (lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1), "u4"),
    "and": (np.bitwise_and, "u4 u8"),
    "or": (np.bitwise_or, "u4 u8"),
    "xor": (np.bitwise_xor, "u4 u8"),
}


@pytest.mark.parametrize("name", REDUCTIONS)
def test_blocks_reduce_into_one_box(stream, bulk, name):
    reduce, dtypes = REDUCTIONS[name]
    for dtype in map(np.dtype, dtypes.split()):
        expected, values = np.random.default_rng(1).integers(-9, 9, (2, 256 // dtype.itemsize)).astype(dtype)
        array = stream.upload(expected)
        arguments = (
            TensorMap(array, array.shape),
            list(REDUCTIONS).index(name),
            stream.upload(values.view("u1")),
        )
        stream.launch(bulk.reduce_box, LaunchConfig(3, 32), *arguments)
        for _ in range(3):
            expected = reduce(expected, values)
        np.testing.assert_array_equal(stream.download(array), expected, err_msg=str(dtype))


@pytest.mark.parametrize("mask", [0b1111, 0b0110])
def test_a_multicast_reaches_the_blocks_of_its_mask(stream, bulk, mask):
    rows, out = counting((4, 32), "i4"), stream.zeros((4, 4, 32), np.int32)
    tensor_map = TensorMap(stream.upload(rows), (1, 32))
    stream.launch(bulk.multicast_rows, LaunchConfig(4, 32, cluster=4), tensor_map, mask, out)
    np.testing.assert_array_equal(stream.download(out), [rows * (mask >> rank & 1) for rank in range(4)])


def test_a_pipeline_reuses_its_stages(stream, bulk):
    tiles, sums = counting((7, 32), "f4"), stream.zeros(32, np.float32)
    stream.launch(bulk.pipeline, LaunchConfig(3, 64), stream.upload(tiles), len(tiles), sums)
    np.testing.assert_array_equal(stream.download(sums), 3 * 2 * tiles.sum(axis=0))


def test_blocks_send_to_each_other(stream, bulk):
    out = stream.zeros((3, 4, 32), np.uint32)
    stream.launch(bulk.ring, LaunchConfig(3, 32, cluster=3), out)
    sent = np.roll(100 * np.arange(3), 1)[:, None] + np.arange(32)
    expected = np.stack([sent, sent + 1000, sent ^ 1, np.maximum(sent, 116)], axis=1)
    np.testing.assert_array_equal(stream.download(out), expected)


def test_a_phase_ends_with_its_last_arrival_or_byte(stream, bulk):
    out = stream.zeros(8, np.int32)
    stream.launch(bulk.phases, LaunchConfig(1, 1), out)
    assert stream.download(out).tolist() == [0, 0, 0, 1, 1, 1, 0, 1]


@pytest.mark.cpu_device
@pytest.mark.parametrize(
    "waiting", range(5), ids=["tight", "counting", "sleeping", "some rounds", "some time"]
)
def test_with_no_check_only_a_wait_that_can_never_end_is_a_fault(hopper, bulk, waiting):
    def run(is_ended):
        with hopper.stream() as stream:
            out = stream.zeros(32, np.int32)
            stream.launch(bulk.wait_long, LaunchConfig(1, 64), waiting, is_ended, out)
            stream.synchronize(timeout=60)
            assert stream.download(out).all()

    gives_up = waiting >= 3
    run(is_ended=not gives_up)
    if not gives_up:
        with pytest.raises(
            gpucore.DeviceFaultError, match=r"bulk_copies.cu:\d+: waits for a phase of an mbarrier"
        ):
            run(is_ended=False)
        hopper.reset()


@pytest.mark.cpu_device
def test_the_checks_explain_a_wait_that_counts_and_a_missing_init(hopper, stream, bulk):
    stream.launch(bulk.wait_long, LaunchConfig(1, 32), 1, False, stream.zeros(32, np.int32))
    with pytest.raises(gpucore.HazardError, match="lacks 32 arrivals") as caught:
        stream.synchronize(timeout=60)
    assert [site.action for site in caught.value.findings[0].sites] == ["setting up", "wait"]
    stream.launch(bulk.wait_without_init, WARP)
    with pytest.raises(gpucore.HazardError, match="the mbarrier was never set up"):
        stream.synchronize(timeout=60)
