"""Runs the examples, and every Python block in the README and the docs."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpucore

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples" / "python"
NEEDS_GPU = re.compile(r"^import (torch|cupy|jax)\b|# [Nn]eeds a GPU", re.MULTILINE)


def python_blocks(page):
    """Each block, behind enough empty lines for a traceback to give its line in the page."""
    text = page.read_text()
    blocks = re.finditer(r"^```python\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in blocks]


PAGES = [page for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")]) if python_blocks(page)]
RUNS = [pytest.param(page, False, id=page.name) for page in PAGES] + [
    pytest.param(page, True, id=f"{page.name}-gpu", marks=pytest.mark.gpu)
    for page in PAGES
    if any(map(NEEDS_GPU.search, python_blocks(page)))
]


@pytest.mark.parametrize(("page", "on_gpu"), RUNS)
def test_the_docs(page, on_gpu, tmp_path, monkeypatch, settle):
    """A page's blocks run in turn as one program. A GPU is needed for those that say so in a comment, or
    import another GPU library."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    names = {"__name__": "__main__"}
    for block in python_blocks(page):
        libraries = NEEDS_GPU.findall(block)
        if on_gpu or not libraries:
            for library in filter(None, libraries):
                pytest.importorskip(library)
            exec(compile(block, str(page), "exec"), names)
    names.clear()
    settle()


def run_entropy(path):
    return subprocess.run(
        [sys.executable, EXAMPLES / "entropy.py", path], capture_output=True, text=True, timeout=60
    )


@pytest.mark.parametrize(
    ("contents", "bits"),
    [(b"aabc" * 10_001, "1.5000"), (b"z", "0.0000"), (b"", "0.0000")],
    ids=["mixed", "one", "empty"],
)
def test_entropy(tmp_path, contents, bits):
    (tmp_path / "data").write_bytes(contents)
    done = run_entropy(tmp_path / "data")
    assert done.stdout.splitlines()[:3] == [
        f"device:  {gpucore.context().device.name}",
        f"size:    {len(contents)} bytes",
        f"entropy: {bits} bits per byte",
    ], done.stderr


def test_entropy_of_a_missing_file(tmp_path):
    done = run_entropy(tmp_path / "missing")
    assert done.returncode == 1
    assert re.fullmatch(r"entropy: .*missing'\n", done.stderr)


def test_the_image_loader(stream):
    example = runpy.run_path(str(EXAMPLES / "image_loader.py"))
    batches = np.random.default_rng(0).integers(0, 256, (3, 2, 5, 7, 3), np.uint8)
    for batch, planes in zip(batches, example["load"](batches), strict=True):
        expected = ((batch / 255 - example["MEAN"]) / example["DEVIATION"]).transpose(0, 3, 1, 2)
        np.testing.assert_allclose(
            stream.download(planes.__dlpack__(stream=stream.native)), expected, atol=1e-5
        )


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["image_loader.py", "autograd_function.py"])
def test_the_pytorch_examples(name, capsys):
    pytest.importorskip("torch")
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert "agree" in capsys.readouterr().out
