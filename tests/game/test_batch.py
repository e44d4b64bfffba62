"""`GameBatch`."""

import copy
import pickle
import random
import re

import numpy as np
import pytest

import uno_env
from tests.engine.positions import everything, play, position, seen_by
from tests.referee.mixes import random_rules
from uno_env import Game, GameBatch, IllegalActionError, Rules, ScriptedPlayer, UnoError, layout
from uno_env.actions import ACTION_COUNT, DRAW

TABLES = [random_rules(random.Random(number)) for number in range(12)]


def first_legal(batch):
    return batch.observe(compact=True)[1].argmax(axis=1)


def run(batch, steps, games=None):
    """All that the first `games` games show when each takes its first legal action."""
    shown = []
    for _ in range(steps):
        observations, masks = batch.observe()
        results = batch.step(masks.argmax(axis=1))
        shown.append([array[:games].tobytes() for array in (observations, masks, *results)])
    return shown


def outcome_of(game, actions):
    batch = GameBatch.from_games([game], auto_reset=False)
    for action in actions.split():
        batch.step([game.rules.action_id(action)])
    return batch.outcomes()


@pytest.mark.parametrize("reward", ["win", "points"])
def test_game_batch_and_environment_agree_on_observations_and_rewards(reward):
    seeds, rng, player = (
        list(range(len(TABLES))),
        np.random.default_rng(0),
        ScriptedPlayer("casual"),
    )
    batch = GameBatch(TABLES, len(TABLES), seeds, reward=reward, auto_reset=False)
    games = [Game(rules, seed) for rules, seed in zip(TABLES, seeds, strict=True)]
    envs = [uno_env.env(rules, reward=reward) for rules in TABLES]
    for env, seed in zip(envs, seeds, strict=True):
        env.reset(seed)
    while len(rows := np.flatnonzero(~batch.over)):
        observations, masks = batch.observe(rows)
        assert np.array_equal(batch.observe(rows, compact=True)[0] * layout.UNITS, observations)
        seats, actions = batch.to_move, player.act(observations, masks, rng)
        rewards, done = batch.step(actions, rows)
        for place, row in enumerate(rows):
            game, env = games[row], envs[row]
            shown = observations[place].tobytes(), masks[place].tobytes()
            assert seen_by(game, seats[row]) == shown
            assert tuple(array.tobytes() for array in env.last()[0].values()) == shown
            game.step(actions[place])
            env.step(actions[place])
            paid = [*env.rewards.values()] + [0] * (batch.players - game.rules.players)
            assert (rewards[place] == np.float32(paid)).all()
            assert done[place] == (game.phase == "over")
    assert batch.outcomes().winner.tolist() == [-1 if g.truncated else g.winner for g in games]


def test_results_depend_on_neither_the_batch_size_nor_the_threads():
    small, large = GameBatch(TABLES, 24, 5), GameBatch(TABLES, 1600, 5)
    assert run(small, 100) == run(large, 100, games=24)
    alone, shared = (GameBatch(TABLES, 1600, 5, threads=threads) for threads in (1, 3))
    for _ in range(20):
        assert run(alone, 3) == run(shared, 3)


def test_a_finished_game_is_dealt_again_as_its_new_seed_deals_it():
    rules = Rules.preset("classic-swap", players=3, target_score=60, seven_zero=True, hand_size=3)
    batch, used = GameBatch(rules, 4, 0), set()
    while len(used) < 20:
        rewards, done = batch.step(first_legal(batch))
        for row in np.flatnonzero(done):
            seed = int(batch.seeds[row])
            assert seed not in used
            used.add(seed)
            assert batch.outcomes().winner[row] == rewards[row].argmax()
            again, fresh = batch.game(row), Game(rules, seed)
            assert all(seen_by(again, seat) == seen_by(fresh, seat) for seat in range(3))
            assert (again.scores, again.rounds) == ([0] * 3, 0)
            assert not again._field("seats")["behavior"].any()
            assert not again._field("seats")["points"].any()


def test_without_auto_reset_a_finished_game_waits():
    batch = GameBatch.from_games([position("r1", "y9"), position("r1 b1", "y9")], auto_reset=False)
    rewards, done = batch.step([1, 1])
    assert (rewards.tolist(), done.tolist()) == ([[1, -1], [0, 0]], [True, False])
    assert (rewards.dtype, batch.over.tolist()) == (np.float32, [True, False])
    with pytest.raises(IllegalActionError, match=r"Game 0: .*The game is over"):
        batch.step([DRAW], rows=[0])
    batch.reset([7], rows=batch.over)
    assert (batch.game(0).hand(0), batch.game(1).phase) == (Game(seed=7).hand(0), "uno")


def test_skip_forced_plays_on_until_somebody_has_a_choice():
    game = position("r1 b1 b2", "y4", "y2", "r2 y3", pile="g8 g9")
    batch = GameBatch.from_games([game], skip_forced=True)
    batch.step([1])
    assert everything(batch.game(0)) == everything(play(game, "r1 draw draw"))


def test_skip_forced_pays_for_a_win_that_it_plays_through():
    game = position("r1 r2 b1", "r3", forced_play=True)
    rewards, done = GameBatch.from_games([game], skip_forced=True).step([1])
    assert (rewards.tolist(), done.tolist()) == ([[-1, 1]], [True])


def test_skip_forced_adds_up_the_points_of_every_round_that_it_plays_through():
    options = {"hand_size": 1, "forced_play": True, "uno_call": "auto", "target_score": 100}
    batch = GameBatch(
        "classic", 200, 0, reward="points", skip_forced=True, auto_reset=False, **options
    )
    paid = np.zeros(200)
    while len(rows := np.flatnonzero(~batch.over)):
        paid[rows] += batch.step(batch.observe(rows)[1].argmax(axis=1), rows)[0][:, 0]
    scores = batch.outcomes().scores
    assert 100 * paid == pytest.approx(scores[:, 0] - scores[:, 1], abs=0.01)


def test_rows_choose_the_games_as_indices_or_as_bools():
    batch = GameBatch("barbie", 3, 0, players=3)
    for rows in ([0, 2], np.array([0, 2], np.uint8), [True, False, True]):
        assert np.array_equal(batch.observe(rows)[0], batch.observe()[0][::2])
    untouched = everything(batch.game(1))
    assert batch.step([DRAW, DRAW], rows=[0, 2])[0].shape == (2, 3)
    assert (batch.hands.sum(axis=2)[:, 0].tolist(), everything(batch.game(1))) == (
        [8, 7, 8],
        untouched,
    )
    assert batch.observe([])[0].shape == (0, layout.OBSERVATION_SIZE)


def test_any_seat_can_be_observed():
    batch = GameBatch("classic", 2, 0, players=3)
    observations, masks = batch.observe(rows=[1, 1, 0], seats=[2, 0, 1])
    for place, (row, seat) in enumerate([(1, 2), (1, 0), (0, 1)]):
        assert seen_by(batch.game(row), seat) == (
            observations[place].tobytes(),
            masks[place].tobytes(),
        )


def test_observations_are_fresh_unless_buffers_are_given():
    batch = GameBatch(games=2, seed=0)
    observations, masks = batch.observe()
    buffers = np.full_like(observations, 9), np.full_like(masks, 9)
    assert batch.observe(out=buffers)[0] is buffers[0]
    assert all(map(np.array_equal, buffers, (observations, masks)))
    assert not np.shares_memory(observations, batch.observe()[0])
    assert not batch.hands.flags.writeable


def test_copies_and_pickles_go_on_identically_and_apart():
    batch = GameBatch(TABLES, 12, 0)
    run(batch, 30)
    twins = copy.deepcopy(batch), pickle.loads(pickle.dumps(batch))
    expected = run(batch, 60)
    for twin in twins:
        assert run(twin, 60) == expected
        assert np.array_equal(twin.outcomes().scores, batch.outcomes().scores)


def test_outcomes_keep_points_won_apart_from_scores():
    outcome = outcome_of(position("r1", "y9", "y3", scoring="lowest"), "r1")
    assert (outcome.scores.tolist(), outcome.points.tolist()) == ([[0, 9, 3]], [[12, 0, 0]])
    assert (outcome.winner.tolist(), outcome.rounds.tolist()) == ([0], [1])


def test_outcomes_count_each_seats_chances_and_what_it_did_with_them():
    game = position("+4 +4 b1", "r2 y1", pile="r9 g1 g2 g3 g4 r8 y5 y6 y7 y8 y9 y2", max_turns=6)
    actions = "draw pass r2 pass catch +4 color:green challenge g1 +4 color:blue accept draw"
    counts = {name: each[0].tolist() for name, each in outcome_of(game, actions).behavior.items()}
    assert counts == {
        "could_play": [4, 2], "drew_by_choice": [2, 0],
        "drew_playable": [1, 0], "kept_playable": [1, 0],
        "played_draw_four": [2, 0], "bluffed": [2, 0],
        "could_challenge": [0, 2], "challenged": [0, 1], "challenged_rightly": [0, 1],
        "owed_call": [0, 1], "forgot_call": [0, 1],
        "could_catch": [1, 0], "caught": [1, 0],
    }  # fmt: skip


def test_an_answer_to_a_stack_counts_as_no_bluff_and_a_challenge_to_it_as_wrong():
    game = position("r+2 b1 b2", "+4 r1 r2", stacking="any", max_turns=1)
    counts = outcome_of(game, "r+2 +4 color:red challenge").behavior
    wanted = {"played_draw_four": 1, "bluffed": 0, "challenged": 1, "challenged_rightly": 0}
    assert {name: counts[name].sum() for name in wanted} == wanted


BUFFERS = np.zeros((3, layout.OBSERVATION_SIZE), np.float32), np.zeros((3, ACTION_COUNT), np.int8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b: b.step([DRAW, DRAW, DRAW + 1]), "Game 2: pass is not legal"),
        (lambda b: b.step([DRAW, DRAW - 64, DRAW]), "Game 1: An action is a name or an id"),
        (lambda b: b.step([DRAW, DRAW + 64, DRAW]), "Game 1: An action is a name or an id"),
        (lambda b: b.step([DRAW] * 2), "actions must have shape (3,)"),
        (lambda b: b.step([[DRAW]] * 3), "not shape (3, 1)"),
        (lambda b: b.step(DRAW), "not shape ()"),
        (lambda b: b.step([DRAW, [DRAW], DRAW]), "actions must be a flat array"),
        (lambda b: b.step([60.0] * 3), "actions must be whole numbers, not float64"),
        (lambda b: b.step(["draw"] * 3), "actions must be whole numbers"),
        (lambda b: b.step([DRAW] * 2, rows=[1, 1]), "in rising order, each at most once"),
        (lambda b: b.step([DRAW], rows=[3]), "rows must be from 0 to 2"),
        (lambda b: b.observe([-1]), "rows must be from 0 to 2"),
        (lambda b: b.observe([True]), "rows, as bools, must have shape (3,)"),
        (lambda b: b.observe(seats=[0, 2, 0]), "seats must be at the table"),
        (lambda b: b.observe(seats=[0, -1, 0]), "seats must be at the table"),
        (lambda b: b.observe(seats=[0]), "seats must have shape (3,)"),
        (lambda b: b.observe(out=BUFFERS[0]), "out must be two buffers"),
        (lambda b: b.observe([0], out=BUFFERS), "The buffer for observations"),
        (lambda b: b.observe(out=BUFFERS, compact=True), "contiguous int8 array"),
        (lambda b: b.observe(out=(BUFFERS[0], BUFFERS[1][::-1])), "The buffer for masks"),
        (lambda b: b.reset([1, 2]), "seed must have shape (3,)"),
        (lambda b: b.reset([1, [2], 3]), "seed must be a whole number"),
        (lambda b: b.reset(np.array([1, -2, 3])), "A seed must not be negative"),
        (lambda b: b.game(3), "row must be a whole number from 0 to 2"),
        (lambda b: GameBatch(games=0), "games must be a whole number from 1 to 1,048,576"),
        (lambda b: GameBatch(games=10**12), "games must be a whole number from 1"),
        (lambda b: GameBatch(threads=0), "threads must be a whole number from 1"),
        (lambda b: GameBatch(reward="point"), "Did you mean 'points'?"),
        (lambda b: GameBatch.from_games([]), "a list of at least one Game"),
        (lambda b: GameBatch.from_games(["classic"]), "a list of at least one Game"),
        (lambda b: GameBatch.from_games([b.game(0)], players=9), "Unknown setting 'players'"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_no_game_moves(call, message):
    batch = GameBatch("barbie", 3, 0)
    before = everything(batch)
    with pytest.raises(UnoError, match=re.escape(message)):
        call(batch)
    assert everything(batch) == before


def test_a_seat_of_a_larger_table_in_the_batch_is_refused_at_a_smaller_one():
    batch = GameBatch([Rules.preset(players=2), Rules.preset(players=4)], 2, 0)
    with pytest.raises(UnoError, match="seats must be at the table"):
        batch.observe(seats=[3, 3])


def test_a_game_is_the_same_in_a_batch_with_room_for_more_seats():
    game = play(position("+4 r1 b1", "y9 y8"), "+4 color:red challenge")
    batch = GameBatch.from_games([game, Game(seed=0, players=5)])
    assert everything(batch.game(0)) == everything(game)
    assert (batch.hands.shape, batch.known.shape) == ((2, 5, 60), (2, 5, 5, 60))
    assert batch.known[0, 0, 1].sum() == batch.known[0].sum() == 2


def test_a_large_batch_observes_the_same_and_never_writes_in_an_array_that_is_kept():
    batch = GameBatch(games=8192, seed=0, threads=2)
    kept, expected = batch.observe()[0][5:], batch.observe(compact=True)[0] * layout.UNITS
    for _ in range(3):
        batch.step(first_legal(batch))
        latest = batch.observe()[0]
    assert np.array_equal(kept, expected[5:])
    shifted = np.empty(latest.size + 1, np.float32)[1:].reshape(latest.shape)
    batch.observe(out=(shifted, np.empty((8192, ACTION_COUNT), np.int8)))
    assert np.array_equal(shifted, latest)

    actions = first_legal(batch)
    actions[[4000, 8000]] = -1
    with pytest.raises(IllegalActionError, match="Game 4000"):
        batch.step(actions)
    assert np.array_equal(batch.observe()[0], latest)
