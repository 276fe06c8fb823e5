"""Listen, serve, and stop cleanly on a signal."""

import gc
import os
import signal
import socket
import threading
from collections.abc import Callable
from types import FrameType

import uvicorn

from haarpoon.errors import InputError, cause
from haarpoon.report.text import visible
from haarpoon.server.app import create_app
from haarpoon.server.served import ServedIndex
from haarpoon.server.service import load_kernels
from haarpoon.server.settings import IQDB_PORT, PORT, Settings

_IDLE = 75  # seconds; longer than proxies and pooling clients keep a connection
_GRACE = 10  # seconds that requests get to finish at shutdown


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """uvicorn would log a traceback for each request that a second Ctrl-C cuts short."""
        if self.should_exit and sig == signal.SIGINT:
            os._exit(128 + sig)  # Every answered change is on disk.
        super().handle_exit(sig, frame)


def run(index: ServedIndex, settings: Settings, announce: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM. `announce` gets the URL once connections are taken."""
    config = uvicorn.Config(
        create_app(index, settings, processes=True),
        log_level="warning",
        access_log=False,
        http="h11",  # the other parser sets no limit on headers
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE,
        timeout_graceful_shutdown=_GRACE,
    )
    server = _Server(config)
    if threading.current_thread() is threading.main_thread():
        # uvicorn raises the signal again when it has stopped, which would skip closing the index.
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    with _listener(settings) as listener:
        host, port = listener.getsockname()[:2]
        announce(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
        gc.freeze()  # so that no collection stalls a request to look through the imports
        threading.Thread(target=load_kernels, args=[settings.iqdb]).start()
        server.run([listener])


def _listener(settings: Settings) -> socket.socket:
    port = (IQDB_PORT if settings.iqdb else PORT) if settings.port is None else settings.port
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        why = cause(error).partition(" (")[0]
        raise InputError(
            f"cannot listen on {visible(settings.host)}, port {port} ({why}): "
            "choose another --host or --port"
        ) from error
    # asyncio turns off Nagle's delay only on sockets that name their protocol.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, listener.detach())
