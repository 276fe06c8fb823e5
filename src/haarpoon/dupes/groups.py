"""Write down a group: which path is kept and why, and which copies may move."""

from haarpoon.dupes.companions import why_it_stays
from haarpoon.dupes.evidence import Finding, Signatures, Version
from haarpoon.dupes.keeper import Name, standing_reason, tie_reason
from haarpoon.dupes.redundancy import COPIES
from haarpoon.entries import Kind
from haarpoon.matching.matcher import IN_PLACE, Hit, region_of, transform_of
from haarpoon.matching.pixels import Check
from haarpoon.results import WHOLE, Copy, Group, Region, Transform

Listed = list[tuple[Version, Finding]]
Ties = dict[str, str | None]  # what `why_it_stays` has just said of some paths

_SAME_BYTES = Finding(Hit(0, 1.0, True, IN_PLACE), Check("identical", "either", ""), None)
_UNTURNED = Transform()
_NO_FILES = {
    Kind.ADDED: "was added through the API",
    Kind.MEMBER: "is inside an archive",
    Kind.OBJECT: "is in an object store",
}


def group_of(
    keeper: Version, listed: Listed, evidence: Signatures | None, heads: Listed | None = None
) -> Group | None:
    """List every path of `keeper` and `listed`, and of `heads` the one that stays.

    With no evidence, the keeper's first path was prescribed.
    """
    kept, ties = _kept_path(keeper) if evidence else (keeper.names[0], {})
    rows = [(name, keeper, _SAME_BYTES) for name in keeper.names if name is not kept]
    rows += [(name, version, finding) for version, finding in listed for name in version.names]
    rows += [(_kept_path(version)[0], version, finding) for version, finding in heads or ()]
    if not rows:
        return None
    copies = tuple(
        _copy(kept, name, finding, finding.stays or _why_the_path_stays(name, kept, ties))
        for name, _, finding in rows
    )
    reason = "on the --against side"
    if evidence:
        reason = min(_reason(kept, keeper, *row, evidence) for row in rows)[1]
    return Group(kept.entry.key, kept.entry.digest.hex(), reason, copies)


def _kept_path(version: Version) -> tuple[Name, Ties]:
    """Of equal files, keep one that has to stay anyway, such as the one with a sidecar."""
    best, ties = version.names[0], Ties()
    for name in version.names[1:]:
        if name.standing != best.standing or name.entry.kind != Kind.FILE:
            break
        mine, theirs = best.entry.key, name.entry.key
        ties[theirs] = why_it_stays(theirs, mine)
        if ties[theirs] and not why_it_stays(mine, theirs):
            return name, {}
    return best, ties


def _copy(kept: Name, name: Name, finding: Finding, stays: str | None) -> Copy:
    entry, verdict, pose = name.entry, finding.check.verdict, finding.hit.pose
    transform: Transform | None = _UNTURNED
    region: Region | None = WHOLE
    if verdict not in COPIES:
        transform = pose and transform_of(pose, kept.entry.width / kept.entry.height)
        region = pose and region_of(pose)
    return Copy(
        entry.key,
        entry.digest.hex(),
        entry.size,
        finding.hit.score,
        verdict,
        transform,
        region,
        move=stays is None,
        reason=stays,
    )


def _why_the_path_stays(copy: Name, kept: Name, ties: Ties) -> str | None:
    if copy.protected:
        return "it is protected"
    if copy.entry.kind != Kind.FILE:
        return f"it {_NO_FILES[copy.entry.kind]}"
    if kept.entry.kind != Kind.FILE:
        return f"the keeper {_NO_FILES[kept.entry.kind]}"
    key = copy.entry.key
    return ties[key] if key in ties else why_it_stays(key, kept.entry.key)


def _reason(
    kept: Name,
    keeper: Version,
    name: Name,
    version: Version,
    finding: Finding,
    evidence: Signatures,
) -> tuple[int, str]:
    """Say why the keeper beats one copy, after the weight of that reason: 0 is the most."""
    if reason := standing_reason(kept, name):
        return 0, reason
    mine, theirs = kept.entry, name.entry
    if version is not keeper:
        larger = mine.width * mine.height > theirs.width * theirs.height
        if finding.check.source == "a":
            return 2 if larger else 1, finding.check.reason
        if name.standing < kept.standing or (not larger and evidence.damaged(version)):
            return 0, "not damaged"
        if larger:
            return 2, "most pixels"
        if reason := evidence.surrounds(version, keeper):
            return 2, reason
        if evidence.richness(keeper) > evidence.richness(version):
            return 3, "richest metadata"
    if kept is not keeper.names[0]:
        return 4, "has to stay anyway"
    return 5, tie_reason(kept, name)
