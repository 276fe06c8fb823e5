"""Indexing, rescans and start-up, each beside its peer or floor.

python -m benchmarks.indexing PHOTOS OUT
"""

import sys
import tempfile

from PIL import Image

import haarpoon
from benchmarks import edits, samples
from benchmarks.peers import phash
from benchmarks.timing import HAARPOON, cpu_of, median_run, parser_of, row, timed

BARE_WALK = """
import os, sys
def walk(folder):
    for entry in os.scandir(folder):
        walk(entry.path) if entry.is_dir() else entry.stat()
walk(sys.argv[1])
"""


def decode(path):
    with Image.open(path) as image:
        image.draft("RGB", (128, 128))
        image.load()


def per_picture(name, folder, out):
    """The least of three rounds, after one picture has loaded each side's code."""
    paths, own, peer, floor = edits.photos_in(folder), [], [], []
    haarpoon.Index().search(paths[0], within=paths[0]), phash(paths[0])
    for _ in range(3):
        with tempfile.TemporaryDirectory(dir=out) as place, haarpoon.Index(place) as index:
            own.append(cpu_of(lambda: index.scan(folder)))
            size = index.info().bytes / len(index)
        peer.append(cpu_of(lambda: list(map(phash, paths))))
        floor.append(cpu_of(lambda: list(map(decode, paths))))
    own, peer, floor = (1e3 * min(times) / len(paths) for times in (own, peer, floor))
    row(
        f"CPU a picture, {name}",
        f"{own:.2f} ms",
        f"pHash {peer:.2f} ms",
        f"{peer / own:.1f}x faster",
    )
    row("", "", f"reduced decoding alone {floor:.2f} ms", f"{own / floor:.1f}x")
    return size


def main(photos, out):
    out.mkdir(parents=True, exist_ok=True)
    found = edits.photos_in(photos)
    per_picture("12-megapixel JPEGs", samples.large_jpegs(found, out, 40), out)
    row("Index size", f"{per_picture('400 px JPEGs', photos, out):,.0f} bytes a photo", "", "")

    many = samples.tiny_files(found, out, 100_000)
    with tempfile.TemporaryDirectory(dir=out) as place:
        timed(HAARPOON, "index", many, "--index", place)
        rescan = median_run(HAARPOON, "index", many, "--index", place).seconds
        start = median_run(HAARPOON, "index", many / "0" / "0.png", "--index", place).seconds
    walk = median_run(sys.executable, "-c", BARE_WALK, many).seconds
    walk -= median_run(sys.executable, "-c", "pass").seconds
    row(
        "Rescan of 100,000 unchanged files",
        f"{rescan - start:.2f} s after {start:.2f} s of start-up",
        f"scandir and stat {walk:.2f} s",
        f"{(rescan - start) / walk:.1f}x",
    )
    own = median_run(HAARPOON, "--help").seconds
    floor = median_run(sys.executable, "-c", "import cyclopts").seconds
    row(
        "`haarpoon --help`",
        f"{own:.2f} s",
        f"importing Cyclopts {floor:.2f} s",
        f"{own / floor:.1f}x",
    )


if __name__ == "__main__":
    main(**vars(parser_of(__doc__, "photos", "out").parse_args()))
