"""Shards against loose files, a cluster against the pool, and duplicate searches of millions.

    python -m benchmarks.cluster PHOTOS OUT [--pictures N] [--signatures N] [--parts PART ...]

shards      indexes the same JPEGs from tar shards and from loose files
workers     runs index and dupes on the pool, on two one-thread workers and on one
namespaces  kills one of two workers that read S3 from their own networks (needs root and ip)
signatures  runs dupes on --signatures and on a tenth as many; 10,000,000 need 17 GB of disk

The pictures are blended crops of PHOTOS, and one in a hundred has a copy. What is made stays in
OUT for the next run. Everything listens on 127.0.0.1, or in network namespaces with no way out.
"""

import json
import shutil
import subprocess
import sys

from benchmarks import cluster_data
from benchmarks.loopback import local_cluster
from benchmarks.timing import HAARPOON, parser_of, row, timed

PARTS = "shards", "workers", "namespaces", "signatures"


def index_afresh(out, *arguments):
    shutil.rmtree(out / "index", ignore_errors=True)
    return timed(HAARPOON, "index", *arguments, "--index", out / "index", statuses=(0,))


def shards(photos, out, count):
    made = cluster_data.pictures(photos, out, count, loose=True)
    sources = {"loose files": [made / "loose"], "tar shards": [made / "shards", "--archives"]}
    runs = {name: [] for name in sources}
    for _ in range(3):
        for name, arguments in sources.items():
            runs[name].append(index_afresh(out, *arguments))
    row(f"Indexing {count:,} pictures from", "s", "CPU s")
    for name, each in runs.items():
        row(name, f"{min(each).seconds:.1f}", f"{min(each).cpu:.1f}")


def workers(photos, out, count):
    small, large = (cluster_data.pictures(photos, out, size) / "shards" for size in (2000, count))

    def job(*options):
        for source in small, large:  # The first has the kernels compiled and loaded.
            indexed = index_afresh(out, source, "--archives", *options)
            found = timed(HAARPOON, "dupes", "--json", "--index", out / "index", *options)
        return indexed, found

    runs = {"the pool, 2 threads": job("--workers", 2)}
    for name, size in ("two workers", 2), ("one worker", 1):
        with local_cluster(size) as cluster:
            runs[name] = job("--cluster", cluster.scheduler_address)
    row(f"{count:,} pictures on", "index, s", "dupes, s", "Client's CPU s", "Groups", "The same")
    expected = runs["the pool, 2 threads"][1].out
    for name, (indexed, found) in runs.items():
        times = (f"{s:.1f}" for s in (indexed.seconds, found.seconds, indexed.cpu + found.cpu))
        row(name, *times, len(found.out.splitlines()), found.out == expected)
    pool, two, one = (indexed.seconds + found.seconds for indexed, found in runs.values())
    row("Two workers take this many times the pool's time", f"{two / pool:.2f}")
    row("One worker takes this many times two workers' time", f"{one / two:.2f}")


def namespaces(photos, out, count):
    made = cluster_data.pictures(photos, out, count, loose=True)
    isolated = ["unshare", "--net", sys.executable, "-m", "benchmarks.cluster_networks"]
    if subprocess.run([*isolated, made / "shards", out / "index"]).returncode:
        row("Workers in network namespaces", "failed, or this is not root on Linux")


def signatures(photos, out, count):
    row(
        "Signatures", "dupes --quick, s", "CPU s", "MB at most", "Planted copies found, %", "Others"
    )
    warm = cluster_data.signatures(photos, out, 1000)
    shutil.rmtree(warm / "cache", ignore_errors=True)
    timed(HAARPOON, "dupes", "--quick", "--index", warm)  # compiles the kernels
    seconds = []
    for size in count // 10, count:
        folder = cluster_data.signatures(photos, out, size)
        shutil.rmtree(folder / "cache", ignore_errors=True)
        run = timed(HAARPOON, "dupes", "--quick", "--json", "--workers", 2, "--index", folder)
        planted = others = 0
        for group in map(json.loads, run.out.splitlines()):
            keys = {group["keep"], *(copy["key"] for copy in group["copies"])}
            pairs = sum(key + cluster_data.COPY in keys for key in keys)
            planted, others = planted + pairs, others + len(keys) - 1 - pairs
        share = 100 * planted / (size // cluster_data.PLANTED)
        figures = f"{run.seconds:.1f}", f"{run.cpu:.1f}", f"{run.megabytes:,.0f}", f"{share:.1f}"
        row(f"{size:,}", *figures, f"{others:,}")
        seconds.append(run.seconds)
    row("Ten times the signatures take this many times the time", f"{seconds[1] / seconds[0]:.1f}")


def main():
    parser = parser_of(__doc__, "photos", "out")
    parser.add_argument("--pictures", type=int, default=100_000, help="a fifth for other parts")
    parser.add_argument("--signatures", type=int, default=10_000_000)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS[:3])
    args = parser.parse_args()
    sizes = {"workers": args.pictures, "signatures": args.signatures}
    for part in shards, workers, namespaces, signatures:
        if part.__name__ in args.parts:
            part(args.photos, args.out, sizes.get(part.__name__, args.pictures // 5))
            print()


if __name__ == "__main__":
    main()
