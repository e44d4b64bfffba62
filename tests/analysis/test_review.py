import numpy as np
import pytest

from tests.players.remembering import Remembers
from tests.records.games import EVERYTHING, played
from uno_agents import load
from uno_agents.analysis.bluffs import DrawFour
from uno_agents.analysis.move_values import Appraisal, appraise
from uno_agents.analysis.review import Verdict, _crossed_loss, choices, judge, mean_losses
from uno_agents.players.player import Player
from uno_env import Game, Rules, ScriptedPlayer, layout
from uno_env.cards import WILD_DRAW_FOUR


def sure_win(other=("blue-1",)):
    """The Skip and then the 3 go out; the 3 first gives the opponent a turn."""
    return Game.from_position("classic", [["red-skip", "red-3"], other], "red-5", seed=0)


def judged(spec, game, move, deals=400):
    return judge(Player(load(spec)), game, move, np.random.default_rng(0), deals)


class Bluffer:
    """Plays a Wild Draw Four whenever it can, names any color, and cannot tell its chances."""

    def act(self, observations, masks, rng):
        casual = ScriptedPlayer("casual").act(observations, masks, rng)
        return np.where(masks[:, WILD_DRAW_FOUR], WILD_DRAW_FOUR, casual)


@pytest.mark.parametrize("spec", ["greedy", "search:champion"])
def test_a_blunder_costs_what_it_gives_away_and_the_best_move_nothing(spec):
    blunder, best = (judged(spec, sure_win(), move) for move in ("red-3", "red-skip"))
    assert set(blunder.chances) == set(sure_win().legal_actions())
    assert blunder.chances["red-skip"] == pytest.approx(1, abs=0.005)
    assert (blunder.best, best.best, best.cost, best.loss) == ("red-skip", "red-skip", None, 0)
    assert blunder.cost == pytest.approx(1 - blunder.chances["red-3"], abs=0.005)
    assert blunder.loss == pytest.approx(blunder.cost)
    assert 0 < blunder.margin < 0.06 < 0.2 < blunder.cost < 0.8


def test_hidden_cards_change_no_verdict():
    verdicts = [judged("greedy", sure_win([card]), "red-3") for card in ("blue-1", "wild")]
    assert verdicts[0] == verdicts[1]


def test_moves_that_come_to_the_same_get_no_cost():
    game = Game.from_position(
        "classic", [["wild", "wild", "wild"], ["blue-1"] * 2], "red-5", seed=0
    )
    game.step("wild")
    verdicts = [
        judged("casual", game, f"color:{color}", 50) for color in ("yellow", "green", "blue")
    ]
    assert {each.best for each in verdicts} != {"color:yellow", "color:green", "color:blue"}
    assert [each.cost for each in verdicts] == [None] * 3


def test_the_loss_has_no_bias_from_choosing_the_best_of_noisy_moves():
    rng = np.random.default_rng(0)
    alike = [Appraisal([], rng.random((6, 20)), np.ones(20), None) for _ in range(500)]
    plain = np.mean([each.chances.mean(axis=1).max() - each.chances[0].mean() for each in alike])
    assert abs(np.mean([_crossed_loss(each, 0) for each in alike])) < 0.012 < 0.07 < plain


def test_a_move_that_wins_a_match_on_the_spot_has_the_whole_chance():
    hands = [["red-3"], ["blue-1"], ["green-0"], ["blue-0"]]
    rules = Rules(players=4, target_score=100_000)
    game = Game.from_position(rules, hands, "red-5", scores=[99_999, 99_990, 0, 0], seed=0)
    verdict = judged("champion", game, "red-3", 8)
    assert (verdict.chances["red-3"], verdict.best, verdict.cost) == (1, "red-3", None)


def test_mean_losses_take_each_round_as_one_observation():
    records = [played(seed=seed, labels=["steady", "moody"]) for seed in (1, 2)]
    reviews = [
        {
            step: Verdict({}, "", *[(None, 0, 0.01), (0.5, 0, mood)][game.to_move])
            for step, game in choices(record)
        }
        for record, mood in zip(records, (0.02, 0.06), strict=True)
    ]
    steady, moody = mean_losses(list(zip(records, reviews, strict=True)))
    first, second = (len(list(choices(each, [1]))) for each in records)
    count = first + second
    assert (steady.player, steady.games, steady.mistakes) == ("steady", 2, 0)
    assert (steady.loss, steady.margin) == pytest.approx((0.01, 0))
    assert moody.decisions == moody.mistakes == count
    assert moody.loss == pytest.approx((0.02 * first + 0.06 * second) / count)
    assert moody.margin == pytest.approx(12.706 * 2 * 0.04 * first * second / count**2, rel=1e-3)
    assert mean_losses([(records[0], reviews[0])])[0].margin is None


def facing(others, *moves, **options):
    hands = [["green-1", "green-2"], ["wild-draw-four", *others]]
    game = Game.from_position("classic", hands, "red-5", to_move=1, seed=0, **options)
    for move in ("wild-draw-four", "color:blue", *moves):
        game.step(move)
    return game


def test_the_chance_of_a_bluff_follows_how_the_coach_plays():
    def bluff(coach, game):
        return appraise(Player(coach), game, np.random.default_rng(0), 200).bluff

    three = facing(["blue-1", "blue-2", "blue-3"])
    # 24 of the 104 unseen cards are red.
    assert bluff(Bluffer(), three) == pytest.approx(1 - 80 * 79 * 78 / (104 * 103 * 102), abs=0.05)
    assert bluff(load("greedy"), three) < 0.005
    # The two cards for being caught came after the verdict.
    caught = facing(["blue-1"], "pass", "catch")
    assert bluff(Bluffer(), caught) == pytest.approx(24 / 104, abs=0.05)


@pytest.mark.parametrize("rules", [Rules(hand_size=15), EVERYTHING, Rules.preset("small")], ids=str)
def test_deals_for_a_challenge_show_the_seat_the_table_that_it_sees(rules):
    games = [
        game
        for seed in range(12)
        for game in played(rules, seed).positions()
        if game.phase == "challenge" and DrawFour.faced_in(game)
    ]
    assert games
    for game in games:
        dealt, masks = DrawFour.faced_in(game).deal(np.arange(3), events=False).observe()
        seen, mask = game.observe(game.to_move)
        assert (masks == mask).all()
        for name in ("hand", "unseen", "top", "color", "previous_color", "hand_sizes", "known"):
            assert (layout.FIELDS[name].of(dealt) == layout.FIELDS[name].of(seen)).all(), name


def test_deals_for_a_challenge_repeat_a_forced_card_and_a_catch_by_a_later_seat():
    rules = Rules(players=3, forced_play=True)
    hands = [["green-1", "green-2"], ["green-3", "green-4"], ["wild-draw-four", "blue-1"]]
    game = Game.from_position(rules, hands, "red-5", to_move=2, seed=0)
    for move in ("wild-draw-four", "color:blue", "pass", "pass", "catch"):
        game.step(move)
    dealt = DrawFour.faced_in(game).deal(np.arange(20), events=True)
    for each in map(dealt.game, range(20)):
        assert (each.phase, each.hand_sizes) == ("challenge", [2, 2, 3])
        assert [e.seat for e in each.public_history() if e.kind == "catch"] == [1]


@pytest.mark.slow
def test_a_coach_with_a_memory_judges_every_phase_and_is_left_with_none():
    coach, rng = Remembers(), np.random.default_rng(0)
    record = played(Rules.resolve(EVERYTHING, hand_size=3), 2)
    games = {game.phase: game.copy() for _, game in choices(record)}
    games["facing"] = facing(["blue-1", "blue-2"], max_turns=5)
    assert len(games) >= 7
    for game in games.values():
        assert appraise(Player(coach), game, rng, 2).chances.shape == (len(game.legal_actions()), 2)
    assert coach.forgotten
    assert not coach.seen
