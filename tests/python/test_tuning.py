"""gpucore.tune and the energy meter."""

import json
import os
import signal
import time

import numpy as np
import pytest

import gpucore

pytestmark = pytest.mark.filterwarnings("ignore:no candidate worked:gpucore.TuningWarning")

SOURCE = """
template <class T>
__global__ void scale(float* values, float factor, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) values[i] *= T(factor) * (EXACT ? 1 : 1.01f);
}
extern "C" __global__ void plain_scale(float* values, float factor, int n) {
  for (int i = 0; i < n; ++i) values[i] *= factor;
}
"""
VALUES = np.arange(64, dtype=np.float32)


@pytest.fixture
def tune(ctx):
    def run(source=SOURCE, args=(VALUES, 2.5, 64), **changes):
        job = {
            "macros": {"EXACT": True},
            "parameters": {"T": "float"},
            "grid": 1,
            "block": 32,
            "expected": {0: VALUES * 2.5},
            "timing_seconds": 0.001,
        }
        return gpucore.tune(source, "scale<T>", args, ctx=ctx, **{**job, **changes})

    return run


def statuses(tuning):
    return [trial.status for trial in tuning.trials]


def test_finds_the_candidates_that_work(tune, ctx):
    tuning = tune(
        macros={"EXACT": [False, True]},
        parameters={"T": ["int", "float", "nonsense"], "threads": np.array([32]), "unused": 0.5},
        block=("threads", 1),
        constraints="EXACT or T == 'float'",
    )
    assert statuses(tuning) == ["wrong", "wrong", "measured", "compile_failed"]
    best = tuning.best
    assert best.values == {"EXACT": True, "T": "float", "threads": 32, "unused": 0.5}
    assert (best.index, best.rank, best.sm_count, best.joules) == (2, 0, ctx.device.sm_count, None)
    assert best.milliseconds > 0
    assert f": 4 trials, the best is {best.label}, at " in repr(tuning)
    assert (tuning.ranking, tuning.front, tuning.checked) == ([best], [], True)
    assert tuning.trials[0].milliseconds is None
    np.testing.assert_array_equal(VALUES, np.arange(64))


def test_tolerance_and_reference(tune):
    inexact = {"macros": {"EXACT": False}}
    assert statuses(tune(**inexact, rtol=0.02)) == ["measured"]
    assert statuses(tune(**inexact, expected=None, reference=gpucore.Reference("plain_scale", 1, 1))) == [
        "wrong"
    ]
    assert not tune(**inexact, expected=None).checked


def test_rtol_alone_leaves_room_around_zero(tune):
    nearly = VALUES * 2.5
    nearly[0] = 1e-3
    assert statuses(tune(expected={0: nearly}, rtol=1e-3)) == ["measured"]
    assert statuses(tune(expected={0: nearly}, rtol=1e-3, atol=0)) == ["wrong"]


def test_a_tuned_kernel_has_its_variables(ctx):
    source = "__constant__ int factor = 1; __global__ void scale(int* x) { *x *= factor; }"
    with gpucore.tune(source, "scale", [np.ones(1, np.int32)], ctx=ctx, grid=1, block=1).apply() as tuned:
        tuned.stream.copy(tuned.module.variable("factor", np.int32), np.array([7], np.int32))
        x = tuned.stream.upload(np.array([3], np.int32))
        tuned.launch(x)
        assert tuned.stream.download(x)[0] == 21


def test_scratch_is_left_out_of_the_check(ctx):
    source = """
    __global__ void plain(int* out, int* work) { *out = 1; }
    __global__ void staged(int* out, int* work) { *work = RESULT; *out = *work; }"""
    args = [np.zeros(1, np.int32), np.zeros(1, np.int32)]
    job = {"macros": {"RESULT": [1, 2]}, "reference": gpucore.Reference("plain", 1, 1), "grid": 1, "block": 1}
    assert statuses(gpucore.tune(source, "staged", args, ctx=ctx, **job)) == ["wrong", "wrong"]
    assert statuses(gpucore.tune(source, "staged", args, ctx=ctx, scratch=[1], **job)) == [
        "measured",
        "wrong",
    ]
    with pytest.raises(gpucore.ArgumentError, match="would check nothing"):
        gpucore.tune(source, "staged", args, ctx=ctx, scratch=[0, 1], **job)


def test_takes_views_of_device_arrays_and_any_layout_of_expected(tune, stream):
    whole = stream.upload(np.arange(128, dtype=np.float32))
    backwards = (np.arange(127, 63, -1, dtype=np.float32) * 2.5)[::-1]
    assert statuses(tune(args=(whole[64:], 2.5, 64), expected={0: backwards})) == ["measured"]
    assert statuses(tune(expected={0: stream.upload(VALUES * 2.5)})) == ["measured"]
    np.testing.assert_array_equal(stream.download(whole), np.arange(128))


def test_arguments_that_share_memory_share_it_in_the_copies(ctx, stream):
    source = 'extern "C" __global__ void k(int* a, int* b) { a[1] = 5; b[1] = b[0] + 1; }'
    for whole in (stream.zeros(3, np.int32), np.zeros(3, np.int32)):
        expected = {0: np.int32([0, 5, 6])}
        assert statuses(
            gpucore.tune(source, "k", [whole, whole[1:]], grid=1, block=1, expected=expected, ctx=ctx)
        ) == ["measured"]


@pytest.mark.cpu_device
def test_host_arrays_have_arrived_before_the_first_candidate_runs(tune):
    gpucore.override_setting("GPUCORE_CPU_LAZY", "1")
    try:
        assert statuses(tune(args=(VALUES + 7, 2.0, 64), expected={0: (VALUES + 7) * 2})) == ["measured"]
    finally:
        gpucore.override_setting("GPUCORE_CPU_LAZY", None)


def test_no_candidate_works(tune):
    tuning = tune(args=(VALUES, 2.5))
    assert tuning.best is None
    with pytest.raises(gpucore.ArgumentError, match=r"no candidate worked.*scale<float>\("):
        tuning.apply()


def test_applies_loaded_results_until_the_source_changes(tune, ctx, tmp_path):
    source, results = tmp_path / "scale.cu", tmp_path / "results.json"
    source.write_text(SOURCE)
    tune(source, sms=[1, "100%"], aim="sms_within", slowdown=1e9, results=results)
    loaded = gpucore.Tuning.load(results)
    for _ in range(2):  # Closing gives the SMs back.
        with loaded.apply(ctx=ctx) as tuned:
            assert tuned.stream.sm_count == tuned.partition.sm_count == loaded.best.sm_count
            assert tuned.partition.sm_count + tuned.rest.sm_count == ctx.device.sm_count
            values = tuned.stream.upload(VALUES)
            tuned.launch(values, 3.0, 64)
            np.testing.assert_array_equal(tuned.stream.download(values), VALUES * 3)

    source.write_text(SOURCE.replace("1.01f", "1.02f"))
    with pytest.raises(gpucore.ArgumentError, match="changed"):
        loaded.apply(ctx=ctx)
    results.write_text(results.read_text().replace(ctx.device.name, "Another model"))
    with pytest.raises(gpucore.ArgumentError, match="Another model"):
        gpucore.Tuning.load(results).apply(ctx=ctx)


def test_an_exception_or_ctrl_c_ends_a_run_which_can_go_on(tune, ctrl_c_works):
    tuning = tune(parameters={"T": "float", "threads": range(32, 160, 32)}, block="threads", run=False)
    with pytest.raises(ZeroDivisionError):
        tuning.run(lambda *_: 1 / 0)
    with pytest.raises(KeyboardInterrupt):
        tuning.run(lambda *_: os.kill(os.getpid(), signal.SIGINT))
    seen = []
    tuning.run(lambda tuning, done, planned: seen.append((done, planned, len(tuning.trials))))
    assert seen == [(3, 4, 3), (4, 4, 4)]


@pytest.mark.parametrize("search", ["random", "adaptive"])
def test_samples_a_vast_space(tune, search):
    vast = {"T": "float", **{f"p{axis}": range(100) for axis in range(10)}}
    assert statuses(tune(parameters=vast, search=search, max_trials=6)) == ["measured"] * 6


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"aim": "speed"}, "no aim 'speed'"),
        ({"constraints": [True]}, "a constraint that is no function"),
        ({"grid": [None]}, "launch rule takes numbers and text"),
        ({"macros": ["EXACT=1"]}, "map each name"),
        ({"parameters": {"T": []}}, "T has no values"),
        ({"sms": ["half"]}, "count of SMs"),
        ({"expected": {3: VALUES}}, "index 3"),
        ({"expected": {0: 1.0}}, "must be an array"),
        ({"expected": {0: VALUES.astype(np.complex64)}}, "complex64"),
        ({"scratch": [3]}, "scratch has the index 3"),
        ({"scratch": [-1]}, "scratch takes indices"),
        ({"scratch": 1}, "argument 2 is scratch, but is no array"),
        ({"scratch": 0}, "cannot have an expected output"),
        ({"rtol": -1}, "tolerance"),
    ],
)
def test_mistakes_are_named(tune, changes, words):
    with pytest.raises(gpucore.ArgumentError, match=words):
        tune(**changes)


def test_kernel_tuner_reads_the_export(tune, tmp_path):
    kernel_tuner = pytest.importorskip("kernel_tuner")
    space = {"EXACT": [True], "T": ["float", "nonsense"], "block_size_x": [32, 64, 2048], "weight": [0.5]}
    tuning = tune(
        parameters={name: space[name] for name in list(space)[1:]}, block="block_size_x", sms=[1, None]
    )
    cache = tmp_path / "cache.json"
    tuning.export_kernel_tuner(cache)
    space["sms"] = sorted({trial.sm_count for trial in tuning.trials})
    assert json.loads(cache.read_text())["tune_params"] == space

    results, environment = kernel_tuner.tune_kernel(
        "scale<T>", SOURCE, 64, [], space, lang="cuda", cache=str(cache), simulation_mode=True, quiet=True
    )
    assert len(results) == len(tuning.trials) == 12
    assert environment["device_name"] == tuning.device_name
    assert environment["best_config"]["time"] == min(trial.milliseconds for trial in tuning.ranking)
    assert sum("__error__" in result for result in results) == 8

    # It can also append to the file, as it does when it goes on tuning.
    kernel_tuner.util.read_cache(str(cache), open_cache=True)
    kernel_tuner.util.close_cache(str(cache))
    assert len(json.loads(cache.read_text())["cache"]) == 12


def test_the_cpu_device_has_no_energy():
    cpu = gpucore.context("cpu")
    with pytest.raises(gpucore.UnavailableError, match="energy"):
        gpucore.EnergyMeter(cpu)
    with pytest.raises(gpucore.UnavailableError, match="energy"):
        gpucore.tune(SOURCE, "plain_scale", grid=1, block=1, aim="energy", ctx=cpu)


@pytest.mark.gpu
def test_the_meter_agrees_with_nvml(ctx):
    nvml = pytest.importorskip("pynvml")
    nvml.nvmlInit()
    card = nvml.nvmlDeviceGetHandleByUUID(ctx.device.uuid)
    with gpucore.EnergyMeter(ctx) as meter:
        assert repr(meter).startswith("<gpucore.EnergyMeter on ")
        before = nvml.nvmlDeviceGetTotalEnergyConsumption(card)
        time.sleep(1)
        used = meter.read()
        assert used.joules == pytest.approx(
            (nvml.nvmlDeviceGetTotalEnergyConsumption(card) - before) / 1000, rel=0.25
        )
    assert not used.sampled
