"""Measure `haarpoon serve` on loopback.

    python -m benchmarks.server INDEX PHOTOS               latency, throughput and start-up
    python -m benchmarks.server INDEX PHOTOS --minutes 10  mixed traffic

Both work on a temporary copy of the index. CPU time and memory are those of all its processes.
"""

import argparse
import json
import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import psutil

from benchmarks import edits
from benchmarks.serving import HAARPOON, Connection, drive, request, serving, thumbnail
from haarpoon import Index, Kind
from haarpoon.storage.catalog import Catalog
from haarpoon.storage.records import Records

ROUTES = "/api/search", "/query"
CLIENTS = 16
MIXED_CLIENTS = 4
_FIRST_POST = 2_000_000_000


def copy_as_posts(index, folder):
    """Copy an index and give every entry a post's key, since IQDB's routes list only those."""
    source, copy = Catalog(index, None), Catalog(shutil.copytree(index, folder), None)
    with closing(source), closing(copy), copy.transaction(write=True):
        copy.query("DELETE FROM entries")
        Records(copy).put(
            record._replace(key=b"post:%d" % post, kind=int(Kind.ADDED))
            for post, record in enumerate(Records(source).every("picture >= 0"))
        )
    return folder


def start_up(index, picture, rounds=3):
    """Alternate between the server and the command line, each to its first answer."""
    served, searched = [], []
    for _ in range(rounds):
        start = time.perf_counter()
        with serving(index) as (_, port), Connection(port) as connection:
            assert connection.ask(request("POST", ROUTES[0], picture))[0] == 200
            served.append(time.perf_counter() - start)
        start = time.perf_counter()
        command = [*HAARPOON, "search", "-", "--json", "--index", str(index)]
        assert b'"matches"' in subprocess.run(command, input=picture, stdout=subprocess.PIPE).stdout
        searched.append(time.perf_counter() - start)
    serve, search = np.median(served), np.median(searched)
    print(f"start to first answer: {serve:.2f} s, {serve / search:.2f} x haarpoon search")


def speed(index, pictures, seconds, rounds=5):
    """Alternate between FAISS, one client and many, so that all meet the same machine."""
    from benchmarks import peers

    with Index(index, create=False) as opened:
        size = len(opened)
    flat = peers.faiss_indexes(size)["flat"]
    probes = np.random.default_rng(1).integers(0, 256, (30, 8, 32), np.uint8)
    print(f"{size:,} pictures, {len(pictures)} queries, medians of {rounds} rounds")
    with serving(index) as (process, port):
        for route in ROUTES:
            requests, figures = [request("POST", route, picture) for picture in pictures], []
            with Connection(port) as connection:
                for each in requests:
                    connection.ask(each)
            drive(port, requests, CLIENTS, 3)  # The first crowd starts more processes.
            for _ in range(rounds):
                peer = min(peers.faiss_seconds(flat, probes), _nearest_seconds(flat, probes))
                start = _cpu_seconds(process)
                alone, alone_seconds, _ = drive(port, requests, 1, seconds / rounds)
                before = _cpu_seconds(process)
                many, elapsed, own = drive(port, requests, CLIENTS, seconds / rounds)
                cores = (_cpu_seconds(process) - before) / elapsed, own / elapsed
                rates = len(alone) / alone_seconds, len(many) / elapsed
                cpu = (before - start) / len(alone)
                figures.append((peer, cpu, *np.percentile(alone, (50, 99)), *rates, *cores))
            peer, cpu, median, tail, one, all, server, generator = np.median(figures, axis=0)
            print(
                f"{route}: median {median * 1e3:.2f} ms (99%: {tail * 1e3:.2f}; "
                f"the server's mean CPU time: {cpu * 1e3:.2f}), "
                f"{median / peer:.2f} x FAISS's {peer * 1e3:.2f} ms; {one:.0f}/s with one client, "
                f"{all:.0f}/s with {CLIENTS} ({all / one:.2f} x), when the server uses "
                f"{server:.2f} cores and the load generator {generator:.2f}"
            )


def mixed(index, photos, minutes, rate):
    """Run mixed traffic, kill the server, and ask a new one for every answered change."""
    with serving(index) as (process, port), ThreadPoolExecutor(MIXED_CLIENTS) as pool:
        end, pause = time.monotonic() + 60 * minutes, MIXED_CLIENTS / rate
        runs = [pool.submit(_traffic, port, photos, n, end, pause) for n in range(MIXED_CLIENTS)]
        for tenth in range(1, 11):
            time.sleep(6 * minutes)
            print(f"minute {minutes * tenth / 10:g}: {_memory(process)}", flush=True)
        results = [run.result() for run in runs]
    counts = sum((counts for counts, _ in results), Counter())
    with serving(index) as (_, port), Connection(port) as connection:
        for post, picture in (item for _, posts in results for item in posts.items()):
            if picture:
                counts["after the kill, an add is", _state(connection, post, picture)] += 1
            else:
                status, _ = connection.ask(request("GET", f"/images/{post}"))
                counts["after the kill, a removed post gives", status] += 1
    for (action, outcome), count in sorted(counts.items(), key=str):
        print(f"{action} {outcome}: {count:,}")


def _traffic(port, photos, client, end, pause):
    rng, counts, posts = random.Random(client), Counter(), {}
    with Connection(port) as connection:
        while (start := time.monotonic()) < end:
            [action] = rng.choices(["search", "add", "removal", "bad upload"], [12, 4, 1, 3])
            picture = thumbnail(edits.crop(rng.choice(photos), rng, None), rng.randint(50, 95))
            # Some adds replace a post, and some removals miss.
            post = _FIRST_POST + client + MIXED_CLIENTS * rng.randrange(4 * len(posts) + 1)
            if action == "search":
                status, _ = connection.ask(request("POST", rng.choice(ROUTES), picture))
            elif action == "add":
                status, _ = connection.ask(request("POST", f"/images/{post}", picture))
                if status == 200:
                    posts[post] = picture
                    counts["at the next search, an add is", _state(connection, post, picture)] += 1
            elif action == "removal":
                status, _ = connection.ask(request("DELETE", f"/images/{post}"))
                if status == 200 and post in posts:
                    posts[post] = None
            else:
                bad = [b"", picture[: len(picture) // 2], rng.randbytes(500), b"GIF89a" + picture]
                bad = bytes(51_000_000) if rng.random() < 0.01 else rng.choice(bad)
                status, _ = connection.ask(request("POST", rng.choice(ROUTES), bad))
            counts[action, status] += 1
            time.sleep(max(0, start + pause - time.monotonic()))
    return counts, posts


def _state(connection, post, picture):
    status, body = connection.ask(request("POST", ROUTES[0], picture))
    keys = [match["key"] for match in json.loads(body)["matches"]] if status == 200 else []
    return "found" if f"post:{post}" in keys else f"MISSED ({status})"


def _nearest_seconds(flat, queries):
    """FAISS may list the nearest hashes sooner than those within a radius."""
    times = [timeit(partial(flat.search, q, 10), timer=time.thread_time, number=1) for q in queries]
    return np.median(times)


def _family(process):
    server = psutil.Process(process.pid)
    return [server, *server.children(recursive=True)]


def _cpu_seconds(process):
    return sum(sum(each.cpu_times()[:2]) for each in _family(process))


def _memory(process):
    sizes = [each.memory_info() for each in _family(process)]
    own, mapped = sum(size.rss - size.shared for size in sizes), max(size.shared for size in sizes)
    return f"{len(sizes)} processes, {own / 1e6:.0f} MB of their own, {mapped / 1e6:.0f} MB mapped"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("index", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--queries", type=int, default=500, help="how many photos to use")
    parser.add_argument("--seconds", type=float, default=10, help="for each figure")
    parser.add_argument("--minutes", type=float, help="run mixed traffic for this long instead")
    parser.add_argument("--rate", type=float, default=40, help="mixed requests a second")
    args = parser.parse_args()
    paths = edits.photos_in(args.photos)
    if not paths:
        parser.error(f"no photos in {args.photos}")
    photos = list(map(edits.load, random.Random(0).sample(paths, min(len(paths), args.queries))))
    with tempfile.TemporaryDirectory() as folder:
        index = copy_as_posts(args.index, Path(folder) / "index")
        if args.minutes:
            mixed(index, photos, args.minutes, args.rate)
        else:
            pictures = list(map(thumbnail, photos))
            speed(index, pictures, args.seconds)
            start_up(index, pictures[0])


if __name__ == "__main__":
    main()
