"""A policy is called in its own form through `Player`, in this process or in a subprocess."""

import contextlib

import numpy as np
import pytest

from tests.players.play import TABLES, games_in_play
from uno_agents.analysis.search import SearchPlayer
from uno_agents.players.faults import PlayerFault
from uno_agents.players.loader import load_player
from uno_agents.players.player import Player
from uno_env import GameBatch
from uno_env.history import Note

pytestmark = pytest.mark.usefixtures("forked_children")

SOURCE = """
import numpy as np
from uno_env.history import Note

class Noting:
    wants_context = True

    def __init__(self, rules):
        self.keys = set()

    def act(self, observations, masks, rng, context):
        self.keys.update(context.keys.tolist())
        context.notes[1] = Note((str(len(context.history(1))),), False, False)
        actions = (masks * rng.spawn(1)[0].random(masks.shape) * rng.random()).argmax(axis=1)
        masks[:] = 0
        return actions

    def win_chances(self, observations, masks, context):
        return observations.mean(axis=1) * [key in self.keys for key in context.keys.tolist()]

    def forget(self, keys):
        self.keys -= set(keys.tolist())
"""


class Spy:
    def __init__(self, takes_compact):
        self.takes_compact, self.types = takes_compact, set()

    def act(self, observations, masks, rng):
        return self.probabilities(observations, masks).argmax(axis=1)

    def probabilities(self, observations, masks):
        self.types.add(observations.dtype.name)
        return masks / masks.sum(axis=1, keepdims=True)


def test_a_player_in_a_subprocess_answers_as_it_does_in_this_process(tmp_path):
    (tmp_path / "noting.py").write_text(SOURCE)
    exec(SOURCE, names := {})
    found = []
    for given in (names["Noting"](None), f"{tmp_path / 'noting.py'}:Noting"):
        games, rng = GameBatch("classic", 5, 0, events=True), np.random.default_rng(0)
        (compact, masks), context = games.observe(compact=True), games.context()
        with contextlib.closing(load_player(given, games.rules)) as player:
            assert player.probabilities is None
            actions = player.act(compact, masks, rng, context)
            player.forget(context.keys[:2])
            chances = player.win_chances(compact, masks, context.again())
        assert masks[np.arange(5), actions].all()
        assert chances == pytest.approx(games.observe()[0].mean(axis=1) * [0, 0, 1, 1, 1])
        assert context.notes == {1: Note((str(len(context.history(1))),), False, False)}
        found.append((actions.tolist(), rng.random(), rng.spawn(1)[0].random()))
    assert found[0] == found[1]


@pytest.mark.parametrize(("takes_compact", "dtype"), [(True, "int8"), (False, "float32")])
def test_a_search_gives_every_method_the_observations_that_its_policy_takes(takes_compact, dtype):
    spy, seen = Spy(takes_compact), games_in_play(TABLES[0], games=4).observe()
    SearchPlayer(spy, TABLES[0], 2).act(*seen, np.random.default_rng(0))
    assert spy.types == {dtype}


def test_a_subprocess_that_asks_for_a_history_outside_act_is_told_so(tmp_path):
    late = "        self.context = context\n        self.keys.update"
    source = SOURCE.replace("        self.keys.update", late) + "        self.context.history(0)"
    (tmp_path / "late.py").write_text(source)
    games = GameBatch("classic", 2, 0, events=True)
    with contextlib.closing(load_player(f"{tmp_path / 'late.py'}:Noting", games.rules)) as player:
        player.act(*games.observe(compact=True), np.random.default_rng(0), games.context())
        with pytest.raises(PlayerFault, match="Call its history inside act"):
            player.forget(games.context().keys)


def test_a_policys_own_values_are_not_taken_for_a_critic():
    spy = Spy(takes_compact=False)
    spy.values = spy.opponent_model = lambda observations: observations
    assert (Player(spy).values, Player(spy).opponent_model) == (None, None)
