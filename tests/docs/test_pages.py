"""The manual's snippets run, and its links, names and flags exist."""

import re
import sys
from pathlib import Path

import pytest

import uno_agents
import uno_env
from uno_agents.cli import COMMANDS, main
from uno_env import events

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAG = r"--[a-z][a-z-]*"


def snippets(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def anchors(page):
    titles = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.slow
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


def test_the_reference_lists_every_public_name():
    page = (ROOT / "docs/reference.md").read_text()
    assert [name for name in uno_env.__all__ + uno_agents.__all__ if f"`{name}`" not in page] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_the_commands_shown_use_real_flags(command, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["uno", command, "--help"])
    with pytest.raises(SystemExit):
        main()
    real = set(re.findall(FLAG, capsys.readouterr().out))
    lines = re.findall(rf"uno {command} [^`\n]*", "".join(page.read_text() for page in PAGES))
    shown = set(re.findall(FLAG, " ".join(lines)))
    assert shown
    assert shown <= real
