"""The pixel check: can one file be made again from the other? See docs/pixel-check.md."""

from haarpoon.matching.pixels.outcome import Check
from haarpoon.matching.pixels.picture import differences
from haarpoon.matching.pixels.subject import Subject
from haarpoon.matching.pixels.verdict import VERSION, check

__all__ = ["VERSION", "Check", "Subject", "check", "differences"]
