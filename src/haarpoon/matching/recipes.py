"""Recipes by name, and the matchers that they stand for. Those are loaded on first use."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from haarpoon.entries import FEATURES
from haarpoon.errors import InputError, TooLargeError

if TYPE_CHECKING:
    from haarpoon.arrays import Bytes
    from haarpoon.imaging.inputs import Content
    from haarpoon.imaging.pixels import Decoded
    from haarpoon.matching.matcher import Hit, Matcher
    from haarpoon.matching.partial import PartialMatcher
    from haarpoon.postings.shelf import Postings, Shelf, Track

RecipeName = Literal["copies", "similar", "paper"]
Signature: TypeAlias = "dict[str, Bytes]"  # a picture's rows, by track
Shelves: TypeAlias = "Mapping[str, list[Shelf]]"


class _ViewTrack:
    """The track of `copies`. Its rows can be read without loading a kernel."""

    def __init__(self) -> None:
        from haarpoon.signature.layout import VIEW

        self.name, self.row_bytes = "copies", VIEW.itemsize

    def postings(self, rows: Bytes, oldest: Postings | None) -> Postings:
        return Recipe().main.postings(rows, oldest)


class Recipe:
    """How pictures are signed and matched: the recipe's own track, and local features."""

    def __init__(self, name: str = "copies", **parameters: Any) -> None:
        if name not in get_args(RecipeName):
            raise InputError(f"there is no recipe {name!r}: choose copies, similar or paper")
        if parameters and name != "paper":
            raise InputError(f"{', '.join(parameters)} can be set only for the recipe paper")
        self.name, self._parameters = name, parameters

    def settings(self) -> dict[str, Any]:
        """Return what an index stores of it. Defaults are spelled out, as they may change."""
        names = ("theta", "coefficients", "bits") if self.name == "paper" else ()
        return {"name": self.name} | {name: getattr(self.main, name) for name in names}

    @property
    def judges_copies(self) -> bool:
        return self.name == "copies"

    def require_copies(self, what_needs: str) -> None:
        if not self.judges_copies:
            raise InputError(
                f"{what_needs} the recipe copies, and this index has {self.name}: "
                "make another index, or give 'haarpoon dupes' a path"
            )

    def require(self, asked: Mapping[str, Any]) -> None:
        """Refuse settings that differ from those that the index was made with."""
        own = {"name": self.name} | self._parameters
        for name, value in asked.items():
            if own.get(name) != value:
                word = "recipe" if name == "name" else name
                raise InputError(
                    f"this index was made with {word} {own.get(name) or 'unset'}, not {value}: "
                    "leave that out, or make another index"
                )

    def check_signature(self, signature: Signature) -> None:
        """Kernels trust their arrays, so check one that comes from outside."""
        for track in {self.name, *signature}:
            rows, width = signature.get(track), self.track(track).row_bytes
            if rows is None or rows.dtype != "u1" or rows.shape[1:] != (width,) or not len(rows):
                raise InputError(f"the signature is not one of the recipe {self.name}")

    @cached_property
    def main(self) -> Matcher:
        if self.judges_copies:
            from haarpoon.matching.copies.matcher import CopiesMatcher

            return CopiesMatcher()
        from haarpoon.matching.ranking import PaperMatcher, SimilarMatcher

        return PaperMatcher(**self._parameters) if self.name == "paper" else SimilarMatcher()

    @cached_property
    def features(self) -> PartialMatcher:
        from haarpoon.matching.partial import PartialMatcher

        return PartialMatcher()

    def track(self, name: str) -> Track:
        if name == FEATURES:
            return self.features
        return _ViewTrack() if self.judges_copies else self.main

    def sign(
        self, content: Content, *, partial: bool, untrusted: bool = False
    ) -> tuple[Signature, Decoded]:
        from haarpoon.imaging.decode import decode
        from haarpoon.signature.layout import is_flat

        side = self.main.decode_side
        decoded = decode(content, at_least=side, rough=self.judges_copies, untrusted=untrusted)
        signature = {self.name: self.main.sign(decoded.pixels)}
        reduced = decoded.pixels.shape[:2] != (decoded.height, decoded.width)
        if reduced and self.judges_copies and is_flat(signature[self.name]):
            # Only equal pixels match a flat picture, and each format is reduced in its own way.
            with suppress(TooLargeError):
                signature[self.name] = self.main.sign(decode(content, untrusted=untrusted).pixels)
        if partial:
            # Decoded again, so that a picture's main rows are the same with features or without.
            side, larger = self.features.decode_side, decoded
            if reduced:
                larger = decode(content, at_least=side, untrusted=untrusted)
            signature[FEATURES] = self.features.sign(larger.pixels)
        return signature, decoded

    def search(self, query: Signature, shelves: Shelves, nearest: int = 0) -> list[Hit]:
        """Find all copies, and other pictures up to `nearest` hits."""
        hits = self.main.search(query[self.name], shelves.get(self.name, []), nearest)
        if FEATURES in query and shelves.get(FEATURES):
            from haarpoon.matching.matcher import best_of_each

            known = {hit.picture for hit in hits if hit.is_copy}
            more = self.features.search(query[FEATURES], shelves[FEATURES], 0, known=known)
            hits = best_of_each(hits + more)[: max(nearest, len(known) + len(more))]
        return hits

    def compare(self, stored: Signature, query: Signature) -> Hit | None:
        """Match two signatures of the recipe copies."""
        from haarpoon.matching.copies.matcher import CopiesMatcher

        hit = CopiesMatcher().compare(stored[self.name], query[self.name])
        if hit is None and FEATURES in stored and FEATURES in query:
            return self.features.compare(stored[FEATURES], query[FEATURES])
        return hit
