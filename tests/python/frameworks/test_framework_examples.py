"""The examples that need a framework. Each checks its own results."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[3] / "examples" / "python"


@pytest.mark.parametrize(
    ("name", "library", "last_words"),
    [
        ("train_swiglu.py", "torch", "the losses agree"),
        ("jax_gradient.py", "jax", "the gradients agree"),
        ("dask_map.py", "distributed", "6171 takes the most steps to reach 1: 261"),
        pytest.param("image_loader.py", "torch", "agree", marks=pytest.mark.gpu),
    ],
)
@pytest.mark.timeout(400)
def test_example(ctx, monkeypatch, name, library, last_words):
    pytest.importorskip(library)
    if ctx.device.is_cpu:
        monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    done = subprocess.run([sys.executable, EXAMPLES / name], capture_output=True, text=True, timeout=380)
    assert done.returncode == 0, done.stdout + done.stderr
    assert last_words in done.stdout
