"""An S3 server and a Dask cluster of the tests' own. Everything stays on 127.0.0.1."""

import logging
import os
import secrets
import socket
import threading
from types import SimpleNamespace

import pytest

KEY, SECRET, TOKEN = "AKIATESTKEYID", "test-secret-key", "test-session-token"


@pytest.fixture
def deaf():
    """An address of our own at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def no_real_account(monkeypatch, deaf):
    for name in list(os.environ):
        if name.startswith(("AWS_", "HAARPOON_S3")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{deaf}")


@pytest.fixture(scope="session")
def s3_server():
    """Moto, behind a door at which `server.fault(environ)` may answer with a status instead."""
    pytest.importorskip("obstore")
    moto = pytest.importorskip("moto.server")
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    backend = moto.DomainDispatcherApplication(moto.create_backend_app)
    server = SimpleNamespace(fault=None, requests=[])

    def door(environ, respond):
        server.requests.append((environ["REQUEST_METHOD"], environ["PATH_INFO"], environ))
        if status := server.fault and server.fault(environ):
            respond(status, [])
            # S3 quotes parts of a request that it refuses.
            quoted = [
                environ.get(f"HTTP_{n}", "") for n in ("AUTHORIZATION", "X_AMZ_SECURITY_TOKEN")
            ]
            return [f"<Error><Message>{quoted}</Message></Error>".encode()]
        return backend(environ, respond)

    listener = make_server("127.0.0.1", 0, door, threaded=True)
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    server.environment = {
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{listener.server_port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_SESSION_TOKEN": TOKEN,
    }
    yield server
    listener.shutdown()


@pytest.fixture
def bucket(s3_server, no_real_account, monkeypatch):
    from moto.s3.models import s3_backends

    for variable, value in s3_server.environment.items():
        monkeypatch.setenv(variable, value)
    name, backend = f"bucket-{secrets.token_hex(4)}", s3_backends["123456789012"]["aws"]
    backend.create_bucket(name, "us-east-1")
    s3_server.fault, s3_server.requests = None, []

    def put(key, data, **options):
        backend.put_object(name, key, data, **options)
        return f"s3://{name}/{key}"

    return SimpleNamespace(
        url=f"s3://{name}",
        put=put,
        delete=lambda key: backend.delete_object(name, key),
        server=s3_server,
        secrets=(KEY, SECRET, TOKEN),
    )


@pytest.fixture(scope="session")
def dask(s3_server):
    """A client of two workers, which have the S3 server's keys in their own environment."""
    distributed = pytest.importorskip("distributed")
    from benchmarks.loopback import local_cluster

    with (
        local_cluster(2, env=s3_server.environment | {"NO_PROXY": "127.0.0.1"}) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
