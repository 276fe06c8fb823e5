import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from commands import run
from pictures import encoded, speckle
from shards import counts, hugging_face, photo, tar_of, written, zip_of

import haarpoon
from haarpoon.cluster import connection
from haarpoon.errors import ClusterError
from haarpoon.indexing import contents, distributed, scan
from haarpoon.matching.recipes import Recipe


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Copies across loose files and archives of each kind, among enough pictures for segments."""
    folder = tmp_path_factory.mktemp("data")
    for number in range(6):
        written(folder / "test" / f"{number}.jpg", photo(2 * number, 70))
    written(folder / "test" / "broken.jpg", b"broken")
    filler = {f"filler/{n}.png": encoded(speckle(n), "PNG") for n in range(300)}
    written(folder / "train" / "0.tar", tar_of({"a.jpg": photo(0), "a.txt": b"a"} | filler))
    written(folder / "train" / "1.tgz", tar_of({f"{n}.jpg": photo(n) for n in range(5)}, "gz"))
    written(folder / "train" / "2.zip", zip_of({"small.jpg": photo(3, 90, (120, 90))}))
    written(folder / "train" / "3.parquet", hugging_face(map(photo, range(5, 9))))
    written(folder / "train" / "cut.tar", tar_of({"a.jpg": photo(20), "b.jpg": photo(21)})[:9000])
    return folder


def segments(index):
    return [path.read_bytes() for path in (index / "segments").iterdir()]


def test_every_command_answers_as_it_does_locally(dask, data, tmp_path, monkeypatch):
    commands = [
        ("index", data),
        ("dupes",),
        ("dupes",),
        ("dupes", data / "train", "--quick"),
        ("dupes", data / "test", "--against", data / "train"),
        ("search", data / "test", data / "train" / "1.tgz", "--similar", "--limit", 3),
        ("search", data / "test" / "1.jpg", "--in", data / "train"),
    ]
    options = "--archives", "--json", "--index"
    local = [run(*command, *options, tmp_path / "local") for command in commands]
    assert all(outcome.status == 0 and outcome.records for outcome in local)
    monkeypatch.setattr(Recipe, "sign", None)
    monkeypatch.setattr("haarpoon.sources.archives.opened", None)
    monkeypatch.setattr("haarpoon.indexing.contents.read_file", None)
    monkeypatch.setattr("haarpoon.dupes.links.search_rows", None)
    cluster = "--cluster", dask.scheduler.address
    assert [run(*command, *options, tmp_path / "afar", *cluster) for command in commands] == local
    assert segments(tmp_path / "afar") == segments(tmp_path / "local") != []
    assert segments(tmp_path / "afar" / "cache") == []


@pytest.mark.parametrize("options", [{"recipe": "paper"}, {"partial": True}])
def test_any_executor_serves_and_archives_may_be_shared_out(options, data, tmp_path, monkeypatch):
    for module in "haarpoon.indexing.distributed", "haarpoon.jobs.querying":
        monkeypatch.setattr(f"{module}.shares", lambda *_: [contents.Share(n, 3) for n in range(3)])
    monkeypatch.setattr(distributed, "_SEGMENT_BYTES", 1)
    paths = data / "test", data / "train" / "1.tgz", data / "train" / "cut.tar"

    def answers(index):
        report = index.scan(paths)
        found = [(name, str(matches)) for name, matches, *_ in index.search_paths(paths)]
        return report, found, index.duplicates(paths), index.check()

    with ThreadPoolExecutor(2) as pool, haarpoon.Index(tmp_path, cluster=pool, **options) as index:
        assert answers(index) == answers(haarpoon.Index(**options))


def test_ranges_of_cells_find_the_same_links(tmp_path, monkeypatch):
    monkeypatch.setattr("haarpoon.postings.cells.UNROUTED", 0)
    monkeypatch.setattr("haarpoon.postings.cells._CELL_ENTRIES", 20)
    pictures = {f"{n}": speckle(n // 2, 32 + 8 * (n % 2)) for n in range(300)}
    local = haarpoon.Index()
    local.add_many(pictures)
    assert len(local._store.shelves()["copies"][0].postings["starts"]) > 9
    with ThreadPoolExecutor(2) as pool, haarpoon.Index(tmp_path, cluster=pool) as index:
        index.add_many(pictures)
        for each in index, local:
            each._store.compact()
        groups = index.duplicates(quick=True)
    assert len(groups) > 140 and groups == local.duplicates(quick=True)


def test_a_lost_worker_costs_only_time(dask, bucket, data, tmp_path):
    for path in filter(os.path.isfile, data.rglob("*")):
        bucket.put(str(path.relative_to(data)), path.read_bytes())
    local = haarpoon.Index()
    expected = local.scan(bucket.url), local.duplicates()
    workers = list(dask.run(os.getpid).values())
    victims = list(workers)

    def kill_while_a_shard_is_read(environ):
        while environ["PATH_INFO"].endswith("0.tar") and victims:
            os.kill(victims.pop(), 9)

    bucket.server.fault = kill_while_a_shard_is_read
    with haarpoon.Index(tmp_path, cluster=dask) as index:
        assert (index.scan(bucket.url), index.duplicates()) == expected
        assert not index.check().repaired
    dask.wait_for_workers(2)
    assert set(workers).isdisjoint(dask.run(os.getpid).values())


def test_a_lost_client_resumes(dask, data, tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "_COMMIT_SECONDS", 0)

    def interrupt(stage, done, total):
        if stage == "Reading" and done > 300:
            raise KeyboardInterrupt

    with haarpoon.Index(tmp_path, cluster=dask, progress=interrupt) as index:
        with pytest.raises(KeyboardInterrupt):
            index.scan(data, archives=True)
        kept = len(index)
    local = haarpoon.Index()
    total = local.scan(data, archives=True).added
    with haarpoon.Index(tmp_path, cluster=dask) as index:
        assert 300 < kept < total
        assert counts(index.scan(data, archives=True)) == (total - kept, 0, kept, 0)
        assert index.duplicates() == local.duplicates()


@pytest.mark.skipif(not os.path.exists("/proc/self/cwd"), reason="needs /proc")
def test_a_path_that_workers_cannot_see_is_an_error(dask, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    private, cluster = "/proc/self/cwd", ("--cluster", dask.scheduler.address)
    written(tmp_path / "loose" / "a.jpg", photo(0))
    written(tmp_path / "loose" / "b.jpg", photo(0, 60))
    written(tmp_path / "a.tar", tar_of({"a.jpg": photo(0)}))
    assert run("index", f"{private}/loose", "--index", tmp_path / "signed").status == 0
    for command in (
        ("index", f"{private}/loose"),
        ("index", f"{private}/a.tar"),
        ("index", data / "test", "--index", f"{private}/index"),
        ("search", f"{private}/a.tar", "--index", tmp_path / "signed"),
        ("dupes", "--index", tmp_path / "signed"),
    ):
        outcome = run(*command, *cluster)
        assert outcome.status == 2 and f"cannot see {private}" in outcome.err
    with pytest.raises(ClusterError, match="index in a folder"):
        haarpoon.Index(cluster=dask).scan(data)


def test_another_version_or_none_on_a_worker_is_an_error(dask, data, tmp_path, monkeypatch):
    index = haarpoon.Index(tmp_path, cluster=dask)
    with monkeypatch.context() as patch:
        patch.setattr(connection, "__version__", "99.0")
        with pytest.raises(
            ClusterError, match=f"a worker has haarpoon {haarpoon.__version__}, and"
        ):
            index.scan(data / "test")
    dask.run(lambda: sys.modules.update(hidden=__import__("haarpoon"), haarpoon=None))
    try:
        with pytest.raises(ClusterError, match="a worker has no haarpoon"):
            index.scan(data / "test")
    finally:
        dask.run(lambda: sys.modules.update(haarpoon=sys.modules.pop("hidden")))


def test_an_unreachable_scheduler_is_an_error(data, monkeypatch, deaf):
    pytest.importorskip("distributed")
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.3)
    for address in deaf, f"nonsense://{deaf}", "":
        outcome = run("index", data, "--cluster", address)
        assert outcome.status == 2 and outcome.err.count("\n") == 1 and "tcp://" in outcome.err
