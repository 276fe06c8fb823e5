"""Self-contained HTML pages of duplicate groups and of search results."""

import os
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from haarpoon.errors import InputError, cause
from haarpoon.places import PathLike
from haarpoon.report.cards import Library, card_maker
from haarpoon.report.markup import savings, template
from haarpoon.report.target import check_target
from haarpoon.report.text import visible
from haarpoon.results import Group, Match
from haarpoon.workers import ordered_map

Search = tuple[str, bytes | None, list[Match]]  # the query's name, its file, and what was found

PAGE_SECTIONS = 50


def write_groups(
    path: PathLike,
    groups: Sequence[Group],
    library: Library,
    *,
    workers: int | None = None,
) -> None:
    """Write the groups side by side, the largest savings first."""
    groups = largest_savings_first(groups)
    keys = keys_in(groups)
    cards = ordered_map(card_maker(library, len(keys)), keys, workers)
    _write(
        path,
        "groups.html",
        sections=((group, list(islice(cards, 1 + len(group.copies)))) for group in groups),
        count=len(groups),
        copies=len(keys) - len(groups),
        freed=sum(map(savings, groups)),
    )


def write_matches(
    path: PathLike,
    searches: Sequence[Search],
    library: Library,
    *,
    workers: int | None = None,
) -> None:
    """Write each query beside its matches."""
    pictures: list[str | tuple[str, bytes | None]] = []
    for name, data, matches in searches:
        pictures += [(name, data), *(match.key for match in matches)]
    cards = ordered_map(card_maker(library, len(pictures)), pictures, workers)
    _write(
        path,
        "matches.html",
        sections=((matches, list(islice(cards, 1 + len(matches)))) for *_, matches in searches),
        count=len(searches),
        copies=sum(match.is_copy for *_, matches in searches for match in matches),
    )


def keys_in(groups: Iterable[Group]) -> list[str]:
    return [key for group in groups for key in (group.keep, *(copy.key for copy in group.copies))]


def largest_savings_first(groups: Iterable[Group]) -> list[Group]:
    return sorted(groups, key=lambda g: (-savings(g), -sum(copy.bytes for copy in g.copies)))


def _write(path: PathLike, name: str, **context: Any) -> None:
    parts = template(name).generate(context, page_sections=PAGE_SECTIONS)
    try:
        check_target(path)
        with open(path, "w", encoding="utf-8") as file:
            file.writelines(parts)
    except OSError as error:
        raise InputError(
            f"cannot write {visible(os.fspath(path))} ({cause(error)}): choose another place"
        ) from error
