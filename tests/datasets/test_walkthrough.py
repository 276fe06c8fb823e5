"""Runs the examples of docs/datasets.md on small shards, and on the tests' own S3 and cluster."""

import csv
import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import run
from manual import blocks
from pictures import scene
from shards import photo, tar_of, written

import haarpoon

PAGE = (Path(__file__).parents[2] / "docs" / "datasets.md").read_text(encoding="utf-8")


def block(language, words):
    [found] = [code for code in blocks(PAGE, language) if words in code]
    return found


def shell(script):
    return subprocess.run(["sh", "-ec", script], capture_output=True, text=True)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.fixture
def shards():
    """The smaller picture is a copy of one in the other shard."""
    return {
        "0.tar": tar_of({"a.jpg": photo(0), "a.txt": b"a caption", "b.jpg": photo(1)}),
        "1.tar": tar_of({"c.jpg": photo(2), "small.jpg": photo(0, 80, (120, 90))}),
    }


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_shards_lead_to_a_list_of_pictures_to_drop(shards, tmp_path):
    for name, data in shards.items():
        written(tmp_path / "shards" / name, data)
    done = shell(block("sh", "drop.txt"))
    assert done.returncode == 0, done.stderr
    assert Path("drop.txt").read_text() == f"{tmp_path}/shards/1.tar!small.jpg\n"
    assert "small.jpg" in Path("look.html").read_text(encoding="utf-8")


def test_the_splits_are_written_and_their_leak_is_listed(tmp_path):
    for source, seeds in ("train", (0, 1, 2, 3)), ("t10k", (4, 2)):
        pixels = b"".join(
            scene(n, (160, 120)).convert("L").resize((28, 28)).tobytes() for n in seeds
        )
        Path(f"{source}-images-idx3-ubyte.gz").write_bytes(gzip.compress(bytes(16) + pixels))
    code = block("python", "fashion-mnist").replace("/usr/share/datasets/fashion-mnist/", "")
    subprocess.run([sys.executable, "-c", code.replace("10_000", "2")], check=True)
    done = shell(block("sh", "leaks.csv"))
    assert done.returncode == 1, done.stderr
    rows = csv.DictReader(Path("leaks.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [(row["key"], row["keep"]) for row in rows] == [
        (f"{tmp_path}/test/0.tar!1.png", f"{tmp_path}/train/1.tar!2.png")
    ]


def test_the_cluster_is_used_as_shown(dask, bucket, shards, tmp_path):
    def here(code):
        code = re.sub(r"tcp://\S+", dask.scheduler.address, code)
        return code.replace("s3://bucket", bucket.url).replace("/shared", str(tmp_path))

    urls = [bucket.put(f"shards/{name}", data) for name, data in shards.items()]
    new = bucket.put("new/b.jpg", photo(1, 70))
    lines = here(block("sh", "--cluster")).splitlines()
    indexed, listed = [run(*shlex.split(line)[1:]) for line in lines if line.startswith("haarpoon")]
    assert indexed.status == listed.status == 0 and "small.jpg" in listed.out

    shutil.rmtree("set.haarpoon")
    names = {"haarpoon": haarpoon, "client": dask}
    exec(here(block("python", "cluster=")), names)
    assert [group.keep for group in names["groups"]] == [f"{urls[0]}!a.jpg"]
    assert (names["query"], names["matches"][0].key) == (new, f"{urls[0]}!b.jpg")
