"""What local features find, what fools them, and what they cost, through the public Index.

    python -m benchmarks.partial PHOTOS [--out OUT] [--seed N] [--parts recall cost ...]

OUT keeps the edits of benchmarks/edits/ and the index between runs.
"""

import random
import shutil
import tempfile
from pathlib import Path

import numpy as np

import haarpoon
from benchmarks import decoys, edits
from benchmarks.partial_descriptors import descriptors
from benchmarks.partial_scale import scale
from benchmarks.quality import own_answers
from benchmarks.timing import cpu_of, parser_of, print_table
from haarpoon.signature import features


def prepare(photos, out, seed, per_edit, strangers, sample):
    if not (out / "truth.jsonl").exists():
        with tempfile.TemporaryDirectory() as chosen:
            found = edits.photos_in(photos)
            for path in random.Random(seed).sample(found, sample) if sample else ():
                (Path(chosen) / f"{path.parent.name}-{path.name}").write_bytes(path.read_bytes())
            edits.build(Path(chosen) if sample else photos, out, seed, per_edit, strangers)
    return edits.read_rows(out / "truth.jsonl")


def recall(out, truth):
    queries, reports = [out / row["query"] for row in truth], {}
    for name, folder, partial in ("Signature", None, False), ("With features", out / "index", True):
        with haarpoon.Index(folder, partial=partial) as index:
            index.scan(out / "originals")
            reports[name] = edits.score(truth, own_answers(index, queries))
    edits.print_recall(reports)


def overlays(out, truth):
    """Give the same overlay to the indexed photos and to unrelated queries."""
    originals = sorted((out / "originals").iterdir())
    strangers = [out / row["query"] for row in truth if row["original"] is None]
    rows = []
    for name, dress in decoys.OVERLAYS.items():
        size = 1000 if name == "watermark" else 200
        stored, asked = (
            [dress(edits.load(path)) for path in paths[:size]] for paths in (originals, strangers)
        )
        rows.append([name, len(stored), len(asked)])
        for partial in False, True:
            with haarpoon.Index(partial=partial) as index:
                index.add_many((str(number), picture) for number, picture in enumerate(stored))
                rows[-1].append(sum(map(bool, index.search_many(asked))))
    header = ["Overlay", "Indexed", "Queries", "Signature", "With features"]
    print_table("Unrelated queries called a copy", header, rows)


def cost(out, truth):
    """Scans and bare SIFT take turns, so that both meet the same load."""
    originals, indexing, bare = sorted((out / "originals").iterdir())[:1000], 0.0, 0.0
    with haarpoon.Index(partial=True) as warm:
        warm.scan(originals[:300])
    with (
        tempfile.TemporaryDirectory() as photos,
        haarpoon.Index(Path(photos, "index"), partial=True, workers=1) as index,
    ):
        for start in range(0, len(originals), 50):
            paths, folder = originals[start : start + 50], Path(photos, str(start))
            folder.mkdir()
            for path in paths:
                shutil.copy(path, folder)
            indexing += cpu_of(index.scan, folder)
            for path in paths:
                small = features.reduced(np.asarray(edits.load(path)))
                bare += cpu_of(features.detector().detectAndCompute, small, None)
        count, stored = len(index), index.info().bytes
    row = [count, *(f"{1e3 * seconds / count:.1f}" for seconds in (indexing, bare))]
    row += [f"{indexing / bare:.2f}", stored // count]
    print_table("Indexing", ["Pictures", "CPU, ms", "SIFT alone, ms", "Ratio", "Bytes"], [row])


PARTS = {part.__name__: part for part in (recall, overlays, cost, scale, descriptors)}


def main():
    parser = parser_of(__doc__, "photos")
    parser.add_argument("--out", type=Path, help="by default, a temporary folder")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--per-edit", type=int, default=100)
    parser.add_argument("--strangers", type=int, default=2000)
    parser.add_argument("--sample", type=int, help="use only this many of the photos")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        out = (args.out or Path(temporary)).absolute()
        truth = prepare(args.photos, out, args.seed, args.per_edit, args.strangers, args.sample)
        for part in args.parts:
            PARTS[part](out, truth)


if __name__ == "__main__":
    main()
