"""The one rule on whether a copy's content may go, for listings and for `clean --apply` alike."""

from haarpoon.imaging.metadata import Holdings, holdings, lacking
from haarpoon.matching.pixels import Check, Subject, check

COPIES = ("identical", "same")


def why_it_is_needed(keeper: bytes, copy: bytes) -> str | None:
    """Say why the copy must stay, by the bytes alone. Links and companions are not looked at."""
    found = check(Subject(keeper), Subject(copy))
    return objection(found) or loss(holdings(keeper), holdings(copy))


def objection(found: Check) -> str | None:
    """Say why the picture of the keeper, a, cannot stand in for that of the copy, b."""
    if found.verdict not in COPIES or found.source is None:
        return found.reason or f"it is {found.verdict}"
    return f"it is the better file ({found.reason})" if found.source == "b" else None


def loss(keeper: Holdings, copy: Holdings) -> str | None:
    """Say what else would be lost with the copy."""
    lost = lacking(keeper, copy)
    return lost and f"it holds {lost} that the keeper lacks"
