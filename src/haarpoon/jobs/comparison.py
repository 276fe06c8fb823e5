"""The verdict on two pictures, with no index."""

import io
import os
from contextlib import suppress

from PIL import Image

from haarpoon.arrays import Bytes
from haarpoon.entries import FEATURES
from haarpoon.errors import InputError, PictureError, cause
from haarpoon.imaging.decode import decode
from haarpoon.imaging.inputs import Picture, content_of
from haarpoon.imaging.pixels import image_of
from haarpoon.indexing.queries import query_at
from haarpoon.matching import pixels
from haarpoon.matching.copies.matcher import CopiesMatcher
from haarpoon.matching.matcher import IN_PLACE, Hit, region_of, rounded, transform_of
from haarpoon.matching.recipes import Recipe, Signature
from haarpoon.places import PathLike, absolute
from haarpoon.postings.shelf import Shelf
from haarpoon.results import Comparison


def compare(a: Picture, b: Picture, *, picture: "PathLike | None" = None) -> Comparison:
    """Judge whether two pictures are copies. `picture` names a file to draw them in."""
    recipe = Recipe()
    first, second = _Side(recipe, a, "a"), _Side(recipe, b, "b")
    names = first.name, second.name
    if first.data == second.data:
        hit: Hit | None = Hit(0, 1.0, True, IN_PLACE)
    else:
        hit = recipe.compare(first.signature, second.signature)
        hit = hit or recipe.compare(first.with_features(), second.with_features())
    subjects = pixels.Subject(first.data), pixels.Subject(second.data)
    if picture is not None:
        _save(pixels.differences(*subjects, hit and hit.pose), absolute(picture), names)
    if hit is None or hit.pose is None:
        nearest = recipe.main.search(second.signature[recipe.name], [first.shelf()], 1)
        return Comparison(*names, rounded(nearest[0]).score, "different", None, None)
    transform = transform_of(hit.pose, first.aspect)
    verdict, _, reason = pixels.check(*subjects, transform)
    if verdict == "different":
        return Comparison(*names, rounded(hit).score, verdict, None, None)
    why = reason if verdict == "unchecked" else None
    return Comparison(*names, rounded(hit).score, verdict, transform, region_of(hit.pose), why)


class _Side:
    def __init__(self, recipe: Recipe, picture: Picture, label: str) -> None:
        query = query_at(picture) if isinstance(picture, str | os.PathLike) else None
        self._recipe, self.name = recipe, query.name if query else label
        try:
            content = query.read() if query else content_of(picture)
            self.data = content if isinstance(content, bytes) else _as_file(decode(content).pixels)
            self.signature, decoded = recipe.sign(self.data, partial=False)
        except PictureError as error:
            raise type(error)(f"{self.name}: {error}") from error
        self.aspect = decoded.width / decoded.height

    def with_features(self) -> Signature:
        features = self._recipe.features
        larger = decode(self.data, at_least=features.decode_side)
        return self.signature | {FEATURES: features.sign(larger.pixels)}

    def shelf(self) -> Shelf:
        return CopiesMatcher().shelf_of(self.signature[self._recipe.name])


def _as_file(pixels: Bytes) -> bytes:
    buffer = io.BytesIO()
    image_of(pixels).save(buffer, "PNG", compress_level=0)
    return buffer.getvalue()


def _save(drawing: Image.Image, path: str, inputs: tuple[str, str]) -> None:
    for name in inputs:
        # By identity: a hard link, or a drive that ignores case, gives a file other real paths.
        with suppress(OSError):
            if os.path.samefile(path, name):
                raise InputError(f"{path} is one of the two pictures: name a new file to draw in")
    try:
        drawing.save(path, None if os.path.splitext(path)[1] else "PNG")
    except KeyError as error:  # a format that Pillow only reads
        raise InputError(f"cannot write {path} in that format: give it the suffix .png") from error
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {path} ({cause(error)}): name another file") from error
