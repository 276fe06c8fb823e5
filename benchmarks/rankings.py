"""PR20 of each step from the first paper to the `similar` recipe, and of other re-rankings.

python -m benchmarks.rankings DATA [--pictures 60000] [--queries 1000]
"""

import numpy as np
from PIL import Image

from benchmarks import datasets
from benchmarks.paper1 import coefficients, prepared
from benchmarks.timing import print_table
from haarpoon import paper1, paper2
from haarpoon.matching.ranking import SHORT_LIST, SimilarMatcher

TOP, KEEP, LEVELS, SIDE = 20, 100, 4, 32
EDGE_BYTES = 384  # an outline's histogram; its colors follow


def by_labels(items, queries, limit=TOP):
    index = paper1.InvertedIndex(items)
    return [index.search(query, limit=limit)[0] for query in queries]


def signs_only(graded):
    return [labels[labels % LEVELS == 0] for labels in graded]


def exact_levels(graded):
    """Keep each coefficient's last label, which only the same level shares."""
    return [labels[np.diff(labels // LEVELS, append=-1) != 0] for labels in graded]


def unit(vectors):
    rows = vectors.reshape(len(vectors), -1).astype(np.float32)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


def planes(pictures):
    """Return the whole frames as [n, channel, 32, 32]: luma, then Cb and Cr if there is color."""
    small = (Image.fromarray(p).resize((SIDE, SIDE), Image.Resampling.BILINEAR) for p in pictures)
    found = [np.atleast_3d(p if p.mode == "L" else p.convert("YCbCr")) for p in small]
    return np.moveaxis(found, 3, 1)


def details(frames):
    """Return orthonormal coefficients without the means, scaled to unit length."""
    found = paper1.haar2(frames, orthonormal=True)
    found[..., 0, 0] = 0
    return unit(found)


def baselines(indexed, asked):
    squares = [prepared(split.pictures) for split in (indexed, asked)]
    small = indexed.pictures[0].shape == (28, 28)
    pixels = [np.array(split.pictures) for split in (indexed, asked)] if small else squares
    items, queries = (part.reshape(len(part), -1) for part in pixels)
    yield "Exact L2 of the pixels", paper2.L2().nearest(queries, items, k=TOP).rows
    yield "Exact cosine of the pixels", paper2.L2().nearest(unit(queries), unit(items), k=TOP).rows
    vectors = [coefficients(part) for part in squares]
    for name, theta in ("one bit", 0), ("two bits, θ = 7", 7):
        found = [paper1.labels(part, theta, keep=KEEP) for part in vectors]
        yield f"The paper's labels, {name}", by_labels(*found)
    graded = [paper1.graded_labels(part) for part in squares]
    yield "Chosen by energy, signs only", by_labels(*map(signs_only, graded))
    yield "Four levels, matched exactly", by_labels(*map(exact_levels, graded))
    yield "Graded labels", by_labels(*graded)


def rerankings(indexed, asked):
    frames = [planes(split.pictures) for split in (indexed, asked)]
    items, queries = (paper1.graded_labels(part[:, 0]) for part in frames)
    lists = by_labels(items, queries, SHORT_LIST)
    yield "Graded labels of the whole frame", lists

    def reranked(distance, items, queries):
        pairs = zip(lists, queries, strict=True)
        return [
            rows[distance.matrix(q, items[rows])[0].argsort(kind="stable")] for rows, q in pairs
        ]

    # The GCL is fitted to indexed pictures and their best look-alikes of the same class.
    nearest = enumerate(by_labels(items, items[:2000], limit=2))
    pairs = np.array([(item, rows[-1]) for item, rows in nearest if len(rows)])
    pairs = pairs[np.equal(*indexed.classes[pairs.T])]

    def gcl(vectors):
        return reranked(paper2.fit_gcl(*np.rint(vectors[0][pairs.T])), *vectors)

    luma = [512 * details(part[:, :1]) for part in frames]
    yield "… re-ranked by cosine of the coefficients", reranked(paper2.L2(), *luma)
    yield "… by GCL of the coefficients", gcl(luma)
    yield "… by L1, which is GCL at a large β", reranked(paper2.L1(), *luma)
    yield "… by cosine, with color", reranked(paper2.L2(), *map(details, frames))
    sign = SimilarMatcher().sign
    outlines = [np.array([sign(p)[0, SIDE**2 :] for p in s.pictures]) for s in (indexed, asked)]
    edges = [part[:, :EDGE_BYTES] for part in outlines]
    yield "… by outline, without its patches of color", reranked(paper2.L2(), *edges)
    yield "… by GCL of the outline", gcl(outlines)
    yield "… by outline, as `similar` does", reranked(paper2.L2(), *outlines)


def main(arguments=None):
    args = datasets.parser(__doc__, pictures=60_000).parse_args(arguments)
    names, rows = [], {}
    for name, indexed, asked in datasets.load_all(args):
        names.append(name)
        for methods in baselines, rerankings:
            for method, results in methods(indexed, asked):
                precision = paper1.precision_at(results, asked.classes, indexed.classes)
                rows.setdefault(method, [method]).append(f"{precision:.1f}")
    print_table("PR20, %", ["Ranking", *names], rows.values())


if __name__ == "__main__":
    main()
