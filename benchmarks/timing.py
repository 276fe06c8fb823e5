"""Timing of whole processes, and tables of results."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HAARPOON = Path(sys.executable).with_name("haarpoon")


class Run(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float  # the largest process's peak, mapped files included
    out: bytes


def timed(*command, statuses=(0, 1), **options):
    """Run a command from start to exit."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        # A child starts with its parent's peak of memory, so a small process stands between.
        with tempfile.NamedTemporaryFile("r") as figures:
            wrapped = [sys.executable, "-S", "-c", _WRAPPER, figures.name, *map(str, command)]
            subprocess.run(wrapped, stdout=out, stderr=err, check=True, **options)
            status, *measured = map(float, figures.read().split())
        out.seek(0), err.seek(0)
        if status not in statuses:
            raise SystemExit(f"{command} failed:\n{err.read().decode()[-2000:]}")
        return Run(*measured, out.read())


_WRAPPER = """
import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds, cpu = time.perf_counter() - start, used.ru_utime + used.ru_stime
with open(sys.argv[1], "w") as file:
    print(os.waitstatus_to_exitcode(status), seconds, cpu, used.ru_maxrss / 1000, file=file)
"""


def median_run(*command, repeats=5):
    return sorted(timed(*command) for _ in range(repeats))[repeats // 2]


def cpu_of(job, *arguments):
    """Return the CPU seconds of a call, on all of its threads."""
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


def median_seconds(job, items):
    return statistics.median(each_seconds(job, items))


def each_seconds(job, items):
    times = []
    for item in items:
        start = time.perf_counter()
        job(item)
        times.append(time.perf_counter() - start)
    return times


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_table(title, header, rows):
    print(f"\n{title}\n")
    for cells in header, ["---"] * len(header), *rows:
        row(*cells)


def parser_of(doc, *folders):
    parser = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawTextHelpFormatter)
    for folder in folders:
        parser.add_argument(folder, type=lambda path: Path(os.path.abspath(path)))
    return parser
