"""Run the decoders that can crash or hang in worker processes, one for each busy thread.

`multiprocessing` would import the caller's `__main__`, and is barred inside its own daemons.
"""

import atexit
import importlib.util
import json
import math
import os
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np

from haarpoon.errors import MissingDecoderError, PictureError, TooLargeError, cause
from haarpoon.imaging.jxl_header import jxl_size
from haarpoon.imaging.limits import check_pixels, memory_for
from haarpoon.imaging.pixels import Decoded

TIME_LIMIT = 120.0
_JXL_PEAK_BYTES_PER_PIXEL = 32
# As multiples of a RAW file's size, which takes about a byte for each pixel.
_RAW_PEAK_REDUCED, _RAW_PEAK_FULL = 8, 24


class _Worker:
    def __init__(self) -> None:
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "haarpoon.imaging.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the parent
        )
        assert self.process.stdin and self.process.stdout
        self.requests, self.answers = self.process.stdin, self.process.stdout

    def decode(self, data: bytes, format: str, at_least: int | None) -> Decoded | PictureError:
        """Return the worker's answer. Raise EOFError or OSError if it dies instead."""
        request = {"format": format, "at_least": at_least, "bytes": len(data)}
        self.requests.write(json.dumps(request | {"seconds": TIME_LIMIT}).encode() + b"\n")
        self.requests.write(data)
        self.requests.flush()
        line = self.answers.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        answer = json.loads(line)
        if "error" in answer:
            kind, reason = answer["error"]
            return TooLargeError(reason) if kind == "TooLargeError" else PictureError(reason)
        body = self.answers.read(count := math.prod(answer["shape"]))
        if len(body) < count:
            raise EOFError
        width, height = answer["size"]
        return Decoded(np.ndarray(answer["shape"], np.uint8, body), width, height, format)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.close()

    def close(self) -> None:
        self.answers.close()
        with suppress(OSError):
            self.requests.close()


_idle: list[_Worker] = []


def decode_isolated(data: bytes, format: str, at_least: int | None) -> Decoded:
    """Decode RAW or JXL. A crash or a hang costs this one picture and its worker."""
    with memory_for(_peak_bytes(data, format, at_least)):
        worker = _take_worker()
        started = time.monotonic()
        try:
            answer = worker.decode(data, format, int(at_least) if at_least else None)
        except BaseException as error:
            worker.stop()
            if not isinstance(error, EOFError | OSError):
                raise
            late = time.monotonic() - started >= TIME_LIMIT
            fate = f"gave up after {TIME_LIMIT:g} s" if late else "crashed on this file"
            raise PictureError(f"the {format} decoder {fate}") from None
        _idle.append(worker)
    if isinstance(answer, PictureError):
        raise answer
    return answer


def _peak_bytes(data: bytes, format: str, at_least: int | None) -> int:
    if format == "RAW":
        return len(data) * (_RAW_PEAK_REDUCED if at_least else _RAW_PEAK_FULL)
    if importlib.util.find_spec("pillow_jxl") is None:
        raise MissingDecoderError("JPEG XL needs the extra haarpoon[jxl]: install that to read it")
    width, height = jxl_size(data)
    check_pixels(width, height)
    return width * height * _JXL_PEAK_BYTES_PER_PIXEL


def _take_worker() -> _Worker:
    while True:
        try:
            worker = _idle.pop()
        except IndexError:
            break
        if worker.process.poll() is None:
            return worker
        worker.close()
    try:
        return _Worker()
    except OSError as error:
        raise PictureError(f"the decoder's process cannot start: {cause(error)}") from error


@atexit.register
def _stop_idle_workers() -> None:
    while _idle:
        _idle.pop().stop()


def _disown_workers() -> None:
    while _idle:
        worker = _idle.pop()
        worker.close()
        worker.process.poll()  # finds that it is not our child, so that nothing waits for it


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_workers)
