"""Kernels that tune themselves. The variants differ mostly at launch, so that few need compiling."""

import copy
import os
import pickle
import threading
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import gpucore

SOURCE = """
#include <gpucore/strided.cuh>

struct Target { float* values; int n; };

// Right only if its threads cover n.
extern "C" __global__ void scale(float* values, float factor, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] *= factor;
}
extern "C" __global__ void plain_scale(float* values, float factor, int n) {
  for (int i = 0; i < n; ++i) values[i] *= factor;
}
extern "C" __global__ void add(float* sums, const float* terms, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sums[i] += terms[i];
}
extern "C" __global__ void bump_columns(gpucore::Strided<float, 1> even, gpucore::Strided<float, 1> odd) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < even.shape[0]) even(i) += 1, odd(i) += even(i);
}
// Each block size appends in an order of its own.
extern "C" __global__ void append(int* queue, int* count, int n) {
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    for (int i = 0; i < n; ++i) queue[atomicAdd(count, 1)] = (i + blockDim.x) % n;
  }
}
extern "C" __global__ void negate(int* values, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] = -values[i];
}
extern "C" __global__ void sign(float* values, int* workspace, int n) {
  if (blockIdx.x == 0 && threadIdx.x == 0) values[0] += 1, workspace[0] = workspace[1] = blockDim.x;
}
// Blocks of 8 threads forget to reverse.
extern "C" __global__ void reverse(float* to, const float* from, int* done, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[blockDim.x == 8 ? i : n - 1 - i] = from[i], *done = 1;
}
extern "C" __global__ void through(Target target) {
  if (blockIdx.x == 0 && threadIdx.x == 0) target.values[target.n] += 1;
}"""
SMALL_SOURCE = """
__constant__ int bias;
template <class T> __global__ void fill(T* values, int n) {
  static_assert(STEP > 0, "no step");
  for (int i = threadIdx.x; i < n; i += blockDim.x) values[i] = T(bias + sizeof(T));
}"""
COVERING = "ceil_div(n, threads)"


@pytest.fixture(scope="module")
def compiler(tmp_path_factory: pytest.TempPathFactory) -> gpucore.Compiler:
    return gpucore.create_compiler(tmp_path_factory.mktemp("winners"))


@pytest.fixture
def autotune(compiler: gpucore.Compiler) -> Any:
    def make(kernel: str = "scale", source: Any = SOURCE, **given: Any) -> gpucore.Autotuned:
        usual = {"grid": COVERING, "block": "threads", "parameters": {"threads": [8, 16]}}
        quick = {"timing_seconds": 1e-4, "compiler": compiler, "restart": True}
        return gpucore.autotune(source, kernel, **usual | quick | given)

    return make


@pytest.fixture
def stream(ctx: gpucore.Context) -> gpucore.Stream:
    return ctx.default_stream


def ramp(stream: gpucore.Stream, count: int, dtype: Any = np.float32) -> gpucore.Array:
    return stream.upload(np.arange(count, dtype=dtype))


def doubles(kernel: gpucore.Autotuned, stream: gpucore.Stream, count: int) -> int:
    """Checks one call, and returns the launches that it took."""
    values, before = ramp(stream, count), gpucore.counters().launches
    kernel(values, 2.0, count)
    assert stream.download(values).tolist() == list(range(0, 2 * count, 2))
    return gpucore.counters().launches - before


@pytest.mark.parametrize(
    ("key", "described"),
    [
        ({}, ["values.shape=(20)", "values.shape=(30)", "values.shape=(40)"]),
        ({"key": "n"}, ["n=20", "n=30", "n=40"]),
        ({"key": "n", "buckets": True}, ["n<=32", "n<=64"]),
        ({"buckets": "values"}, ["values.shape<=(32)", "values.shape<=(64)"]),
        (
            {"key": ["values.size // 25", "factor"]},
            ["values.size // 25=0, factor=2", "values.size // 25=1, factor=2"],
        ),
        ({"key": "values.dtype"}, []),
        ({"key": []}, []),
    ],
)
def test_each_key_is_tuned_once_and_the_grid_follows_each_call(
    autotune: Any, stream: gpucore.Stream, key: dict[str, Any], described: list[str]
) -> None:
    scale = autotune(grid="ceil_div(values.shape[-1], threads)", **key)
    launches = [doubles(scale, stream, count) for count in (20, 30, 40, 20, 30, 40)]
    assert [winner.key for winner in scale.winners] == (
        [f"{each}, values: float32" for each in described] or ["values: float32"]
    )
    assert sum(count > 1 for count in launches) == len(scale.winners)
    assert {(each.origin, each.trials, each.checked) for each in scale.winners} == {("measured", 2, True)}


def test_a_winner_is_used_only_where_the_constraints_allow_it(autotune: Any, stream: gpucore.Stream) -> None:
    scale = autotune(
        key=[], parameters={"threads": [3, 8]}, grid="n // threads", constraints="n % threads == 0"
    )
    assert [doubles(scale, stream, count) > 1 for count in (16, 9, 32, 27)] == [True, True, False, False]
    assert [winner.values for winner in scale.winners] == [{"threads": 8}, {"threads": 3}]
    with pytest.raises(gpucore.ArgumentError, match="meets all the constraints"):
        doubles(scale, stream, 7)


def test_an_empty_call_launches_and_tunes_nothing(autotune: Any, stream: gpucore.Stream) -> None:
    scale = autotune()
    assert (doubles(scale, stream, 0), scale.winners) == (0, [])
    assert repr(scale) == "<gpucore.Autotuned scale: 0 winners>"


def test_arguments_end_as_after_one_launch(
    autotune: Any, ctx: gpucore.Context, stream: gpucore.Stream
) -> None:
    same = ramp(stream, 20)
    autotune("add")(n=20, sums=same, terms=same)
    assert stream.download(same).tolist() == list(range(0, 40, 2))

    table = stream.zeros((20, 3), np.float32)
    autotune("bump_columns", grid="ceil_div(even.size, threads)")(table[:, 0], table[:, 2])
    assert stream.download(table).tolist() == [[1, 0, 1]] * 20

    queue, count = stream.zeros(20, np.int32), stream.zeros(1, np.int32)
    autotune("append")(queue, count, 20)
    assert (sorted(stream.download(queue)), stream.download(count)[0]) == (list(range(20)), 20)

    pinned = ctx.pinned(20, np.float32, mapped=True)
    pinned[:] = 1
    autotune().launch(stream, pinned, factor=3.0, n=20)
    stream.synchronize()
    assert pinned.tolist() == [3] * 20


SKIPPING = {"grid": "1", "key": []}  # Blocks of under 32 threads leave work undone.


@pytest.mark.parametrize("threads", [[1, 32, 64], [32, 64, 1], [1, 2, 32, 64, 128]])
def test_a_wrong_minority_never_wins(autotune: Any, stream: gpucore.Stream, threads: list[int]) -> None:
    scale = autotune(parameters={"threads": threads}, **SKIPPING)
    with pytest.warns(gpucore.TuningWarning, match="gave a wrong result, such as threads=1,"):
        doubles(scale, stream, 32)
    assert scale.winners[0].values["threads"] >= 32


def test_without_a_majority_only_a_reference_decides(autotune: Any, stream: gpucore.Stream) -> None:
    given = {"parameters": {"threads": [2, 32]}, **SKIPPING}
    values = ramp(stream, 32)
    with pytest.raises(gpucore.ArgumentError, match=r"no majority.*30 of 32 elements differ.*reference"):
        autotune(**given)(values, 2.0, 32)
    assert stream.download(values).tolist() == list(range(32))
    with pytest.warns(gpucore.TuningWarning, match="1 of 2 gave a wrong result"):
        doubles(autotune(reference=gpucore.Reference("plain_scale", "min(n, 1)", 1), **given), stream, 32)


def test_a_flag_does_not_forgive_a_wrong_order(autotune: Any, stream: gpucore.Stream) -> None:
    reverse, to = autotune("reverse", parameters={"threads": [8, 16, 32]}), stream.zeros(32, np.float32)
    with pytest.warns(gpucore.TuningWarning, match="1 of 3 gave a wrong result, such as threads=8,"):
        reverse(to, ramp(stream, 32), stream.zeros(1, np.int32), 32)
    assert stream.download(to)[0] == 31


def test_a_reference_follows_the_type_and_text_stays_text(autotune: Any, stream: gpucore.Stream) -> None:
    given = {"macros": {"STEP": "1"}, "parameters": {"threads": 8, "T": ["char", "int"]}}
    fill = autotune("fill<T>", SMALL_SOURCE, reference=gpucore.Reference("fill<T>", 1, 1), **given)
    fill(stream.zeros(8, np.int32), 8)
    (winner,) = fill.winners
    assert (winner.values, winner.checked) == ({"STEP": "1", "threads": 8, "T": "int"}, True)


def test_inputs_of_zeros_hide_no_wrong_candidate(autotune: Any, stream: gpucore.Stream) -> None:
    add = autotune("add", parameters={"threads": [1, 32, 64]}, **SKIPPING)
    sums, terms = stream.zeros(32, np.float32), stream.zeros(32, np.float32)
    with pytest.warns(gpucore.TuningWarning, match="wrong result"):
        add(sums, terms, 32)
    assert add.winners[0].checked
    assert not stream.download(sums).any()
    assert not stream.download(terms).any()


def test_a_winner_that_nothing_could_check_says_so_and_is_not_stored(
    autotune: Any, stream: gpucore.Stream
) -> None:
    for _ in range(2):
        negate = autotune("negate", restart=False)
        with pytest.warns(gpucore.TuningWarning, match="unchecked"):
            negate(stream.zeros(8, np.int32), 8)
        assert [(each.origin, each.checked) for each in negate.winners] == [("measured", False)]


def test_scratch_is_not_compared_and_may_be_a_raw_address(autotune: Any, stream: gpucore.Stream) -> None:
    values, workspace = stream.zeros(2, np.float32), stream.zeros(2, np.int32)
    raw = workspace.address
    with pytest.raises(gpucore.ArgumentError, match="no majority"):
        autotune("sign")(values, workspace, 1)
    with pytest.raises(gpucore.ArgumentError, match=r"`workspace` \(argument 2\) holds a raw address"):
        autotune("sign")(values, raw, 1)
    autotune("sign", scratch="workspace")(values, workspace, 1)
    autotune("sign", scratch=[1])(values, raw, 1)
    assert stream.download(values).tolist() == [2, 0]

    through = autotune("through", grid=1)
    with pytest.raises(gpucore.ArgumentError, match="raw address"):
        through(np.array([int(values.address), 1], np.uint64).tobytes())
    through((values, 1))
    assert stream.download(values).tolist() == [2, 1]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"grid": "ceil_div(size, threads)"}, "has no argument 'size'"),
        ({"grid": "values"}, r"an array has values\.size"),
        ({"grid": "n.size"}, "'n' is a number"),
        ({"key": "threads"}, "only the kernel's arguments"),
        ({"parameters": {"threads": [8], "n": 4}}, "both an argument of the kernel and a parameter"),
        ({"scratch": "nothing"}, "has no argument 'nothing'"),
        ({"scratch": 3}, "scratch has the index 3"),
        ({"grid": lambda _: 1}, "must be expressions"),
        ({"kernel": "absent"}, "no kernel named"),
    ],
)
def test_a_bad_job_is_refused_at_once(autotune: Any, given: dict[str, Any], message: str) -> None:
    with pytest.raises(gpucore.ArgumentError, match=message):
        autotune(**given)


def test_a_call_that_no_candidate_can_make_gives_the_commonest_reason(
    autotune: Any, stream: gpucore.Stream
) -> None:
    values = ramp(stream, 8)
    with pytest.raises(gpucore.ArgumentError, match=r"no candidate works: 2 of 3 could not .*too large"):
        autotune(parameters={"threads": [0, 2048, 4096]})(values, 2.0, 8)
    with pytest.raises(gpucore.ArgumentError, match="takes 3 arguments, but 2 were"):
        autotune()(values, 2.0)
    with pytest.raises(gpucore.ArgumentError, match="has 1 axis"):
        autotune(grid="values.shape[1]")(values, 2.0, 8)
    with pytest.raises(gpucore.CompileError, match=r"(?s)2 of 2 did not compile.*no step"):
        autotune("fill<float>", SMALL_SOURCE, macros={"STEP": [0, -1]})


def test_nothing_is_tuned_inside_a_capture(autotune: Any, ctx: gpucore.Context) -> None:
    with ctx.stream() as stream:
        scale, values = autotune(key="n"), ramp(stream, 8)
        scale.launch(stream, values, 2.0, 8)
        with stream.capture() as graph:
            with pytest.raises(gpucore.ArgumentError, match="before the capture"):
                scale.launch(stream, values, 2.0, 4)
            scale.launch(stream, values, 2.0, 8)
        stream.replay(graph)
        assert (stream.download(values)[1], len(scale.winners)) == (4, 1)


def test_a_partition_has_winners_of_its_own(
    autotune: Any, ctx: gpucore.Context, stream: gpucore.Stream
) -> None:
    scale, values = autotune(key=[]), ramp(stream, 8)
    scale(values, 2.0, 8)
    part, rest = ctx.partition([8, None])
    with part, rest, part.stream() as confined:
        ctx.synchronize()
        scale.launch(confined, values, 2.0, 8)
        assert confined.download(values)[1] == 4
        assert scale.winners[1].key == f"values: float32, sms={part.sm_count}"


def test_threads_that_meet_a_new_key_tune_it_once(autotune: Any, stream: gpucore.Stream) -> None:
    scale, arrays = autotune(), [ramp(stream, 8) for _ in range(4)]
    threads = [threading.Thread(target=scale, args=(each, 2.0, 8)) for each in arrays]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert ([stream.download(each)[1] for each in arrays], len(scale.winners)) == ([2] * 4, 1)


def test_winners_stay_on_disk_while_the_code_is_the_same(
    autotune: Any, stream: gpucore.Stream, tmp_path: Path
) -> None:
    source, header, folder = tmp_path / "fill.cu", tmp_path / "step.h", tmp_path / "cache"
    source.write_text(f"#include HEADER\n{SMALL_SOURCE}")

    def anew() -> tuple[str, int]:
        compiler = gpucore.create_compiler(folder)
        macros = {"HEADER": '"step.h"'}
        fill = autotune("fill<int>", source, macros=macros, compiler=compiler, restart=False)
        fill(stream.zeros(8, np.int32), 8)
        return fill.winners[0].origin, compiler.stats().misses

    header.write_text("#define STEP 1")
    assert [anew(), anew()] == [("measured", 1), ("stored", 0)]
    (note,) = folder.glob("*.tuning")
    for damaged in (note.read_bytes()[:-1], b"", os.urandom(100)):
        note.write_bytes(damaged)
        assert [anew(), anew()] == [("measured", 0), ("stored", 0)]
    header.write_text("#define STEP 2")
    assert anew() == ("measured", 1)


def test_one_kernel_never_mixes_two_versions_of_a_file(
    autotune: Any, stream: gpucore.Stream, tmp_path: Path
) -> None:
    source, values = tmp_path / "fill.cu", stream.zeros(8, np.int32)
    source.write_text(SMALL_SOURCE)
    fill = autotune("fill<int>", source, key="n", macros={"STEP": 1})
    fill(values, 4)
    source.write_text(SMALL_SOURCE.replace("bias +", "bias -"))
    fill(values, 4)
    for use in (lambda: fill(values, 8), fill.compile_program):
        with pytest.raises(gpucore.ArgumentError, match="has changed since"):
            use()
    assert stream.download(values).tolist() == [4] * 4 + [0] * 4


def test_shipped_winners_serve_the_nearest_keys_with_no_compiler(
    autotune: Any,
    compiler: gpucore.Compiler,
    ctx: gpucore.Context,
    stream: gpucore.Stream,
    tmp_path: Path,
    run_python: Any,
) -> None:
    # Each call allows one block size, which a shipped kernel then shows in what it leaves undone.
    scale = autotune(key="n", grid=1, constraints=["threads <= n", "factor != 2 or threads == n", "n < 99"])
    with pytest.raises(gpucore.ArgumentError, match="no winner yet"):
        scale.save(tmp_path / "scale.gpucore")
    doubles(scale, stream, 8), doubles(scale, stream, 16)
    shipped = pickle.loads(pickle.dumps(gpucore.Autotuned.load(scale.compile_program().serialize())))
    for count, done in [(9, 8), (13, 8), (17, 16), (90, 16)]:
        values, before = stream.upload(np.ones(count, np.float32)), gpucore.counters().launches
        shipped(values, 0.0, count)
        assert (count - stream.download(values).sum(), gpucore.counters().launches - before) == (done, 1)
    with pytest.raises(gpucore.ArgumentError, match="none of the shipped winners"):
        doubles(shipped, stream, 99)
    with pytest.raises(gpucore.ArgumentError, match="holds no winners"):
        gpucore.Autotuned.load(compiler.compile(SOURCE).program)

    types = {"threads": 8, "T": ["char", "int"]}
    fill = autotune(
        "fill<T>", SMALL_SOURCE, macros={"STEP": 1}, parameters=types, variables={"bias": np.int32([10])}
    )
    fill(stream.zeros(8, np.int32), 8), fill(stream.zeros(8, np.int8), 8)
    fill.save(tmp_path / "fill.gpucore")
    assert list(ctx.load(tmp_path / "fill.gpucore").kernels) == ["fill<int>"]
    program = f"""
        fill = gpucore.Autotuned.load({str(tmp_path / "fill.gpucore")!r})
        stream = gpucore.context().default_stream
        for dtype, right in [(np.int8, 11), (np.int32, 14)]:
            values = stream.upload(np.zeros(20, dtype))
            fill(values, 20)
            assert stream.download(values).tolist() == [right] * 20
        assert gpucore.toolchain().nvrtc_version == 0 and gpucore.counters().launches == 2
    """
    run_python(program, GPUCORE_CUDA_ROOT=str(tmp_path))


def test_a_copy_shares_the_winners_and_outlives_the_original(autotune: Any, stream: gpucore.Stream) -> None:
    with autotune() as scale:
        second = copy.deepcopy(scale)
        doubles(scale, stream, 8)
    assert doubles(second, stream, 8) == 1
    with pytest.raises(gpucore.ClosedError):
        doubles(scale, stream, 8)


def test_it_goes_on_after_a_reset(run_python: Any) -> None:
    program = f"""
        rules = dict(grid=1, block=8, macros=dict(STEP=1), variables=dict(bias=np.int32([10])))
        fill = gpucore.autotune({SMALL_SOURCE!r}, "fill<int>", timing_seconds=1e-4, **rules)
        for _ in range(2):
            stream = gpucore.context().default_stream
            values = stream.zeros(8, np.int32)
            fill(values, 8)
            assert stream.download(values).tolist() == [14] * 8
            gpucore.context().reset()
    """
    run_python(program, GPUCORE_DEVICE="cpu")
