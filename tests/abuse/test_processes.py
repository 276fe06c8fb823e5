"""Real commands that are interrupted, lose their reader, or run at once, with capped memory."""

import os
import resource
import shutil
import signal
import subprocess
import time

import pytest
from commands import COMMAND, run
from libraries import snapshot
from mutations import SCALE
from pictures import saved, speckle

from haarpoon.places import CATALOG, JOURNAL

PAIRS, SECONDS, BYTES = 150, 200, 2 << 30  # the time allows for compiling


@pytest.fixture
def home(tmp_path):
    for seed in range(PAIRS):
        original = saved(tmp_path / "home" / f"{seed}.png", speckle(seed))
        shutil.copy(original, tmp_path / "home" / f"{seed} copy.png")
    return tmp_path / "home"


def start(*arguments, stdout=subprocess.DEVNULL):
    return subprocess.Popen(
        [*COMMAND, *arguments],
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES)),
    )


def status_of(process):
    try:
        said = process.communicate(timeout=SECONDS)[1]
    finally:
        process.kill()
    assert "Traceback" not in said and "Exception" not in said, said
    return process.returncode


def wait_for(is_ready, process):
    while process.poll() is None and not is_ready():
        time.sleep(0.001)


def undo_everything(home):
    while run("undo", "--list", "--json").records:
        assert run("undo").status == 0
    run("undo", home)  # tidies up after a run that moved nothing


def groups(*arguments):
    outcome = run("dupes", *arguments, "--quick", "--json")
    assert outcome.status == 0, outcome.err
    return len(outcome.records)


def test_ctrl_c_while_the_command_line_loads(tmp_path, monkeypatch):
    (tmp_path / "cyclopts.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert status_of(start("info")) == 130


@pytest.mark.parametrize("step", range(2 * SCALE))
def test_ctrl_c_in_a_search_for_duplicates(home, private_index, step):
    process = start("dupes", home)
    wait_for((private_index / "cache" / CATALOG).exists, process)
    time.sleep(0.6 * step / (2 * SCALE))
    process.send_signal(signal.SIGINT)
    assert status_of(process) in (0, 130, -signal.SIGINT)
    assert groups(home) == PAIRS


def test_ctrl_c_while_files_move_and_while_they_come_back(home):
    before, process = snapshot(home), start("clean", home, "--apply")
    wait_for(lambda: any(home.glob(f".*/*/{JOURNAL}")), process)
    process.send_signal(signal.SIGINT)
    assert status_of(process) in (0, 130, -signal.SIGINT)
    assert run("clean", home, "--apply").status == 0

    process = start("undo")
    wait_for(lambda: any(home.glob("* copy.png")), process)
    process.send_signal(signal.SIGINT)
    assert status_of(process) in (0, 130, -signal.SIGINT)
    undo_everything(home)
    assert snapshot(home) == before


def test_a_closed_pipe_stops_no_move_halfway(home):
    def unread(*arguments):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer) as stdout:
            return status_of(start(*arguments, stdout=stdout))

    before = snapshot(home)
    assert unread("dupes", home, "--csv") == unread("search", home, "--in", home) == 141
    assert unread("clean", home, "--apply") == 141 and not any(home.glob("* copy.png"))
    assert unread("undo") == 141 and snapshot(home) == before


@pytest.mark.parametrize("again", range(SCALE))
def test_commands_meet_at_a_new_index(home, again):
    processes = [start(command, home) for command in ("index", "index", "dupes", "dupes")]
    assert [status_of(process) for process in processes] == [0] * 4
    assert run("check", "--json").records == [{"pictures": 2 * PAIRS, "repaired": [], "lost": []}]
    assert groups() == PAIRS


@pytest.mark.parametrize("step", range(SCALE))
def test_check_empties_the_cache_under_a_running_command(home, private_index, step):
    run("index", home)
    process = start("dupes", home, "--json", stdout=subprocess.PIPE)
    wait_for((private_index / "cache" / CATALOG).exists, process)
    time.sleep(0.6 * step / SCALE)
    assert run("check").status == 0
    assert len(process.stdout.readlines()) == PAIRS and status_of(process) == 0


@pytest.mark.parametrize("again", range(SCALE))
def test_two_cleanups_with_opposite_keepers_and_then_two_undos(home, tmp_path, again):
    listing = run("dupes", home, "--csv").out
    opposite = listing.replace(
        "key,keep,bytes,digest,keep_digest", "keep,key,bytes,keep_digest,digest"
    )
    assert opposite != listing
    (tmp_path / "0").write_text(listing), (tmp_path / "1").write_text(opposite)
    before = snapshot(home)
    processes = [start("clean", "--from", tmp_path / name, "--apply") for name in "01"]
    assert [status_of(process) for process in processes] == [0, 0]
    assert len({path.read_bytes() for path in home.glob("*.png")}) == PAIRS
    assert {status_of(process) for process in [start("undo"), start("undo")]} <= {0, 2}
    undo_everything(home)
    assert snapshot(home) == before


@pytest.mark.parametrize("again", range(SCALE))
def test_undo_while_the_cleanup_still_runs(home, again):
    before, process = snapshot(home), start("clean", home, "--apply")
    wait_for(lambda: any(home.glob(".*/*/*.png")), process)
    assert run("undo").status == status_of(process) == 0
    assert snapshot(home) == before
