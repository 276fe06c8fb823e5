"""Has stars judged: here, or by the workers of a cluster, which read the pictures themselves."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from haarpoon.dupes.collection import Star
from haarpoon.dupes.judge import judge
from haarpoon.dupes.links import VERSION
from haarpoon.entries import Entry, Kind
from haarpoon.indexing.originals import read_original
from haarpoon.indexing.scope import Scope, signature_in
from haarpoon.indexing.spool import Spool
from haarpoon.indexing.work import Spread, releasing
from haarpoon.matching.matcher import Hit, rounded
from haarpoon.matching.recipes import Recipe, Shelves, Signature
from haarpoon.results import Group, Region
from haarpoon.signature.layout import inner_box
from haarpoon.sources.folders import within
from haarpoon.storage.store import Store
from haarpoon.workers import Item

_FLUSH_SECONDS = 5.0
_RESIDENT_STARS = 32


class Rules(NamedTuple):
    """What a user has asked of a duplicate search."""

    distinct: set[tuple[bytes, bytes]]
    min_score: float
    quick: bool
    kept: set[bytes]  # folders, under their given and their real names
    fixed_keeper: bool

    def allows(self, first: Entry, second: Entry, hit: Hit) -> bool:
        pair = min(first.digest, second.digest), max(first.digest, second.digest)
        return rounded(hit).score >= self.min_score and pair not in self.distinct

    def protects(self, entry: Entry) -> bool:
        if not self.kept or entry.kind != Kind.FILE:
            return False
        path = os.fsencode(entry.key)
        return within(path, self.kept) or within(os.path.realpath(path), self.kept)


class Pictures:
    """The Collection that the judge consults. With no cache, answers stay in `unsaved`."""

    def __init__(
        self,
        scopes: Sequence[Shelves],
        rules: Rules,
        read: Callable[[Entry], bytes],
        cache: Store | None,
    ) -> None:
        self._scopes, self._rules, self._read, self._cache = scopes, rules, read, cache
        self._recipe, self.unsaved = Recipe(), dict[bytes, bytes]()
        self._saved_at, self._lock = time.monotonic(), threading.Lock()

    def judged(self, stars: Iterable[Star], workers: int) -> Iterator[Group]:
        rules = self._rules
        options = {"quick": rules.quick, "fixed_keeper": rules.fixed_keeper}
        return judge(stars, self, protected=rules.protects, workers=workers, **options)

    def read(self, entry: Entry) -> bytes:
        return self._read(entry)

    def relate(self, stored: Entry, query: Entry) -> Hit | None:
        first, second = self._signature(stored), self._signature(query)
        # Cached, so that a run with nothing new loads no kernel.
        question = b"relate %d %d " % (VERSION, len(first.keys() & second.keys()))
        question += stored.digest + query.digest
        if (answer := self.recall(question)) is None:
            found = self._recipe.compare(first, second) if first and second else None
            self.remember(
                question, answer := json.dumps(found and [found.score, found.pose]).encode()
            )
        told = json.loads(answer)
        hit = Hit(stored.picture, told[0], True, tuple(told[1])) if told else None
        return rounded(hit) if hit and self._rules.allows(stored, query, hit) else None

    def inner_box(self, entry: Entry) -> Region | None:
        rows = self._signature(entry).get(self._recipe.name)
        return None if rows is None else inner_box(rows)

    def _signature(self, entry: Entry) -> Signature:
        found = (signature_in(shelves, entry.picture) for shelves in self._scopes)
        return next(filter(None, found), {})

    def recall(self, question: bytes) -> bytes | None:
        return self.unsaved.get(question) or (self._cache.recall(question) if self._cache else None)

    def remember(self, question: bytes, answer: bytes) -> None:
        with self._lock:
            self.unsaved[question] = answer
        if time.monotonic() > self._saved_at + _FLUSH_SECONDS:
            self.save()

    def save(self) -> None:
        with self._lock:
            if self.unsaved and self._cache:
                self._cache.remember(self.unsaved)
                self.unsaved = {}
            self._saved_at = time.monotonic()


class _NotCachedError(Exception):
    pass


def judged(
    stars: list[Star], scopes: Sequence[Scope], rules: Rules, spread: Spread, cache: Store
) -> Iterator[Group]:
    """Yield the groups in no order. Stars that need no file are judged first, on this thread:
    that is all Python, so more threads would only wait for each other.
    """

    def refuse(entry: Entry) -> bytes:
        raise _NotCachedError

    work, here, left = spread.work, Pictures(spread.shelves, rules, refuse, cache), list[Star]()
    try:
        for place, star in enumerate(releasing(stars, spread.shelves, _RESIDENT_STARS)):
            work.progress("Checking", place - len(left), len(stars))
            try:
                yield from list(here.judged([star], 1))
            except _NotCachedError:
                left.append(star)
    finally:
        here.save()
    if not left:
        return

    def counted(items: Iterable[Item]) -> Iterator[Item]:
        for done, item in enumerate(items, len(stars) - len(left)):
            work.progress("Checking", done, len(stars))
            yield item

    pictures = {member.entries[0].picture for star in left for member in star}
    records = {record.entry(): record for scope in scopes for record in scope.records(pictures)}
    if work.cluster:
        from haarpoon.jobs.judging_afar import judged_afar

        yield from chain.from_iterable(counted(judged_afar(left, records, rules, spread, here)))
        return
    spool = Spool()
    spool.expect(records.values())
    reader = Pictures(spread.shelves, rules, lambda e: read_original(records[e], spool), cache)
    try:
        yield from reader.judged(
            counted(releasing(left, spread.shelves, _RESIDENT_STARS)), work.workers
        )
    finally:
        reader.save()
