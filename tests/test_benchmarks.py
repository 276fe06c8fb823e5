"""The edit benchmark, and the measurements that are made on it, on a few small pictures."""

import hashlib
import random
import runpy

import pytest
from pictures import saved, scene

import benchmarks
from benchmarks import edits


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for seed in range(10):
        saved(folder / f"{seed}.jpg", scene(seed))
    return folder


def test_a_seed_keeps_its_choices():
    """Pixels may change with Pillow's version, but not the sizes or the numbers drawn."""
    rng, pictures = random.Random(7), (scene(1, (120, 90)), scene(2, (90, 120)))
    every = (edit for group in edits.GROUPS.values() for edit in group.values())
    made = [(edit(pictures[0], rng, pictures[1]).size, rng.random()) for edit in every]
    assert hashlib.sha256(repr(made).encode()).hexdigest()[:16] == "62d3953d9793899d"


@pytest.mark.parametrize(
    "command", ["quality --no-peers", "partial --parts recall descriptors --out"]
)
def test_recall_is_measured(photos, tmp_path, monkeypatch, capsys, command):
    edits.build(photos, tmp_path, per_edit=1, strangers=4)
    name, *options = command.split()
    monkeypatch.setattr("sys.argv", [name, str(photos), *options, str(tmp_path)])
    runpy.run_path(f"{benchmarks.__path__[0]}/{name}.py", run_name="__main__")
    printed = capsys.readouterr().out
    assert "| everyday | 100.0 |" in printed and "| unrelated | 0.00 |" in printed
