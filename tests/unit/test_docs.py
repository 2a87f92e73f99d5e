"""The manual's links, and the pages that the code names."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings]


def test_every_link_leads_to_a_file_and_to_one_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchors(target).count(anchor) != 1):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_readme_lists_every_page_and_the_code_names_no_other():
    def named_in(file):
        return set(re.findall(r"(?<![\w/])docs/([a-z-]+\.md)", file.read_text()))

    pages = {page.name for page in PAGES[1:]}
    assert named_in(PAGES[0]) == pages
    for folder in ("ui", "actors", "tools", "toolchain", "persistence", "bus"):
        for source in (ROOT / folder).rglob("*.py"):
            assert named_in(source) <= pages, source
