import io
import os
import pty
import subprocess
import sys
from contextlib import redirect_stdout

import pytest
from commands import COMMAND, run, spawn
from pictures import encoded, saved, scene
from PIL import ImageOps

from haarpoon.cli import main


@pytest.fixture
def photos(tmp_path):
    for seed in range(3):
        saved(tmp_path / "photos" / f"{seed}.jpg", scene(seed), quality=95)
    saved(tmp_path / "photos" / "mirror.jpg", ImageOps.mirror(scene(0)).resize((200, 150)))
    return tmp_path / "photos"


def test_the_json_of_each_command(photos):
    counts = {"added": 4, "updated": 0, "unchanged": 0, "removed": 0, "skipped": []}
    assert run("index", photos, "--json").records == [counts]
    [info] = run("info", "--json").records
    assert info == {"pictures": 4, "recipe": "copies", "format": 1, "bytes": info["bytes"]}
    [search] = run("search", photos / "0.jpg", "--json").records
    assert search["query"] == str(photos / "0.jpg")
    assert search["matches"][1] | {"score": 1} == {
        "key": str(photos / "mirror.jpg"),
        "score": 1,
        "is_copy": True,
        "transform": {"mirrored": True, "degrees": 0},
        "region": [0, 0, 1, 1],
    }
    [group] = run("dupes", "--json").records
    assert list(group) == ["keep", "digest", "reason", "copies"]
    fields = ["key", "digest", "bytes", "score", "verdict", "transform", "region", "move"]
    assert list(group["copies"][0])[:8] == fields
    [comparison] = run("compare", photos / "1.jpg", photos / "2.jpg", "--json").records
    assert list(comparison) == ["a", "b", "score", "verdict", "transform", "region"]
    assert run("remove", photos / "0.jpg", "--json").records == [{"removed": 1}]
    assert run("check", "--json").records == [{"pictures": 3, "repaired": [], "lost": []}]


def test_exit_statuses(photos, tmp_path):
    stranger = saved(tmp_path / "stranger.jpg", scene(9))
    assert run("search", photos / "1.jpg", "--in", photos).status == 0
    assert run("search", stranger, "--in", photos, "--similar").status == 1
    assert run("compare", stranger, photos / "1.jpg").status == 1
    assert run("dupes", photos).status == 0
    assert run("dupes", photos, "--check").status == 1
    assert run("dupes", photos, "--check", "--only", "identical").status == 0
    (photos / "broken.jpg").write_bytes(encoded(scene(1))[:900])
    assert run("dupes", photos).status == run("index", photos).status == 0
    assert run("dupes", photos, "--check").status == 2
    for command in "dupes", "index", "search":
        outcome = run(command, photos / "broken.jpg")
        assert outcome.status == 2 and "broken.jpg: the JPEG is" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("info", "no index at"),
        ("dupes", "haarpoon index"),
        ("dupes /no/such", "no file or folder /no/such"),
        ("dupes . --workers 0", "workers is 0"),
        ("dupes . --min-score 90", "from 0 to 1"),
        ("dupes --against .", "needs a path"),
        ("dupes . --only edited", "edited"),
        ("index . --bits 3", "only for the recipe paper"),
        ("compare /no/a /no/b", "/no/a: the file cannot be read"),
        ("serch", "serch"),
        ("dupes gs://bucket/x", "only s3://"),
        ("compare gs://bucket/a gs://bucket/b", "only s3://"),
        ("compare . .", "it is a folder"),
        ("search", "name a picture"),
    ],
)
def test_an_error_is_one_line(arguments, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = run(*arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert words in outcome.err


def test_paths_make_no_members_and_fix_no_recipe(photos):
    assert "mirrored" in run("dupes", photos).out
    assert run("info").status == 2
    assert run("index", photos, "--recipe", "similar").status == 0
    assert "needs the recipe copies" in run("dupes").err
    assert "mirrored" in run("dupes", photos).out


def test_search_takes_folders_and_standard_input(photos):
    run("index", photos)
    (photos / "notes.txt").write_text("passed over")
    (photos / "empty.png").touch()
    answers = run("search", photos, "--json").records
    assert [len(answer.get("matches", ())) for answer in answers] == [2, 1, 1, 0, 2]
    assert answers[3] == {"query": str(photos / "empty.png"), "error": "the file is empty"}
    piped = spawn("search", "-", "--json", input=encoded(scene(1)))
    assert piped.records[0]["matches"][0]["key"] == str(photos / "1.jpg")


def test_reports_of_paths_show_their_pictures(photos, tmp_path):
    for command in ("dupes", photos), ("search", photos / "0.jpg", "--in", photos):
        assert run(*command, "--html", tmp_path / "page.html").status == 0
        assert (tmp_path / "page.html").read_text().count("data:image/") >= 2


def on_a_terminal(*arguments):
    leader, follower = pty.openpty()
    with subprocess.Popen([*COMMAND, *arguments], stdout=follower, stderr=follower):
        os.close(follower)
        shown = b""
        try:
            while chunk := os.read(leader, 4096):
                shown += chunk
        except OSError:  # how Linux ends it
            os.close(leader)
    return shown


def test_a_terminal_gets_progress_and_names_as_text(photos, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    (photos / "mirror.jpg").rename(photos / os.fsdecode(b"[red]:cat:\x1b[2J\xff.jpg"))
    shown = on_a_terminal("dupes", photos, "--quick")
    assert b"Reading" in shown and rb"[red]:cat:\x1b[2J\xff.jpg" in shown
    assert b"\x1b[2J" not in shown


def test_a_closed_pipe_or_a_full_output_ends_without_a_traceback(photos):
    run("index", photos)
    reader, writer = os.pipe()
    os.close(reader)
    closed = subprocess.run([*COMMAND, "info"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (closed.returncode, closed.stderr) == (141, b"")
    with open("/dev/full", "w") as full:
        failed = subprocess.run([*COMMAND, "info"], stdout=full, stderr=subprocess.PIPE)
    assert failed.returncode == 2 and failed.stderr.count(b"\n") == 1


def test_a_warm_search_compiles_nothing_and_loads_only_what_it_needs(photos):
    run("index", photos)
    run("search", photos / "0.jpg")
    script = "import sys; from haarpoon.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "search", photos / "0.jpg"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "mirror.jpg" in done.stdout and done.stderr == ""
    assert not {"scipy.linalg", "cv2", "fastapi", "rich"} & set(done.stdout.split())


def test_a_second_dupes_loads_no_kernel(photos):
    run("dupes", photos)
    script = "import sys; from haarpoon.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, "dupes", photos], capture_output=True)
    assert b"mirror.jpg" in done.stdout and b"numba" not in done.stdout.split()


def test_names_survive_an_output_in_a_windows_code_page(photos, monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    (photos / "mirror.jpg").rename(photos / "猫.jpg")
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "cp1252")) as output:
        assert main(["dupes", str(photos), "--quick", "--csv"]) == 0
    assert os.fsencode(photos / "猫.jpg") in output.buffer.getvalue()


def test_closed_standard_streams(photos):
    run("index", photos)
    for redirected, status in ("info >&-", 0), ("search - <&-", 2):
        done = subprocess.run(
            ["sh", "-c", f'"$@" {redirected}', "sh", *COMMAND], capture_output=True
        )
        assert done.returncode == status and b"Traceback" not in done.stderr


def test_a_leak_check_against_no_pictures_does_not_pass(photos, tmp_path):
    (tmp_path / "train").mkdir()
    for sides in (photos, tmp_path / "train"), (tmp_path / "train", photos):
        outcome = run("dupes", sides[0], "--against", sides[1], "--check")
        assert outcome.status == 2 and "no picture to compare" in outcome.err
