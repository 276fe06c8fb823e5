"""Search, duplicates and additions as the index grows, beside PDQ's hashes in FAISS.

python -m benchmarks.scale OUT [--sizes ...] [--plot FILE]

OUT comes from benchmarks/collection.py. Its indexes are left as they were.
"""

import io
import json
import re
import shutil
import statistics
from pathlib import Path

import numpy as np

import haarpoon
from benchmarks import edits, peers
from benchmarks.quality import own_answers
from benchmarks.timing import (
    HAARPOON,
    each_seconds,
    median_run,
    median_seconds,
    parser_of,
    row,
    timed,
)
from haarpoon.matching.copies import effort, matcher

SAMPLE = 400  # queries that are timed


def anonymous_megabytes():
    return int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def searching(folder, out, truth, sample):
    """Return figures by name. It runs in a process of its own, so that its memory is its own."""
    with haarpoon.Index(folder, create=False, workers=1) as index:
        report = edits.score(truth, own_answers(index, [out / "edits" / r["query"] for r in truth]))
        memory = anonymous_megabytes()
        pixels = [np.asarray(edits.load(path)) for path in sample]
        whole = each_seconds(index.search, pixels * 3)
        shelves = index._store.shelves()["copies"]
        chosen = effort.for_search(matcher.rows_of(shelves))

        def short_lists(views):
            for shelf in shelves:
                matcher.short_lists(views, np.arange(len(views)), shelf, chosen)

        views = [matcher.as_views(index.signature(picture)["copies"]) for picture in pixels]
        return {
            "everyday, %": 100 * report.own["everyday"],
            "hard, %": 100 * report.own["hard"],
            "unrelated, %": 100 * report.false_share,
            "short list, ms": 1e3 * median_seconds(short_lists, views * 3),
            "search, ms": 1e3 * statistics.median(whole),
            "search p99, ms": 1e3 * np.percentile(whole, 99),
            "searching, MB not file-backed": memory,
        }


def faiss_figures(size, hashes, probes):
    indexes = peers.faiss_indexes(size, hashes[:size])
    eight, one = (
        min(peers.faiss_seconds(index, probes[:, :count]) for index in indexes.values())
        for count in (8, 1)
    )
    # One probe for each of a sample, in one call, times the size: an extrapolation.
    batch = np.random.default_rng(1).integers(0, 256, (1, 2000, 32), np.uint8)
    pairs = min(peers.faiss_seconds(index, batch) for index in indexes.values()) * size / 2000
    return {
        "FAISS 8 probes, ms": 1e3 * eight,
        "FAISS 1 probe, ms": 1e3 * one,
        "FAISS all pairs, CPU s": pairs,
    }


def duplicates(folder, size):
    shutil.rmtree(folder / "cache", ignore_errors=True)
    run = timed(HAARPOON, "dupes", "--quick", "--json", "--index", folder)
    groups = [json.loads(line) for line in run.out.splitlines()]
    together = [{group["keep"], *(copy["key"] for copy in group["copies"])} for group in groups]
    found = {
        key
        for keys in together
        for key in keys
        if key.startswith("planted/") and key.replace("planted", "source") in keys
    }
    with haarpoon.Index(folder, create=False) as index:
        planted = sum(f"planted/{number}" in index for number in range(0, size, 100))
    return {
        "dupes found, %": 100 * len(found) / planted,
        "dupes, s": run.seconds,
        "dupes, CPU s": run.cpu,
        "dupes, MB": run.megabytes,
    }


def additions(folder, sample):
    """Time single additions, and `dupes` after 1,000 of them; then take them out again."""
    pairs = []
    for number in range(1000):
        buffer, picture = io.BytesIO(), edits.load(sample[number % len(sample)])
        picture.resize((200 + number // len(sample), 150)).save(buffer, "JPEG")
        pairs.append((f"late/{number}", buffer.getvalue()))
    with haarpoon.Index(folder, create=False) as index:
        times = each_seconds(lambda pair: index.add(*pair), pairs)
        again = timed(HAARPOON, "dupes", "--quick", "--json", "--index", folder)
        for key, _ in pairs:
            index.remove(key)
    return {
        "add, median ms": 1e3 * statistics.median(times),
        "add, mean ms": 1e3 * statistics.mean(times[1:]),
        "dupes after 1,000 more, s": again.seconds,
    }


def plot(figures, path):
    # Imported late, so that it does not count as memory of searching.
    from matplotlib.figure import Figure

    from benchmarks import plots

    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, label in (
        ("FAISS 8 probes, ms", "PDQ in FAISS, 8 orientations, query already hashed"),
        ("search, ms", "haarpoon, whole search from pixels"),
        ("short list, ms", "haarpoon, short list"),
    ):
        axes.loglog(list(figures), [at[name] for at in figures.values()], "o-", label=label)
    axes.set(xlabel="pictures", ylabel="milliseconds a query")
    axes.legend(frameon=False)
    plots.save(figure, Path(path))


def main(out, sizes, plot_to):
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    truth = edits.read_rows(out / "edits" / "truth.jsonl")
    picked = [r for r in truth if r["group"] != "partial"]
    picked = np.random.default_rng(0).choice(picked, SAMPLE, replace=False)
    sample = [out / "edits" / r["query"] for r in picked]
    hashes = np.array([peers.pdq(path)[0] for path in (out / "edits" / "originals").iterdir()])
    probes, figures = np.array(list(map(peers.pdq, sample))), {}
    for size in sizes:
        folder = out / str(size)
        with ProcessPoolExecutor(1, get_context("spawn")) as alone:
            found = alone.submit(searching, folder, out, truth, sample).result()
        found |= faiss_figures(size, hashes, probes)
        cold = median_run(HAARPOON, "search", sample[0], "--index", folder)
        found |= {"cold search, s": cold.seconds} | duplicates(folder, size)
        figures[size] = found | additions(folder, sample)
    row("Pictures", *(f"{size:,}" for size in sizes))
    for name in figures[sizes[0]]:
        row(name, *(f"{figures[size][name]:.3g}" for size in sizes))
    if plot_to:
        plot(figures, plot_to)


if __name__ == "__main__":
    parser = parser_of(__doc__, "out")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000, 1_000_000])
    parser.add_argument("--plot", dest="plot_to")
    main(**vars(parser.parse_args()))
