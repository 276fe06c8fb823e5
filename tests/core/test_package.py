"""What a script meets when it imports haarpoon."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from pictures import saved, scene

import haarpoon
from haarpoon import errors

SCRIPT = """
import haarpoon

print("started")
with haarpoon.Index("index", workers=2) as index:
    print(index.scan("photos").added)
    print([len(group.copies) for group in index.duplicates()])
"""


def test_every_error_is_exported_and_documented_with_its_bases():
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    listed = dict(re.findall(r"^\| `(\w+Error)` \| (.*?) \|", page, re.MULTILINE))
    exported = {name for name in haarpoon.__all__ if name.endswith("Error")}
    assert set(listed) == exported >= {name for name in dir(errors) if name.endswith("Error")}
    for name, bases in listed.items():
        assert bases == ", ".join(f"`{b.__name__}`" for b in getattr(haarpoon, name).__bases__)


def test_a_script_needs_no_main_guard(tmp_path):
    pytest.importorskip("pillow_jxl")
    saved(tmp_path / "photos" / "a.jpg", scene(0), quality=95)
    saved(tmp_path / "photos" / "b.jpg", scene(1))
    scene(0).save(tmp_path / "photos" / "a.jxl")
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "started\n3\n[1]\n"), done.stderr
