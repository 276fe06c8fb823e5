"""Searches with local features among 10,000 and 100,000 pictures: a part of benchmarks.partial.

Extracting that many would take half an hour, so the index is filled with variants of the rows of
the originals that no query shows. A variant has a third of its weak signs flipped. The lists are
then as long and as uneven as real pictures make them, and a variant's features still belong
together. Its thumbnail and whole-picture signature are the original's.
"""

import hashlib
import tempfile
import time

import numpy as np

import haarpoon
from benchmarks import edits
from benchmarks.timing import cpu_of, print_table
from haarpoon.entries import FEATURES, Kind
from haarpoon.matching.partial.rows import records_of, words_of
from haarpoon.signature.features import COEFFICIENTS, reduced, sift
from haarpoon.storage.commit import Addition
from haarpoon.storage.records import Record, added_key

SIZES = 10_000, 100_000
BATCH = 5000


def variant(rng, signature):
    row = signature[FEATURES].copy()
    record = records_of(row)
    flips = words_of(rng.random((record["signs"].size, COEFFICIENTS), np.float32) < 1 / 3)
    record["signs"] ^= flips & ~record["strong"]
    return signature | {FEATURES: row}


def fill(index, pool, size):
    """Rows go straight to the store, as the public API takes only pictures."""
    rng = np.random.default_rng(size)
    while (start := len(index)) < size:
        additions = []
        for number in range(start, min(size, start + BATCH)):
            key = added_key(f"variant/{number}")
            record = Record(key, int(Kind.ADDED), 0, 0, 0, hashlib.sha256(key).digest(), 4, 3, 1)
            additions.append(Addition(record, variant(rng, pool[number % len(pool)])))
        index._store.commit(additions)


def measure(index, out, queries):
    """Return mean ms to extract features and to search a file, and the share that is found."""
    index.search(out / queries[0]["query"])
    extracting = searching = found = 0
    for row in queries:
        pixels = np.asarray(edits.load(out / row["query"]))
        extracting += cpu_of(lambda pixels: sift(reduced(pixels)), pixels)
        start = time.process_time()
        matches = index.search(out / row["query"])
        searching += time.process_time() - start
        found += str(out / row["original"]) in [match.key for match in matches]
    return np.array([1e3 * extracting, 1e3 * searching, 100 * found]) / len(queries)


def scale(out, truth):
    queries = [row for row in truth if row["group"] == "partial"]
    unasked = set((out / "originals").iterdir()) - {out / row["original"] for row in queries}
    if not unasked:
        raise SystemExit("every original has a query: pass more photos, or a lower --per-edit")
    rows = []
    with tempfile.TemporaryDirectory() as to, haarpoon.Index(to, partial=True) as index:
        index.scan(out / "originals")
        pool = [index.signature_of(path) for path in sorted(unasked)]
        for size in SIZES:
            fill(index, pool, size)
            extracting, searching, found = measure(index, out, queries)
            figures = extracting, searching, searching / extracting, found
            rows.append([f"{len(index):,}", *(f"{figure:.1f}" for figure in figures)])
    header = ["Pictures", "Extraction, ms", "Whole search, ms", "Ratio", "Partial edits found, %"]
    print_table("Search", header, rows)
