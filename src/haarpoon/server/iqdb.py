"""IQDB's protocol, in Danbooru's dialect and e621's. See docs/iqdb.md."""

import re
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from haarpoon.arrays import Bytes
from haarpoon.errors import InputError
from haarpoon.matching.matcher import COPY_SCORE, Hit
from haarpoon.matching.recipes import Signature
from haarpoon.server.answers import json_answer
from haarpoon.server.dialects import Call, post_id
from haarpoon.server.hashes import hash_of, rows_in
from haarpoon.server.service import MOST_RESULTS, Service
from haarpoon.server.uploads import UPLOAD, Body, body_of
from haarpoon.server.wavelets import iqdb_signatures

RECIPE = "copies"
_LIMIT = 10
_POST_KEY = re.compile(r"post:(0|[1-9][0-9]{0,9})")
# Corners of the maps from haarpoon's scores to IQDB's, set around the clients' thresholds.
_COPIES = (COPY_SCORE, 0.45, 1.0), (75.0, 92.5, 100.0)
_OTHERS = (0.0, 1.0), (0.0, 49.0)


def iqdb_score(hit: Hit) -> float:
    """Put a score on IQDB's scale.

    >>> iqdb_score(Hit(1, 1.0, True, None))
    100.0
    """
    return round(float(np.interp(hit.score, *(_COPIES if hit.is_copy else _OTHERS))), 1)


def routes(service: Service) -> APIRouter:
    router, posts = APIRouter(tags=["IQDB"]), Posts(service)

    @router.post("/query", openapi_extra=UPLOAD)
    async def query_posts(request: Request) -> Response:
        """List the nearest posts to `file`, `channels`, `hash` or `post_id`, up to `limit`."""
        body, query = await body_of(request), request.scope["query_string"]
        return await service.search(partial(_answer, query, body), body.data)

    @router.post("/images/{id}", openapi_extra=UPLOAD)
    async def add_post(request: Request, id: str) -> Response:
        post, body = _in_path(id), await body_of(request)
        return json_answer(await service.changes.run(lambda: posts.add(post, body)))

    @router.get("/images/{id}")
    async def get_post(id: str) -> Response:
        post = _in_path(id)
        rows = await service.searches.run(lambda: posts.signature(post)[RECIPE])
        return json_answer({"post_id": post, "hash": hash_of(rows, hexadecimal=True)})

    @router.delete("/images/{id}")
    async def remove_post(id: str) -> Response:
        post = _in_path(id)
        await service.changes.run(lambda: service.index.remove(_key(post)))
        return json_answer({"post_id": post})

    @router.get("/status")
    def get_status() -> Response:
        return json_answer({"images": len(service.index)})

    return router


class Posts:
    """A site's posts, which the index holds under the keys `post:ID`."""

    def __init__(self, service: Service) -> None:
        self._service, self._index = service, service.index
        if (recipe := self._index.recipe.name) != RECIPE:
            raise InputError(
                f"--iqdb needs the recipe {RECIPE}, and this index has {recipe}: "
                "choose another with --index"
            )

    def signature(self, post: int) -> Signature:
        return self._service.signature(_key(post))

    def add(self, post: int, body: Body) -> dict[str, Any]:
        call = Call.of(b"", body)
        picture = self._picture(call, body)
        self._index.add(_key(post), picture, untrusted=True)
        # Signed again, since another request may have removed the post by now.
        signature, _ = self._index.recipe.sign(picture, partial=False)
        return _described([({"post_id": post}, signature[RECIPE])], call)[0]

    def query(self, call: Call, body: Body) -> list[dict[str, Any]]:
        limit = min(int(call.number("limit", _LIMIT)), MOST_RESULTS)
        least = call.number("min_score", 0)
        if "hash" in call.fields:
            query = {RECIPE: rows_in(str(call.fields["hash"]))}
        elif "post_id" in call.fields:
            query = self.signature(post_id(call.fields["post_id"]))
        else:
            query = self._index.signature(self._picture(call, body), untrusted=True)
        found = (
            ({"post_id": int(post[1]), "score": score}, rows)
            for entry, hit, rows in self._index.ranked(query, limit)
            if (post := _POST_KEY.fullmatch(entry.key)) and (score := iqdb_score(hit)) >= least
        )
        return _described(list(islice(found, limit)), call)

    def _picture(self, call: Call, body: Body) -> bytes | Bytes:
        return call.channels() if call.is_json else self._service.picture(body)


def _answer(query: bytes, body: Body, service: Service) -> Response:
    return json_answer(Posts(service).query(Call.of(query, body), body))


def _in_path(id: str) -> int:
    if not id.isdecimal():
        raise HTTPException(404, "there is no such route: a post's id is a number")
    return post_id(id)


def _key(post: int) -> str:
    return f"post:{post}"


def _described(found: list[tuple[dict[str, Any], Bytes]], call: Call) -> list[dict[str, Any]]:
    answers, pictures = [post for post, _ in found], [rows for _, rows in found]
    for answer, rows in zip(answers, pictures, strict=True):
        # e621's site takes only hex digits as a hash.
        answer["hash"] = hash_of(rows, hexadecimal=call.is_json)
    if not call.is_json:
        for answer, signature in zip(answers, iqdb_signatures(pictures), strict=True):
            answer["signature"] = signature
    return answers
