"""Tests that the manual's links resolve, its index is complete, and no example goes untested."""

import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
INDEX = ROOT / "docs/README.md"
PAGES = sorted(set((ROOT / "docs").rglob("*.md")) - {INDEX})
FILES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", INDEX, *PAGES]


def without_code_blocks(path):
    return re.sub(r"^```.*?^```$", "", path.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors_of(path):
    """The anchors that GitHub gives to the file's headings."""
    headings = re.findall(r"^#+ (.*)", without_code_blocks(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(path):
    """The file that each relative link points to, and the link's anchor or an empty string."""
    links = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", without_code_blocks(path))
    return [((path.parent / file).resolve() if file else path, anchor) for file, anchor in links]


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(ROOT)))
def test_links_resolve(path):
    broken = [
        (str(file), anchor)
        for file, anchor in links_of(path)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    assert PAGES
    assert set(PAGES) - {file for file, _ in links_of(INDEX)} == set()


def test_no_two_pages_have_the_same_file_name():
    # tests/support/doc_examples.cc names each page's test after the file, without its folder.
    assert [name for name, count in Counter(page.name for page in PAGES).items() if count > 1] == []


@pytest.mark.parametrize("page", ["architecture.md", "duckdb.md", "extending.md", "testing.md"])
def test_the_source_paths_that_a_page_names_exist(page):
    text = without_code_blocks(ROOT / "docs/internals" / page)
    paths = re.findall(r"`(\w+/[\w/]*(?:\w\.(?:cc|h|py|test))?)`", text)
    paths = [path for path in paths if not path.startswith("build/")]
    assert paths
    bases = [ROOT, ROOT / "src", ROOT / "tests"]
    assert [path for path in paths if not any((base / path).exists() for base in bases)] == []
