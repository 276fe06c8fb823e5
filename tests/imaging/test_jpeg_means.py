"""The quick way to an eighth-size JPEG, against libjpeg."""

import io
import random

import numpy as np
import pytest
from pictures import encoded, scene
from PIL import Image, ImageFile

from haarpoon.errors import PictureError
from haarpoon.imaging.decode import decode
from haarpoon.imaging.jpeg import read_header
from haarpoon.imaging.jpeg_means import block_means


@pytest.fixture(autouse=True)
def room_for_noise(monkeypatch):
    monkeypatch.setattr(ImageFile, "MAXBLOCK", 1 << 20)


def random_jpeg(seed, mode, **options):
    """Noise at a high quality fills blocks to their ends, and makes long codes and 0xFF bytes."""
    rng = random.Random(seed)
    picture = scene(seed, (rng.randint(40, 300), rng.randint(40, 300))).convert(mode)
    levels = np.asarray(picture)
    noise = np.random.default_rng(seed).normal(0, rng.choice([0, 3, 90]), levels.shape)
    return encoded(
        Image.fromarray((levels + noise).clip(0, 255).astype(np.uint8)),
        quality=rng.choice([5, 50, 90, 100]),
        optimize=rng.random() < 0.5,
        restart_marker_blocks=rng.choice([0, 0, 1, 7]),
        **options,
    )


def libjpegs(data, mode):
    image = Image.open(io.BytesIO(data))
    image.draft(mode, (1, 1))
    return np.asarray(image, int)


def quick(data):
    return block_means(data, read_header(data))


def test_gray_levels_equal_libjpegs():
    for seed in range(150):
        data = random_jpeg(seed, "L", subsampling=seed % 3)
        assert np.array_equal(quick(data), libjpegs(data, "L")), seed


@pytest.mark.parametrize("subsampling", [0, 1])
def test_colors_equal_libjpegs_but_for_rounding(subsampling):
    for seed in range(60):
        data = random_jpeg(seed, "RGB", subsampling=subsampling)
        assert np.abs(quick(data) - libjpegs(data, "RGB")).max() <= 1, seed


def test_subsampled_chroma_is_the_mean_of_libjpegs():
    for seed in range(30):
        data = encoded(scene(seed, (320, 240)).point(lambda level: 64 + level // 2), quality=90)
        gap = quick(data) - libjpegs(data, "RGB")
        assert np.abs(gap @ [0.299, 0.587, 0.114]).max() < 1
        assert np.abs(gap.reshape(15, 2, 20, 2, 3).mean(axis=(1, 3))).max() < 2.5


@pytest.mark.parametrize(
    ("mode", "options"), [("CMYK", {}), ("RGB", {"keep_rgb": True}), ("RGB", {"progressive": True})]
)
def test_other_kinds_are_left_to_libjpeg(mode, options):
    data = encoded(scene(1).convert(mode), **options)
    rough = decode(data, at_least=16, rough=True)
    assert np.array_equal(rough.pixels, decode(data, at_least=16).pixels)


@pytest.mark.parametrize(("segments", "tables"), [(1, 3000), (200, 1)])
def test_a_flood_of_tables_is_left_to_libjpeg(segments, tables):
    fields = b"".join(b"\3\1" + bytes(15) + bytes([number % 200]) for number in range(tables))
    plain = encoded(scene(1).convert("L"))
    data = plain[:2] + segments * (b"\xff\xc4" + (len(fields) + 2).to_bytes(2) + fields) + plain[2:]
    assert quick(data) is None
    assert outcome(data, rough=True) == outcome(plain)


def outcome(data, **options):
    try:
        return decode(data, at_least=4, **options).pixels.tobytes()
    except PictureError as error:
        return str(error)


def test_damaged_files_give_libjpegs_pixels_or_its_refusal():
    files = [random_jpeg(seed, "L") for seed in range(20)]
    for seed in range(2000):
        rng, data = random.Random(seed), bytearray(files[seed % 20])
        at = rng.randrange(2, rng.choice([min(400, len(data)), len(data)]))
        data[at : at + rng.choice([0, 1, 1, 1, 50])] = rng.choice([rng.randbytes(1), b"\xff", b""])
        assert outcome(bytes(data), rough=True) == outcome(bytes(data)), seed


def test_public_files_keep_their_look(shared_data):
    taken = 0
    for path in sorted((shared_data / "formats").rglob("*.jp*g")):
        data = path.read_bytes()
        rough, plain = outcome(data, rough=True), outcome(data)
        if rough != plain:
            taken += 1
            gap = np.frombuffer(rough, np.uint8).astype(int) - np.frombuffer(plain, np.uint8)
            assert np.abs(gap).mean() < 8, path
    assert taken
