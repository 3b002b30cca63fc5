"""Pickles and copies of programs, modules and kernels."""

import copy
import pickle

import numpy as np
import pytest

import gpucore

SOURCE = """
__device__ int total;
template <class T> __global__ void add(T value) { total += value; }
__global__ void read(int* out) { *out = total; }
"""


@pytest.fixture
def module(ctx):
    return ctx.compile(SOURCE, kernels=["add<int>", "add<short>"])


def through_pickle(value):
    return pickle.loads(pickle.dumps(value))


def total_of(ctx, read):
    out = ctx.default_stream.zeros(1, np.int32)
    read(1, 1, out)
    return ctx.default_stream.download(out)[0]


@pytest.mark.parametrize("duplicate", [through_pickle, copy.deepcopy, copy.copy])
def test_a_copy_outlives_the_original_and_keeps_its_checks(ctx, module, duplicate):
    originals = module.program, module, module.kernel("add<short>")
    kernels, (program, twin, kernel) = module.kernels, map(duplicate, originals)
    for original in originals:
        original.close()
    assert program.kernels == twin.kernels == kernels
    assert kernel.name == "add<short>"
    kernel(1, 1, 7)
    with pytest.raises(gpucore.ArgumentError, match="out of range"):
        kernel(1, 1, 2**15)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, copy.copy])
def test_a_copy_shares_the_variables(ctx, module, duplicate):
    duplicate(module.kernel("add<int>"))(1, 1, 2)
    assert total_of(ctx, duplicate(module).kernel("read")) == 2


@pytest.mark.parametrize("module_is_gone", [False, True])
def test_kernels_of_one_pickle_share_a_new_load(ctx, module, module_is_gone):
    kernels = [module.kernel("add<int>"), module.kernel("read")]
    kernels[0](1, 1, 100)
    if module_is_gone:
        module.close()
    add, read = through_pickle(kernels)
    add(1, 1, 2)
    assert (total_of(ctx, read), total_of(ctx, kernels[1])) == (2, 100)


def test_a_kernel_runs_in_a_process_with_no_compiler(module, run_python, tmp_path):
    (tmp_path / "kernels").write_bytes(pickle.dumps([module.kernel("add<int>"), module.kernel("read")]))
    run_python(
        f"""
        import pickle
        add, read = pickle.load(open({str(tmp_path / "kernels")!r}, "rb"))
        out = gpucore.context().pinned(1, np.int32, mapped=True)
        add(1, 1, 5)
        read(1, 1, out)
        gpucore.context().synchronize()
        assert out[0] == 5 and not gpucore.toolchain().nvrtc_version
        """,
        GPUCORE_CUDA_ROOT=str(tmp_path),
    )


@pytest.mark.cpu_device
def test_a_module_off_the_default_device_stays_there():
    there = gpucore.context("cpu:1")
    assert through_pickle(there.compile(SOURCE)).variable("total").device == there.device


def test_an_image_with_no_types_and_a_closed_kernel(ctx):
    kernel = ctx.load(".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n").kernel(
        "k"
    )
    assert through_pickle(kernel).name == "k"
    kernel.close()
    with pytest.raises(gpucore.ClosedError):
        pickle.dumps(kernel)


def test_the_instances_of_a_template(module):
    assert sorted(kernel.name for kernel in module.instances("add")) == ["add<int>", "add<short>"]
    with pytest.raises(gpucore.ArgumentError, match=r"kernels=\["):
        module.instances("ad")
