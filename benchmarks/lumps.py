"""Lumpy collections, at two sizes: time and memory must grow about as the size does.

python -m benchmarks.lumps PHOTOS OUT [--size 10000]

Each lump is scanned with a pair of true copies beside it, and a copy of one of its own members.
"""

import io
import json
import random
import shutil
import tempfile

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks import edits, samples
from benchmarks.timing import HAARPOON, parser_of, row, timed


def lumps(photos):
    """Return a way to write a member of each lump, and how many times the size it has."""
    photo, same = edits.load(photos[0]).resize((160, 120)), io.BytesIO()
    photo.save(same, "JPEG")
    font = ImageFont.load_default(9)

    def identical(rng, path):
        path.with_suffix(".jpg").write_bytes(same.getvalue())

    def frames(rng, path):
        noise = np.random.default_rng(rng.getrandbits(32)).integers(-4, 5, (120, 160, 3))
        pixels = (np.asarray(photo) + noise).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(path.with_suffix(".jpg"), quality=90)

    def pages(rng, path):
        draw = ImageDraw.Draw(page := Image.new("L", (170, 220), 255))
        draw.rectangle((10, 10, 160, 35), 90)
        for y in range(50, 200, 30):
            draw.line((10, y + 14, 160, y + 14), 120)
            draw.text((12, y), f"Item {rng.randrange(10**4)}     {rng.randrange(10**6)}", 0, font)
        page.save(path.with_suffix(".png"))

    def blanks(rng, path):
        size, level = (rng.randint(60, 200), rng.randint(60, 200)), rng.choice([0, 255])
        Image.new("L", size, level).save(path.with_suffix(".png"))

    return {identical: 10, frames: 1, pages: 1, blanks: 1}


def main(photos, out, size, check_up_to):
    found = edits.photos_in(photos)
    (pair := out / "pair").mkdir(parents=True, exist_ok=True)
    shutil.copy(found[1], pair / "original.jpg")
    edits.trim(edits.load(found[1]), random.Random(0), None).save(pair / "copy.jpg")
    row("Lump", "Files", "dupes --quick, s", "MB", "With the pixel check, s", "MB", "Copies found")
    for write, times in lumps(found).items():
        for count in size * times // 10, size * times:
            folder = samples.made(out / f"{write.__name__}-{count}", count, write)
            member = next((folder / "0").glob("7.*"))
            with Image.open(member) as image:
                image.save(pair / "member.bmp")
            cells = []
            for flags in ["--quick"], []:
                if not flags and count > check_up_to * times:
                    cells += ["", ""]
                    break
                with tempfile.TemporaryDirectory(dir=out) as place:
                    run = timed(HAARPOON, "dupes", folder, pair, "--json", "--index", place, *flags)
                cells += [f"{run.seconds:.1f}", f"{run.megabytes:.0f}"]
            groups = map(json.loads, run.out.splitlines())
            together = [{g["keep"], *(copy["key"] for copy in g["copies"])} for g in groups]
            wanted = (member, pair / "member.bmp"), (pair / "original.jpg", pair / "copy.jpg")
            both = sum(any({*map(str, two)} <= keys for keys in together) for two in wanted)
            row(write.__name__, f"{count:,}", *cells, f"{both} of 2")


if __name__ == "__main__":
    parser = parser_of(__doc__, "photos", "out")
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument("--check-up-to", type=int, default=1000, help="size for the pixel check")
    main(**vars(parser.parse_args()))
