"""The edit benchmark: edited copies of photos, and the scoring of a matcher's answers.

A seed must keep giving the same pictures, or published figures can no longer be repeated.
"""

from benchmarks.edits.building import GROUPS, build, read_rows
from benchmarks.edits.everyday import EVERYDAY, trim
from benchmarks.edits.hard import HARD, crop, meme, perspective, screenshot
from benchmarks.edits.partial import PARTIAL
from benchmarks.edits.photos import distinct, load, photos_in
from benchmarks.edits.scoring import print_recall, score

__all__ = [
    "EVERYDAY",
    "GROUPS",
    "HARD",
    "PARTIAL",
    "build",
    "crop",
    "distinct",
    "load",
    "meme",
    "perspective",
    "photos_in",
    "print_recall",
    "read_rows",
    "score",
    "screenshot",
    "trim",
]
