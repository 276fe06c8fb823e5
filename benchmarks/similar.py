"""PR20 and speed of `Index(recipe="similar")`, beside FAISS's exact search of the pixels.

python -m benchmarks.similar DATA [--pictures 60000] [--queries 1000]

Both answer one query at a time on one thread, in interleaved rounds. Times are CPU time.
"""

import tempfile

import faiss
import numpy as np

import haarpoon
from benchmarks import datasets
from benchmarks.timing import cpu_of, print_table
from haarpoon import paper1

TOP, ROUNDS, TIMED_QUERIES = 20, 5, 100


def pixel_rows(pictures):
    """Digits are searched as they are, and photos as the first paper's 32x32 squares."""
    rows = [pixels if pixels.ndim == 2 else paper1.prepare(pixels) for pixels in pictures]
    return np.array(rows, np.float32).reshape(len(rows), -1)


def milliseconds(search, queries):
    timed = queries[:TIMED_QUERIES]
    return 1000 * cpu_of(lambda: list(map(search, timed))) / len(timed)


def measure(index, indexed, asked):
    """Return PR20, and the milliseconds that the index and FAISS take for a query."""
    index.add_many((str(number), pixels) for number, pixels in enumerate(indexed.pictures))

    def search(pixels):
        return index.search(pixels, limit=TOP)

    results = [[int(match.key) for match in search(pixels)] for pixels in asked.pictures]
    queries = pixel_rows(asked.pictures)[:, None]
    flat = faiss.IndexFlatL2(queries.shape[-1])
    flat.add(pixel_rows(indexed.pictures))
    rounds = [
        (milliseconds(search, asked.pictures), milliseconds(lambda q: flat.search(q, TOP), queries))
        for _ in range(ROUNDS)
    ]
    return paper1.precision_at(results, asked.classes, indexed.classes), *np.median(rounds, axis=0)


def main(arguments=None):
    args = datasets.parser(__doc__, pictures=60_000).parse_args(arguments)
    faiss.omp_set_num_threads(1)
    rows = []
    for name, indexed, asked in datasets.load_all(args):
        with (
            tempfile.TemporaryDirectory() as folder,
            haarpoon.Index(f"{folder}/index", recipe="similar") as index,
        ):
            precision, own, peer = measure(index, indexed, asked)
        times = f"{own:.2f}", f"{peer:.2f}", f"{peer / own:.1f}x"
        rows.append([name, f"{len(indexed.pictures):,}", f"{precision:.1f}", *times])
    header = ["Data", "Pictures", "PR20, %", "ms a query", "FAISS flat, ms", "Speed"]
    print_table("The `similar` recipe", header, rows)


if __name__ == "__main__":
    main()
