"""Paths and values as scripts get them wrong."""

import os

import pytest
from commands import run
from libraries import snapshot, write
from shards import photo, tar_of, zip_of

import haarpoon


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, seed in ("a.jpg", 1), ("b.jpg", 1), ("c.jpg", 2):
        write(tmp_path / "home" / name, photo(seed))
    return tmp_path / "home"


@pytest.mark.parametrize(
    "command", [["clean", "home", "--apply", "--to"], ["clean", "--from"], ["undo"]]
)
def test_an_unset_variable_is_not_the_working_folder(home, tmp_path, command):
    before, outcome = snapshot(tmp_path), run(*command, "")
    assert outcome.status == 2 and "a path is empty" in outcome.err
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("path", ["", "a\0b"])
def test_what_can_be_no_path_is_refused(home, path):
    for call in haarpoon.Index, haarpoon.open_run, haarpoon.plan_cleanup:
        with pytest.raises(haarpoon.InputError):
            call(path)


def test_a_working_folder_that_is_gone(home, monkeypatch):
    (home / "gone").mkdir()
    monkeypatch.chdir(home / "gone")
    (home / "gone").rmdir()
    assert "the working folder is gone" in run("clean", ".").err


def test_a_drawing_never_replaces_a_compared_picture(home):
    os.link(home / "a.jpg", "link.jpg")
    outcome = run("compare", home / "a.jpg", home / "c.jpg", "--picture", "link.jpg")
    assert "one of the two" in outcome.err and (home / "a.jpg").read_bytes() == photo(1)


def test_a_page_never_replaces_an_archive(home):
    shards = [write(home / name, tar_of({"a.jpg": photo(1)})) for name in ("0.tar", "1.tar")]
    outcome = run("dupes", "--html", *shards)
    assert "is an archive" in outcome.err and shards[0].read_bytes() == shards[1].read_bytes()


def test_a_drawing_in_a_format_that_cannot_be_written(home):
    outcome = run("compare", home / "a.jpg", home / "c.jpg", "--picture", "drawing.psd")
    assert outcome.status == 2 and ".png" in outcome.err


@pytest.mark.parametrize("limit", [2.5, "3", 0])
def test_a_limit_is_a_whole_number(limit):
    with haarpoon.Index() as index, pytest.raises(haarpoon.InputError, match="whole number"):
        index.search(photo(1), limit=limit)


@pytest.mark.parametrize("name", ["x.zip", "x.CBZ", "x.tar", "x.txz", "x.tbz2"])
def test_clean_leaves_archives_alone_and_says_why(home, name):
    members = {"a.jpg": photo(1), "c.jpg": photo(2)}
    compression = {"x.tar": "", "x.txz": "xz", "x.tbz2": "bz2"}.get(name)
    data = zip_of(members) if compression is None else tar_of(members, compression)
    archive, twin = write(home / name, data), write(home / "twin" / name, data)
    alone = run("clean", archive, "--apply")
    assert alone.status == 2 and "it is an archive" in alone.err

    listed = run("dupes", archive, twin, "--csv").out.replace(",false,", ",true,")
    marked = run("clean", "--from", write(home.parent / "l.csv", listed.encode()), "--apply")
    assert marked.err.count("is inside an archive") == 2

    beside = run("clean", home, archive, "--keep", twin, "--apply", "--json")
    assert f"{archive}: it is an archive" in beside.err
    assert [move["key"] for move in beside.records] == [str(home / "b.jpg")]
    assert archive.read_bytes() == twin.read_bytes() == data


def test_an_index_that_cannot_be_opened_is_not_called_missing(home, monkeypatch):
    def denied(path):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:  # root is denied nothing
        patch.setattr("pathlib.Path.exists", denied)
        with pytest.raises(haarpoon.IndexNotFoundError, match="permission denied"):
            haarpoon.Index(home, create=False)
