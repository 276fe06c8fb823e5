"""Searches that overlap go to more processes."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from pictures import encoded, scene

QUERIES = [encoded(scene(seed), quality=50) for seed in range(4)]


def questions(client):
    return [
        *(lambda query=query: client.post("/api/search", content=query) for query in QUERIES),
        lambda: client.post("/query", files={"file": QUERIES[0]}),
        lambda: client.get("/api/search?key=post:1&similar=true"),
        lambda: client.get("/api/search?key=absent"),
        lambda: client.post("/api/search", content=b"no picture"),
        lambda: client.post("/query", content=QUERIES[0][:400]),
    ]


def answer(ask):
    response = ask()
    return response.status_code, response.json()


def crew_of(process):
    children = psutil.Process(process.pid).children()
    return [child for child in children if "--multiprocessing-fork" in child.cmdline()]


def crowd(process, client):
    """Ask at once until a second process has started, which only the first one's work causes."""
    alone, deadline = list(map(answer, questions(client))), time.monotonic() + 240
    with ThreadPoolExecutor(8) as pool:
        while True:
            was_full = len(crew_of(process)) == 2
            assert list(pool.map(answer, 4 * questions(client))) == 4 * alone
            if was_full:
                return alone
            assert time.monotonic() < deadline


@pytest.fixture
def crowded(launch):
    process, client = launch("--iqdb", "--workers", "2")
    for post in 0, 1:
        client.post(f"/images/{post}", files={"file": encoded(scene(post))}).raise_for_status()
    assert client.post("/api/search", content=QUERIES[0]).json()["matches"]
    assert not crew_of(process)
    statuses = [status for status, _ in crowd(process, client)]
    assert statuses == [200] * 6 + [404, 415, 422]
    return process, client


def assert_ended(crew):
    deadline = time.monotonic() + 60
    for member in crew:
        with suppress(psutil.NoSuchProcess):
            while member.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.02)


def test_they_see_changes_are_replaced_and_end_with_a_killed_server(crowded):
    process, client = crowded
    client.post("/images/2", files={"file": encoded(scene(2))}).raise_for_status()
    client.delete("/images/0").raise_for_status()
    found = [[m["key"] for m in body["matches"]] for _, body in crowd(process, client)[:4]]
    assert found == [[], ["post:1"], ["post:2"], []]

    first = crew_of(process)
    first[0].kill()
    assert_ended(first)
    crowd(process, client)

    second = crew_of(process)
    process.kill()
    assert_ended(second)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_all_of_them_stops_the_server_cleanly(crowded, number):
    process, _ = crowded
    crew = crew_of(process)
    os.killpg(process.pid, number)
    assert "Traceback" not in "".join(process.communicate(timeout=300))
    assert process.returncode == 0
    assert_ended(crew)
