"""The manual's snippets run, and its links and tables of settings hold."""

import dataclasses
import re
from pathlib import Path

import pytest

from uno_agents.algorithms.settings import PPOSettings
from uno_env import events

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def snippets(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def anchors(page):
    titles = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", list(filter(snippets, PAGES)), ids=lambda page: page.name)
def test_snippets_run(page, tmp_path, monkeypatch, quick_reports):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for number, code in enumerate(snippets(page), start=1):
        code = code.replace("1_000_000", "1_000")  # a budget of steps
        exec(compile(code, f"{page.name}, snippet {number}", "exec"), namespace)
    assert len(namespace) > 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])


def test_every_kind_of_event_is_explained():
    page = (ROOT / "docs/history.md").read_text()
    assert [kind for kind in events.KINDS if f"`{kind}`" not in page] == []


def test_the_table_of_training_settings_is_the_codes():
    page = (ROOT / "docs/training.md").read_text()
    for field in dataclasses.fields(PPOSettings):
        assert f"| `{field.name}` | {field.default} | {field.metadata['meaning']} |" in page
