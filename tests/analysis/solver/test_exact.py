import itertools
import signal
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from benchmarks.exact import needs_randomness
from tests.players.remembering import Remembers
from tests.tournament.evaluating import write_player
from uno_agents import TextPlayer, exploitability, load, win_rate
from uno_agents.analysis.local_response import LocalResponse
from uno_agents.analysis.solver import passes
from uno_agents.analysis.solver.form import SmallGame
from uno_agents.players.player import Player
from uno_env import Game, GameBatch, Rules, UnoError, tree
from uno_env.runner import context_for

GREEDY = load("greedy")
SIX = Rules.preset("tiny", deck={"r0": 2, "r1": 1, "y0": 1, "y1": 1, "+4": 1})


def by_brute_force(player, rules):
    """Over every order of the deck, with `Game` and its information states alone."""

    def worth(games, seat):
        """Of weighted games that the seat has so far been unable to tell apart."""
        total, by_state = 0.0, defaultdict(list)
        while games:
            game, weight = games.pop()
            if game.phase == "over":
                total += weight * (game.winner == seat)
            elif game.to_move == seat:
                by_state[game.information_state(seat)].append((game, weight))
            else:
                seen = [each[None] for each in game.observe(game.to_move)]
                with context_for(adapted, game) as context:
                    if context:
                        chances = np.eye(seen[1].size)[player.act(*seen, None, context)[0]]
                    else:
                        (chances,) = player.action_chances(*seen)
                games += [(after(game, a), weight * chances[a]) for a in np.flatnonzero(chances)]
        for alike in by_state.values():
            moves = alike[0][0].legal_actions()
            total += max(worth([(after(g, move), w) for g, w in alike], seat) for move in moves)
        return total

    def after(game, action):
        game = game.copy()
        game.step(action)
        return game

    adapted = Player(player)
    cards = [rules.actions[card] for card in np.repeat(np.arange(60), rules.deck)]
    orders = sorted(set(itertools.permutations(cards)))
    deals = [(Game.from_deck(rules, order, 0), 1 / len(orders)) for order in orders]
    return (worth(deals.copy(), 0) + worth(deals.copy(), 1)) / 2 - 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("player", "rules"),
    [
        (GREEDY, SIX),
        (load("random"), Rules.resolve(SIX, jump_in=True, uno_call="explicit")),
        (Remembers(), SIX),
    ],
)
def test_it_agrees_with_brute_force(player, rules):
    assert exploitability(player, rules) == pytest.approx(by_brute_force(player, rules), abs=1e-9)


def test_a_lot_for_the_first_player_changes_nothing_in_the_mean():
    by_lot = Rules.preset("tiny", first_player="random")
    assert exploitability(GREEDY, by_lot) == pytest.approx(exploitability(GREEDY))


@pytest.mark.parametrize("spec", ["casual", "champion"])
def test_a_players_chances_are_those_of_its_moves(spec):
    player, batch, rng = load(spec), GameBatch(games=300, seed=0), np.random.default_rng(0)
    for _ in range(20):
        batch.step(player.act(*batch.observe(), rng))
    seen = batch.observe()
    taken = sum(np.eye(seen[1].shape[1])[player.act(*seen, rng)] for _ in range(200)) / 200
    chances = player.action_chances(*seen)
    assert ((chances > 0.1) & (chances < 0.9)).any()
    assert taken == pytest.approx(chances, abs=0.16)


class Thinker:
    """It has `greedy`'s chances for its thoughts, and moves as `moves` says."""

    def __init__(self, moves):
        self.act, self.probabilities = moves, GREEDY.action_chances


def test_a_player_is_scored_by_what_it_does_and_not_by_what_it_thinks():
    assert exploitability(Thinker(GREEDY.act)) == pytest.approx(exploitability(GREEDY))
    last = Thinker(lambda _, masks, rng: masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1))
    assert exploitability(last) > exploitability(GREEDY) + 0.2
    with pytest.raises(UnoError, match="does not move as its probabilities say"):
        exploitability(Thinker(load("casual").act))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("player", "reason"),
    [("search:greedy", "random deals"), (TextPlayer(str), "replies"), ("file", "action_chances")],
)
@pytest.mark.usefixtures("forked_children")
def test_a_player_that_cannot_tell_its_chances_is_refused(tmp_path, player, reason):
    with pytest.raises(UnoError, match=f"cannot tell its chances.*{reason}"):
        exploitability(write_player(tmp_path / "mine.py") if player == "file" else player)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rules classic", "has about 10^"),
        ("--rules small --set swap_hands=2", "has about "),
        ("--rules tiny --set reshuffle=true", "has about 10^"),
        ("--rules tiny --set opening=act --set opening_wild=reshuffle", "put back"),
        ("--rules tiny --set hand_size=1 --set players=3", "single rounds for two"),
    ],
)
def test_a_table_that_cannot_be_solved_is_refused(uno, flags, message):
    for command in ("solve", "exploit greedy --exact"):
        status, _, errors = uno(f"{command} {flags}")
        assert (status, message in errors) == (2, True)
    assert not Path("runs").exists()


def test_the_estimate_is_near_the_count():
    rules = Rules.preset("tiny")
    assert tree.estimated_histories(rules) == pytest.approx(SmallGame(rules).histories, rel=0.2)


def test_tiny_cannot_be_played_well_without_randomness():
    assert needs_randomness(SmallGame(Rules.preset("tiny")), iterations=100)


def test_that_proof_fails_where_a_policy_without_randomness_will_do():
    assert not needs_randomness(SmallGame(SIX), iterations=100)


def test_a_solution_resumes_exactly_and_is_a_player(uno, monkeypatch):
    iterate = passes.iterate
    assert uno("solve --target 0.00002 --out whole")[0] == 0
    with monkeypatch.context() as patch:
        patch.setattr(
            passes, "iterate", lambda *a: (iterate(*a), signal.raise_signal(signal.SIGTERM))
        )
        assert uno("solve --target 0.00002 --out broken")[0] == 130
    assert exploitability("broken") > 0.00002
    assert uno("solve --target 0.00002 --out broken")[0] == 0
    assert exploitability("broken") == exploitability("whole") < 0.00002
    assert "other rules" in uno("solve --rules small --out whole")[2]

    assert "The exploitability is 0.0000" in uno("exploit whole --rules tiny --exact")[1]
    assert win_rate(load("whole"), load("casual"), "tiny", 20_000).low > 0.5
    assert uno("evaluate whole greedy --rules tiny --games 50 --record 2 --threads 1")[0] == 0
    assert "only whole games under its rules" in uno("evaluate whole greedy --games 2")[2]


@pytest.mark.slow
def test_the_local_response_finds_much_of_what_can_be_won_and_no_more():
    rules, target = Rules.preset("tiny"), load("casual")
    local = LocalResponse(target, Player(target, "target"), rules)
    found, edge = win_rate(local, target, rules, 6000), exploitability(target)
    assert 0.5 + edge / 2 < found.rate
    assert found.low < 0.5 + edge
