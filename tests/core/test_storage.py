import functools
import itertools
import multiprocessing
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from commands import COMMAND, run, spawn
from pictures import encoded, saved, speckle

import haarpoon
from haarpoon.places import CATALOG
from haarpoon.storage.catalog import Catalog
from haarpoon.storage.segments import SegmentFolder


@functools.cache
def png(seed):
    return encoded(speckle(seed), "PNG")


def found(index, seed):
    return {match.key for match in index.search(png(seed))}


def segments(folder):
    return sorted(folder.glob("segments/*.seg"), key=lambda path: path.stat().st_size)


def sql(folder, statement):
    with closing(sqlite3.connect(folder / CATALOG)) as connection, connection:
        return connection.execute(statement).fetchall()


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 0x10
    path.write_bytes(data)


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for seed in range(600):
        (tmp_path / "photos" / f"{seed}.png").write_bytes(png(seed))
    return tmp_path / "photos"


@pytest.fixture
def folder(tmp_path, photos):
    with haarpoon.Index(tmp_path / "index") as index:
        index.scan(photos)
        index.add("upload", png(1000))
    return tmp_path / "index"


@pytest.mark.parametrize("seed", range(4))
def test_any_history_gives_what_a_dictionary_holds(tmp_path, monkeypatch, seed):
    for module in "merging", "commit":
        monkeypatch.setattr(f"haarpoon.storage.{module}.MOST_PENDING", 5)
    monkeypatch.setattr("haarpoon.storage.merging._SPARE_REMOVALS", 3)
    rng, model = random.Random(seed), {}
    handles = [haarpoon.Index(tmp_path) for _ in range(2)] if seed else [haarpoon.Index()]
    for _ in range(120):
        index, step = rng.choice(handles), rng.random()
        if step < 0.5:
            batch = {
                str(rng.randrange(90)): rng.randrange(70) for _ in range(rng.choice([1, 1, 12]))
            }
            index.add_many({key: png(picture) for key, picture in batch.items()})
            model |= batch
        else:
            key = str(rng.randrange(90))
            assert index.remove(key) == (model.pop(key, None) is not None)
        picture, other = rng.randrange(70), rng.choice(handles)
        assert found(other, picture) == {key for key in model if model[key] == picture}
        assert len(other) == len(model)
    shelves = index._store.shelves()["copies"]
    alive = [picture for shelf in shelves for picture in set(shelf.owners[shelf.alive])]
    assert len(alive) == len(set(alive)) == len(set(model.values())) and len(shelves) <= 4
    assert index.check() == haarpoon.CheckReport(len(model))


def test_removals_give_their_space_back(folder, photos):
    with haarpoon.Index(folder) as index:
        full = index.info().bytes
        for seed in range(500):
            (photos / f"{seed}.png").unlink()
        index.scan(photos)
        assert index.info().bytes < full / 3
        assert found(index, 550) == {str(photos / "550.png")}


def test_an_index_takes_under_2_kb_a_picture(folder):
    assert haarpoon.Index(folder).info().bytes < 600 * 2000


def add_range(index, start):
    for seed in range(start, start + 150):
        index.add(str(seed), png(seed))
        assert found(index, seed) == {str(seed)}


def test_threads_and_processes_write_and_search_at_once(tmp_path):
    with haarpoon.Index(tmp_path) as index, ThreadPoolExecutor(2) as threads:
        context = multiprocessing.get_context("spawn")
        other = context.Process(target=exec, args=(_WRITER, {"index": index}))
        other.start()
        list(threads.map(add_range, [index] * 2, (0, 150)))
        other.join()
        assert other.exitcode == 0 and index.check() == haarpoon.CheckReport(600)
        assert all(found(index, seed) == {str(seed)} for seed in range(0, 600, 7))


_WRITER = """
from pictures import speckle
for seed in range(300, 600):
    index.add(str(seed), speckle(seed))
"""


def scan_and_die(folder, photos, steps):
    def dying(function, is_step):
        def call(self, *arguments):
            nonlocal steps
            steps -= is_step(*arguments)
            if steps < 0:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(self, *arguments)

        return call

    Catalog.query = dying(
        Catalog.query, lambda sql, *_: sql.startswith(("COMMIT", "INSERT INTO s"))
    )
    SegmentFolder.delete = dying(SegmentFolder.delete, lambda name: True)
    haarpoon.Index(folder, workers=1).scan(photos)


def test_a_kill_at_any_step_loses_nothing_committed(tmp_path, monkeypatch):
    monkeypatch.setattr("haarpoon.indexing.scan._COMMIT_SIZE", 6)
    for module in "merging", "commit":
        monkeypatch.setattr(f"haarpoon.storage.{module}.MOST_PENDING", 5)
    paths = [saved(tmp_path / "photos" / f"{seed}.png", speckle(seed)) for seed in range(20)]
    haarpoon.Index().search(png(0), within=paths)  # The children inherit the loaded kernels.
    history = [0]
    for steps in itertools.count():
        folder = tmp_path / str(steps)
        arguments = folder, tmp_path / "photos", steps
        child = multiprocessing.get_context("fork").Process(target=scan_and_die, args=arguments)
        child.start()
        child.join()
        if child.exitcode != -signal.SIGKILL:
            break
        with haarpoon.Index(folder) as index:
            history.append(committed := len(index))
            report = index.scan(tmp_path / "photos")
            assert (report.unchanged, report.added) == (committed, 20 - committed)
            assert all(found(index, seed) == {path} for seed, path in enumerate(paths))
            assert index.check() == haarpoon.CheckReport(20)
        assert {(p.name,) for p in segments(folder)} == {*sql(folder, "SELECT name FROM segments")}
    assert child.exitcode == 0 and history == sorted(history) and {6, 12, 18, 20} <= set(history)


def test_ctrl_c_ends_with_one_line(tmp_path, photos):
    command = [*COMMAND, "index", photos, "--index", tmp_path / "index"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "index" / CATALOG).exists():
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode == 130 and "interrupted" in said and "Traceback" not in said
    assert run("index", photos, "--index", tmp_path / "index").status == 0


def test_a_full_disk_is_named_and_costs_nothing(tmp_path, photos, small_drive):
    with small_drive(tmp_path / "drive", "600k") as drive, haarpoon.Index(drive) as index:
        index.add("first", png(2000))
        with pytest.raises(haarpoon.StorageError, match="space"):
            index.scan(photos)
        assert found(index, 2000) == {"first"} and not segments(drive)
        with pytest.raises(haarpoon.StorageError, match="full"):
            for seed in range(600):
                index.add(str(seed), png(seed))
        assert len(index) == seed + 1 and found(index, seed - 1) == {str(seed - 1)}


def test_a_cache_that_cannot_be_written_fails_no_command(tmp_path, photos):
    saved(photos / "copy.png", speckle(1), compress_level=1)

    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    (tmp_path / "a file").touch()
    for outcome in (
        spawn("dupes", photos, "--quick", "--json", preexec_fn=cap),
        run("dupes", photos, "--quick", "--json", "--index", tmp_path / "a file" / "index"),
    ):
        assert outcome.status == 0 and len(outcome.records) == 1


def test_a_damaged_cache_is_made_anew(private_index, photos):
    saved(photos / "copy.png", speckle(1), compress_level=1)
    first = run("dupes", photos, "--quick")
    flip(segments(private_index / "cache")[-1], 9000)
    assert run("dupes", photos, "--quick") == first


def test_a_read_only_index_can_be_searched(tmp_path, photos, small_drive):
    with small_drive(tmp_path / "drive") as drive:
        run("index", photos, "--index", drive)
        subprocess.run(["mount", "-o", "remount,ro", drive], check=True)
        assert run("search", photos / "5.png", "--index", drive).status == 0
        assert run("dupes", "--index", drive).status == 0
        refused = run("remove", photos, "--index", drive)
        assert refused.status == 2 and "cannot write" in refused.err


@pytest.mark.parametrize("verified_up_to", [SegmentFolder.ALWAYS_VERIFIED, 0])
@pytest.mark.parametrize(
    ("at", "mended"), [(20_000, "signed 600"), (-9000, "rebuilt"), (-30, "signed")]
)
def test_a_damaged_segment_is_reported_and_mended(
    folder, photos, monkeypatch, verified_up_to, at, mended
):
    monkeypatch.setattr(SegmentFolder, "ALWAYS_VERIFIED", verified_up_to)
    flip(segments(folder)[-1], at)
    with haarpoon.Index(folder) as index:
        with pytest.raises(haarpoon.DamagedIndexError, match="haarpoon check"):
            index.search(png(1))
        report = index.check()
        assert mended in report.repaired[-1] and (report.pictures, report.lost) == (601, ())
        assert found(index, 1) == {str(photos / "1.png")} and found(index, 1000) == {"upload"}


def test_check_names_what_it_cannot_bring_back(folder, photos):
    segments(folder)[-1].unlink()
    (photos / "7.png").unlink()
    outcome = run("check", "--index", folder, "--json")
    assert outcome.status == 2
    assert [lost["key"] for lost in outcome.records[0]["lost"]] == [str(photos / "7.png")]
    assert run("check", "--index", folder).status == 0


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE entries SET key = CAST('uploaf' AS BLOB) WHERE kind = 1",
        "UPDATE pending SET rows = zeroblob(length(rows))",
    ],
)
def test_damage_in_the_catalog_is_never_misread(folder, damage):
    sql(folder, damage)
    with haarpoon.Index(folder) as index:
        with pytest.raises(haarpoon.DamagedIndexError):
            index.search(png(1000))
        assert index.check().repaired and found(index, 1000) <= {"upload"}


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_a_ruined_catalog_is_reported_and_the_segments_stay(folder, photos, content):
    (folder / CATALOG).write_bytes(content)
    before, outcome = segments(folder), run("index", photos, "--index", folder)
    assert outcome.status == 2 and "damaged" in outcome.err and segments(folder) == before


def test_an_unknown_format_is_refused_unchanged(folder):
    sql(folder, "PRAGMA user_version = 2")
    before = (folder / CATALOG).read_bytes()
    with pytest.raises(haarpoon.StorageError, match=r"format 2.*upgrade"):
        haarpoon.Index(folder)
    assert (folder / CATALOG).read_bytes() == before


def test_the_recipe_is_fixed(folder):
    with pytest.raises(haarpoon.InputError, match="made with recipe copies, not similar"):
        haarpoon.Index(folder, recipe="similar")


def test_a_closed_index_says_so(folder):
    with haarpoon.Index(folder) as index:
        pass
    with pytest.raises(haarpoon.StorageError, match="closed"):
        len(index)


def test_parameters_may_be_repeated_without_their_recipe(tmp_path):
    haarpoon.Index(tmp_path, recipe="paper", theta=5).close()
    assert haarpoon.Index(tmp_path, theta=5).info().recipe == "paper"
    with pytest.raises(haarpoon.InputError, match="made with bits 2, not 3"):
        haarpoon.Index(tmp_path, bits=3)


def test_adding_to_a_deleted_index_says_so(tmp_path):
    with haarpoon.Index(tmp_path / "gone") as index:
        shutil.rmtree(tmp_path / "gone")
        with pytest.raises(haarpoon.StorageError, match="moved or deleted"):
            index.add("a", speckle(1))
