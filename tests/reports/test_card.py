import shutil
import subprocess

import pytest

from tests.browser import DESKTOP, PHONE, browser, open_page, scrolls_sideways  # noqa: F401
from tests.tournament.benchmark.small import small_protocol  # noqa: F401
from uno_agents import benchmark
from uno_agents.reports.card_text import print_card
from uno_agents.support.terminal import console
from uno_env import ScriptedPlayer

MARKUP = '"><script>alert(1)</script>{{7*7}}[bold]\\input{x}%$&\x1b[2J\n'
SHOWN = MARKUP.replace("\x1b", "\\x1b").replace("\n", "\\n")
GROUPS = {
    MARKUP: [ScriptedPlayer("greedy"), ScriptedPlayer("saver")],
    "_weak": [ScriptedPlayer("casual"), ScriptedPlayer("random")],
}


@pytest.fixture(params=["alone", "groups"])
def card(request):
    subjects = {"player": {MARKUP: "greedy"}} if request.param == "alone" else {"group": GROUPS}
    return benchmark(**subjects, share=0.2, latex=True, out="out")


def scores_in(card):
    subjects = card.groups or card.players
    return [f"{e['score']:z.1f}" for each in subjects for e in (each, *each["tasks"])]


@pytest.mark.slow
def test_the_terminal_and_latex_show_every_score_and_labels_stay_text(card, capsys, monkeypatch):
    for name, value in {"TTY_COMPATIBLE": "1", "NO_COLOR": "1", "COLUMNS": "80"}.items():
        monkeypatch.setenv(name, value)
    print_card(vars(card), console())
    printed, folder = capsys.readouterr().out, card.folder / "latex"
    tables = [file.read_text() for file in folder.glob("*.tex") if file.stem != "all"]
    assert all(each in printed and f"${each}$" in "".join(tables) for each in scores_in(card))
    assert "\x1b[2J" not in printed
    for text in tables:
        comments, _, body = text.partition("\\begin{tabular}")
        assert all(line.startswith("% ") for line in comments.splitlines())
        assert "\\input" not in body
        assert "not the whole benchmark" in body
    assert (folder / "profile.pdf").exists() == bool(card.groups)
    if shutil.which("pdflatex"):
        subprocess.run(["pdflatex", "-halt-on-error", "all"], cwd=folder, check=True)


@pytest.mark.slow
def test_the_page_shows_every_score_at_any_width(card, open_page):  # noqa: F811
    for size in (DESKTOP, PHONE):
        page = open_page(card.folder / "card.html", size)
        text = page.inner_text("body")
        assert all(each in text for each in [SHOWN, *scores_in(card)])
        assert not scrolls_sideways(page)
        assert page.locator("#profile polyline").count() == len(card.groups)


@pytest.mark.slow
def test_no_table_outlives_its_card():
    benchmark(group=GROUPS, share=0.02, latex=True, out="out")
    card = benchmark("greedy", share=0.02, out="out", drop=["saver", "casual", "random"])
    names = {file.name for file in (card.folder / "latex").iterdir()}
    assert names == {"all.tex", "scores.tex", "tasks_classic.tex", "tasks_other.tex"}
