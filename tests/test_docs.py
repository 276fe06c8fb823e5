"""Runs the manual's commands and examples, in a home folder that the test makes."""

import argparse
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import run
from manual import blocks, commands

from haarpoon import paper1, paper2
from haarpoon.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = {page.name: page.read_text(encoding="utf-8") for page in PAGES}
# These need a server or a cluster, and are run by the tests of their subjects.
ELSEWHERE = "server.md", "iqdb.md", "datasets.md"


@pytest.fixture
def home(tmp_path, monkeypatch):
    examples = ROOT / "examples"
    shutil.copytree(examples, tmp_path / "Pictures")
    shutil.copytree(examples / "downloads", tmp_path / "Downloads")
    for name in "Pictures/old", "shop", "digits":
        shutil.copytree(examples / "camera", tmp_path / name)
    for name in "query.jpg", "a.jpg", "b.png", "crop.jpg", "photo.jpg", "shoe.jpg":
        shutil.copy(examples / "camera" / "cat.jpg", tmp_path / name)
    (tmp_path / "copies.csv").write_text(run("dupes", tmp_path / "Pictures", "--csv").out)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    return tmp_path


@pytest.mark.parametrize(
    "name", [name for name in TEXT if name not in ELSEWHERE and "```" in TEXT[name]]
)
def test_commands_and_examples_run(name, home):
    examples = [[sys.executable, "-c", code] for code in blocks(TEXT[name], "python")]
    for command in *examples, ["sh", "-ec", "\n".join(commands(TEXT[name], "haarpoon "))]:
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", TEXT)
def test_no_command_hides_in_an_indented_block(name):
    assert not re.search(r"^\n {4}(haarpoon|python|make) ", TEXT[name], re.MULTILINE)


class Parsed(Exception):
    pass


@pytest.mark.parametrize(
    "line", sorted(set(re.findall(r"python -m (benchmarks\.[^`#\n]*)", "".join(TEXT.values()))))
)
def test_a_benchmark_takes_the_arguments_shown(line, monkeypatch):
    """A whole run takes minutes, and thousands of photos."""
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser, arguments=None):
        raise Parsed(parse(parser, arguments))

    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
    monkeypatch.setattr(sys, "argv", shlex.split(line))
    with pytest.raises(Parsed):
        try:
            runpy.run_path(f"{ROOT / sys.argv[0].replace('.', '/')}.py", run_name="__main__")
        except ModuleNotFoundError as error:
            if error.name not in ("faiss", "imagehash", "pdqhash", "torch", "transformers"):
                raise
            pytest.skip(f"needs {error.name}")


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_knows_the_targets_shown():
    for line in commands("".join(TEXT.values()), "make "):
        command = [*shlex.split(line, comments=True), "--dry-run"]
        subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)


def test_the_fields_shown_are_the_fields_printed(home):
    (home / "Downloads" / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    for section in TEXT["commands.md"].split("\n## "):
        shown = set(re.findall(r'"(\w+)":', "".join(blocks(section, "text"))))
        lines = [line.replace(" --csv", "") for line in commands(section, "haarpoon ")]
        printed = "".join(run(*shlex.split(line)[1:], "--json").out for line in lines if shown)
        # These two are of skipped files and lost entries.
        assert shown - set(re.findall(r'"(\w+)":', printed)) <= {"key", "reason"}, section


def test_the_readme_shows_what_the_demo_prints():
    printed = run("dupes", ROOT / "examples").out.replace(f"{ROOT}/", "")
    words = [re.sub(r"\d\.\d\d", "", line).split()[:2] for line in printed.splitlines()]
    for line in blocks(TEXT["README.md"], "text")[0].splitlines():
        assert re.sub(r"\d\.\d\d", "", line).split()[:2] in words


def test_every_option_is_documented():
    manual = "".join(TEXT.values())
    for command in (name for name in app if not name.startswith("-")):
        options = set(re.findall(r"--[a-z][a-z-]+", run(command, "--help").out))
        assert "--json" in options and not {option for option in options if option not in manual}


def test_every_part_of_the_papers_is_documented():
    results = {"Distance", "Neighbors", "RECALLS", "Trial"}
    for module, page in (paper1, "papers.md"), (paper2, "paper2.md"):
        assert {name for name in module.__all__ if f"`{name}" not in TEXT[page]} <= results


def test_every_figure_is_shown():
    shown = re.findall(r"figures/([^)]+)\)", "".join(TEXT.values()))
    assert set(shown) == {path.name for path in ROOT.glob("docs/figures/*")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", TEXT[page.name]):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE) if anchor else []
        slugs = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
        assert not anchor or anchor in slugs, f"{target}#{anchor}"
