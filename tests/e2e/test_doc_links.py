"""The manual's links lead somewhere, and the files that it names exist."""

import re

import pytest

from tests.support.folders import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCE_FILES = [path.as_posix() for top in ("memd", "tui", "plugins", "tests") for path in (ROOT / top).rglob("*.py")]
OTHER_PROJECTS_FILES = {"token_store.py", "prices.py", "importer.py", "invoices.py"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_manual_leads_to_a_page_and_heading(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_source_file_that_a_page_names_exists(page):
    named = set(re.findall(r"[\w/]+\.py\b", page.read_text()))
    named = {name for name in named if name.rpartition("/")[2] not in OTHER_PROJECTS_FILES}
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in SOURCE_FILES)] == []
