"""The manual's examples run as written.

A page's `python` blocks, and the `callmark` lines of its `sh` blocks, run in order in an empty folder. A
block that opens with a file's name as a comment is saved as that file. Examples that need the user's own
files or a network are `text` blocks.
"""

import re
import shlex
import subprocess
import sys

import pytest
from support.runs import COMMAND, REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def steps(page):
    for language, code in BLOCK.findall(page.read_text()):
        if named := re.match(r"# (\w+\.(?:py|toml))\n", code):
            yield named[1], code
        elif language == "python":
            yield None, [sys.executable, "-c", code]
        elif language == "sh":
            lines = (shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines())
            yield from ((None, [*COMMAND, *words[1:]]) for words in lines if words[:1] == ["callmark"])


@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page))], ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path):
    for file, content in steps(page):
        if file:
            (tmp_path / file).write_text(content)
        else:
            done = subprocess.run(content, cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, f"{content[-1]}\n{done.stderr}"


def test_every_link_leads_to_a_file_and_the_readme_lists_every_page():
    def links(page):
        targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
        return {(page.parent / target).resolve() for target in targets}

    assert [target for page in PAGES for target in links(page) if not target.exists()] == []
    assert {page.resolve() for page in PAGES[1:]} <= links(PAGES[0])
