import pytest

from benchmarks import published
from uno_agents import win_rate
from uno_agents.players.published import RLCardRule, UnoAI
from uno_env import Rules


@pytest.mark.slow
def test_rlcard_rule_decides_as_rlcards_agent_and_another_player_does_not():
    pytest.importorskip("rlcard")
    kinds = published.beside_rlcard(RLCardRule(), 40)
    assert len(kinds) == 4
    assert not any(each.different for each in kinds.values())
    assert published.beside_rlcard(published.RandomBot(), 5)["a card or a draw"].different


@pytest.mark.slow
@pytest.mark.parametrize("players", published.UNOAI_RATES)
def test_unoai_wins_as_often_as_was_published(players):
    rules = Rules.resolve(published.UNOAI_RULES, players=players)
    ours = win_rate(UnoAI(), published.RandomBot(), rules, 12_000 // players)
    assert ours.low < published.UNOAI_RATES[players] / 100 < ours.high


@pytest.mark.slow
def test_the_suite_runs(quick_run):
    pytest.importorskip("rlcard")
    _, rates, targets = quick_run(published)
    assert [row[-1] for row in rates.rows] == ["68.8%", "24.2%"]
    assert targets.rows[0][-1] == "met"
