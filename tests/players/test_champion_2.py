import numpy as np
import pytest

from benchmarks.strangers import Bluffer, Turncoat
from uno_agents import load, win_rate
from uno_agents.analysis.move_values import appraise
from uno_agents.analysis.playouts import Playouts, play_on
from uno_agents.players.player import Player
from uno_agents.players.styles import OpponentModel
from uno_env import GameBatch, Rules, ScriptedPlayer, determinize
from uno_env.actions import CATCH, CHALLENGE, PASS, UNO
from uno_env.runner import PolicyRunner


def decisions(opponent, rules, games, steps, is_silent=False):
    """The batch, and the rows, observations, masks and context of each of seat 0's decisions."""
    batch = GameBatch(rules, games, 0, auto_reset=False, events=True)
    player, rng = load("champion-2"), np.random.default_rng(0)
    other = PolicyRunner(Player(opponent), batch)
    for _ in range(steps):
        if len(rows := np.flatnonzero(~batch.over & (batch.to_move > 0))):
            chosen = other.choose(rows, rng, None)
            batch.step(np.where(is_silent & (chosen == UNO), PASS, chosen), rows)
        if len(rows := np.flatnonzero(~batch.over & (batch.to_move == 0))):
            seen, context = batch.observe(rows, compact=True), batch.context(rows)
            chosen = player.act(*seen, rng, context)
            yield player, batch, rows, seen, context.again(), chosen
            batch.step(chosen, rows)


def suspicion(opponent, steps):
    """How sure it is, after so many steps of a match, that the opponent is scripted."""
    *_, (player, _, _, seen, context, _) = decisions(opponent, Rules(target_score=2000), 100, steps)
    return player.opponent_model(*seen, context).habits[:, 0].mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "floor"), [(Rules(), 0.725), (Rules(players=4, scoring="partners"), 0.6)], ids=str
)
def test_it_beats_greedy(rules, floor):
    assert win_rate(load("champion-2"), load("greedy"), rules, games=6000).low > floor


@pytest.mark.slow
def test_it_tells_a_script_from_a_network_and_notices_a_turncoat():
    assert suspicion(Turncoat(Rules(target_score=2000)), 80) > 0.8
    assert suspicion(Turncoat(Rules(target_score=2000)), 300) < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 4, 6])
@pytest.mark.parametrize("action", [UNO, CATCH])
def test_its_network_calls_and_catches(action, players):
    rules, likeliest = Rules(players=players, hand_size=3), []
    for player, _, _, seen, context, chosen in decisions(load("casual"), rules, 1000, 30, True):
        due = seen[1][:, action] == 1
        likeliest += player.probabilities(*seen, context).argmax(axis=1)[due].tolist()
        assert chosen[due].tolist() == likeliest[len(likeliest) - due.sum() :]
    assert len(likeliest) > 100
    assert np.mean(np.array(likeliest) == action) > 0.95


@pytest.mark.slow
def test_advice_on_a_challenge_uses_what_it_has_seen_of_the_opponent():
    rules, found = Rules(target_score=2000), []
    for opponent in (ScriptedPlayer("greedy"), Bluffer(rules)):
        faced = [
            batch.game(row)
            for _, batch, rows, seen, _, _ in decisions(opponent, rules, 20, 300)
            for row in rows[seen[1][:, CHALLENGE] == 1]
        ]
        coach = Player(load("champion-2"))
        found.append(np.mean([each.bluff for each in appraise(coach, faced[-20:], 20)]))
    assert found[1] > found[0] + 0.2


def test_playouts_are_worth_more_against_an_opponent_that_it_takes_for_a_script():
    player, batch = load("champion-2"), GameBatch("classic", 200, 0, events=True)
    seen, rng = batch.observe(), np.random.default_rng(0)
    moves = player.act(*seen, rng, context := batch.context())
    notes, habits = player.opponent_model(*seen, context.again())
    player.forget(context.keys)
    means = []
    for is_scripted in (0, 1):
        habits[:] = np.eye(habits.shape[1])[0] * is_scripted
        games = determinize("classic", *seen, 0, events=True)
        means.append(
            play_on(
                Player(player), games, moves, rng, Playouts(), OpponentModel(notes, habits)
            ).mean()
        )
    assert means[0] == pytest.approx(0.5, abs=0.07)
    assert means[1] > means[0] + 0.15
    assert not player.memory._slots
