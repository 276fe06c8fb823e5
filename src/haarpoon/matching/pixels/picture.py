"""The picture for `compare --picture`: both files side by side, with their differences marked."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from haarpoon.arrays import Array, Bytes, Mask
from haarpoon.imaging.decode import decode
from haarpoon.imaging.pixels import flattened
from haarpoon.matching.matcher import IN_PLACE, Pose, area_of, inverse
from haarpoon.matching.pixels.subject import Subject

PANEL = 900  # the longer side of each half
_CONTAINED = 0.6  # share of b that a fills, under which it is a tile of b
_WORKING_SIDE = 2400  # differences are sought at no more than this
_GAP, _HEADER = 12, 34
_GROUND, _MARK, _OUTLINE = (32, 32, 36), (255, 40, 90), (40, 200, 255)


def differences(a: Subject, b: Subject, pose: Pose | None) -> Image.Image:
    """Draw a, and b laid over a's frame by `pose`. With no pose, b is stretched to fit.

    Raises PictureError if a file cannot be decoded.
    """
    import cv2

    first, second, (one, other) = _visible(a), _visible(b), "AB"
    area = area_of(pose) if pose else 0
    if not area > 1e-6:
        pose = None
    elif pose and area < _CONTAINED:  # The one that shows more goes first, to bear the outline.
        first, second, (one, other), pose = second, first, "BA", inverse(pose)
    matrix = np.reshape(pose or IN_PLACE, (2, 3)).astype(float)
    # Compare at the coarser of the two resolutions: the finer one's detail is no difference.
    density = np.sqrt(abs(np.linalg.det(matrix[:, :2])) * second[..., 0].size / first[..., 0].size)
    scale = min(1, density, _WORKING_SIDE / max(first.shape))
    left, second = _scaled(first, scale), _scaled(second, min(1, scale / density))
    warp = _in_pixels(matrix, left.shape, second.shape)
    if pose is not None:
        warp = _tightened(left, second, warp)
    size, back = (left.shape[1], left.shape[0]), cv2.WARP_INVERSE_MAP
    right = cv2.warpAffine(
        second, warp, size, flags=cv2.INTER_CUBIC | back, borderMode=cv2.BORDER_REPLICATE
    )
    shown = cv2.warpAffine(np.ones_like(second[..., 0]), warp, size, flags=back) > 0
    changed = _changed(left, np.asarray(right, np.uint8), shown)
    right[~shown] = _GROUND

    zoom = min(PANEL / max(first.shape), max(1, PANEL / 2 / max(first.shape)))
    panels = [_scaled(first, zoom)]
    height, width = panels[0].shape[:2]
    panels.append(np.array(Image.fromarray(right).resize((width, height))))
    marks, part = (
        cv2.resize(mask.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
        for mask in (changed, shown)
    )
    around = cv2.dilate(
        (marks > 0).view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (17, 17))
    )
    rings = cv2.findContours(around, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cropped = shown.mean() < 0.985
    if cropped:
        inside = (part > 0.5).view(np.uint8)
        edge = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(panels[0], edge, -1, _OUTLINE, 2, cv2.LINE_AA)
    for panel in panels:
        cv2.drawContours(panel, rings, -1, (255, 255, 255), 4, cv2.LINE_AA)
        cv2.drawContours(panel, rings, -1, _MARK, 2, cv2.LINE_AA)
    return _sheet(
        panels,
        f"{one}; blue: the part that {other} shows" if cropped else one,
        f"{other}; red: where they differ" if rings else f"{other}; no difference stands out",
    )


def _visible(subject: Subject) -> Bytes:
    """Return upright RGB pixels, over gray so that both black and white marks show."""
    flat = flattened(decode(subject.data, at_least=_WORKING_SIDE).pixels, 160)
    return _scaled(np.asarray(flat), min(1, 2 * _WORKING_SIDE / max(flat.size)))


def _scaled(pixels: Bytes, scale: float) -> Bytes:
    height, width = (max(round(side * scale), 1) for side in pixels.shape[:2])
    return np.array(Image.fromarray(pixels).resize((width, height), Image.Resampling.LANCZOS))


def _in_pixels(matrix: Array, a: tuple[int, ...], b: tuple[int, ...]) -> Array:
    """Turn a pose in fractions into one between pixel centers."""
    to_fractions = np.array([[1 / a[1], 0, 0.5 / a[1]], [0, 1 / a[0], 0.5 / a[0]], [0, 0, 1]])
    return np.asarray(np.diag([b[1], b[0]]) @ matrix @ to_fractions - [[0, 0, 0.5]] * 2)


def _tightened(a: Bytes, b: Bytes, warp: Array) -> Array:
    """Improve a pose from signatures, which is right to a percent or so, to a part of a pixel."""
    import cv2

    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-5)
    for side in (128, 640):
        scale = min(1, side / max(a.shape))
        grays = [cv2.cvtColor(_scaled(p, scale), cv2.COLOR_RGB2GRAY) for p in (a, b)]
        into_a, into_b = (
            np.vstack([_in_pixels(np.eye(2, 3), small.shape, full.shape), [0, 0, 1]])
            for small, full in zip(grays, (a, b), strict=True)
        )
        start = np.linalg.inv(into_b) @ np.vstack([warp, [0, 0, 1]]) @ into_a
        try:
            _, found = cv2.findTransformECC(
                grays[0], grays[1], start[:2].astype(np.float32), cv2.MOTION_AFFINE, stop
            )
        except cv2.error:  # Plain or unlike pictures do not converge.
            break
        corners = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [0, 0, 0, 0]]) * side + [[0], [0], [1]]
        if 0.3 < np.abs((found - start[:2]) @ corners).max() < 0.1 * side:
            warp = (into_b @ np.vstack([found, [0, 0, 1]]) @ np.linalg.inv(into_a))[:2]
    return warp


def _changed(a: Bytes, b: Bytes, shown: Mask) -> Mask:
    """Mark what stands out from the noise of compression."""
    import cv2

    gap = cv2.GaussianBlur(cv2.subtract(a, b, dtype=cv2.CV_32F), (0, 0), 1.0)
    luma = gap @ np.array([0.299, 0.587, 0.114], np.float32)
    # Codecs smear color more than brightness.
    color = np.abs(cv2.GaussianBlur(gap - luma[..., None], (0, 0), 2.0)).max(axis=2)
    strength = np.maximum(np.abs(luma), color / 2)
    inner = cv2.erode(shown.astype(np.uint8), np.ones((7, 7), np.uint8)) > 0
    noise = np.percentile(strength[inner], 90) if inner.any() else 0
    return np.asarray(inner & (strength > np.clip(4 * noise, 6, 16)))


def _sheet(panels: list[Bytes], *captions: str) -> Image.Image:
    height, width = panels[0].shape[0], max(panels[0].shape[1], 240)
    sheet = Image.new("RGB", (2 * width + 3 * _GAP, height + _HEADER + _GAP), _GROUND)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    for index, (panel, caption) in enumerate(zip(panels, captions, strict=True)):
        left = _GAP + index * (width + _GAP)
        sheet.paste(Image.fromarray(panel), (left, _HEADER))
        draw.text((left, 8), caption, "white", font)
    return sheet


def panels_of(sheet: Image.Image) -> Image.Image:
    """Cut the captions and margins off a drawing, so that a page can flip between its halves."""
    width, height = (sheet.width - 3 * _GAP) // 2, sheet.height - _HEADER - _GAP
    halves = Image.new("RGB", (2 * width, height))
    for half in range(2):
        left = _GAP + half * (width + _GAP)
        halves.paste(sheet.crop((left, _HEADER, left + width, _HEADER + height)), (half * width, 0))
    return halves
