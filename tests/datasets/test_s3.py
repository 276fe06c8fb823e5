import itertools
import logging
import traceback

import pytest
from commands import run
from shards import counts, hugging_face, photo, reasons, tar_of, written, zip_of

import haarpoon
from haarpoon.sources import folders, objects


def is_listing(environ):
    return "list-type" in environ["QUERY_STRING"]


def test_a_prefix_is_indexed_with_its_archives_and_rescanned_by_its_listing(bucket, monkeypatch):
    monkeypatch.setattr(objects, "_BLOCK", 4096)
    pictures = {
        bucket.put("set/a.jpg", photo(0)): photo(0),
        bucket.put("set/deep/é 100%+#?.jpg", photo(1)): photo(1),
        bucket.put("set/a.tar", tar_of({"x.jpg": photo(2)})) + "!x.jpg": photo(2),
        bucket.put("set/a.tgz", tar_of({"x.jpg": photo(3)}, "gz")) + "!x.jpg": photo(3),
        bucket.put("set/a.zip", zip_of({"x.jpg": photo(4)})) + "!x.jpg": photo(4),
        bucket.put("set/a.parquet", hugging_face([photo(5)])) + "!image/0": photo(5),
    }
    for key, data in {"set/": b"", "set/deep/": b"", "set/a.mp4": bytes(300_000)}.items():
        bucket.put(key, data)
    bucket.put("settings/b.jpg", photo(6))
    with haarpoon.Index() as index:
        report = index.scan(f"{bucket.url}/set/")
        assert counts(report) == (6, 0, 0, 0) and not report.skipped
        assert {key: index.read(key) for key in pictures} == pictures
        video = [e for _, path, e in bucket.server.requests if path.endswith(".mp4")]
        assert [environ["HTTP_RANGE"] for environ in video] == ["bytes=0-1023"]

        bucket.server.requests.clear()
        assert counts(index.scan(f"{bucket.url}/set")) == (0, 0, 6, 0)
        assert len(bucket.server.requests) == 1
        for name in "a.tar", "a.jpg":
            assert counts(index.scan(f"{bucket.url}/set/{name}")) == (0, 0, 1, 0)

        bucket.put("set/a.jpg", photo(7))
        bucket.delete("set/a.zip")
        assert counts(index.scan(bucket.url, exclude=["settings"])) == (0, 1, 4, 1)
        assert index.remove_paths(f"{bucket.url}/set") == 5


def test_every_command_takes_prefixes(bucket, tmp_path):
    train = bucket.put("train/0.tgz", tar_of({"a.jpg": photo(0), "b.jpg": photo(1)}, "gz"))
    leak = bucket.put("test/leak.jpg", photo(1, 70))
    bucket.put("test/new.jpg", photo(2))
    outcome = run("dupes", f"{bucket.url}/test", "--against", f"{bucket.url}/train", "--json")
    [group] = outcome.records
    assert (group["keep"], group["copies"][0]["key"]) == (f"{train}!b.jpg", leak)
    assert group["copies"][0]["verdict"] != "unchecked" and not group["copies"][0]["move"]
    assert run("dupes", bucket.url, "--against", f"{bucket.url}/train", "--json") == outcome
    first, second = run("search", f"{bucket.url}/test", "--in", train, "--json").records
    assert (first["query"], len(first["matches"]), second["matches"]) == (leak, 1, [])
    assert run("search", written(tmp_path / "q.jpg", photo(2)), "--in", bucket.url).status == 0


def test_search_and_compare_take_the_keys_of_objects_and_their_members(bucket):
    loose = bucket.put("set/a.jpg", photo(0))
    keys = [
        bucket.put("set/a.tgz", tar_of({"../x.jpg": photo(0)}, "gz")) + "!../x.jpg",
        bucket.put("set/a.zip", zip_of({"x.jpg": photo(0), "y.jpg": photo(1)})) + "!x.jpg",
        bucket.put("set/a.parquet", hugging_face([photo(1), photo(2), photo(0)])) + "!image/2",
        bucket.put("set/a.zip!y.jpg", photo(0)),
    ]
    assert all(haarpoon.compare(loose, key).verdict == "identical" for key in keys)
    answers = run("search", *keys, "--in", loose, "--json").records
    assert [(a["query"], a["matches"][0]["key"]) for a in answers] == [(key, loose) for key in keys]
    wrong = {
        "set": "a folder",
        "set/a.zip": "an archive",
        "b.jpg": "no object",
        "b.zip!a": "no such",
    }
    for name, words in wrong.items():
        outcome = run("compare", loose, f"{bucket.url}/{name}")
        assert outcome.status == 2 and words in outcome.err
    bucket.server.fault = lambda environ: is_listing(environ) and "403 Forbidden"
    assert haarpoon.compare(keys[1], photo(0)).verdict == "identical"


def test_pages_and_throttling_are_the_librarys_business(bucket):
    for number in range(1010):
        bucket.put(f"{number:04}.txt", b"")
    bucket.put("z.jpg", photo(0))
    turns = itertools.cycle(["503 Slow Down", None])
    bucket.server.fault = lambda environ: next(turns)
    assert counts(haarpoon.Index().scan(bucket.url)) == (1, 0, 0, 0)
    assert sum(is_listing(environ) for *_, environ in bucket.server.requests) == 4


@pytest.mark.parametrize("status", ["403 Forbidden", "400 Bad Request", "404 Not Found"])
def test_a_failed_listing_forgets_nothing_and_shows_no_secret(status, bucket, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "haarpoon")
    bucket.put("a.jpg", photo(0))
    bucket.put("z.tar", tar_of({"a.jpg": photo(1)}))
    with haarpoon.Index(tmp_path / "index") as index:
        index.scan(bucket.url)
        bucket.server.fault = lambda environ: status
        with pytest.raises(haarpoon.SourceError, match=bucket.url) as caught:
            index.scan(bucket.url)
        assert len(index) == 2
    shown = "".join(traceback.format_exception(caught.value)) + caplog.text
    stored = b"".join(p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())
    assert not any(secret in shown or secret.encode() in stored for secret in bucket.secrets)


def test_a_listing_that_fails_on_a_later_page_forgets_nothing(bucket):
    index = haarpoon.Index()
    index.scan(bucket.put("z.jpg", photo(0)))
    for number in range(1001):
        bucket.put(f"{number:04}.txt", b"")
    bucket.server.fault = lambda e: "continuation" in e["QUERY_STRING"] and "400 Bad Request"
    with pytest.raises(haarpoon.SourceError, match="400 Bad Request"):
        index.scan(bucket.url)
    assert len(index) == 1


def test_an_emptied_prefix_and_a_forbidden_archive_keep_their_pictures(bucket):
    index, prefix = haarpoon.Index(), f"{bucket.url}/set"
    index.scan(bucket.put("set/a.tar", tar_of({"a.jpg": photo(0)})))
    bucket.put("set/a.tar", tar_of({"b.jpg": photo(1)}))
    bucket.server.fault = lambda environ: not is_listing(environ) and "403 Forbidden"
    assert reasons(index.scan(prefix)) == {"a.tar": "access is denied"} and len(index) == 1
    bucket.server.fault = None
    assert counts(index.scan(prefix)) == (1, 0, 0, 1)
    bucket.delete("set/a.tar")
    assert "missing or empty" in reasons(index.scan(prefix))["set"] and len(index) == 1
    with pytest.raises(haarpoon.InputError, match="no object at or under"):
        index.scan(f"{bucket.url}/typo")


def test_a_prefix_is_pruned_where_paths_have_backslashes(bucket, monkeypatch):
    monkeypatch.setattr(folders, "SEPARATOR", b"\\")
    for seed in 0, 1:
        bucket.put(f"set/{seed}.jpg", photo(seed))
    index = haarpoon.Index()
    index.scan(f"{bucket.url}/set")
    bucket.delete("set/0.jpg")
    assert counts(index.scan(f"{bucket.url}/set")) == (0, 0, 1, 1)


def test_without_keys_requests_go_unsigned(bucket, monkeypatch):
    bucket.put("a.jpg", b"")
    for name in "ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN":
        monkeypatch.delenv(f"AWS_{name}")
    assert len(objects.listing(bucket.url.encode())) == 1
    assert not any("HTTP_AUTHORIZATION" in environ for *_, environ in bucket.server.requests)


def test_only_the_opt_in_leaves_credentials_to_the_library():
    """No store is built here: one without keys would ask the cloud's metadata address."""
    assert objects.settings({objects.INSTANCE_ROLE: "1"}) == {}
    for other in {objects.INSTANCE_ROLE: "0"}, {"AWS_PROFILE": "a"}, {"AWS_ACCESS_KEY_ID": ""}:
        assert objects.settings(other) == {"skip_signature": True}
    with pytest.raises(haarpoon.SourceError, match="both"):
        objects.settings({"AWS_ACCESS_KEY_ID": "a"})


def test_keys_in_a_url_are_refused_unshown():
    outcome = run("index", "s3://name:hidden@bucket/a")
    assert outcome.status == 2 and "hidden" not in outcome.err
