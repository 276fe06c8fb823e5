"""From stars of matching signatures to groups: a keeper, and a verdict on each copy."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from haarpoon.dupes.collection import Collection, Star
from haarpoon.dupes.evidence import Signatures, Version
from haarpoon.dupes.families import Families, families
from haarpoon.dupes.files import Files
from haarpoon.dupes.groups import Listed, group_of
from haarpoon.dupes.keeper import Protected, names_of, nothing
from haarpoon.results import Group
from haarpoon.workers import ordered_map, worker_count

_CROWD = 24  # a star with more contents gets all the workers to itself
_MOST_ROUNDS = 8  # of each search for a further keeper, so that a crowd takes linear time


def judge(
    stars: Iterable[Star],
    collection: Collection,
    *,
    quick: bool = False,
    protected: Protected = nothing,
    fixed_keeper: bool = False,
    workers: int | None = None,
) -> Iterator[Group]:
    """Yield the stars' groups, in the stars' order.

    A key is a copy in one group at most. A copy that stays may be the keeper of a later group,
    which lists its own redundant copies. With `fixed_keeper`, a star gives one group, whose keeper
    is the center's first entry.
    """
    workers = 1 if quick else worker_count(workers)

    def groups(star: Star, workers: int) -> list[Group]:
        versions = [
            Version(names_of(entries, protected, fixed_keeper and not place), hit, not place)
            for place, (entries, hit) in enumerate(star)
        ]
        evidence = Signatures(collection) if quick or len(star) == 1 else Files(collection)
        trial = _Trial(evidence, workers)
        found = [trial.around_center(versions)] if fixed_keeper else trial.groups(versions)
        return [group for group in found if group]

    for crowded, run in itertools.groupby(stars, lambda star: len(star) > _CROWD):
        work = partial(groups, workers=workers if crowded else 1)
        yield from itertools.chain.from_iterable(ordered_map(work, run, 1 if crowded else workers))


@dataclass(frozen=True, slots=True)
class _Trial:
    """The judging of one star."""

    evidence: Signatures
    workers: int

    def around_center(self, versions: list[Version]) -> Group | None:
        center, *others = versions
        others.sort(key=lambda version: version.entry.key)
        return group_of(center, self._listed(center, others), None)

    def groups(self, versions: list[Version]) -> Iterator[Group | None]:
        if len(versions) == 1:
            yield group_of(versions[0], [], self.evidence)
            return
        found = self._families(self._ranked(versions))
        waiting, listed_heads = list(found), []
        for _ in range(_MOST_ROUNDS):
            if len(waiting) < 2:
                break
            keeper = self._best(waiting)
            waiting.remove(keeper)
            listed = self._listed(keeper, waiting)
            heads = [(head, finding) for head, finding in listed if finding.stays]
            for head, finding in listed:
                if not finding.stays:  # In a crowd, not every pair was tried.
                    found[keeper] += [head, *found[head]]
            yield group_of(keeper, self._listed(keeper, found[keeper]), self.evidence, heads)
            listed_heads += [head for head, _ in heads]
            matched = {head for head, _ in listed}
            waiting = [version for version in waiting if version not in matched]
        for head in listed_heads + waiting:
            if found[head] or len(head.names) > 1:
                yield group_of(head, self._listed(head, found[head]), self.evidence)

    def _ranked(self, versions: list[Version]) -> list[Version]:
        areas = Counter(version.area for version in versions)

        def rank(version: Version) -> tuple[object, ...]:
            # Metadata only breaks ties, and reading it opens the file.
            kinds, count = self.evidence.richness(version) if areas[version.area] > 1 else (0, 0)
            return version.standing, -version.area, -kinds, -count, version.names[0].ties

        ranks = dict(zip(versions, ordered_map(rank, versions, self.workers), strict=True))
        return sorted(versions, key=ranks.__getitem__)

    def _families(self, versions: list[Version]) -> Families:
        if isinstance(self.evidence, Files):
            return families(versions, self.evidence, self.workers)
        return {version: [] for version in versions}

    def _best(self, ranked: list[Version]) -> Version:
        """Take the first intact one, unless it was built around another or made from it."""
        intact = (version for version in ranked if not self.evidence.damaged(version))
        best = next(intact, ranked[0])
        peers = [v for v in ranked if v is not best and v.standing == best.standing]
        for _ in range(_MOST_ROUNDS):
            if not (source := self._source_of(best, peers)):
                break
            peers.remove(best := source)
        return best

    def _source_of(self, version: Version, others: list[Version]) -> Version | None:
        listed = self._listed(version, others)
        for other, _ in listed:
            if self.evidence.surrounds(version, other) and not self.evidence.damaged(other):
                return other
        return next((other for other, finding in listed if finding.check.source == "b"), None)

    def _listed(self, keeper: Version, versions: list[Version]) -> Listed:
        findings = ordered_map(partial(self.evidence.finding, keeper), versions, self.workers)
        return [(v, finding) for v, finding in zip(versions, findings, strict=True) if finding]
