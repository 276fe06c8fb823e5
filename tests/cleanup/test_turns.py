"""An undo that starts while its run is still moving files."""

import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from libraries import marked, snapshot, write
from pictures import encoded, scene

from haarpoon.cleaning import transfer
from haarpoon.cleanup import list_runs, open_run, plan_cleanup


@pytest.mark.parametrize("index", ["same", "other"])
def test_undo_waits_for_the_run_and_puts_all_of_it_back(tmp_path, monkeypatch, index):
    home, picture = tmp_path / "home", encoded(scene(0, (48, 32)))
    files = [write(home / name, picture) for name in ("a/0.jpg", "a/1.jpg", "a/2.jpg", "b/3.jpg")]
    before = snapshot(home)
    plan = plan_cleanup(home / "a", home / "b", listing=[marked(*files)], index=tmp_path / "same")
    move, undos, waiting_or_done = transfer.move, [], threading.Event()
    monkeypatch.setattr(logging.getLogger("haarpoon"), "info", lambda _: waiting_or_done.set())

    def undo_between_the_line_and_the_move(source, *arguments, **options):
        if source == os.path.realpath(files[2]):
            undos.append(pool.submit(open_run(home / "a", index=tmp_path / index).undo))
            undos[0].add_done_callback(lambda _: waiting_or_done.set())
            assert waiting_or_done.wait(60)
        move(source, *arguments, **options)

    monkeypatch.setattr(transfer, "move", undo_between_the_line_and_the_move)
    with ThreadPoolExecutor(1) as pool:
        run = plan.apply()
    undone = undos[0].result()
    assert snapshot(home) == before
    assert (undone.restored, undone.failures) == (run.moves, ())
    assert list_runs(index=tmp_path / "same") == []
