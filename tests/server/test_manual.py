"""Runs the commands of docs/server.md and docs/iqdb.md, on a free port of 127.0.0.1."""

import json
import re
import secrets
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from commands import run
from manual import blocks, commands

ROOT = Path(__file__).parents[2]
CAT = ROOT / "examples" / "camera" / "cat.jpg"
needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")


def text_of(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def lines(page, start):
    return commands(text_of(page), start)


def options(line):
    """Return a `haarpoon serve` line's options, with loopback for its address."""
    return shlex.split(re.sub(r"--host \S+", "--host 127.0.0.1", line), comments=True)[2:]


def curl(line, client):
    line, count = re.subn(r"(localhost|server):8000", client.base_url.netloc.decode(), line)
    assert count == 1, line
    command = f"{line} --noproxy '*' --fail --silent --show-error"
    return json.loads(subprocess.check_output(command, shell=True))


@needs_curl
def test_the_first_steps_give_the_answer_shown(launch, tmp_path, monkeypatch):
    shutil.copytree(CAT.parent, tmp_path / "Pictures", ignore=shutil.ignore_patterns(CAT.name))
    shutil.copy(CAT, tmp_path)
    shutil.copy(ROOT / "examples" / "downloads" / "cat-mirrored.webp", tmp_path / "upload.jpg")
    monkeypatch.chdir(tmp_path)
    [indexing] = lines("server.md", "haarpoon index")
    assert run(*shlex.split(indexing.replace("~/", ""))[1:]).status == 0
    _, client = launch(*options(lines("server.md", "haarpoon serve")[0]))
    added, found = [curl(line, client) for line in lines("server.md", "curl") if "/api/" in line]
    shown = json.loads(blocks(text_of("server.md"), "json")[0])
    [match], [expected] = found["matches"], shown["matches"]
    assert found.keys() == shown.keys() and match.keys() == expected.keys()
    assert added["key"] == expected["key"]
    assert all(match[field] == expected[field] for field in ("key", "is_copy", "transform"))
    assert client.get("/health").json()["pictures"] == 5


@needs_curl
def test_the_token_is_sent_as_shown(launch, monkeypatch):
    [export] = lines("server.md", "export")
    monkeypatch.setenv(re.match(r"export (\w+)=", export)[1], secrets.token_hex(24))
    _, client = launch(*options(*lines("server.md", "haarpoon serve --host")))
    assert client.get("/health").status_code == 401
    assert curl(*lines("server.md", "curl -H"), client) == {"status": "ok", "pictures": 0}


def test_the_stand_in_for_iqdb_starts_as_shown(launch, tmp_path):
    [line] = lines("iqdb.md", "haarpoon serve")
    _, client = launch(*options(re.sub(r"--index \S+", f"--index '{tmp_path}/posts'", line)))
    form = {"file": CAT.read_bytes()}
    assert client.post("/images/42", files=form).json()["post_id"] == 42
    [post] = client.post("/query", files=form).json()
    assert (post["post_id"], post["score"]) == (42, 100)
    assert client.get("/api/pictures?key=post:42").status_code == 200


def test_the_table_lists_every_route_of_the_api(client):
    text = text_of("server.md")
    listed = {
        (method.lower(), path)
        for methods, path in re.findall(r"^\| `([A-Z`, ]+) (/\S+)` \|", text, re.MULTILINE)
        for method in re.findall(r"[A-Z]+", methods)
    }
    paths = client.get("/openapi.json").json()["paths"]
    served = {(method, path) for path in paths for method in paths[path]}
    assert listed == served | {("get", "/openapi.json")}
