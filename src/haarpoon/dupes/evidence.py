"""What the signatures and the files say about a star's contents. Answers are cached by content."""

import json
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from haarpoon.dupes.collection import Collection
from haarpoon.dupes.keeper import Name
from haarpoon.dupes.redundancy import loss, objection
from haarpoon.entries import Entry
from haarpoon.errors import PictureError
from haarpoon.imaging import facts
from haarpoon.imaging.metadata import Holdings, holdings
from haarpoon.matching import pixels
from haarpoon.matching.matcher import Hit, Pose, inverse, region_of, reversed_hit, transform_of
from haarpoon.matching.pixels import Check, Subject
from haarpoon.matching.pixels.damage import is_damaged
from haarpoon.matching.pixels.drawings import colored_apart, palette
from haarpoon.matching.pixels.seams import pasted
from haarpoon.matching.pixels.sketch import sketch
from haarpoon.matching.pixels.verdict import OUT_OF_MEMORY, reversed_transform
from haarpoon.results import Transform

_HELD_BYTES = 200 << 20  # of files and their pixels, beyond the two in use
_PLAIN_BYTES = 4000  # with a tenth of a byte a pixel, more than a few fields of color take
_LEAST_SHOWN = 0.8  # of each side; poses are right to a few percent
_MOST_TILT = 5  # degrees
_SMALL_PART = 0.6  # of the area
_SHRUNK = 1.15  # times the area


@dataclass(frozen=True, eq=False, slots=True)
class Version:
    """One content of a star."""

    names: list[Name]  # the best first
    hit: Hit
    is_center: bool

    @property
    def entry(self) -> Entry:
        return self.names[0].entry

    @property
    def standing(self) -> tuple[bool, ...]:
        return self.names[0].standing

    @property
    def area(self) -> int:
        return self.entry.width * self.entry.height


class Finding(NamedTuple):
    """How a copy compares with a keeper. `stays` is None if its content is redundant."""

    hit: Hit
    check: Check
    stays: str | None


class Signatures:
    """The evidence under `quick`, which reads no file."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self._findings: dict[tuple[Version, Version], Finding | None] = {}

    def finding(self, keeper: Version, copy: Version) -> Finding | None:
        """Return None unless the two match directly."""
        if (keeper, copy) not in self._findings:
            self._findings[keeper, copy] = self._find(keeper, copy)
        return self._findings[keeper, copy]

    def _find(self, keeper: Version, copy: Version) -> Finding | None:
        hit: Hit | None = copy.hit
        if copy.is_center:
            hit = reversed_hit(keeper.hit, keeper.entry.picture)
        elif not keeper.is_center:
            hit = self.collection.relate(keeper.entry, copy.entry)
        return hit and self._examined(keeper, copy, hit)

    def _examined(self, keeper: Version, copy: Version, hit: Hit) -> Finding | None:
        return Finding(hit, _SKIPPED, _SKIPPED.reason)

    def surrounds(self, outer: Version, inner: Version) -> str | None:
        """Give the reason to keep the inner picture, if the outer was built around it."""
        if self._frames(outer, inner):
            return "no added border"
        found = self.finding(outer, inner)
        if not found or not (pose := found.hit.pose) or _share(pose) > _SMALL_PART:
            return None
        return "the source of a collage" if self._pasted(outer, inner, pose) else None

    def _pasted(self, outer: Version, inner: Version, pose: Pose) -> bool:
        """Guess by size: a crop has the pixels of its place, and a collage shrinks its sources."""
        return inner.area > _SHRUNK * _share(pose) * outer.area

    def _frames(self, outer: Version, inner: Version) -> bool:
        """Is one just the other, at no larger a size, with a border or a caption bar added?"""
        if inner.area >= outer.area or not (box := self.collection.inner_box(outer.entry)):
            return False
        share = (box[2] - box[0]) * (box[3] - box[1])
        if inner.area <= 0.85 * share * outer.area:
            return False
        found = self.finding(outer, inner)
        if not found or not found.hit.pose or found.check.verdict not in ("edited", "unchecked"):
            return False
        edges = zip(region_of(found.hit.pose), box, strict=True)
        return all(abs(shown - edge) < 0.03 for shown, edge in edges)

    def richness(self, version: Version) -> tuple[int, int]:
        return 0, 0

    def damaged(self, version: Version) -> bool:
        return False


_SKIPPED = Check("unchecked", None, "the pixel check was skipped (--quick)")


class Files(Signatures):
    """The evidence of the pixel check and the metadata. Threads may share it."""

    def __init__(self, collection: Collection) -> None:
        super().__init__(collection)
        self._answers: dict[bytes, Any] = {}
        self._subjects: OrderedDict[Version, Subject] = OrderedDict()
        self._held = 0
        self._lock = threading.Lock()

    def _examined(self, keeper: Version, copy: Version, hit: Hit) -> Finding | None:
        try:
            found = self._check(keeper, copy, hit.pose)
            if found.verdict == "different" or self._colored_apart(keeper, copy, found):
                return None
            stays = objection(found) or loss(self._holdings(keeper), self._holdings(copy))
        except PictureError as error:
            return Finding(hit, Check("unchecked", None, str(error)), str(error))
        return Finding(hit, found, stays)

    def richness(self, version: Version) -> tuple[int, int]:
        try:
            return self._holdings(version).richness
        except PictureError:
            return 0, 0

    def damaged(self, version: Version) -> bool:
        try:
            return bool(self._ask("damaged", lambda each: is_damaged(each.scans), version))
        except PictureError:
            return True  # gone or changed: no better as a keeper

    def _pasted(self, outer: Version, inner: Version, pose: Pose) -> bool:
        try:
            return bool(
                self._ask("pasted", lambda a, b: pasted(a.data, b.data, pose), outer, inner)
            )
        except PictureError:
            return super()._pasted(outer, inner, pose)

    def sketch(self, version: Version) -> bytes:
        """Return no bytes if the file cannot be read."""
        try:
            return bytes.fromhex(self._ask("sketch", lambda each: sketch(each.data).hex(), version))
        except PictureError:
            return b""

    def _check(self, keeper: Version, copy: Version, pose: Pose | None) -> Check:
        a, b = keeper.entry, copy.entry
        transform = transform_of(pose, a.width / a.height) if pose else Transform()
        if plain := _plain_difference(a, b, pose, transform):
            return Check("edited", None, plain)
        if swap := a.digest > b.digest:
            keeper, copy, transform = copy, keeper, reversed_transform(transform)
        topic = f"check {transform.mirrored:d} {transform.degrees}"
        found = Check(*self._ask(topic, lambda x, y: pixels.check(x, y, transform), keeper, copy))
        return found.swapped() if swap else found

    def _colored_apart(self, keeper: Version, copy: Version, found: Check) -> bool:
        """Signatures are gray, so plain stripes match whatever their colors."""
        plain = (v.entry.size <= _PLAIN_BYTES + v.area / 10 for v in (keeper, copy))
        if found.verdict != "edited" or not all(plain):
            return False
        return colored_apart(
            *(self._ask("palette", lambda each: palette(each.data), v) for v in (keeper, copy))
        )

    def _holdings(self, version: Version) -> Holdings:
        def read(subject: Subject) -> list[object]:
            held = holdings(subject.data)
            listed = sorted((kind.name, value) for kind, value in held.facts)
            return [listed, held.frames, held.pages, held.bits]

        listed, *counts = self._ask("holdings", read, version)
        return Holdings(frozenset((facts.Kind[kind], value) for kind, value in listed), *counts)

    def _ask(self, topic: str, work_out: Callable[..., Any], *versions: Version) -> Any:
        """Recall an answer about some contents, or work it out from their files."""
        question = f"pixels {pixels.VERSION} {topic} ".encode()
        question += b"".join(version.entry.digest for version in versions)
        if question not in self._answers:
            if (cached := self.collection.recall(question)) is not None:
                answer = json.loads(cached)
            elif (answer := work_out(*map(self._subject, versions))) != OUT_OF_MEMORY:
                self.collection.remember(question, json.dumps(answer).encode())
            self._answers[question] = answer
        return self._answers[question]

    def _subject(self, version: Version) -> Subject:
        with self._lock:
            if version in self._subjects:
                self._subjects.move_to_end(version)
                return self._subjects[version]
        subject = Subject(self.collection.read(version.entry))
        with self._lock:
            if version not in self._subjects:
                self._subjects[version] = subject
                self._held += _weight(version)
            while self._held > _HELD_BYTES and len(self._subjects) > 2:
                self._held -= _weight(self._subjects.popitem(last=False)[0])
        return subject


def _share(pose: Pose) -> float:
    """Return the query's area over the stored picture's, where it lies."""
    return 1 / abs(pose[0] * pose[4] - pose[1] * pose[3])


def _weight(version: Version) -> int:
    return version.entry.size + 4 * version.area


def _plain_difference(a: Entry, b: Entry, pose: Pose | None, transform: Transform) -> str | None:
    """Name a difference that needs no decoding."""
    (short, long), (other_short, other_long) = (sorted((e.width, e.height)) for e in (a, b))
    if (short, long) == (other_short, other_long):
        return None  # Equal pixels that repeat a pattern can match in an odd pose.
    if abs(short * other_long - long * other_short) > 2 * max(long, other_long):
        return "their shapes differ"
    if pose is None:
        return None
    if _MOST_TILT < transform.degrees % 90 < 90 - _MOST_TILT:
        return "one is tilted"
    for left, top, right, bottom in region_of(pose), region_of(inverse(pose)):
        if min(right - left, bottom - top) < _LEAST_SHOWN:
            return "one shows only a part of the other"
    return None
