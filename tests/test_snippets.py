"""The docs' links lead somewhere, and their blocks are cut from files that the tests build or run. test_docs.py runs
those that are marked "python"."""

import re

import pytest

from programs import ROOT, tracked

PAGES = tracked("*.md")


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_code_is_in_a_tested_file(page):
    sources = [squeezed((ROOT / name).read_text()) for name in tracked("examples", "tests")]
    for block in re.findall(r"^```(?:c|cuda|cmake|starlark|py)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S):
        assert any(squeezed(block) in source for source in sources), block


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", (ROOT / page).read_text(), flags=re.S)
    links = re.findall(r"\]\((?!https://)([^)#]+)", prose)
    assert [link for link in links if not ((ROOT / page).parent / link).exists()] == []
