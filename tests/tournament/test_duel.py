import subprocess
import sys

import pytest

import uno_agents.tournament
from tests.tournament.evaluating import evaluate
from uno_agents import win_rate
from uno_env import Rules, ScriptedPlayer, UnoError

GREEDY, CASUAL = ScriptedPlayer("greedy"), ScriptedPlayer("casual")


def test_it_measures_what_a_tournament_measures(tmp_path):
    entry = evaluate(tmp_path, "greedy", "casual", players=4, games=5000, seed=7).matchup(
        "greedy", "casual"
    )
    names = ("games", "wins", "truncated", "win_rate", "low", "high")
    measured = win_rate(GREEDY, CASUAL, Rules.preset(players=4), 5000, 7)
    assert measured == tuple(entry[name] for name in names)
    assert measured.low < 0.318 < measured.high


def test_games_are_rounded_up_to_whole_deals():
    assert win_rate(GREEDY, CASUAL, Rules.preset(players=3), 10).games == 12


def test_a_truncated_game_is_not_a_win():
    assert win_rate(GREEDY, CASUAL, Rules.preset(max_turns=2), 10)[:4] == (10, 0, 10, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("greedy", CASUAL), "uno_agents.load"), ((GREEDY, CASUAL, "classic", 0), "games must be")],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(UnoError, match=message):
        win_rate(*arguments)


@pytest.mark.slow
def test_it_imports_no_heavy_library_and_scripted_tournaments_import_no_torch():
    program = (
        "import sys; from uno_agents import win_rate;"
        "assert not {'jinja2', 'matplotlib', 'ray', 'scipy.stats', 'torch'} & set(sys.modules);"
        "import uno_agents.cli.evaluate, uno_agents.tournament.evaluate;"
        "assert not {'pydantic', 'ray', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_it_prints_with_its_fallbacks_and_truncated_games():
    mute = uno_agents.TextPlayer(lambda prompt: "hm", concurrency=1)
    text = str(win_rate(mute, CASUAL, Rules.preset(max_turns=6), 4))
    assert "with 4 truncated. The player had to be asked again in" in text


def test_the_package_has_one_name_for_it():
    assert not hasattr(uno_agents.tournament, "win_rate")
