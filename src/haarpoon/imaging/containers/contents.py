"""What the walk through a file has found, and what all formats share."""

import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from haarpoon.imaging.facts import Fact, Field, Kind, facts_of, fingerprint, profile_facts, text_of

_MAX_BLOCKS = 500_000
_MAX_INFLATED = 64 << 20


@dataclass
class Contents:
    """What has been found in a file so far."""

    facts: set[Fact] = field(default_factory=set)
    frames: int = 0
    pages: int = 0
    bits: int = 0
    inflatable: int = _MAX_INFLATED

    @contextmanager
    def reading(self, block: bytes) -> Iterator[None]:
        """Hold the block as unreadable if anything goes wrong with it."""
        try:
            yield
        except Exception:
            self.hold(Kind.UNREADABLE, block)

    def hold(self, kind: Kind, block: bytes) -> None:
        self.facts.add((kind, fingerprint(block)))

    def read(self, reader: Callable[[bytes], list[Field]], block: bytes | None) -> None:
        if block:
            with self.reading(block):
                self.facts.update(facts_of(reader(block)))

    def profile(self, block: bytes | None) -> None:
        if block:
            with self.reading(block):
                self.facts.update(profile_facts(block))

    def code_points(self, primaries: int, transfer: int) -> None:
        """Hold a color space that is given by the numbers of ITU-T H.273."""
        if primaries not in (1, 2, 5, 6) or transfer not in (1, 2, 6, 13):
            name = "Display P3" if (primaries, transfer) == (12, 13) else f"{primaries} {transfer}"
            self.facts.add((Kind.PROFILE, name))

    def trailer(self, block: bytes) -> None:
        if block.strip(b"\0\xff \r\n"):
            video = re.search(rb"ftyp(mp4|iso|qt  )", block)
            images = block.lstrip(b"\0").startswith(b"\xff\xd8")
            self.hold(Kind.VIDEO if video else Kind.IMAGES if images else Kind.TRAILER, block)

    def inflate(self, block: bytes) -> bytes:
        stream = zlib.decompressobj()
        inflated = stream.decompress(block, max(self.inflatable, 1))
        self.inflatable -= len(inflated)
        if not stream.eof:
            raise ValueError("compressed metadata is cut short or too large")
        return inflated


def blocks() -> Iterator[int]:
    yield from range(_MAX_BLOCKS)
    raise ValueError("too many blocks")


def comment_fields(block: bytes) -> list[Field]:
    return [("comment", text_of(block))]
