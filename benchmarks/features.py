"""Every feature through every interface, on small and large inputs, beside a floor.

    python -m benchmarks.features PHOTOS OUT [--raw FILE] [--clip-art FOLDER]

A command's floor is a process that only decodes the files with Pillow or rawpy, on all cores and
at reduced size where that is quicker, or only lists them. To it is added haarpoon's own start-up:
the same command on one picture. So a ratio tells what grows with the input.
"""

import random
import shutil
import sys
import tempfile
from pathlib import Path

import pillow_heif

import haarpoon
from benchmarks import edits, samples
from benchmarks.indexing import BARE_WALK, decode
from benchmarks.serving import Connection, request, serving
from benchmarks.timing import HAARPOON, median_seconds, parser_of, row, timed

DECODE_ONLY = """
import hashlib, io, os, sys
from concurrent.futures import ThreadPoolExecutor
from PIL import Image
Image.MAX_IMAGE_PIXELS = None
def decode(path):
    data = open(path, "rb").read()
    hashlib.sha256(data)
    if path.endswith(".heic"):
        import pillow_heif
        pillow_heif.register_heif_opener(decode_threads=1)
    elif not path.endswith((".jpg", ".png")):
        import rawpy
        return rawpy.imread(path).postprocess(half_size=True)
    image = Image.open(io.BytesIO(data))
    image.draft("RGB", (128, 128))
    image.load()
paths = [os.path.join(top, name) for top, _, names in os.walk(sys.argv[1]) for name in names]
cores = len(os.sched_getaffinity(0))
with ThreadPoolExecutor(cores) as pool:
    list(pool.map(lambda k: [decode(path) and 0 for path in paths[k::cores]], range(cores)))
"""


def inputs(photos, out, raw, clip_art):
    found = edits.photos_in(photos)

    def copies_of(paths):
        return lambda rng, path: shutil.copy(
            source := paths[int(path.name)], path.with_suffix(source.suffix)
        )

    def screenshot(rng, path):
        photo = edits.load(rng.choice(found)).resize((1000, 750))
        edits.screenshot(photo, rng, photo).resize((1170, 2532)).save(path.with_suffix(".png"))

    def heic(rng, path):
        photo = samples.large_photo(rng, rng.choice(found), found)
        pillow_heif.from_pillow(photo).save(
            path.with_suffix(".heic"), quality=50, enc_params={"preset": "ultrafast"}
        )

    def raws(rng, path):  # Other bytes at the end make each a file of its own.
        path.with_suffix(raw.suffix).write_bytes(raw.read_bytes() + rng.randbytes(8))

    yield "10 JPEGs, 400 px", samples.made(out / "ten", 10, copies_of(found))
    yield f"{len(found):,} JPEGs, 400 px", photos
    yield "100,000 PNGs, 28 px", samples.tiny_files(found, out, 100_000)
    yield "150 JPEGs, 12 MP", samples.large_jpegs(found, out, 150)
    yield "60 PNG screenshots", samples.made(out / "screenshots", 60, screenshot)
    yield "8 HEICs, 12 MP", samples.made(out / "heic", 8, heic)
    if raw:
        yield "40 RAW files", samples.made(out / "raw", 40, raws)
    if clip_art:
        drawings = [p for p in edits.photos_in(clip_art) if p.stat().st_size < 200_000]
        chosen = random.Random(0).sample(drawings, 1500)
        yield "1,500 pieces of clip art", samples.made(out / "clip-art", 1500, copies_of(chosen))


def commands(name, folder, out, start):
    decoding = timed(sys.executable, "-c", DECODE_ONLY, folder).seconds
    listing = timed(sys.executable, "-c", BARE_WALK, folder).seconds
    for command, figures in jobs(folder, out).items():
        floor = start[command].seconds + (listing if "again" in command else decoding)
        cells = f"{figures.seconds:.2f}", f"{figures.megabytes:.0f}", f"{floor:.2f}"
        row(name, f"`{command}`", *cells, f"{figures.seconds / floor:.1f}")


def jobs(folder, out):
    with tempfile.TemporaryDirectory(dir=out) as place:

        def run(*arguments, index="index"):
            return timed(HAARPOON, *arguments, folder, "--json", "--index", Path(place, index))

        return {
            "index": run("index"),
            "index, again": run("index"),
            "search": run("search"),
            "dupes": run("dupes", index="fresh"),
            "dupes, again": run("dupes", index="fresh"),
            "clean, again": run("clean", index="fresh"),
        }


def served_times(index, paths):
    with serving(index) as (_, port), Connection(port) as connection:

        def ask(message):
            status, body = connection.ask(message)
            assert status < 300, body

        searches = [request("POST", "/api/search", path.read_bytes()) for path in paths]
        additions = [
            request("PUT", f"/api/pictures?key={number}", path.read_bytes())
            for number, path in enumerate(paths)
        ]
        return {
            "`POST /api/search`": median_seconds(ask, searches),
            "`PUT /api/pictures`": median_seconds(ask, additions),
        }


def single_calls(photos, out):
    """One picture at a time, in a process that is warm, beside decoding it."""
    found = edits.photos_in(photos)
    large = edits.photos_in(samples.large_jpegs(found, out, 150))[:30]
    with tempfile.TemporaryDirectory(dir=out) as place, haarpoon.Index(place) as index:
        index.scan(photos)
        for name, paths in ("400 px", found[:200]), ("12 MP", large):
            floor = median_seconds(decode, paths)
            times = {
                "`Index.search`": median_seconds(index.search, paths),
                "`Index.add`": median_seconds(lambda path: index.add(str(path), path), paths),
            }
            for call, seconds in (times | served_times(place, paths)).items():
                row(
                    name,
                    call,
                    f"{seconds * 1e3:.2f}",
                    f"{floor * 1e3:.2f}",
                    f"{seconds / floor:.1f}",
                )


def main(photos, out, raw, clip_art):
    out.mkdir(parents=True, exist_ok=True)
    first = edits.photos_in(photos)[0]
    one = samples.made(out / "one", 1, lambda rng, path: shutil.copy(first, f"{path}.jpg"))
    jobs(one, out)
    start = jobs(one, out)
    row("Input", "Command", "s", "MB", "Floor, s", "Ratio")
    for command, figures in start.items():
        row(
            "One picture",
            f"`{command}`",
            f"{figures.seconds:.2f}",
            f"{figures.megabytes:.0f}",
            "",
            "",
        )
    for name, folder in inputs(photos, out, raw, clip_art):
        commands(name, folder, out, start)
    row("Picture", "Call", "ms", "Decoding, ms", "Ratio")
    single_calls(photos, out)


if __name__ == "__main__":
    parser = parser_of(__doc__, "photos", "out")
    parser.add_argument("--raw", type=Path)
    parser.add_argument("--clip-art", type=Path)
    main(**vars(parser.parse_args()))
