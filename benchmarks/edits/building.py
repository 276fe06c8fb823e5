"""Writes the edit benchmark for a folder of photos.

    OUT/originals/                      80% of the photos: index these
    OUT/queries/<group>/<edit>/<n>.jpg  everyday, hard, partial and strangers
    OUT/truth.jsonl                     {"query", "group", "edit", "original"}

Strangers are edits of the other 20%, so any match for them is false, and their "original" is
null. Overlays and backgrounds also come from that 20%. Natural duplicates would turn true matches
into false ones, so they are dropped before the split.
"""

import json
import shutil
from pathlib import Path
from typing import Any

from benchmarks.edits.everyday import EVERYDAY
from benchmarks.edits.hard import HARD
from benchmarks.edits.partial import PARTIAL
from benchmarks.edits.photos import distinct, load, photos_in
from benchmarks.edits.tools import Rng

Row = dict[str, Any]

HELD_OUT = 0.2
GROUPS = {"everyday": EVERYDAY, "hard": HARD, "partial": PARTIAL}


def build(
    photo_dir: Path,
    out: Path,
    seed: int = 0,
    per_edit: int = 100,
    strangers: int | None = None,
) -> list[Row]:
    """Write a benchmark to `out` and return its truth rows."""
    if out.exists() and any(out.iterdir()):
        raise ValueError(f"{out} is not empty")
    found = photos_in(photo_dir)
    photos = distinct(found)
    Rng(seed).shuffle(photos)
    split = round(len(photos) * HELD_OUT)
    if split < 2:
        raise ValueError(f"{photo_dir} holds too few distinct photos: {len(photos)}")
    held, indexed = photos[:split], photos[split:]
    keys = {p: f"originals/{n:05d}_{p.name}" for n, p in enumerate(indexed)}
    (out / "originals").mkdir(parents=True)
    for path, key in keys.items():
        shutil.copyfile(path, out / key)

    jobs = []
    for group, edits in GROUPS.items():
        for name in edits:
            picks = Rng(f"{seed}/{name}").sample(indexed, min(per_edit, len(indexed)))
            jobs += [(group, name, n, path) for n, path in enumerate(picks)]
    every = EVERYDAY | HARD | PARTIAL
    rng = Rng(f"{seed}/strangers")
    for n in range(min(1000, split) if strangers is None else strangers):
        jobs.append(("strangers", rng.choice(list(every)), n, held[n % split]))

    rows = []
    for group, name, n, path in jobs:
        query = f"queries/{group}/{name}/{n}.jpg"
        rng = Rng(f"{seed}/{query}")
        other = next(p for p in rng.sample(held, 2) if p != path)
        (out / query).parent.mkdir(parents=True, exist_ok=True)
        every[name](load(path), rng, load(other)).save(out / query, quality=90)
        rows.append({"query": query, "group": group, "edit": name, "original": keys.get(path)})
    (out / "truth.jsonl").write_text("".join(json.dumps(r) + "\n" for r in rows))
    print(
        f"{len(found) - len(photos)} photos dropped, {len(indexed)} originals, "
        f"{split} held out, {len(rows)} queries"
    )
    return rows


def read_rows(path: Path) -> list[Row]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines if line.strip()]
