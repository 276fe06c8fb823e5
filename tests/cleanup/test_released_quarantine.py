"""A quarantine that a release has made must come back whole. The archive is never made again.

It holds a home folder after `clean Pictures --apply` and `clean Downloads --to Attic --apply`, and
`before.json` with each file's digest, mode and time. The journals call that folder /nowhere/home.
"""

import json
import sys
import tarfile
from pathlib import Path

import pytest
from libraries import snapshot, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="one name is not UTF-8")


@pytest.fixture
def before(user):
    """Unpack the bytes alone, so that modes and times can come only from the journals."""
    with tarfile.open(Path(__file__).with_name("released") / "format-1.tar.gz") as archive:
        for member in archive:
            write(user.home / member.name, archive.extractfile(member).read())
    return json.loads((user.home / "before.json").read_text())


def undoes(user, before, folder, count, *arguments):
    restored = {user.name(record["key"]) for record in user.records("undo", *arguments)}
    now = {user.name(path): facts for path, facts in snapshot(user.home / folder).items() if facts}
    assert len(restored) == count
    assert {name: facts[0] for name, facts in now.items()} == {
        name: facts[0] for name, facts in before.items() if name.startswith(folder)
    }
    for name in restored:
        digest, mode, _, time = now[name]
        assert [digest, mode, time] == before[name]


def test_a_run_of_format_1_is_undone_in_a_library_that_has_moved(user, before):
    [run] = user.home.glob("Pictures/.haarpoon-quarantine/*")
    undoes(user, before, "Pictures", 7, run)
    assert not run.parent.exists()


def test_the_listed_runs_of_format_1_are_undone_by_name(user, before):
    for journal in user.home.rglob("*.jsonl"):
        home = json.dumps(str(user.home))[1:-1]
        journal.write_text(journal.read_text().replace("/nowhere/home", home))
    index = "--index", user.home / "index"
    later, earlier = (record["run"] for record in user.records("undo", "--list", *index))
    undoes(user, before, "Pictures", 7, earlier, *index)
    undoes(user, before, "Downloads", 1, later, *index)
    assert user.records("undo", "--list", *index) == []
    assert not any((user.home / "Attic").iterdir())
