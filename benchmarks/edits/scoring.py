"""Scores a matcher's answers to the edit benchmark.

An answer is {"query": path, "matches": [{"key": path, "score": float, "is_copy": bool}]}. Higher
scores are better, and a query with no answer counts as no match.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from benchmarks.edits.building import Row
from benchmarks.timing import print_table

FALSE_RATE = 0.001


@dataclass(frozen=True)
class Report:
    """Shares from 0 to 1, keyed by "<group>" and "<group>/<edit>"."""

    own: dict[str, float]  # the original is listed with is_copy
    calibrated: dict[str, float]  # the original is listed with a score above threshold
    threshold: float  # at most FALSE_RATE of the strangers score above it
    false_share: float  # strangers with any is_copy match
    worst: list[tuple[float, str, str]]  # score, query and key of the top false matches


def _tail(path: str) -> str:
    """Return the part of a path that lies under OUT."""
    path = "/" + path.replace("\\", "/")
    return path[max(path.rfind("/originals/"), path.rfind("/queries/"), 0) + 1 :]


def score(truth_rows: Iterable[Row], answers: Iterable[Row]) -> Report:
    """Measure recall by the matcher's own verdict, and at a fixed false match rate."""
    rows = list(truth_rows)
    matches = {_tail(answer["query"]): answer["matches"] for answer in answers}
    strangers = [row["query"] for row in rows if row["original"] is None]
    false = [matches.get(query, []) for query in strangers]
    best = sorted(max((m["score"] for m in ms), default=-math.inf) for ms in false)
    threshold = best[-1 - int(len(best) * FALSE_RATE)] if best else math.inf
    own, calibrated = defaultdict(list), defaultdict(list)
    for row in rows:
        if row["original"] is None:
            continue
        listed = matches.get(row["query"], [])
        hits = [m for m in listed if _tail(m["key"]) == row["original"]]
        for name in row["group"], f"{row['group']}/{row['edit']}":
            own[name].append(any(m["is_copy"] for m in hits))
            calibrated[name].append(any(m["score"] > threshold for m in hits))
    fooled = sum(any(m["is_copy"] for m in ms) for ms in false)
    pairs = [
        (m["score"], query, _tail(m["key"])) for query in strangers for m in matches.get(query, [])
    ]
    return Report(
        own={name: sum(v) / len(v) for name, v in own.items()},
        calibrated={name: sum(v) / len(v) for name, v in calibrated.items()},
        threshold=threshold,
        false_share=fooled / max(1, len(false)),
        worst=sorted(pairs, reverse=True)[:3],
    )


def print_recall(reports: dict[str, Report]) -> None:
    """Print a column for each matcher, and the false matches that scored best."""
    names = sorted(next(iter(reports.values())).own, key=lambda name: ("/" not in name, name))
    rows = [[name, *(f"{100 * each.own[name]:.1f}" for each in reports.values())] for name in names]
    rows.append(["unrelated", *(f"{100 * each.false_share:.2f}" for each in reports.values())])
    print_table("Called a copy, %", ["Edit", *reports], rows)
    for name, report in reports.items():
        for false in report.worst:
            print(f"false match of {name}:", *false)
