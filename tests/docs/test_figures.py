"""The figures in the README and the manual are those of the benchmark's committed run."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def publish(root, *arguments):
    command = [sys.executable, "-B", root / "bench" / "publish.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def copy(tmp_path):
    for folder in ("bench", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "README.md", tmp_path)
    return tmp_path


def recorded(root):
    return {group["group"]: group for group in json.loads((root / "bench" / "results.json").read_text())}


def rerun_of_transfers(root, **changes):
    path = root / "rerun.json"
    path.write_text(json.dumps([recorded(root)["transfers"] | changes]))
    return path


def test_published_figures_are_up_to_date():
    checked = publish(ROOT, "--check")
    assert checked.returncode == 0, checked.stderr


def test_the_manual_shows_every_group():
    page = (ROOT / "docs" / "performance.md").read_text()
    assert [name for name in recorded(ROOT) if f"<!-- generated: {name} -->" not in page] == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.md", " | GB/s"),
        ("docs/performance.md", " | GB/s"),
        ("docs/headline.svg", "GB/s"),
        ("bench/scores.md", "yes"),
    ],
)
def test_an_edit_is_noticed_and_undone(copy, name, text):
    right = (copy / name).read_text()
    (copy / name).write_text(right.replace(text, f"{text}!", 1))
    assert name in publish(copy, "--check").stderr
    assert publish(copy).returncode == 0
    assert (copy / name).read_text() == right


def test_a_rerun_replaces_only_its_own_group(copy):
    assert publish(copy, rerun_of_transfers(copy, card="Another card", commit="abc1234")).returncode == 0
    before, after = recorded(ROOT), recorded(copy)
    assert [name for name in before if before[name] != after[name]] == ["transfers"]
    assert "| transfers | Another card |" in (copy / "docs" / "performance.md").read_text()


def test_a_trial_run_is_not_published(copy):
    assert "transfers" in publish(copy, rerun_of_transfers(copy, trial=True)).stderr
    assert recorded(copy) == recorded(ROOT)
