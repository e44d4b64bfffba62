import numpy as np
import pytest

from tests.records.games import EVERYTHING, Thinker, played
from uno_agents.players.player import Player
from uno_agents.records.record import Transcript, record_game, with_policy_outputs
from uno_env import GameBatch, Rules, ScriptedPlayer, UnoError


@pytest.mark.parametrize("skip_forced", [False, True])
def test_a_batchs_actions_become_the_same_game(skip_forced):
    batch = GameBatch(EVERYTHING, 1, seed=5, skip_forced=skip_forced, auto_reset=False)
    seed, rng, actions = batch.seeds[0], np.random.default_rng(0), []
    while not batch.over[0]:
        actions.append(ScriptedPlayer("casual").act(*batch.observe(), rng)[0])
        batch.step(actions[-1:])
    record = record_game(EVERYTHING, seed, "abcd", Transcript(actions), skip_forced)
    *_, end = record.positions()
    assert (end.winner, end.scores) == (batch.game(0).winner, batch.game(0).scores)
    assert (len(record.moves) > len(actions)) == skip_forced


def test_an_unfinished_game_is_not_recorded():
    with pytest.raises(UnoError, match="not over"):
        record_game(Rules(), 0, "ab", Transcript())


def test_thoughts_come_only_from_players_that_have_them():
    record = with_policy_outputs(
        played(), [Player(Thinker(), "a"), Player(ScriptedPlayer("greedy"), "b")]
    )
    for game, move in zip(record.positions(), record.moves, strict=False):
        if move.seat == 1:
            assert (move.probabilities, move.win_chance) == (None, None)
            continue
        legal = game.legal_actions()
        assert move.probabilities == pytest.approx(dict.fromkeys(legal, 1 / len(legal)), abs=1e-4)
        assert move.win_chance == pytest.approx(8 / (8 + len(game.hand(0))), abs=1e-4)


@pytest.mark.parametrize("answer", [lambda masks: masks * np.nan, lambda masks: masks[0]])
def test_unusable_probabilities_are_refused(answer):
    thinker = Thinker()
    thinker.probabilities = lambda observations, masks: answer(masks)
    with pytest.raises(UnoError, match=r"mine failed: probabilities must return numbers.*seat 1"):
        with_policy_outputs(played(), [None, Player(thinker, "mine")])
