import numpy as np
import pytest

from tests.analysis.positions import facing, position, sure_win
from tests.records.games import EVERYTHING, played
from uno_agents import TextPlayer, load, move_values
from uno_agents.analysis.appraisal import Appraisal, Deals
from uno_agents.analysis.common_numbers import CommonNumbers
from uno_agents.analysis.move_values import appraise
from uno_agents.players.player import Player
from uno_env import Game, GameBatch, Rules, UnoError


def test_each_legal_move_gets_its_chance_and_the_game_is_left_alone():
    game = sure_win()
    before, values = game.information_state(0), move_values(game)
    assert list(values) == game.legal_actions()
    assert values["red-skip"] == pytest.approx(1, abs=0.005)
    assert 0 < values["draw"] < 0.9
    assert game.information_state(0) == before
    assert move_values(game) == values != move_values(game, seed=1)


def test_hidden_cards_change_no_value():
    assert move_values(sure_win("blue-1")) == move_values(sure_win("red-1"))
    honest, bluff = facing(["blue-1", "blue-2"]), facing(["red-1", "red-2"])
    assert move_values(honest, deals=10) == move_values(bluff, deals=10)


def test_the_history_counts_and_not_only_the_observation():
    *_, game = (
        e
        for e in played(seed=3, slips=0).positions()
        if e.phase == "play" and min(e.hand_sizes) > 3
    )
    forgetful = GameBatch.from_games([game])
    forgetful._keep_events()
    assert np.array_equal(forgetful.observe()[0][0], game.observe(game.to_move)[0])
    remembered, forgotten = move_values([game, forgetful.game(0)], deals=20)
    assert remembered != pytest.approx(forgotten, abs=0.002)


@pytest.mark.parametrize("coach", ["champion-2", "casual"])
def test_a_list_of_any_tables_gets_the_values_that_each_game_gets_alone(coach):
    records = played(Rules(hand_size=4), 3), played(Rules.resolve(EVERYTHING, hand_size=3), 2)
    by_phase = {(e.phase, e.rules): e for r in records for e in r.positions() if e.phase != "over"}
    games = [facing(["blue-1", "blue-2"]), *by_phase.values(), sure_win()]
    for together, game in zip(move_values(games, coach, 4), games, strict=True):
        assert together == pytest.approx(move_values(game, coach, 4), abs=1e-5)
    assert move_values([]) == []


def test_silence_is_never_worth_as_much_as_the_call():
    games = [
        position([f"red-1 {last}", other], "red-5", "red-1")
        for last in ("blue-2", "green-skip", "yellow-9")
        for other in ("red-2 red-3", "blue-1 " * 2 + "blue-3 " * 2 + "green-4 green-5 yellow-1")
    ]
    for seed in range(4):
        assert all(e["pass"] < e["uno"] for e in move_values(games, deals=6, seed=seed))


def test_in_plain_play_the_seat_goes_on_as_greedy():
    game, coach = (
        position(["red-skip red-reverse red-3", "blue-1"], "red-5"),
        Player(load("random")),
    )
    own, plain = (
        appraise(coach, [game], 50, plain=e)[0].values()["red-skip"] for e in (False, True)
    )
    assert own < 0.9 < plain == 1


def test_a_lead_is_paired_on_the_deals():
    luck = np.tile([0.1, 0.9], 50)
    appraisal = Appraisal(["a", "b"], np.array([luck + 0.05, luck]), Deals(luck, np.ones(100)))
    assert appraisal.lead("a", "b") == pytest.approx((0.05, 0.0015))
    assert appraisal.error("a") == pytest.approx(0.4 / 99**0.5)


def test_common_numbers_are_uniform_and_follow_from_the_seed_and_the_depth():
    def drawn(seeds, depth):
        masks = np.ones((len(seeds), 2), np.int8)
        rng = CommonNumbers(np.random.default_rng(), seeds, depth, masks)
        return np.c_[
            rng.random((len(seeds), 2)), rng.random(len(seeds)), rng.gumbel(size=masks.size)[::2]
        ]

    seeds = np.arange(4000, dtype=np.uint64)
    numbers = np.c_[drawn(seeds, 0), drawn(seeds, 1)]
    assert np.array_equal(numbers[::7, :4], drawn(seeds[::7], 0))
    assert numbers.mean(axis=0) == pytest.approx([0.5, 0.5, 0.5, np.euler_gamma] * 2, abs=0.06)
    assert np.corrcoef(numbers.T) == pytest.approx(np.eye(8), abs=0.06)


@pytest.mark.slow
def test_a_coach_of_ones_own_works_from_its_process(forked_children):
    games = [sure_win(), facing(["blue-1", "blue-2"])]
    values = move_values(games, "tests.records.games:Thinker", 8)
    assert values == move_values(games, load("tests.records.games:Thinker"), 8)


@pytest.mark.parametrize(
    ("game", "settings", "message"),
    [
        ([Game(), [*played().positions()][-1]], {}, "Game 1 is over"),
        (GameBatch(games=1), {}, r"pass batch.game\(row\)"),
        (GameBatch(games=1).game(0), {}, "events=True"),
        ("red-5", {}, "takes a Game or a list"),
        (Game(), {"deals": 1}, "deals must be a whole number from 2"),
        (Game(), {"seed": -1}, "seed must be"),
        (Game(), {"coach": "champoin"}, "Did you mean"),
        (Game(), {"coach": TextPlayer(lambda prompts: prompts)}, "reads text"),
    ],
)
def test_bad_input_gets_one_message(game, settings, message):
    with pytest.raises(UnoError, match=message):
        move_values(game, **settings)
