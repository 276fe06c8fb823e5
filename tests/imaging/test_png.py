"""The short way through a plain PNG gives what Pillow's plugin gives."""

import io

import numpy as np
import pytest
from mutations import mutated
from pictures import encoded, scene
from PIL import Image

from haarpoon.errors import PictureError
from haarpoon.imaging import plugins
from haarpoon.imaging.decode import decode
from haarpoon.imaging.png import decode_plain_png


def outcome(data):
    try:
        pixels, *facts = decode(data, at_least=8)
    except PictureError as error:
        return str(error)
    return pixels.shape, pixels.tobytes(), facts


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_sound_and_damaged_files_come_out_as_from_the_plugin(mode, monkeypatch):
    noise = np.random.default_rng(0).bytes(41 * 33 * len(mode))
    data = encoded(Image.frombytes(mode, (41, 33), noise), "PNG", dpi=(72, 72))
    assert (
        decode_plain_png(data, None).pixels.tobytes()
        == Image.open(io.BytesIO(data)).convert("RGBA" if mode == "LA" else mode).tobytes()
    )
    files = [data, *(mutated(data, seed) for seed in range(400))]
    short_way = list(map(outcome, files))
    monkeypatch.setattr(plugins, "decode_plain_png", lambda *_: None)
    assert short_way == list(map(outcome, files))


def test_chunks_that_change_the_pixels_are_left_to_the_plugin():
    picture, turned = scene(0, (40, 30)), Image.Exif()
    turned[274] = 6
    for options in {"exif": turned}, {"transparency": (0, 0, 0)}:
        assert decode_plain_png(encoded(picture, "PNG", **options), None) is None
    assert decode_plain_png(encoded(picture.convert("P"), "PNG"), None) is None
