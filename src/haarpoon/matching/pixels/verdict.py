"""The verdict on two files. Every doubt is settled so that both stay."""

from haarpoon.errors import PictureError
from haarpoon.matching.pixels import drawings
from haarpoon.matching.pixels.damage import is_damaged
from haarpoon.matching.pixels.outcome import EDITED, OUT_OF_MEMORY, Check
from haarpoon.matching.pixels.stills import check_stills
from haarpoon.matching.pixels.subject import Content, Subject
from haarpoon.matching.pixels.turns import Turn
from haarpoon.results import Transform

VERSION = 6  # Raise it with every change that can alter a result: it keys cached ones.
_ENDING = 1024


def check(a: Subject, b: Subject, transform: Transform = Transform()) -> Check:  # noqa: B008
    """Compare two files pixel by pixel. `transform` is a guess at how upright a becomes b."""
    if a.data == b.data:
        return Check("identical", "either", "the same bytes")
    if a.data > b.data:  # One order for each pair, so that the answer cannot depend on it.
        return check(b, a, reversed_transform(transform)).swapped()
    try:
        turn, edited = _turn_of(transform), _plainly_edited(a, b)
        if edited and not turn:
            return EDITED
        return _sparing_the_intact(_contents(a.content(), b.content(), turn, edited), a, b)
    except PictureError as error:
        return Check("unchecked", None, str(error))
    except MemoryError:
        return OUT_OF_MEMORY


def reversed_transform(transform: Transform) -> Transform:
    return transform if transform.mirrored else Transform(False, -transform.degrees % 360)


def _turn_of(transform: Transform) -> Turn | None:
    if transform == Transform() or transform.degrees % 90:
        return None
    return Turn(transform.mirrored, transform.degrees // 90 % 4)


def _plainly_edited(a: Subject, b: Subject) -> bool:
    if a.data[-_ENDING:] == b.data[-_ENDING:]:  # most likely one picture with other metadata
        return False
    if not (first := a.jpeg()) or not (second := b.jpeg()) or first.looks != second.looks:
        return False
    from haarpoon.matching.pixels.glance import plainly_edited

    return plainly_edited(first.encoding, second.encoding)


def _contents(a: Content, b: Content, turn: Turn | None, edited: bool) -> Check:
    """`edited` says that the two are known to differ as they lie."""
    if a.film or b.film:
        return _films(a.film, b.film)
    found = EDITED if edited else check_stills(a, b, Turn())
    if found.verdict == "edited" and turn and check_stills(a, b, turn).verdict != "edited":
        return Check("turned", None, "one is mirrored or turned")
    first, second = a.upright.view(a.pixels), b.upright.view(b.pixels)
    drawn = found.verdict == "edited" and first.shape == second.shape and first.shape[2] == 4
    if drawn and drawings.drawn_apart(first, second):
        return Check("different", None, "their strokes differ")
    return found


def _sparing_the_intact(found: Check, a: Subject, b: Subject) -> Check:
    if found.source == "either" and is_damaged(a.scans) != is_damaged(b.scans):
        return Check(found.verdict, "b" if is_damaged(a.scans) else "a", "not damaged")
    if found.source and is_damaged((b if found.source == "b" else a).scans):
        return Check(found.verdict, None, "a damaged file replaces no other")
    return found


def _films(a: tuple[bytes, ...], b: tuple[bytes, ...]) -> Check:
    if a == b:
        return Check("identical", "either", "the same frames")
    if len(a) != len(b):
        return Check("edited", None, "they differ in their number of frames or pages")
    return Check("unchecked", None, "their frames or pages are not exactly equal")
