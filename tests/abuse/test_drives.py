"""Each command on a real drive that is full or read-only."""

import subprocess
from contextlib import suppress

import pytest
from commands import run
from libraries import snapshot, write
from server.conftest import launch  # noqa: F401
from shards import photo


@pytest.fixture
def home(tmp_path):
    for name, seed in ("a.jpg", 1), ("b.jpg", 1), ("c.jpg", 2):
        write(tmp_path / "home" / name, photo(seed))
    return tmp_path / "home"


@pytest.fixture
def drive(tmp_path, small_drive):
    with small_drive(tmp_path / "drive", "1m") as drive:
        yield drive


def fill(drive):
    with suppress(OSError):
        (drive / "filler").write_bytes(bytes(2 << 20))


def lock(drive):
    subprocess.run(["mount", "-o", "remount,ro", drive], check=True)


def refusal(*arguments):
    outcome = run(*arguments)
    assert outcome.status == 2, outcome
    return outcome.err


both_ways = pytest.mark.parametrize(("block", "cause"), [(fill, "space"), (lock, "read-only")])


@both_ways
def test_outputs_and_quarantines_name_the_cause(home, drive, block, cause):
    block(drive)
    before = snapshot(home)
    for command in (
        ["dupes", home, "--html", drive / "page.html"],
        ["search", home / "a.jpg", "--in", home, "--html", drive / "page.html"],
        ["compare", home / "a.jpg", home / "b.jpg", "--picture", drive / "drawing.png"],
        ["clean", home, "--apply", "--to", drive / "quarantine"],
    ):
        assert cause in refusal(*command).lower()
    assert snapshot(home) == before and not any(drive.rglob("*.part"))


@both_ways
def test_undo_waits_for_a_drive_that_takes_the_files(drive, tmp_path, block, cause):
    for name in "a.jpg", "b.jpg":
        write(drive / "home" / name, photo(1))
    before = snapshot(drive / "home")
    assert run("clean", drive, "--apply", "--to", tmp_path / "quarantine").status == 0
    block(drive)
    assert cause in refusal("undo")
    subprocess.run(["mount", "-o", "remount,rw,size=2m", drive], check=True)
    assert run("undo").status == 0 and snapshot(drive / "home") == before


@pytest.mark.parametrize("block", [fill, lock])
def test_an_index_that_takes_no_writes_still_answers(home, drive, monkeypatch, block):
    monkeypatch.setenv("HAARPOON_INDEX", str(drive / "index"))
    assert run("index", home).status == run("dupes", home).status == 0
    block(drive)
    before = snapshot(home)
    assert run("info").status == run("search", home / "c.jpg").status == 0
    assert len(run("dupes", "--json").records) == 1
    assert len(run("clean", home, "--apply", "--json").records) == 1
    assert run("undo", home).status == 0 and snapshot(home) == before

    write(home / "new.jpg", photo(2, 70))
    assert len(run("dupes", home, "--json").records) == 2
    assert str(drive) in refusal("index", home)
    assert run("check").status in (0, 2)
    assert run("info", "--json").records[0]["pictures"] == 3


@pytest.mark.parametrize("block", [fill, lock])
def test_a_server_refuses_changes_and_goes_on_searching(home, drive, launch, block):  # noqa: F811
    assert run("index", home, "--index", drive).status == 0
    block(drive)
    _, client = launch("--index", drive)
    assert client.put("/api/pictures?key=new", content=photo(3)).status_code == 503
    assert len(client.post("/api/search", content=photo(1)).json()["matches"]) == 2
