"""Searches that overlap go to more processes."""

import asyncio
import os
import shutil
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from pictures import encoded, scene

from haarpoon import Index
from haarpoon.server.crew import Crew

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


def is_crew(child):
    with suppress(psutil.NoSuchProcess):
        return "haarpoon.server.crew" in child.cmdline()


def crew_of(process):
    children = psutil.Process(process.pid).children()
    return [child for child in children if is_crew(child)]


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
    assert_ended(first[:1])
    crowd(process, client)

    second = crew_of(process)
    process.kill()
    assert_ended(second)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_all_of_them_stops_the_server_cleanly(crowded, number):
    process, _ = crowded
    crew = crew_of(process)
    for each in *crew, process:
        each.send_signal(number)
    assert "Traceback" not in "".join(process.communicate(timeout=300))
    assert process.returncode == 0
    assert_ended(crew)


def test_a_replaced_index_gets_no_crew_and_fails_the_health_check(launch, tmp_path):
    folder = tmp_path / "served"
    process, client = launch("--workers", "2", "--index", str(folder))
    client.put("/api/pictures?key=old", content=QUERIES[0]).raise_for_status()
    ask = questions(client)[0]
    alone = answer(ask)
    shutil.rmtree(folder)
    Index(folder).close()
    with ThreadPoolExecutor(5) as pool:
        warning = pool.submit(next, (line for line in process.stderr if "Compiling" not in line))
        try:
            while not warning.done():
                assert list(pool.map(answer, 8 * [ask])) == 8 * [alone]
            health = client.get("/health")
        finally:
            process.kill()
    assert "no more processes" in warning.result()
    assert (health.status_code, "restart the server" in health.text) == (503, True)


def with_crew(steps):
    """Run `steps` with a crew of one, whose state is an empty list."""

    async def main():
        crew = Crew(list, 1)
        try:
            await asyncio.wait_for(steps(crew), 120)
        finally:
            await crew.close()

    asyncio.run(main())


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


def die_while_answering(state):
    threading.Timer(0.1, os._exit, [1]).start()
    return bytes(1 << 22)


def test_death_in_the_middle_of_an_answer_fails_only_the_jobs_under_way():
    async def steps(crew):
        await until(crew.is_ready)
        [member] = crew_of(psutil.Process())
        jobs = asyncio.gather(crew.run(die_while_answering), crew.run(len), return_exceptions=True)
        await asyncio.sleep(0)
        assert_ended([member])  # This holds up the loop, so the answer sticks in the pipe.
        assert [type(error) for error in await jobs] == [BrokenPipeError] * 2
        await until(crew.is_ready)
        assert await crew.run(len) == 0

    with_crew(steps)


def test_a_process_that_is_killed_as_it_starts_is_replaced():
    async def steps(crew):
        assert not crew.is_ready()
        await until(lambda: crew_of(psutil.Process()))
        crew_of(psutil.Process())[0].kill()
        await until(crew.is_ready)
        assert await crew.run(len) == 0

    with_crew(steps)


def test_scripts_in_the_working_folder_are_not_imported(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("open('ran', 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [path for path in sys.path if path])
    with_crew(lambda crew: until(crew.is_ready))
    assert not (tmp_path / "ran").exists()
