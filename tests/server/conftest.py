import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import httpx2
import pytest
import uvicorn
from browsing import browser, page  # noqa: F401

from haarpoon.server.app import create_app
from haarpoon.server.served import ServedIndex
from haarpoon.server.settings import Settings


@pytest.fixture
def index(tmp_path):
    with ServedIndex(tmp_path / "index") as index:
        yield index


@contextmanager
def _serving(app):
    config = uvicorn.Config(app, host="127.0.0.1", port=0, log_level="error", ws="none")
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        while not server.started:
            assert thread.is_alive()
            time.sleep(0.005)
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


def _client(url):
    return httpx2.Client(base_url=url, trust_env=False, timeout=120, verify=False)


@pytest.fixture
def serve(index):
    """Serve `index` and return a client. It listens on 127.0.0.1, whatever the settings say."""
    with ExitStack() as stack:

        def serve(**settings):
            url = stack.enter_context(_serving(create_app(index, Settings(**settings))))
            return stack.enter_context(_client(url))

        yield serve


@pytest.fixture
def client(serve):
    return serve()


@pytest.fixture
def launch():
    """Start `haarpoon serve` on the default index, and return its process and a client."""
    with ExitStack() as stack:

        def launch(*options):
            command = [sys.executable, "-m", "haarpoon", "serve", "--port", "0", *options]
            process = stack.enter_context(
                subprocess.Popen(
                    command,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    text=True,
                    start_new_session=True,
                )
            )
            stack.callback(process.kill)
            announcement = process.stdout.readline()
            assert "http://127.0.0.1:" in announcement, process.stderr.read()
            return process, stack.enter_context(_client(announcement.split()[-1]))

        yield launch
