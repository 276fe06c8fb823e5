"""The verdict on two decoded pictures: their depth, colors and transparency, then their origin."""

from collections.abc import Iterator

import numpy as np

from haarpoon.arrays import Array, Bytes
from haarpoon.imaging.pixels import flattened
from haarpoon.matching.pixels import colors
from haarpoon.matching.pixels.outcome import Check, Source
from haarpoon.matching.pixels.subject import Content
from haarpoon.matching.pixels.turns import Turn


def check_stills(a: Content, b: Content, turn: Turn) -> Check:
    """Hold upright a, after `turn`, against upright b."""
    turns = a.upright.then(turn), b.upright
    same_colors = a.gamma == b.gamma and colors.equivalent(a.profile, b.profile)
    if _equal(turns[0].view(a.pixels), turns[1].view(b.pixels)):
        found = _equal_to_8_bits(a, b, turns)
    else:
        found = _remade(a, b, (a.pixels, b.pixels), turns, ordered=turn == Turn())
    if found.verdict != "edited" and not same_colors:
        found = _with_other_colors(found, a, b)
    if found.verdict == "edited" and not same_colors and a.gamma == b.gamma:
        found = _converted(a, b, turns) or found
    if found.verdict == "same" and found.source:
        copy = b if found.source == "a" else a
        if copy.deep or copy.inks:
            kind = "more than 8 bits a sample" if copy.deep else "its own inks"
            return Check("same", None, f"the copy has {kind}, which the check cannot vouch for")
    return found


def _equal(a: Array, b: Array) -> bool:
    """Compare by bands, to stop early. Gray equals RGB with three such channels."""
    if a.shape[:2] != b.shape[:2] or (a.shape[2] == 4) != (b.shape[2] == 4):
        return False
    return all((a[top : top + 32] == b[top : top + 32]).all() for top in range(0, len(a), 32))


def _equal_to_8_bits(a: Content, b: Content, turns: tuple[Turn, Turn]) -> Check:
    rich = [(content.deep, content.inks) for content in (a, b)]
    if not any(rich[0] + rich[1]):
        if a.encoding.lossy != b.encoding.lossy:  # Only decoding gives a lossy file's very pixels.
            return Check("identical", "a" if a.encoding.lossy else "b", "the original of a re-save")
        return Check("identical", "either", "the same pixels")
    if rich[0] != rich[1]:
        source: Source = "a" if rich[0] > rich[1] else "b"
        deeper = a.deep != b.deep
        return Check("same", source, "more bits" if deeper else "the original inks")
    if a.samples is None or b.samples is None:
        return Check("same", None, "they may differ beyond the first 8 bits")
    if np.array_equal(turns[0].view(a.samples), turns[1].view(b.samples)):
        return Check("identical", "either", "the same pixels")
    return Check("edited", None, "they differ in what 8-bit RGB does not show")


def _with_other_colors(found: Check, a: Content, b: Content) -> Check:
    """The numbers match, but the files give them different meanings."""
    if (a.profile or a.gamma) and (b.profile or b.gamma):
        return Check("edited", None, "their color profiles differ")
    holder: Source = "a" if a.profile or a.gamma else "b"
    if found.source == holder:
        return found
    if found.source == "either":
        return Check("same", holder, "the color profile")
    return Check("same", None, "only one has a color profile") if found.source else found


def _converted(a: Content, b: Content, turns: tuple[Turn, Turn]) -> Check | None:
    """Recognize an export that converted the original's colors to sRGB."""
    plain = [colors.equivalent(content.profile, None) for content in (a, b)]
    if plain[0] == plain[1] or {a.pixels.shape[2], b.pixels.shape[2]} != {3} or a.inks or b.inks:
        return None
    wide, name = (b, "b") if plain[0] else (a, "a")
    pixels = colors.converted(wide.pixels, wide.profile, None)
    if pixels is None:
        return None
    found = _remade(a, b, (a.pixels, pixels) if plain[0] else (pixels, b.pixels), turns)
    if found.verdict == "edited":
        return None
    if found.source not in (name, None):
        return Check("same", None, "their color profiles differ")
    return found


def _remade(
    a: Content,
    b: Content,
    pixels: tuple[Bytes, Bytes],
    turns: tuple[Turn, Turn],
    ordered: bool = True,
) -> Check:
    if (pixels[0].shape[2] == 4) != (pixels[1].shape[2] == 4):
        return Check("edited", None, "only one has transparency")
    if pixels[0].shape[2] == 4:
        first, second = turns[0].view(pixels[0]), turns[1].view(pixels[1])
        if first.shape == second.shape:
            return _transparent(a, b, pixels, turns)
    from haarpoon.matching.pixels.claim import Side
    from haarpoon.matching.pixels.origin import relate

    sources: set[Source] = set()
    for layers in zip(_layers(pixels[0], pixels[1]), _layers(pixels[1], pixels[0]), strict=True):
        sides = Side(layers[0], a.encoding, turns[0]), Side(layers[1], b.encoding, turns[1])
        same, source, reason = relate(*sides, ordered)
        if not same:
            return Check("edited", None, reason)
        sources.add(None if source is None else "a" if source is sides[0] else "b")
    if len(sources) > 1:
        return Check("same", None, "it is unclear which came first")
    return Check("same", sources.pop(), reason)


def _transparent(
    a: Content, b: Content, pixels: tuple[Bytes, Bytes], turns: tuple[Turn, Turn]
) -> Check:
    """Judge two pictures of one size that have transparency. Saving leaves the alpha as it is."""
    first, second = turns[0].view(pixels[0]), turns[1].view(pixels[1])
    if not _equal(first[:, :, 3:], second[:, :, 3:]):
        return Check("edited", None, "their transparency differs")
    flat = _over(pixels[0], 0), _over(pixels[1], 0)
    if not _equal(turns[0].view(flat[0]), turns[1].view(flat[1])):
        return _remade(a, b, flat, turns)
    hidden = first[:, :, 3] == 0
    cleared = [hidden.any() and not np.ptp(p[hidden], axis=0).any() for p in (first, second)]
    if cleared[0] == cleared[1]:
        return Check("same", None, "they differ only where they are transparent")
    return Check("same", "b" if cleared[0] else "a", "colors under its transparent parts")


def _layers(pixels: Bytes, other: Bytes) -> Iterator[Bytes]:
    """Yield the opaque pictures that together show all that is visible."""
    if pixels.shape[2] == 4:
        yield from (_over(pixels, ground) for ground in (0, 255))
    else:
        yield np.repeat(pixels, 3, axis=2) if pixels.shape[2] < other.shape[2] else pixels


def _over(pixels: Bytes, ground: int) -> Bytes:
    return np.asarray(flattened(pixels, ground))
