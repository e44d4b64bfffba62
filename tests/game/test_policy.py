"""The scripted players, and the yardsticks that they set."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from tests.engine.positions import names, play, position
from uno_env import SCRIPTED_PLAYERS, GameBatch, Policy, ScriptedPlayer, UnoError, layout
from uno_env.actions import PHASE_PLAY
from uno_env.policy import Adapter

SENSIBLE = SCRIPTED_PLAYERS[1:]
GAMES = 100_000


def picks_evenly(player, game, actions):
    inputs = (np.tile(array, (600, 1)) for array in game.observe(game.to_move))
    counts = Counter(ScriptedPlayer(player).act(*inputs, np.random.default_rng(0)).tolist())
    assert [game.rules.actions[action] for action in sorted(counts)] == names(game, actions)
    return len(counts) == 1 or stats.chisquare(list(counts.values())).pvalue > 1e-4


@pytest.mark.parametrize(
    ("player", "hand", "actions"),
    [
        ("random", "r1 r1 b5 wild +4", "r1 b5 wild +4 draw"),
        ("casual", "r1 r1 b5 wild +4", "r1 b5 wild"),
        ("casual", "b5 wild +4", "b5 wild +4"),
        ("saver", "r1 r1 rskip b5 wild", "r1 rskip b5"),
        ("saver", "b1 wild +4", "wild +4"),
        ("greedy", "rskip r+2 b5 b1 b2 b3 wild", "rskip r+2"),
        ("greedy", "r1 r2 b5 b1 b1 wild", "b5"),
        ("greedy", "r1 r2 b5 b1", "r1 r2 b5"),
        ("greedy", "b1 wild +4", "wild"),
        ("greedy", "b1 +4", "+4"),
        ("greedy", "b1 b2", "draw"),
    ],
)
def test_each_players_choice_of_card(player, hand, actions):
    assert picks_evenly(player, position(hand, "y1"), actions)


@pytest.mark.parametrize("player", ["saver", "greedy"])
def test_saver_and_greedy_name_their_longest_color_and_pick_the_smallest_hand(player):
    game = position("swap r1 g1 g1 b1 b2", "y1 y2", "y3", "y4", rules="classic-swap", direction=-1)
    assert picks_evenly(player, play(game, "swap"), "color:green color:blue")
    assert picks_evenly(player, play(game, "color:red"), "target:2 target:3")


def test_casual_names_a_color_and_picks_a_target_at_random():
    game = play(position("swap b1 b2", "y1 y2", "y3", rules="classic-swap"), "swap")
    assert picks_evenly("casual", game, "color:red color:yellow color:green color:blue")
    assert picks_evenly("casual", play(game, "color:red"), "target:1 target:2")


@pytest.mark.parametrize("player", SENSIBLE)
@pytest.mark.parametrize(
    ("hands", "options", "before", "action"),
    [
        ("b1 b2/y1", {"pile": "r9"}, "draw", "r9"),
        ("r1 b2/y1", {"pile": "+4"}, "draw", "pass"),
        ("+4 +4/y1", {"wilds_block_draw_four": True}, "", "+4"),
        ("+4 wild/y1", {"wilds_block_draw_four": True}, "", "wild"),
        ("+4 r1/y1", {"wild_draw_four": "free"}, "", "r1"),
        ("+4 r1 b1/y1", {}, "+4 color:red", "accept"),
        ("r1 b1/y1", {}, "r1", "uno"),
        ("r1 b1/y1", {}, "r1 pass", "catch"),
        ("r+2 b1 b2/+4 r1", {"stacking": "any"}, "r+2", "+4"),
        ("r1 b1 b2/r1 y1", {"jump_in": True}, "r1", "r1"),
    ],
)
def test_what_all_but_random_always_do(player, hands, options, before, action):
    assert picks_evenly(player, play(position(*hands.split("/"), **options), before), action)


def test_a_player_is_a_policy_that_reads_any_form_of_its_inputs_alike():
    batch, player = GameBatch(games=50, seed=0), ScriptedPlayer("Greedy")
    observations, masks = batch.observe()
    forms = [(observations, masks), batch.observe(compact=True), (observations.tolist(), masks > 0)]
    assert len({player.act(*form, np.random.default_rng(0)).tobytes() for form in forms}) == 1
    assert isinstance(player, Policy)


def test_bad_input_is_refused_with_its_cause():
    (observations, masks), rng = GameBatch(games=2, seed=0).observe(), np.random.default_rng(0)
    with pytest.raises(UnoError, match="Did you mean 'greedy'"):
        ScriptedPlayer("gready")
    for inputs in [(observations[0], masks[0]), (observations, masks[:1]), (masks, masks), (1, 1)]:
        with pytest.raises(UnoError, match=r"pass observation\[None\]"):
            ScriptedPlayer("casual").act(*inputs, rng)
    masks[1] = 0
    with pytest.raises(UnoError, match="Mask 1 has no legal action"):
        ScriptedPlayer("casual").act(observations, masks, rng)


def play_out(preset, players, player, opponent):
    """Means over `GAMES` games, in which `player` holds each seat equally often."""
    rng, totals, size = np.random.default_rng(0), Counter(), GAMES // 50
    batch = GameBatch(preset, size, 0, players=players, auto_reset=False)
    player, opponent, seats = (
        ScriptedPlayer(player),
        ScriptedPlayer(opponent),
        np.arange(size) % players,
    )
    for seed in range(50):
        batch.reset(seed)
        rows = np.arange(size)
        while len(rows):
            observations, masks = batch.observe(rows, compact=True)
            actions = opponent.act(observations, masks, rng)
            if player.name != opponent.name:
                own = batch.to_move[rows] == seats[rows]
                actions[own] = player.act(observations[own], masks[own], rng)
            totals.update(
                decisions=len(rows), turns=observations[:, layout.PHASE + PHASE_PLAY].sum()
            )
            rows = rows[~batch.step(actions, rows)[1]]
        winners, points = batch.outcomes().winner, batch.outcomes().scores.sum()
        totals.update(wins=(winners == seats).sum(), first=(winners == 0).sum(), points=points)
    return {name: total / GAMES for name, total in totals.items()}


# These figures come from a separate implementation of the rules and the players.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "percent", "tolerance"),
    [
        (("classic", 2, "greedy", "casual"), 61.5, 0.7),
        (("classic", 2, "saver", "casual"), 60.0, 0.7),
        (("classic", 2, "greedy", "saver"), 51.7, 0.7),
        (("classic", 2, "casual", "random"), 98.3, 0.2),
        (("classic", 4, "greedy", "casual"), 31.8, 0.7),
        (("barbie", 2, "greedy", "casual"), 65.5, 0.7),
        (("barbie", 4, "greedy", "casual"), 33.3, 0.7),
    ],
)
def test_win_rates_match_the_yardsticks(table, percent, tolerance):
    assert 100 * play_out(*table)["wins"] == pytest.approx(percent, abs=tolerance)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("players", "expected", "first"),
    [(2, [46.9, 60.3, 45.5], 0.502), (4, [50.1, 63.7, 117.9], 0.261)],
)
def test_rounds_among_casual_players_match_the_yardsticks(players, expected, first):
    means = play_out("classic", players, "casual", "casual")
    assert [means["turns"], means["decisions"], means["points"]] == pytest.approx(
        expected, rel=0.015
    )
    assert means["first"] == pytest.approx(first, abs=0.01)


@pytest.mark.parametrize("is_compact", [False, True])
def test_a_policy_may_overwrite_the_arrays_that_it_gets(is_compact):
    class Scribbler:
        takes_compact = is_compact

        def probabilities(self, observations, masks):
            observations[:] = masks[:] = 0

    compact, masks = GameBatch(games=2, seed=0).observe(compact=True)
    Adapter(Scribbler()).ask("probabilities", compact, masks, None)
    assert compact.any()
    assert masks.any()
