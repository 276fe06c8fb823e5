"""Sort a star's contents into families: a head that stays, and what it makes redundant."""

from haarpoon.dupes.evidence import Version
from haarpoon.dupes.files import Files
from haarpoon.matching.pixels.sketch import Sketches
from haarpoon.workers import batched, ordered_map

Families = dict[Version, list[Version]]

_FEW = 12  # up to this many contents, each is held against every head
_NEIGHBORS = 4  # in a crowd, the heads that each is held against


def families(versions: list[Version], files: Files, workers: int) -> Families:
    """`versions` come with the likeliest keeper first. The heads come back in that order."""
    search = _Search(versions, files, workers)
    for batch in batched(range(len(versions)), 32):
        search.look_ahead(batch)
        for number in batch:
            search.place(number, may_depose=True)
    # The followers of a deposed head were checked against a file that now leaves.
    for number in sorted(search.orphans):
        search.place(number, may_depose=False)
    return {
        versions[head]: [versions[number] for number in sorted(search.heads[head])]
        for head in sorted(search.heads)
    }


class _Search:
    def __init__(self, versions: list[Version], files: Files, workers: int) -> None:
        self.versions, self.files, self.workers = versions, files, workers
        self.heads: dict[int, list[int]] = {}
        self.orphans: list[int] = []
        self.crowd = None
        if len(versions) > _FEW:
            self.crowd = Sketches(list(ordered_map(files.sketch, versions, workers)))

    def look_ahead(self, numbers: list[int]) -> None:
        """Run on all cores the checks that placing these will probably ask for."""
        if self.crowd and self.workers != 1:
            pairs = [(head, number) for number in numbers for head in self._candidates(number)]
            for _ in ordered_map(lambda pair: self._covers(*pair), pairs, self.workers):
                pass

    def place(self, number: int, may_depose: bool) -> None:
        candidates = self._candidates(number)
        for head in candidates:
            if self._covers(head, number):
                self.heads[head].append(number)
                return
        self._set_head(number, True)
        for head in candidates:
            if (may_depose or not self.heads[head]) and self._covers(number, head):
                self.orphans += self.heads[head]
                self._set_head(head, False)
                self.heads[number].append(head)

    def _set_head(self, number: int, is_head: bool) -> None:
        if is_head:
            self.heads[number] = []
        else:
            del self.heads[number]
        if self.crowd:
            self.crowd.offered[number] = is_head

    def _candidates(self, number: int) -> list[int]:
        return sorted(self.crowd.nearest(number, _NEIGHBORS) if self.crowd else self.heads)

    def _covers(self, head: int, number: int) -> bool:
        keeper, copy = self.versions[head], self.versions[number]
        if keeper.standing > copy.standing:
            return False
        finding = self.files.finding(keeper, copy)
        return finding is not None and finding.stays is None
