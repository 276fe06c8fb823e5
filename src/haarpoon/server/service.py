"""What all routes share: the index, the settings and the threads."""

import gc
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar

import numpy as np
from fastapi import Query, Response
from starlette.exceptions import HTTPException

from haarpoon.entries import Entry
from haarpoon.matching.recipes import Signature
from haarpoon.report.text import visible
from haarpoon.results import Match
from haarpoon.server.crew import Crew
from haarpoon.server.finder import Finder
from haarpoon.server.served import ServedIndex
from haarpoon.server.settings import Settings
from haarpoon.server.uploads import Body
from haarpoon.server.work import Lane
from haarpoon.workers import worker_count

Found = TypeVar("Found")
MOST_RESULTS = 1000
Limit = Annotated[int | None, Query(ge=1, le=MOST_RESULTS)]

_MOST_PROCESSES = 6  # more than the one process that speaks HTTP can keep busy
_SMALL_UPLOAD = 1 << 18  # Decoding a larger one takes most of the time, and threads do that well.


class Service:
    def __init__(self, index: ServedIndex, settings: Settings, processes: bool = False) -> None:
        self.index, self.settings, self.finder = index, settings, Finder(index)
        threads = worker_count(settings.workers)
        self.lanes = self.searches, self.changes, self.views = tuple(
            Lane(name, threads, settings.queue) for name in ("search", "change", "view")
        )
        self._crew: Crew[Service] | None = None
        if processes and index.path and threads > 1:
            twin = partial(_twin, index.path, index.identity, settings)
            self._crew = Crew(twin, min(threads, _MOST_PROCESSES))

    async def search(self, job: Callable[["Service"], Response], upload: bytes = b"") -> Response:
        """Run a search on a thread or, if it is not the only one, in another process."""
        crowded = self.searches.jobs and len(upload) <= _SMALL_UPLOAD
        if crowded and self._crew and self._crew.is_ready():
            with suppress(BrokenPipeError), self.searches.place():
                return await self._crew.run(job)
        return await self.searches.run(partial(job, self))

    def picture(self, body: Body) -> bytes:
        return body.picture(self.settings.max_megapixels)

    def entry(self, key: str) -> Entry:
        """Look a key up in the catalog. No request reaches a file by any other way."""
        return _present(self.index.entry(key), key)

    def signature(self, key: str) -> Signature:
        return _present(self.index.signature_of(key), key)

    def search_key(
        self, key: str, *, limit: int | None, similar: bool, min_score: float
    ) -> list[Match]:
        """Search with a stored picture, and leave that key out."""
        matches = self.index.search_signature(
            self.signature(key), limit=limit and limit + 1, similar=similar, min_score=min_score
        )
        return [match for match in matches if match.key != key][:limit]

    async def close(self) -> None:
        self.finder.close()
        for lane in self.lanes:
            lane.close()
        if self._crew:
            await self._crew.close()


def load_kernels(iqdb: bool) -> None:
    """Search a scratch index, so that no user's request is the one that loads or compiles."""
    picture = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    with ServedIndex() as scratch:
        scratch.add("noise", picture)
        scratch.search(picture)
    if iqdb:
        from haarpoon.server.wavelets import iqdb_signatures

        iqdb_signatures([])


def _twin(folder: Path, identity: object, settings: Settings) -> Service:
    """Make the service again, in a process of the crew."""
    service = Service(ServedIndex(folder, create=False), settings)
    service.index.require_identity(identity)
    load_kernels(settings.iqdb)
    gc.freeze()
    return service


def _present(found: Found | None, key: str) -> Found:
    if found is None:
        raise HTTPException(404, f"no picture has the key '{visible(key[:200])}'")
    return found
