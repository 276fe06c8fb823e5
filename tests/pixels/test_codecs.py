import io
import random

import numpy as np
import pytest
from pictures import encoded, scene
from PIL import Image
from scipy.fft import idctn

from haarpoon.errors import PictureError
from haarpoon.matching.pixels import Subject, check, damage, vp8
from haarpoon.matching.pixels.coefficients import coefficients

PICTURE = scene(1, (123, 77))


def is_damaged(data):
    """Ask both before and after the coefficients have been read, which take different ways."""
    scans = Subject(data).scans
    tested = damage.is_damaged(scans)
    (scans := Subject(data).scans).coefficients()
    assert damage.is_damaged(scans) == tested
    return tested


@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("restarts", [0, 3])
def test_coefficients_give_the_decoders_luma_in_every_coding(subsampling, restarts):
    options = {"quality": 93, "subsampling": subsampling, "restart_marker_blocks": restarts}
    data = encoded(PICTURE, **options)
    image, planes = Image.open(io.BytesIO(data)), coefficients(data)
    image.draft("YCbCr", image.size)
    blocks = (planes[0].swapaxes(1, 2) * image.quantization[0]).reshape(len(planes[0]), -1, 8, 8)
    luma = idctn(blocks, axes=(2, 3), norm="ortho").swapaxes(1, 2).reshape(8 * len(blocks), -1)
    assert np.abs(luma[:77, :123].clip(-128, 127) + 128 - np.asarray(image)[..., 0]).max() < 1
    for coding in "progressive", "optimize":
        others = coefficients(encoded(PICTURE, **options, **{coding: True}))
        assert all(np.array_equal(*pair) for pair in zip(planes, others, strict=True))


@pytest.mark.parametrize("progressive", [False, True])
def test_garbled_files_are_judged_without_harm(progressive):
    data, rng = encoded(PICTURE, progressive=progressive), random.Random(0)
    for _ in range(60):
        garbled = bytearray(data)
        for _ in range(3):
            garbled[rng.randrange(150, len(data))] = rng.randrange(256)
        subject = Subject(bytes(garbled))
        found = check(subject, Subject(data))
        assert found.source != "a"
        try:
            subject.content()
        except PictureError:
            assert found.verdict == "unchecked"


def test_damage():
    data = encoded(scene(1), quality=90)
    middle = len(data) // 2
    assert not is_damaged(data) and not is_damaged(data + b"a video follows")
    assert is_damaged(data[:-2])
    assert is_damaged(data[:middle] + data[middle + 2000 :])
    assert is_damaged(data[:middle] + bytes(2000) + data[middle + 2000 :])
    assert is_damaged(encoded(PICTURE, "PNG")[:-12])


def test_public_jpegs_are_intact(shared_data):
    names = [path for path in (shared_data / "formats/jpeg").glob("*.jpg") if "12" not in path.name]
    assert len(names) > 10
    assert [path.name for path in names if is_damaged(path.read_bytes())] == []


def test_webp_steps_follow_the_quality():
    frames = [vp8.frame_of(encoded(PICTURE, "WEBP", quality=q)) for q in (100, 90, 75, 50)]
    steps = [vp8.coarsest_step(frame) for frame in frames]
    assert steps[0] == 2 and steps == sorted(set(steps))
    assert not vp8.frame_of(encoded(PICTURE, "WEBP", lossless=True))
