"""Installs completion from a real shell, and presses Tab in the next one."""

import os
import select
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pty = pytest.importorskip("pty")

START, END = "\x01", "\x05"  # of the line, in all three shells
COMPLETED = {
    "dup\t": "dupes",
    "dupes --aga\t": "dupes --against",
    "dupes --only id\t": "dupes --only identical",
    "index --recipe pa\t": "index --recipe paper",
    "index Pic\tho\t": "index Pictures/holiday 1.jpg",
    "dupes Pictures --against Pic\tho\t": "dupes Pictures --against Pictures/holiday 1.jpg",
    "search que\t --in que\t --html que\t": "search query.jpg --in query.jpg --html query.jpg",
    "compare que\t que\t --picture que\t": "compare query.jpg query.jpg --picture query.jpg",
    "clean que\t --keep que\t --to que\t": "clean query.jpg --keep query.jpg --to query.jpg",
    "clean --from que\t": "clean --from query.jpg",
    "undo que\t": "undo query.jpg",
    "remove que\t --index que\t": "remove query.jpg --index query.jpg",
}


def typed(shell, lines, home):
    """Type each line once the shell has run the one before."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    leader, follower = pty.openpty()
    process = subprocess.Popen(
        [shell, "-i"],
        cwd=home,
        env={"HOME": str(home), "PATH": path, "TERM": "dumb", "SHELL": shutil.which(shell)},
        preexec_fn=lambda: os.login_tty(follower),
    )
    try:
        for line in ":", *lines:
            os.write(leader, f"{line}; printf 'do%s\\n' ne\n".encode())
            shown = b""
            while b"done" not in shown:
                assert select.select([leader], [], [], 30)[0], shown
                shown += os.read(leader, 4096)
    finally:
        process.kill()
        process.wait()
        os.close(leader)
        os.close(follower)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_tab_completes_commands_options_choices_and_paths(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    (tmp_path / "Pictures").mkdir()
    (tmp_path / "Pictures" / "holiday 1.jpg").touch()
    (tmp_path / "query.jpg").touch()
    (tmp_path / ".zshrc").write_text("autoload -Uz compinit && compinit\n")
    # Without this folder, fish would start to read every man page in the background.
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    typed(shell, ["haarpoon --install-completion"], tmp_path)
    typed(shell, [f"haarpoon {keys}{START}echo {END} >> lines" for keys in COMPLETED], tmp_path)
    lines = (tmp_path / "lines").read_text().splitlines()
    assert lines == [f"haarpoon {line}" for line in COMPLETED.values()]
