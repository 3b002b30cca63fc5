"""A compile's warnings, and how it gets on with Ctrl-C, exit, forks and other checkouts."""

import inspect
import warnings
from pathlib import Path

import pytest

import gpucore

SLOW = str(Path(__file__).resolve().parents[1] / "data" / "slow.cu")
CARELESS = "__global__ void k(int* out) { int idle; }"


def test_warnings_point_at_the_callers_line_on_cache_hits_too(ctx, tmp_path):
    file = tmp_path / "k.cu"
    file.write_text(CARELESS)
    for compiler in (ctx.create_compiler(tmp_path / "cache"), ctx.create_compiler(tmp_path / "cache")):
        with pytest.warns(gpucore.CompileWarning, match="idle") as caught:
            first = inspect.currentframe().f_lineno + 1
            compiler.compile(CARELESS, name=file)
            ctx.compile_file(file, compiler=compiler)
        assert [(each.filename, each.lineno) for each in caught] == [(__file__, first), (__file__, first + 1)]


def test_a_warning_can_be_made_an_error_and_clean_code_has_none():
    with warnings.catch_warnings(action="error"):
        with pytest.raises(gpucore.CompileWarning):
            gpucore.compile_program(CARELESS, "compute_80")
        gpucore.compile_program("__global__ void k() {}", "compute_80")


def test_the_warnings_of_an_interrupted_compile_do_not_reach_the_next(ctx, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(gpucore.Module, "__init__", interrupt)
        ctx.compile(CARELESS)
    with warnings.catch_warnings(action="error"):
        ctx.compile("__global__ void k() {}")


def test_the_tuner_warns_once_of_the_trial_that_is_applied(ctx, stream):
    with warnings.catch_warnings(record=True, action="always") as caught:
        tuning = gpucore.tune(
            CARELESS,
            "k",
            [stream.zeros(1, "int32")],
            grid=1,
            block=1,
            macros={"N": [1, 2]},
            timing_seconds=0.001,
        )
        assert not caught
        tuning.apply().close()
    assert [(each.category, each.filename) for each in caught] == [(gpucore.CompileWarning, __file__)]
    assert 'variable "idle"' in str(caught[0].message)


@pytest.mark.usefixtures("ctrl_c_works")
def test_ctrl_c_ends_each_call_that_compiles(run_python):
    done = run_python(f"""
        import os, pathlib, signal, threading, time
        from gpucore.command import main
        ctx, slow = gpucore.context(), pathlib.Path({SLOW!r})
        value = np.zeros(1, np.float32)
        gpucore.toolchain()
        for call in (
            lambda: ctx.compile_file(slow, macros=["DOUBLINGS=16"]),
            lambda: gpucore.compile_program(slow.read_text(), "sm_80"),
            lambda: gpucore.tune(slow, "slow", [value], grid=1, block=1, macros={{"DOUBLINGS": [15]}}),
            lambda: main(["compile", str(slow), "--arch=sm_90"]),
        ):
            due = time.time() + 0.2
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                assert call() == 130
            except KeyboardInterrupt:
                pass
            print(time.time() - due)
    """)
    delays = [float(line) for line in done.stdout.split()]
    assert len(delays) == 4
    assert max(delays) < 2


def test_a_forked_child_compiles_unless_a_long_compile_was_running(run_python):
    done = run_python(
        f"""
        import os, signal, sys, threading, time
        compiler = gpucore.create_compiler(disk_cache=False)

        def try_in_child(value):
            if os.fork() == 0:
                signal.alarm(20)
                try:
                    gpucore.compile_program("__device__ int x = %d;" % value, "compute_80", compiler=compiler)
                    print("compiled", flush=True)
                except gpucore.UnavailableError as error:
                    print(error, flush=True)
                os._exit(0)
            assert os.wait()[1] == 0

        def build(source):
            work = lambda: gpucore.compile_program(source, "sm_80", compiler=compiler)
            thread = threading.Thread(target=work, daemon=True)
            thread.start()
            return thread

        first = build("")
        try_in_child(1)  # While NVRTC loads.
        first.join()
        gpucore.compile_program("__device__ int x = 3;", "compute_80", compiler=compiler)
        try_in_child(2)
        build(open({SLOW!r}).read())
        time.sleep(0.5)
        try_in_child(3)
        try_in_child(4)
        sys.exit(7)
    """,
        code=7,
    )
    while_loading, after, cached, barred = done.stdout.splitlines()
    assert while_loading == "compiled" or "forked during" in while_loading
    assert after == cached == "compiled"
    assert "forked during a long compile" in barred


def test_line_information_names_this_checkout_and_no_twin(tmp_path, monkeypatch):
    source = "__global__ void k(int* out) { *out = 1; }"
    for checkout in ("première", "second"):
        folder = tmp_path.resolve() / checkout
        folder.mkdir()
        (folder / "k.cu").write_text(source)
        (folder / "k.h").write_text(source)
        monkeypatch.chdir(folder)
        compiler = gpucore.create_compiler(tmp_path / "cache")
        options = {"options": ["-lineinfo"], "compiler": compiler}
        of_file = gpucore.compile_program_file("k.cu", "compute_80", **options).serialize()
        of_header = gpucore.compile_program(
            "#include <k.h>", "compute_80", include_dirs=".", **options
        ).serialize()
        assert b'"source.cu"' in gpucore.compile_program(source, "compute_80", **options).serialize()
    assert f'"{folder}/k.cu"'.encode() in of_file
    assert f'"{folder}/'.encode() in of_header
    assert compiler.stats().disk_hits == 1  # The string is the same code anywhere.
