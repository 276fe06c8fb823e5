import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cameras import dng
from pictures import encoded, scene
from PIL import Image

from haarpoon.errors import MissingDecoderError, PictureError, TooLargeError
from haarpoon.imaging import isolated
from haarpoon.imaging.decode import decode, open_image
from haarpoon.imaging.jxl_header import jxl_size

PHOTO = scene(5, (480, 320))
OTHER = scene(6, (240, 160))


def shows(decoded, image):
    seen = Image.fromarray(decoded.pixels).convert("L").resize((24, 24))
    return np.corrcoef(np.ravel(seen), np.ravel(image.convert("L").resize((24, 24))))[0, 1] > 0.9


@pytest.mark.parametrize(("orientation", "angle"), [(1, 0), (3, 180), (6, -90), (8, 90)])
def test_raw_is_upright_by_preview_and_by_sensor(orientation, angle):
    # The preview shows another scene, which tells the two ways apart.
    data = dng(PHOTO, OTHER, orientation)
    upright = PHOTO.rotate(angle, expand=True)
    for at_least, expected in (128, OTHER), (161, PHOTO), (None, PHOTO):
        decoded = decode(data, at_least=at_least)
        assert decoded[1:] == (*upright.size, "RAW")
        assert min(decoded.pixels.shape[:2]) >= (at_least or 320)
        assert shows(decoded, expected.rotate(angle, expand=True))
    assert open_image(data).size == upright.size


def test_a_preview_that_is_turned_already_is_not_turned_again():
    turned = OTHER.rotate(-90, expand=True)
    assert shows(decode(dng(PHOTO, turned, 6), at_least=128), turned)


@pytest.mark.parametrize("preview", [None, OTHER.resize((200, 200))])
def test_raw_without_a_faithful_preview_is_developed(preview):
    assert shows(decode(dng(PHOTO, preview), at_least=128), PHOTO)


@pytest.mark.parametrize(
    "data",
    [dng(PHOTO)[:9000], b"\0\0\0\x18ftypcrx " + bytes(500), b"FUJIFILMCCD-RAW " + bytes(500)],
    ids=["truncated", "cr3", "raf"],
)
def test_broken_raw_gives_a_reason(data):
    with pytest.raises(PictureError, match="the RAW"):
        decode(data)


def test_threads_get_their_own_answers():
    files = [dng(scene(seed, (64 + 2 * seed, 48))) for seed in range(6)]
    with ThreadPoolExecutor(2) as pool:
        assert [each.width for each in pool.map(decode, files)] == list(range(64, 76, 2))


def test_a_crash_costs_one_picture():
    data = dng(PHOTO)
    decode(data)
    process = isolated._idle[-1].process
    process.send_signal(signal.SIGSTOP)
    threading.Timer(0.2, process.kill).start()
    with pytest.raises(PictureError, match="crashed"):
        decode(data)
    assert decode(data).width == 480


def test_a_worker_that_died_while_idle_costs_nothing():
    decode(dng(PHOTO))
    process = isolated._idle[-1].process
    process.kill()
    process.wait()
    assert decode(dng(PHOTO)).width == 480


def test_a_slow_decode_is_given_up(monkeypatch):
    data = dng(PHOTO.resize((1500, 1000)))
    with monkeypatch.context() as patch:
        patch.setattr(isolated, "TIME_LIMIT", 0.001)
        with pytest.raises(PictureError, match="gave up"):
            decode(data)
    assert decode(data, at_least=128).width == 1500


def test_the_worker_ignores_main_and_ctrl_c_and_dies_with_its_parent(tmp_path):
    (tmp_path / "a.dng").write_bytes(dng(PHOTO))
    (tmp_path / "script.py").write_text(
        "import os, signal, subprocess, sys\n"
        "from haarpoon.imaging import decode, isolated\n"
        "print('ran', flush=True)\n"
        # The worker inherits the test's pipe, which closes only when the worker ends.
        "start = subprocess.Popen\n"
        "subprocess.Popen = lambda *a, **k: start(*a, **k, pass_fds=[int(sys.argv[1])])\n"
        "data = open('a.dng', 'rb').read()\n"
        "decode.decode(data)\n"
        "worker = isolated._idle[0]\n"
        "worker.process.send_signal(signal.SIGINT)\n"
        "decode.decode(data)\n"
        "print(isolated._idle == [worker], flush=True)\n"
        "os.kill(os.getpid(), signal.SIGKILL)\n"
    )
    reading, writing = os.pipe()
    command = [sys.executable, "script.py", str(writing)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, pass_fds=[writing])
    os.close(writing)
    assert (result.stdout, result.stderr) == (b"ran\nTrue\n", b"")
    with open(reading, "rb") as pipe, ThreadPoolExecutor(1) as pool:
        assert pool.submit(pipe.read).result(timeout=30) == b""


@pytest.mark.parametrize("size", [(64, 48), (31, 700), (600, 600), (9000, 3)])
@pytest.mark.parametrize("container", [False, True])
def test_jxl_and_its_size_header(size, container):
    pytest.importorskip("pillow_jxl")
    image = Image.linear_gradient("L").resize(size)
    data = encoded(image, "JXL", lossless=True, effort=1, use_container=container)
    assert jxl_size(data) == size
    assert np.array_equal(decode(data).pixels[:, :, 0], image)
    with pytest.raises(PictureError, match="JXL"):
        decode(data[: len(data) // 2])


def test_jxl_is_refused_when_huge_untrusted_or_not_installed(monkeypatch):
    pytest.importorskip("pillow_jxl")
    square = b"\xff\x0a" + (3 << 1 | 99_999 << 3 | 1 << 33).to_bytes(10, "little")
    with pytest.raises(TooLargeError, match="100000 x 100000"):
        decode(square)
    with pytest.raises(PictureError, match="not accepted"):
        decode(square, untrusted=True)
    monkeypatch.setitem(sys.modules, "pillow_jxl", None)
    with pytest.raises(MissingDecoderError, match=r"haarpoon\[jxl\]"):
        decode(square)
