"""Routes that search the index and change it."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from haarpoon.entries import Entry
from haarpoon.report.records import record
from haarpoon.results import Match
from haarpoon.server.answers import json_answer
from haarpoon.server.keys import Key
from haarpoon.server.service import Limit, Service
from haarpoon.server.uploads import UPLOAD, Body, body_of

Score = Annotated[float, Query(ge=0, le=1)]


@dataclass(frozen=True, slots=True)
class Found:
    """`query` is the key that was searched with, or null for an upload."""

    query: str | None
    matches: list[Match]


@dataclass(frozen=True, slots=True)
class Picture:
    """`kind` is file, added, member or object. `modified` is in seconds since 1970."""

    key: str
    kind: str
    digest: str
    width: int
    height: int
    bytes: int
    modified: float


@dataclass(frozen=True, slots=True)
class Removal:
    key: str
    removed: bool


def routes(service: Service) -> APIRouter:
    router, index = APIRouter(prefix="/api"), service.index

    @router.post("/search", response_model=Found, openapi_extra=UPLOAD)
    async def search_by_upload(
        request: Request, limit: Limit = None, similar: bool = False, min_score: Score = 0
    ) -> Response:
        """List the copies of a picture, best first. `similar` fills up with look-alikes."""
        body = await body_of(request)
        job = partial(_by_upload, body, limit=limit, similar=similar, min_score=min_score)
        return await service.search(job, body.data)

    @router.get("/search", response_model=Found)
    async def search_by_key(
        key: Key, limit: Limit = None, similar: bool = False, min_score: Score = 0
    ) -> Response:
        """Search with a picture of the index, which is itself left out."""
        job = partial(_by_key, key, limit=limit, similar=similar, min_score=min_score)
        return await service.search(job)

    @router.put("/pictures", response_model=Picture, openapi_extra=UPLOAD)
    async def add_picture(request: Request, key: Key) -> Response:
        """Add a picture, or replace the one under this key. It is on disk when the answer comes."""
        body = await body_of(request)
        return _described(
            await service.changes.run(lambda: index.add(key, service.picture(body), untrusted=True))
        )

    @router.get("/pictures", response_model=Picture)
    async def get_picture(key: Key) -> Response:
        return _described(await service.searches.run(lambda: service.entry(key)))

    @router.delete("/pictures", response_model=Removal)
    async def remove_picture(key: Key) -> Response:
        """Forget a picture. No file is touched."""
        removed = await service.changes.run(lambda: index.remove(service.entry(key).key))
        return json_answer(record(Removal(key, removed)))

    return router


def _by_upload(body: Body, service: Service, **options: Any) -> Response:
    matches = service.index.search(service.picture(body), untrusted=True, **options)
    return json_answer(record(Found(None, matches)))


def _by_key(key: str, service: Service, **options: Any) -> Response:
    return json_answer(record(Found(key, service.search_key(key, **options))))


def _described(entry: Entry) -> Response:
    key, kind, digest, width, height, size, modified = entry
    picture = Picture(key, kind.name.lower(), digest.hex(), width, height, size, modified / 1e9)
    return json_answer(record(picture))
