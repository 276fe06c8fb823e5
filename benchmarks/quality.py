"""Which edited copies are found, and how many unrelated pictures, beside PDQ and pHash.

    python -m benchmarks.quality PHOTOS OUT [--seed N] [--per-edit N] [--no-peers]

OUT gets the edits of benchmarks/edits/, unless it has them already.
"""

import numpy as np

import haarpoon
from benchmarks import edits
from benchmarks.timing import parser_of
from haarpoon.report.records import record

PHASH_RADIUS = 10  # of 64 bits: imagededup's default


def own_answers(index, queries):
    for query, matches in zip(queries, index.search_many(queries), strict=True):
        yield {"query": str(query), "matches": list(map(record, matches))}


def hash_answers(hashes, radius, originals, queries):
    stored = np.array([hashes(path)[0] for path in originals])
    for query in queries:
        bits = np.bitwise_count(hashes(query)[:, None] ^ stored).sum(axis=2).min(axis=0)
        near = np.flatnonzero(bits <= radius)
        matches = [
            {"key": str(originals[k]), "score": -int(bits[k]), "is_copy": True} for k in near
        ]
        yield {"query": str(query), "matches": matches}


def main(photos, out, seed, per_edit, peers):
    if not (out / "truth.jsonl").exists():
        edits.build(photos, out, seed, per_edit, strangers=3000)
    truth = edits.read_rows(out / "truth.jsonl")
    queries = [out / row["query"] for row in truth]
    originals = sorted((out / "originals").iterdir())
    with haarpoon.Index() as index:
        index.scan(out / "originals")
        reports = {"haarpoon": edits.score(truth, own_answers(index, queries))}
    if peers:
        from benchmarks.peers import RADIUS, pdq, phash

        def packed_phash(path):
            return np.packbits(phash(path).hash).reshape(1, -1)

        for name, peer in ("PDQ x 8", (pdq, RADIUS)), ("pHash", (packed_phash, PHASH_RADIUS)):
            reports[name] = edits.score(truth, hash_answers(*peer, originals, queries))
    edits.print_recall(reports)


if __name__ == "__main__":
    parser = parser_of(__doc__, "photos", "out")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--per-edit", type=int, default=100)
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    main(**vars(parser.parse_args()))
