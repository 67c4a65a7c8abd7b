"""Runs the Python blocks of each page, in order and in an empty folder.

A block that cannot run has the line `<!-- not run: REASON -->` just above it.
"""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(
    r"^(?P<marker><!-- not run: \S.* -->\n+)?```(?:python|py)\n(?P<code>(?s:.*?))^```$",
    re.MULTILINE,
)
PAGES = [
    page
    for page in (*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(page.read_text())
]


def run_page(page):
    text, names = page.read_text(), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # The padding makes a traceback point at the page's own line.
        padding = "\n" * text.count("\n", 0, block.start("code"))
        code = compile(padding + block["code"], page, "exec")
        if not block["marker"]:
            exec(code, names)
    return names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page(page)


def test_blocks_share_their_names_and_only_marked_ones_are_skipped(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "```python\nx = 1\n```\n<!-- not run: slow -->\n```python\nx = 5\n```\n"
        "```sh\nls\n```\n<!-- a remark -->\n```python\nx += 1\n```\n"
    )
    assert run_page(page)["x"] == 2
