import hashlib
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from benchmarks.published import our_chances, shares
from tests.players.play import TABLES, games_in_play
from tests.referee.mixes import random_rules
from uno_agents import load
from uno_agents.players.loader import known_spec
from uno_agents.players.published import PUBLISHED, RLCardRule, UnoAI
from uno_agents.players.spec import weights_file
from uno_agents.support.run_files import NETWORK_FILE
from uno_env import Game, GameBatch, Rules, ScriptedPlayer, UnoError
from uno_env.actions import PHASE_COLOR, PHASE_DRAWN, PHASE_PLAY
from uno_env.layout import FIELDS

COLORS = "color:red color:yellow color:green color:blue"
# The benchmark's scores rest on these players, so these checksums must never change.
PINS = {"rlcard-rule": "68164fa34a7d4ecd", "unoai": "b3db7f7ed0197fa6"}


def position(hand, *moves, others=("y1 y2 y3",), draw_pile="", **options):
    """Return a game in which seat 0 holds `hand`, after these moves on a red 5."""
    hands = [each.split() for each in (hand, *others)]
    game = Game.from_position(
        "classic", hands, "r5", draw_pile=draw_pile.split(), players=len(hands), seed=0, **options
    )
    for move in moves:
        game.step(move)
    return game


def evenly(names):
    return pytest.approx(shares(names.split()))


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        (("r1 r1 b5 g2 wild +4",), "red-1 red-1 blue-5"),
        (("g2 wild +4",), "wild"),
        (("g2 +4",), "wild-draw-four"),
        (("g2 g3",), "draw"),
        (("g2 g3 wild", "wild"), COLORS),
        (("g2 g3 b1 +4", "+4"), "color:green"),
        (("g2 b1 +4", "+4"), "color:green color:blue"),
    ],
)
def test_rlcards_rule(game, expected):
    assert our_chances(RLCardRule(), position(*game)) == evenly(expected)


THREE = {"others": ("y1 y2 y3", "y4 y6 y7")}
ONE_CARD = {"others": ("y1",)}


@pytest.mark.parametrize(
    ("game", "table", "expected"),
    [
        (("rd2 rs r1 rr",), THREE, "red-draw-two"),
        (("rs r1 rr",), THREE, "red-skip"),
        (("r1 rr",), THREE, "red-1"),
        (("r1 rr",), {}, "red-reverse"),
        (("r1 rr",), {"two_player_reverse_skips": False}, "red-1"),
        # Wild cards are held back, but not from a player with one card.
        (("g1 g2 wild",), {}, "wild"),
        (("g1 g2 g3 wild",), {}, "draw"),
        (("g1 g2 g3 wild",), {"forced_play": True}, "wild"),
        (("g1 g2 g3 g4 wild +4",), {}, "wild-draw-four"),
        (("g1 g2 g3 g4 g6 +4",), {}, "draw"),
        (("g1 g2 g3 wild",), ONE_CARD, "wild"),
        (("r1 rs +4",), ONE_CARD, "wild-draw-four"),
        (("r1 rr",), {"others": ("y1", "y2 y3")}, "red-reverse"),
        (("r1 rr",), {"others": ("y1", "y2 y3"), "direction": -1}, "red-1"),
        (("g1", "draw"), {"draw_pile": "wild"}, "wild"),
        (("g1 g2", "draw"), {"draw_pile": "wild"}, "pass"),
        (("g1 g2", "draw"), {"draw_pile": "b5"}, "blue-5"),
        # Ties
        (("r1 b5 b2",), {}, "blue-5"),
        (("r1 r2 g2",), {}, "red-2"),
        (("r0 r1",), {}, "red-0"),
        (("r1 r2",), {}, "red-1 red-2"),
        (("g1 g2 g3 b1 wild", "wild"), {}, "color:green"),
        (("g1 g2 b1 +4", "+4"), {}, "color:green color:blue"),
        (("wild wild", "wild"), {}, "color:red"),  # the top card leaves one red fewer
    ],
)
def test_unoai(game, table, expected):
    assert our_chances(UnoAI(), position(*game, **table)) == evenly(expected)


def test_unoai_names_the_color_on_which_its_opponent_drew():
    hand = "g1 g2 r1 wild"
    assert our_chances(UnoAI(), position(hand, "wild", discard_pile=["g3"])) == {"color:green": 1}
    game = position(hand, "draw", "wild", discard_pile=["g3"], draw_pile="b1", to_move=1)
    assert our_chances(UnoAI(), game) == {"color:red": 1}


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_it_is_legal_at_any_table_and_leaves_other_decisions_to_greedy(name):
    dice, player = random.Random(0), PUBLISHED[name]()
    tables = [random_rules(dice) for _ in range(200)]
    games = [games_in_play(tables, 2000, steps).observe() for steps in (0, 9, 40)]
    observations, masks = map(np.concatenate, zip(*games, strict=True))
    chances, phases = player.action_chances(observations, masks), FIELDS["phase"].of(observations)
    assert phases.any(axis=0).all()
    assert np.allclose(chances.sum(axis=1), 1)
    assert not chances[masks == 0].any()
    others = ~phases[:, [PHASE_PLAY, PHASE_DRAWN, PHASE_COLOR]].any(axis=1)
    greedy = ScriptedPlayer("greedy").action_chances(observations, masks)
    assert np.array_equal(chances[others], greedy[others])


@pytest.mark.parametrize("name", PUBLISHED)
def test_its_play_never_changes(name):
    games, rng = GameBatch([*TABLES, Rules(), Rules(players=4)], 120, 0), np.random.default_rng(0)
    player, moves = PUBLISHED[name](), hashlib.sha256()
    for _ in range(150):
        actions = player.act(*games.observe(compact=True), rng)
        moves.update(actions.astype(np.uint8).tobytes())
        games.step(actions)
    assert moves.hexdigest()[:16] == PINS[name]


def test_a_seat_that_is_not_to_move_is_refused():
    observation, mask = Game(seed=0).observe(1)
    with pytest.raises(UnoError, match="no legal action"):
        UnoAI().act(observation[None], mask[None], np.random.default_rng(0))


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_its_name_is_a_spec(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UnoError, match=name):
        load(Path(name))  # a path is never a built-in player
    Path(name).mkdir()  # such as a copy of the other project
    assert type(load(name.upper())) is type(load(name)) is PUBLISHED[name]
    assert known_spec(load(name)) == name


@pytest.mark.slow
def test_a_users_run_of_that_name_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("unoai").mkdir()
    shutil.copy(weights_file("champion"), Path("unoai", NETWORK_FILE))
    assert type(load("unoai")) is type(load("champion"))
    assert known_spec(UnoAI()) is None
