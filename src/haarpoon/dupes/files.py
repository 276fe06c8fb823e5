"""What the files say about a star's contents. Answers are cached by content."""

import json
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from haarpoon.dupes.collection import Collection
from haarpoon.dupes.evidence import Finding, Signatures, Version
from haarpoon.dupes.redundancy import loss, objection
from haarpoon.entries import Entry
from haarpoon.errors import PictureError
from haarpoon.imaging import facts
from haarpoon.imaging.metadata import Holdings, holdings
from haarpoon.matching import pixels
from haarpoon.matching.matcher import Hit, Pose, inverse, region_of, transform_of
from haarpoon.matching.pixels import Check, Subject
from haarpoon.matching.pixels.damage import is_damaged
from haarpoon.matching.pixels.drawings import colored_apart, palette
from haarpoon.matching.pixels.outcome import OUT_OF_MEMORY
from haarpoon.matching.pixels.seams import pasted
from haarpoon.matching.pixels.sketch import sketch
from haarpoon.matching.pixels.verdict import reversed_transform
from haarpoon.results import Transform

_HELD_BYTES = 200 << 20  # of files and their pixels, beyond the two in use
_PLAIN_BYTES = 4000  # with a tenth of a byte a pixel, more than a few fields of color take
_LEAST_SHOWN = 0.8  # of each side; poses are right to a few percent
_MOST_TILT = 5  # degrees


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
