"""The manual's examples run as written, and print what the manual shows.

A page's `python` blocks, and the `callmark` and `cp` lines of its `sh` blocks, run in order in an empty
folder. A block that opens with a file's path as a comment is saved as that file. Each line of an `output`
block must have been printed by the `sh` block before it. Examples that need the user's own files or a network
are `text` blocks.
"""

import re
import shlex
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.runs import REPOSITORY

import callmark
from callmark import metrics
from callmark.cli import main

README = REPOSITORY / "README.md"
PAGES = sorted((REPOSITORY / "docs").rglob("*.md"))
WALKS = [REPOSITORY / "docs" / f"{name}.md" for name in ("paper", "hosting", "detect")]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE = re.compile(r"# ([\w/-]+\.(?:py|toml))\n")


def text_of(page):
    return page.read_text(encoding="utf-8")


def run_commands(code):
    """callmark runs in this process, since starting Python for each command would double the time."""
    printed = ""
    for line in code.replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["cp"]:
            shutil.copy(*words[1:])
        elif words[:1] == ["callmark"]:
            done = CliRunner().invoke(main, words[1:], catch_exceptions=False)
            assert done.exit_code == 0, f"{shlex.join(words)}\n{done.output}"
            printed += done.output
    return printed


def comparable_lines(output):
    """Speeds, the widths of their columns and the separator of paths differ between machines."""
    output = re.sub(r"\b[\d,.]+x\b", "SPEED", output).replace("\\", "/")
    return {" ".join(line.split()) for line in output.splitlines()} - {"", "..."}


def steps(page):
    """Each block's kind and code. Python blocks in a row are joined, so that Python starts only once."""
    blocks = [("file" if FILE.match(code) else kind, code) for kind, code in BLOCK.findall(text_of(page))]
    for kind, group in groupby(blocks, key=lambda block: block[0]):
        codes = [code for _, code in group]
        if kind in ("file", "python", "sh", "output"):
            yield from ((kind, code) for code in (["".join(codes)] if kind == "python" else codes))


@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page))], ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    printed = ""
    for kind, code in steps(page):
        if kind == "file":
            path = Path(FILE.match(code)[1])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(code, encoding="utf-8")
        elif kind == "python":
            done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"
        elif kind == "sh":
            caplog.clear()
            # pytest collects the log messages that a terminal would show.
            printed = run_commands(code) + "\n".join(caplog.messages)
        else:
            assert comparable_lines(code) <= comparable_lines(printed), printed


def test_each_command_in_the_readme_is_from_a_walk_through():
    commands = [line for _, code in BLOCK.findall(text_of(README)) for line in code.splitlines()]
    walks = "".join(map(text_of, WALKS))
    assert commands and [command for command in commands if command not in walks] == []


def headings_of(page):
    """The anchors that GitHub makes of a page's headings."""
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links_of(page):
    """The file and the heading that each link leads to. The heading may be empty."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text_of(page)))
    return [((page.parent / (file or page.name)).resolve(), heading) for file, heading in links]


def test_every_link_leads_to_a_file_and_its_heading():
    broken = [
        (page.name, file.name, heading)
        for page in (README, REPOSITORY / "CHANGELOG.md", *PAGES)
        for file, heading in links_of(page)
        if not file.exists() or (heading and heading not in headings_of(file))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in PAGES} <= {file for file, _ in links_of(README)}


def test_the_python_page_describes_every_public_name():
    first_cells = re.findall(r"^\| (.*?) \|", text_of(REPOSITORY / "docs" / "python-api.md"), re.MULTILINE)
    described = set(re.findall(r"`(\w+)", " ".join(first_cells)))
    assert described == {*callmark.__all__, *metrics.__all__}
