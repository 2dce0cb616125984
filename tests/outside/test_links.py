"""Every relative link of the Markdown pages leads to a file or a heading, in the source tree and once installed."""

import re
from pathlib import Path

import passforge
import pytest

SOURCE = Path(__file__).resolve().parents[2]
INSTALLED = Path(passforge.prefix()).resolve()
FOLDERS = ("bench", "docs", "examples", "plugins", "python", "sdk", "tests")
PAGES = {
    SOURCE: [*SOURCE.glob("*.md"), *(page for folder in FOLDERS for page in (SOURCE / folder).rglob("*.md"))],
    INSTALLED: list(INSTALLED.rglob("*.md")),
}


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = [re.sub(r"\]\(.*?\)", "", heading) for heading in re.findall(r"(?m)^#+ +(.*)", prose(page))]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def dead_links(page, root):
    for path, anchor in re.findall(r"\]\(([^)#: ]*)(?:#([^) ]*))?\)", re.sub(r"`[^`]*`", "", prose(page))):
        target = (page.parent / path).resolve() if path else page
        if not target.exists() or not target.is_relative_to(root) or (anchor and anchor not in anchors(target)):
            yield f"{page.relative_to(root)}: {path}{'#' * bool(anchor)}{anchor}"


@pytest.mark.parametrize("root", PAGES, ids=["source", "installed"])
def test_no_link_is_dead(root):
    assert any(page.name == "install.md" for page in PAGES[root])
    assert [link for page in PAGES[root] for link in dead_links(page, root)] == []


def test_dead_links_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b`, c\n[here](#a-b-c), [`page`](page.md), [no file](gone.md), [no heading](page.md#d)\n")
    assert list(dead_links(page, tmp_path)) == ["page.md: gone.md", "page.md: page.md#d"]
