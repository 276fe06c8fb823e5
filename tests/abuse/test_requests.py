"""A request that was garbled on its way gets an answer or a refusal, and never a 5xx."""

import socket
from contextlib import suppress

import pytest
from mutations import SCALE, mutated
from server.conftest import index, serve  # noqa: F401
from shards import photo

PICTURE = photo(1, size=(48, 36))
CHANNELS = {name: [(n * 7) % 251 for n in range(128 * 128)] for name in "rgb"}
REQUESTS = {
    "form": (
        "POST",
        "/api/search?limit=3&similar=true&min_score=0.1",
        {"files": {"file": PICTURE}},
    ),
    "body": ("PUT", "/api/pictures?key=caf%C3%A9", {"content": PICTURE}),
    "thumbnail": ("GET", "/api/thumbnail?key=post:1&size=64", {}),
    "Danbooru's": ("POST", "/query", {"data": {"post_id": 1, "limit": 5, "min_score": 50}}),
    "e621's": ("POST", "/images/2", {"json": {"channels": CHANNELS}}),
}


def on_the_wire(request):
    lines = [b"%s %s HTTP/1.1" % (request.method.encode(), request.url.raw_path)]
    lines += [b"%s: %s" % header for header in request.headers.raw]
    return b"\r\n".join([*lines, b"", request.read()])


def status_of(client, data):
    """Return None where the server waits for the rest of the request."""
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), 0.3)
    with connection, suppress(TimeoutError, ConnectionError):
        connection.sendall(data)
        return int(connection.recv(12)[9:] or 0) or None


@pytest.mark.parametrize("name", REQUESTS)
def test_mutated_requests(serve, index, capfd, caplog, name):  # noqa: F811
    client, (method, path, options) = serve(iqdb=True), REQUESTS[name]
    client.post("/images/1", files={"file": PICTURE}).raise_for_status()
    client.request(method, path, **options).raise_for_status()
    sound = on_the_wire(client.build_request(method, path, **options))
    statuses = {status_of(client, mutated(sound, seed)) for seed in range(20 * SCALE)}
    assert all(status < 500 for status in statuses - {None})
    assert client.post("/query", files={"file": PICTURE}).json()[0]["post_id"] == 1
    assert not index.check().lost and "Traceback" not in capfd.readouterr().err + caplog.text
