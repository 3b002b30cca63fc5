"""What a profiler hears through NVTX."""

import subprocess
from pathlib import Path

import pytest

import gpucore

WORK = r"""
    ctx = gpucore.context()
    stream = ctx.stream(name="main")
    echo = ctx.compile_file(KERNELS).kernel("echo_int")
    stream.fill(stream.empty(1, np.int32), 0)

    @gpucore.trace_range("each\0call")
    def fail():
        raise KeyError

    with gpucore.trace_range("step"):
        x = stream.upload(np.zeros(100, np.int32))
        stream.launch(echo, gpucore.LaunchConfig(1, 1), x, 7)
        stream.fill(x[50:], 1)
        stream.copy(x[1:3], x[50:52])
        assert stream.download(x[:4]).tolist() == [7, 1, 1, 0]
        stream.synchronize()
        try:
            fail()
        except KeyError:
            pass
"""


@pytest.fixture(scope="module")
def profiler(tmp_path_factory):
    headers = gpucore.toolchain().include_dir
    if not Path(headers, "nvtx3").is_dir():
        pytest.skip("needs NVTX's headers")
    library, source = (
        tmp_path_factory.mktemp("profiler") / "profiler.so",
        Path(__file__).with_name("profiler.c"),
    )
    subprocess.run(["cc", "-shared", "-fPIC", "-I", headers, source, "-o", library], check=True)
    return str(library)


def test_work_is_named_within_the_users_ranges(run_python, profiler):
    heard = " ".join(run_python(WORK, NVTX_INJECTION64_PATH=profiler).stdout.split())
    assert "gpucore: load module { }" in heard
    assert heard[heard.index("step {") :] == (
        "step { gpucore: upload 400 { } gpucore: echo_int { } gpucore: fill 200 { } gpucore: copy 8 { } "
        r"gpucore: download 16 { } gpucore: wait for stream { } each\0call { } }"
    )


@pytest.mark.gpu
def test_a_stream_is_named(run_python, profiler):
    program = "stream = gpucore.context().stream(name='main'); print(hex(stream.native))"
    lines = run_python(program, NVTX_INJECTION64_PATH=profiler).stdout.splitlines()
    (native,) = (line for line in lines if line.startswith("0x"))
    assert f"stream {native} is main" in lines


def test_a_profiler_that_cannot_be_loaded_changes_nothing(run_python):
    assert run_python(WORK, NVTX_INJECTION64_PATH=__file__).stdout == ""


def test_a_decorator_with_no_name_is_refused():
    with pytest.raises(gpucore.ArgumentError, match="takes a name"):
        gpucore.trace_range(print)
