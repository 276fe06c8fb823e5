import json
import signal
import socket
import subprocess
import sys
import time

import pytest
from pictures import encoded, scene


def haarpoon(*arguments):
    command = [sys.executable, "-m", "haarpoon", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_adds_survive_a_kill_and_other_writers_are_seen(launch, tmp_path):
    def found(seed):
        matches = client.post("/api/search", content=encoded(scene(seed), quality=50)).json()
        return [match["key"] for match in matches["matches"]]

    process, client = launch()
    client.put("/api/pictures?key=a", content=encoded(scene(1))).raise_for_status()
    process.kill()
    process.wait()

    process, client = launch()
    assert (found(1), found(2)) == (["a"], [])
    scene(2).save(tmp_path / "b.png")
    assert json.loads(haarpoon("index", tmp_path / "b.png", "--json").stdout)["added"] == 1
    assert found(2) == [str(tmp_path / "b.png")]

    taken = haarpoon("serve", "--port", client.base_url.port)
    assert taken.returncode == 2
    assert "another --host or --port" in taken.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly_and_the_token_is_not_logged(launch, monkeypatch, number):
    monkeypatch.setenv("HAARPOON_TOKEN", "sesame")
    process, client = launch("--iqdb")
    assert client.get("/status?token=sesame").status_code == 401
    assert client.get("/status", headers={"Authorization": "Bearer sesame"}).json() == {"images": 0}
    process.send_signal(number)
    output = "".join(process.communicate(timeout=300))
    assert process.returncode == 0
    assert "sesame" not in output and "Traceback" not in output


def test_a_second_ctrl_c_does_not_wait_for_a_slow_upload(launch):
    process, client = launch()
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as slow:
        head = "POST /api/search HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n"
        slow.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
        assert b"100 Continue" in slow.recv(100)
        while process.poll() is None:
            process.send_signal(signal.SIGINT)
            time.sleep(0.05)
    assert (process.returncode, "Traceback" in process.stderr.read()) == (130, False)


def test_an_outside_address_is_refused_before_anything_is_made(private_index, monkeypatch):
    monkeypatch.delenv("HAARPOON_TOKEN", raising=False)
    # No machine has this address, so not even a broken check could listen on it.
    result = haarpoon("serve", "--host", "192.0.2.1")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert "HAARPOON_TOKEN" in result.stderr
    assert not private_index.exists()
