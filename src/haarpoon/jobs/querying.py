"""Searches for every picture at some paths: files, folders, archives and prefixes."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from haarpoon.cluster.connection import absent, require_gone
from haarpoon.entries import FEATURES
from haarpoon.errors import NotAPictureError, PictureError
from haarpoon.imaging.formats import named_like_a_picture
from haarpoon.imaging.inputs import resolve
from haarpoon.indexing.contents import shares
from haarpoon.indexing.queries import Packed, Query, queries_at, unpacked
from haarpoon.indexing.work import Spread, Work
from haarpoon.jobs.searching import Searcher
from haarpoon.matching.matcher import Hit
from haarpoon.matching.recipes import Recipe, Shelves
from haarpoon.places import PathLike
from haarpoon.results import Match, Skipped
from haarpoon.workers import batched, ordered_map

_TASK_QUERIES = 256


class Answer(NamedTuple):
    query: str
    matches: list[Match] | PictureError
    named: bool  # by the user, and not just met in a folder or an archive
    data: bytes | None = None  # the query's file, if it was asked for


class _Found(NamedTuple):
    answer: Answer  # with no matches yet, unless they are an error
    order: int
    hits: Sequence[Hit] = ()
    digest: bytes | None = None


def answers(
    paths: Iterable[PathLike | tuple[str, bytes]],
    searcher: Searcher,
    spread: Spread,
    open_archives: bool,
    with_data: bool,
    on_skip: Callable[[Skipped], None],
) -> Iterator[Answer]:
    """Yield an answer for each picture, in order. What is plainly no picture is passed over."""
    listed = [each for path in paths for each in queries_at(path, open_archives, on_skip)]
    total = len(listed) if all(isinstance(each, Query) for each in listed) else None
    nearest = searcher.nearest
    with spread:
        if spread.work.cluster:
            results = _found_afar(listed, searcher.recipe, nearest, with_data, spread)
        else:
            find = functools.partial(_find, searcher.recipe, nearest, with_data, spread.shelves[0])
            queries = (query for each in listed for query in unpacked(each))
            results = ordered_map(find, queries, spread.work.workers)
        for done, (answer, _, hits, digest) in enumerate(results):
            spread.work.progress("Searching", done, total)
            if not isinstance(answer.matches, PictureError):
                yield answer._replace(matches=searcher.matches(list(hits), digest))
            elif (
                answer.named
                or named_like_a_picture(answer.query)
                or not isinstance(answer.matches, NotAPictureError)
            ):
                yield answer


def _find(recipe: Recipe, nearest: int, with_data: bool, shelves: Shelves, query: Query) -> _Found:
    try:
        data = query.read()
        signature, _ = recipe.sign(data, partial=bool(shelves.get(FEATURES)))
    except PictureError as error:
        return _Found(Answer(query.name, error, query.named), query.order)
    answer = Answer(query.name, [], query.named, data if with_data else None)
    digest = None if recipe.judges_copies else resolve(data)[1]
    return _Found(answer, query.order, recipe.search(signature, shelves, nearest), digest)


def _found_afar(
    listed: list[Query | Packed], recipe: Recipe, nearest: int, with_data: bool, spread: Spread
) -> Iterator[_Found]:
    tasks = list(_tasks(listed, spread.work))
    search = functools.partial(_find_all, recipe.settings(), nearest, with_data)
    gathered: dict[int, _Found] = {}  # by order, as each share of a broken archive tells of it
    for (first, *_), (found, unseen) in zip(tasks, spread.map(search, tasks), strict=True):
        require_gone(unseen)
        if isinstance(first, Query):
            yield from found
            continue
        gathered |= {each.order: each for each in found}
        if first.share.number + 1 == first.share.of:
            yield from map(gathered.pop, sorted(gathered))


def _tasks(listed: list[Query | Packed], work: Work) -> Iterator[list[Query | Packed]]:
    total = sum(each.size for each in listed if isinstance(each, Packed))
    size, slots = work.task_size(len(listed), _TASK_QUERIES), work.slots()
    for kind, run in itertools.groupby(listed, type):
        for task in batched(run, size if kind is Query else 1):
            if isinstance(first := task[0], Packed):
                for share in shares(first.size, total, slots):
                    yield [first._replace(share=share)]
            else:
                yield task


def _find_all(
    settings: dict[str, Any],
    nearest: int,
    with_data: bool,
    scopes: Sequence[Shelves],
    task: list[Query | Packed],
) -> tuple[list[_Found], list[bytes]]:
    find = functools.partial(_find, Recipe(**settings), nearest, with_data, scopes[0])
    found = [find(query) for each in task for query in unpacked(each)]
    failed = {each.answer.query for each in found if isinstance(each.answer.matches, PictureError)}
    return found, absent(each.location for each in task if each.name in failed)
