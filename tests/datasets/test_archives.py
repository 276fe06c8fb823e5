import gzip
import io
import os
import shutil
import subprocess
import sys
import tarfile
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from commands import run, spawn
from hypothesis import given
from hypothesis import strategies as st
from shards import counts, hugging_face, photo, reasons, table_of, tar_of, written, zip_of

import haarpoon
from haarpoon.errors import MissingDecoderError
from haarpoon.matching.recipes import Recipe
from haarpoon.sources import archives
from haarpoon.sources.archives import member
from haarpoon.sources.archives.member import Wanted
from haarpoon.sources.problems import BrokenArchiveError


def zstd_of(files):
    return pytest.importorskip("pyarrow").compress(tar_of(files), "zstd", asbytes=True)


def pzstd_of(files):
    """pzstd puts a skippable frame, which holds its length, before each frame."""
    frame = zstd_of(files)
    return b"\x50\x2a\x4d\x18\4\0\0\0" + len(frame).to_bytes(4, "little") + frame


PACKERS = {
    "pax.tar": tar_of,
    "gnu.tar": lambda files: tar_of(files, format=tarfile.GNU_FORMAT),
    "ustar.TAR": lambda files: tar_of(files, format=tarfile.USTAR_FORMAT),
    "a.tar.gz": lambda files: tar_of(files, "gz"),
    "a.tar.bz2": lambda files: tar_of(files, "bz2"),
    "a.txz": lambda files: tar_of(files, "xz"),
    "a.tar.zst": zstd_of,
    "parallel.tzst": pzstd_of,
    "misnamed.tar": lambda files: tar_of(files, "gz"),
    "deflated.zip": zip_of,
    "stored.cbz": lambda files: zip_of(files, zipfile.ZIP_STORED),
    "bzip2.zip": lambda files: zip_of(files, zipfile.ZIP_BZIP2),
    "lzma.zip": lambda files: zip_of(files, zipfile.ZIP_LZMA),
}
LONG = "folder/" * 20 + "café!.jpg"


@pytest.fixture
def passes(monkeypatch):
    """The archives that have been read through."""
    opened, members = [], archives.members
    monkeypatch.setattr(archives, "members", lambda *a: opened.append(a[0]) or members(*a))
    return opened


@pytest.mark.parametrize("name", PACKERS)
def test_an_archive_is_indexed_searched_and_read_again(name, tmp_path, passes):
    pictures = {"0.jpg": photo(0), LONG: photo(1), "no-suffix": photo(2)}
    litter = {"0.json": b"{}", "0.cls": b"", "clip.mp4": bytes(300_001)}
    path = written(tmp_path / name, PACKERS[name](litter | pictures))
    with haarpoon.Index() as index:
        report = index.scan(path)
        assert counts(report) == (3, 0, 0, 0) and not report.skipped
        assert counts(index.scan(path)) == (0, 0, 3, 0) and len(passes) == 1
        assert [match.key for match in index.search(photo(1, 50))] == [f"{path}!{LONG}"]
        assert {key: index.read(f"{path}!{key}") for key in pictures} == pictures
        assert len(passes) <= 2
        assert index.entry(f"{path}!0.jpg").kind == haarpoon.Kind.MEMBER
    assert os.listdir(tmp_path) == [name]


@given(
    st.dictionaries(
        st.text("ab é/", min_size=1, max_size=130), st.binary(max_size=1100), max_size=5
    ),
    st.sampled_from([tarfile.PAX_FORMAT, tarfile.GNU_FORMAT]),
)
def test_tars_read_as_tarfile_reads_them(files, format):
    data = tar_of(files, format=format)
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        expected = [(m.offset_data, tar.extractfile(m).read()) for m in tar]
    names = [name for name in files if not name.endswith("/")]
    found = list(archives.tars.members(io.BytesIO(data), Wanted()))
    assert [each.name.decode() for each in found] == names
    assert {(each.place >> 2, each.data) for each in found} <= set(expected)


@pytest.mark.parametrize("name", ["pax.tar", "a.tar.gz", "a.tar.zst", "lzma.zip", "a.parquet"])
@given(st.floats(0, 0.999), st.integers(0, 255), st.booleans())
def test_damage_anywhere_is_only_ever_a_broken_archive(name, tmp_path_factory, at, value, cut):
    files = {"a.jpg": b"a" * 700, LONG: b"b" * 30}
    data = bytearray(PACKERS.get(name, lambda f: hugging_face(f.values()))(files).rstrip(b"\0"))
    data[int(at * len(data)) : None if cut else int(at * len(data)) + 1] = [value]
    path = written(tmp_path_factory.getbasetemp() / name, data)
    try:
        assert len(list(archives.members(os.fsencode(path), Wanted()))) <= 2
    except BrokenArchiveError as error:
        assert str(error)


def test_tables_as_hugging_face_and_others_store_them(tmp_path):
    pytest.importorskip("pyarrow")
    cells = [{"bytes": photo(5), "path": None}, None, {"bytes": None, "path": "elsewhere.jpg"}]
    columns = {
        "image": cells,
        "jpg": [None, photo(6), b"text"],
        "pages": [[], [cells[0]] * 2, None],
    }
    plain = written(tmp_path / "plain.parquet", hugging_face(map(photo, range(5))))
    mixed = written(tmp_path / "mixed.parquet", table_of(columns))
    with haarpoon.Index() as index:
        report = index.scan(plain, mixed, written(tmp_path / "no.parquet", table_of({"a": [1]})))
        assert report.added == 9 and "only its path" in reasons(report)["2"]
        assert [index.read(f"{plain}!image/{row}") for row in range(5)] == [*map(photo, range(5))]
        assert index.read(f"{mixed}!jpg/1") == photo(6)
        [group] = index.duplicates()
        keys = {group.keep, *(copy.key for copy in group.copies)}
        assert keys == {f"{mixed}!{name}" for name in ("image/0", "pages/1/0", "pages/1/1")}


def test_a_rescan_follows_changes_to_an_archive(tmp_path):
    path = tmp_path / "data" / "a.tar"
    written(path, tar_of({"a.jpg": photo(0), "b.jpg": photo(1), "c.jpg": photo(2)}))
    loose = written(tmp_path / "data" / "a.tar!a.jpg", photo(7))
    with haarpoon.Index() as index:
        assert counts(index.scan(path.parent)) == (1, 0, 0, 0)
        assert counts(index.scan(path)) == (3, 0, 0, 0)
        assert counts(index.scan(path.parent)) == (0, 0, 4, 0)
        os.remove(loose)
        later = [("d.jpg", photo(9)), ("a.jpg", photo(0)), ("b.jpg", photo(3)), ("d.jpg", photo(4))]
        written(path, tar_of(later))
        assert counts(index.scan(path.parent)) == (1, 1, 1, 2)
        assert index.read(f"{path}!d.jpg") == photo(4) and not index.search(photo(2))
        assert index.remove(f"{path}!a.jpg") and counts(index.scan(path)) == (1, 0, 2, 0)
        assert counts(index.scan(path, exclude=["b.*"])) == (0, 0, 2, 1)
        written(tmp_path / "data" / "other.jpg", photo(8))
        path.unlink()
        assert counts(index.scan(path)) == (0, 0, 0, 0) and len(index) == 2
        assert counts(index.scan(path.parent)) == (1, 0, 0, 2)
        assert not index.check().lost


def test_a_rescan_of_unchanged_archives_loads_nothing_heavy(tmp_path):
    path = written(tmp_path / "a.tgz", tar_of({"a.jpg": photo(0)}, "gz"))
    run("index", path)
    outcome = spawn("index", path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "1 unchanged" in outcome.out and "sqlite3" in outcome.err
    assert not any(name in outcome.err for name in ("numpy", "pyarrow", "obstore", "distributed"))


@pytest.mark.skipif(not shutil.which("tar"), reason="needs tar")
def test_the_tar_program_s_own_archives(tmp_path):
    original = written(tmp_path / "in" / LONG, photo(0))
    os.link(original, tmp_path / "in" / "linked.jpg")
    os.symlink(original, tmp_path / "in" / "symbolic.jpg")
    written(tmp_path / "in" / "z.jpg", photo(1))
    subprocess.run(["tar", "-czf", tmp_path / "a.tgz", "-C", tmp_path / "in", "."], check=True)
    index = haarpoon.Index()
    report = index.scan(tmp_path / "a.tgz")
    assert (report.added, report.skipped) == (2, ()) and f"{tmp_path}/a.tgz!z.jpg" in index


def test_archives_in_folders_take_an_option(tmp_path):
    written(tmp_path / "a.zip", zip_of({"a.jpg": photo(0)}))
    path = written(tmp_path / "deep" / "b.tgz", tar_of({"b.jpg": photo(0)}, "gz"))
    for command in "index", "dupes":
        assert "--archives" in run(command, tmp_path).err
    assert len(run("dupes", tmp_path, "--archives", "--json").records) == 1
    assert run("dupes", tmp_path, "--json").records == []
    assert run("index", tmp_path, "--archives", "--json").records[0]["added"] == 2
    assert run("remove", path, "--json").records == [{"removed": 1}]
    assert run("dupes", tmp_path, "--archives", "--against", path, "--check").status == 1


def test_a_broken_archive_keeps_what_it_can_and_is_named_each_time(tmp_path, passes):
    files = {f"{n}.jpg": photo(n) for n in range(3)}
    stored = bytearray(zip_of(files, zipfile.ZIP_STORED))
    stored[100] ^= 1
    stored[stored.index(b"PK\3\4", 200) + 6] |= 1
    written(tmp_path / "cut.tar", tar_of(files).rstrip(b"\0")[:-100])
    written(tmp_path / "cut.zip", zip_of(files)[:-30])
    written(tmp_path / "page.tar.gz", b"<html>Not found</html>")
    written(tmp_path / "bad.zip", stored)
    written(tmp_path / "text.tar", tar_of({"a.jpg": b"text", "._a.jpg": b"fork"}))
    with haarpoon.Index() as index:
        first, second = (index.scan(tmp_path, archives=True) for _ in range(2))
    assert first.added == second.unchanged == 3 and len(passes) == 5
    assert first.skipped == second.skipped
    assert reasons(first) == {
        "bad.zip!0.jpg": "it is damaged in its archive",
        "bad.zip!1.jpg": "it is encrypted",
        "cut.tar": "it is cut short",
        "cut.zip": "it is damaged or cut short",
        "page.tar.gz": "it is no zip, tar or Parquet file",
        "text.tar!a.jpg": "not a picture in any known format",
    }
    assert run("dupes", tmp_path / "cut.tar", "--check").status == 2


@pytest.mark.parametrize("name", ["big.tar.gz", "big.zip"])
def test_an_oversized_member_is_skipped_in_bounded_memory(name, tmp_path, monkeypatch):
    monkeypatch.setattr(member, "MAX_MEMBER_BYTES", 1 << 20)
    files = {"big.jpg": photo(0) + bytes(24 << 20), "small.jpg": photo(1)}
    data = zip_of(files, zipfile.ZIP_BZIP2) if "zip" in name else gzip.compress(tar_of(files), 1)
    path = written(tmp_path / name, data)
    tracemalloc.start()
    found = list(archives.members(os.fsencode(path), Wanted()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20 and found[1].data == photo(1)
    report = haarpoon.Index().scan(path)
    assert report.added == 1 and "larger than the limit" in reasons(report)[f"{name}!big.jpg"]


def test_a_member_is_tried_again_once_its_decoder_is_there(tmp_path, monkeypatch):
    path, sign = written(tmp_path / "a.tar", tar_of({"a": photo(0), "b": photo(1)})), Recipe.sign

    def lacking(recipe, data, **options):
        if data == photo(1):
            raise MissingDecoderError("no decoder")
        return sign(recipe, data, **options)

    index = haarpoon.Index()
    with monkeypatch.context() as patch:
        patch.setattr(Recipe, "sign", lacking)
        assert reasons(index.scan(path)) == {"a.tar!b": "no decoder"}
        assert index.search(photo(0), within=path)
    assert counts(index.scan(path)) == (1, 0, 1, 0)


def test_the_pixel_check_and_the_report_pass_through_a_compressed_tar_once(tmp_path, passes):
    train = written(tmp_path / "train.tgz", tar_of({f"{n}.jpg": photo(n) for n in range(8)}, "gz"))
    test = written(tmp_path / "test.zip", zip_of({f"{n}.jpg": photo(n, 70) for n in range(4, 10)}))
    outcome = run("dupes", test, "--against", train, "--check", "--json", "--html", tmp_path / "h")
    assert outcome.status == 1 and passes.count(os.fsencode(train)) == 3
    assert [(g["keep"], [c["key"] for c in g["copies"]]) for g in outcome.records] == [
        (f"{train}!{n}.jpg", [f"{test}!{n}.jpg"]) for n in range(4, 8)
    ]
    assert "unchecked" not in outcome.out
    assert (tmp_path / "h").read_text().count("data:image/jpeg") == 8


def test_queries_come_from_archives_too(tmp_path):
    train = written(tmp_path / "train.tar", tar_of({"a.jpg": photo(0), "b.jpg": photo(1)}))
    files = {"x.jpg": photo(1, 60), "x.txt": b"a caption", "y.jpg": photo(2), "z.jpg": b"broken"}
    test = written(tmp_path / "test.tgz", tar_of(files, "gz"))
    found, new, broken = run("search", test, "--in", train, "--json").records
    assert found["query"] == f"{test}!x.jpg" and found["matches"][0]["key"] == f"{train}!b.jpg"
    assert new["matches"] == [] and broken["query"] == f"{test}!z.jpg" and broken["error"]


@pytest.mark.parametrize("name", ["pax.tar", "a.tar.gz", "deflated.zip", "a.parquet"])
def test_search_and_compare_take_the_keys_that_dupes_prints(name, tmp_path, monkeypatch):
    files = {"a.jpg": photo(1), "b.zip!c.jpg": photo(2), f"../{LONG}": photo(0), "z": photo(0, 60)}
    pack = PACKERS.get(name, lambda files: hugging_face(files.values()))
    path = written(tmp_path / "not.zip!" / name, pack(files))
    [group] = run("dupes", path, "--json").records
    keys = [group["keep"], group["copies"][0]["key"]]
    answers = run("search", *keys, "--in", path, "--json", "--html", tmp_path / "h").records
    assert [answer["query"] for answer in answers] == keys
    assert all({match["key"] for match in answer["matches"]} == {*keys} for answer in answers)
    assert (tmp_path / "h").read_text().count("data:image/jpeg") == 6
    monkeypatch.chdir(os.path.dirname(path))
    relative = keys[1].removeprefix(os.getcwd() + os.sep)
    [record] = run("compare", keys[0], relative, "--json").records
    assert [record["a"], record["b"], record["verdict"]] == [*keys, group["copies"][0]["verdict"]]
    for command in ("search", "--in", path), ("compare", keys[0]):
        outcome = run(*command, f"{path}!image/9")
        assert outcome.status == 2 and "image/9: its archive has no such member" in outcome.err


def test_workers_read_a_key_s_member_themselves(tmp_path):
    path = written(tmp_path / "a.zip", zip_of({"a.jpg": photo(0), "b.jpg": photo(1)}))
    with ThreadPoolExecutor(2) as pool, haarpoon.Index(tmp_path / "index", cluster=pool) as index:
        index.scan(path)
        found, missing = index.search_paths([f"{path}!b.jpg", f"{path}!c.jpg"])
    assert [match.key for match in found.matches] == [found.query]
    assert isinstance(missing.matches, haarpoon.PictureError)


def test_a_key_means_a_real_file_or_else_what_a_scan_keeps(tmp_path):
    files = [("a.jpg", photo(0)), ("a.jpg", photo(1)), ("b.jpg", photo(2)), ("c.jpg", photo(3))]
    path = written(tmp_path / "a.tar", tar_of([("t", b"text"), *files]).rstrip(b"\0")[:-100])
    written(tmp_path / "a.tar!b.jpg", photo(4))
    for name, seed in ("a.jpg", 1), ("b.jpg", 4):
        assert haarpoon.compare(f"{path}!{name}", photo(seed)).verdict == "identical"
    for key, words in {"!c.jpg": "cut short", "!t": "not a picture", "": "an archive"}.items():
        with pytest.raises(haarpoon.PictureError, match=words):
            haarpoon.compare(path + key, photo(0))


def test_pictures_nested_in_a_table_are_read(tmp_path):
    arrow = pytest.importorskip("pyarrow")
    cells = [{"bytes": photo(seed), "path": None} for seed in range(4)]
    moment = arrow.array([1, 1], arrow.timestamp("ns"))  # which Python's datetime cannot hold
    columns = {
        "pair": [None, {"left": cells[0], "right": None, "label": 1}],
        "turns": [[{"text": "a", "images": [None, cells[1]]}, None], None],
        "sequence": [{"frame": [cells[2]]}, {"frame": []}],
        "grid": [[[], [photo(3)]], [None]],
        "masked": [{"bytes": photo(4), "mask": photo(5)}, {"bytes": None, "mask": None}],
        "timed": arrow.StructArray.from_arrays([moment, [None, photo(6)]], ["at", "jpg"]),
        "map": arrow.array([[("a", photo(7))], None], arrow.map_(arrow.string(), arrow.binary())),
    }
    names = "pair/1/left turns/0/0/images/1 sequence/0/frame/0 grid/0/1/0 masked/0 masked/0/mask"
    names += " timed/1/jpg map/0/0/value"
    path = written(tmp_path / "a.parquet", table_of(columns, row_group_size=1))
    with haarpoon.Index() as index:
        report = index.scan(path)
        assert (report.added, report.skipped) == (8, ())
        for seed, name in enumerate(names.split()):
            assert index.read(f"{path}!{name}") == photo(seed)
            assert haarpoon.compare(f"{path}!{name}", photo(seed)).verdict == "identical"


def test_a_changed_archive_is_not_taken_for_the_original(tmp_path, passes):
    for name in "pax.tar", "a.tar.gz", "deflated.zip":
        path, index = tmp_path / name, haarpoon.Index()
        index.scan(written(path, PACKERS[name]({"a.jpg": photo(0)})))
        written(path, PACKERS[name]({"b.jpg": photo(1)}))
        with pytest.raises(haarpoon.PictureError, match="has changed"):
            index.read(f"{path}!a.jpg")


def test_clean_leaves_archives_alone_and_says_why(tmp_path):
    data = zip_of({"a.jpg": photo(0), "b.jpg": photo(0)})
    path, loose = written(tmp_path / "a.zip", data), written(tmp_path / "a.jpg", photo(0))
    outcome = run("clean", path, loose, "--apply")
    assert "it is an archive" in outcome.err
    assert sorted(os.listdir(tmp_path)) == ["a.jpg", "a.zip"]
    assert (tmp_path / "a.zip").read_bytes() == data
    assert "object store" in run("clean", "s3://bucket/prefix").err


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("pyarrow.parquet", ["a.parquet"], "parquet"),
        ("obstore.store", ["s3://never-asked/a"], "s3"),
        ("distributed", [".", "--cluster"], "cluster"),
    ],
)
def test_a_missing_extra_is_named(module, arguments, extra, tmp_path, monkeypatch, deaf):
    written(tmp_path / "a.parquet", b"PAR1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module, None)
    outcome = run("index", *arguments, *[deaf] * (extra == "cluster"))
    assert outcome.status == 2 and f"haarpoon[{extra}]" in outcome.err


@pytest.mark.parametrize("compression", ["", "gz"])
def test_shards_joined_by_cat_are_read_to_the_end(tmp_path, compression):
    joined = b"".join(tar_of({f"{n}.jpg": photo(n)}, compression) for n in range(3))
    path = written(tmp_path / "joined.tar", joined + (b"" if compression else b"no header" * 99))
    with haarpoon.Index() as index:
        report = index.scan(path)
        assert (report.added, reasons(report)) == (3, {})
        assert all(index.read(f"{path}!{n}.jpg") == photo(n) for n in range(3))


def test_a_categorical_column_of_pictures_is_read(tmp_path):
    column = pytest.importorskip("pyarrow").array([photo(0), photo(1)]).dictionary_encode()
    path = written(tmp_path / "a.parquet", table_of({"image": column}))
    with haarpoon.Index() as index:
        assert index.scan(path).added == 2
        assert index.read(f"{path}!image/1") == photo(1)


def test_a_column_named_like_another_s_field_is_read(tmp_path):
    columns = {"image": [{"bytes": photo(0), "path": None}], "image.bytes": [photo(1)]}
    path = written(tmp_path / "a.parquet", table_of(columns))
    with haarpoon.Index() as index:
        assert index.scan(path).added == 2
        assert [index.read(f"{path}!{name}/0") for name in columns] == [photo(0), photo(1)]


def test_columns_of_one_name_are_refused_rather_than_half_read(tmp_path):
    arrow = pytest.importorskip("pyarrow")
    pair = arrow.StructArray.from_arrays([[photo(0)], [photo(1)]], ["image", "image"])
    for columns in {"pair": pair}, arrow.RecordBatch.from_struct_array(pair):
        with haarpoon.Index() as index:
            [skipped] = index.scan(written(tmp_path / "a.parquet", table_of(columns))).skipped
        assert "two of its columns have the name 'image'" in skipped.reason


@pytest.mark.parametrize("url", ["s3a://key:SEC/RET@b/a.tar", "s3a://b/a.tar?Signature=SECRET@"])
def test_a_refused_url_is_named_without_its_secret(url):
    for command in "index", "search", "dupes":
        outcome = run(command, url)
        assert outcome.status == 2 and "s3a://b/a.tar is a URL" in outcome.err


def test_a_row_group_that_swells_is_skipped_unread(tmp_path):
    cells = [photo(0), b"\xff\xd8\xff" + bytes(member.MAX_MEMBER_BYTES), photo(1)]
    options = {"row_group_size": 2, "compression": "zstd", "use_dictionary": False}
    table = table_of({"image": cells}, write_statistics=False, **options)
    with haarpoon.Index() as index:
        report = index.scan(path := written(tmp_path / "a.parquet", table))
        assert f"{path}!image/2" in index and report.added == 1
    assert ["100 times its size" in each.reason for each in report.skipped] == [True, True]


@pytest.mark.parametrize("url", ["https://me:sesame@example.org/a", "s3://me:sesame@bucket/a"])
def test_clean_shows_no_secret_of_a_url(url, tmp_path):
    for arguments in [url], [tmp_path, "--keep", url]:
        outcome = run("clean", *arguments)
        assert outcome.status == 2 and "sesame" not in outcome.err
