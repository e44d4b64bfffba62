import numpy as np
import pytest

from benchmarks import review as suite
from tests.analysis.positions import facing, position, state_of, sure_win
from tests.players.remembering import Remembers
from tests.records.games import EVERYTHING, played
from uno_agents import load
from uno_agents.analysis import review
from uno_agents.analysis.advice import advise
from uno_agents.analysis.appraisal import consult
from uno_agents.analysis.grades import choices, decision_losses
from uno_agents.analysis.info_states import states_of_games, states_of_records
from uno_agents.analysis.review import judge, kind_of, verdicts
from uno_agents.players.player import Player
from uno_env import Rules


def judged(spec, game, move, deals=400):
    coach = Player(load(spec))
    (state,) = consult(coach, states_of_games, [game])
    return consult(coach, judge, state, move, deals)


@pytest.mark.parametrize("spec", ["greedy", "search:champion"])
def test_a_blunder_costs_what_it_gives_away_and_the_best_move_nothing(spec):
    blunder, best = (judged(spec, sure_win(), move) for move in ("red-3", "red-skip"))
    mark, chances = blunder.mark, blunder.chances
    assert list(chances) == sure_win().legal_actions()
    assert chances["red-skip"] == pytest.approx(1, abs=0.005)
    assert (best.mark, best.note, best.loss) == (None, None, 0)
    assert (mark.better, mark.kind) == ("red-skip", "card")
    assert mark.cost == pytest.approx(chances["red-skip"] - chances["red-3"])
    assert (blunder.loss, mark.plain_gain) == pytest.approx((mark.cost, mark.cost), abs=0.1)
    assert 0 < mark.margin < 0.06 < 0.2 < mark.cost < 0.8
    assert mark.summary == "played the red 3 instead of playing the red Skip"
    assert mark.words.endswith(f"from {chances['red-3']:.1%} to {chances['red-skip']:.1%}.")
    assert mark.reason.startswith("By playing the red Skip you go out")


def test_hidden_cards_change_no_verdict():
    first, second = (judged("greedy", sure_win(card), "red-3") for card in ("blue-1", "wild"))
    assert first == second


def test_noise_among_moves_that_come_to_the_same_makes_no_mark():
    leads = []
    for size in range(1, 7):
        hands = ["wild wild wild", " ".join(f"blue-{rank}" for rank in range(1, size + 1))]
        game = position(hands, "red-5", "wild")
        for color in ("yellow", "green", "blue"):
            verdict = judged("champion", game, f"color:{color}", 20)
            leads.append(max(verdict.chances.values()) - verdict.chances[f"color:{color}"])
            assert verdict.mark is None
    assert max(leads) > review.LEAST_COST


def test_a_move_that_the_coach_would_make_is_not_marked_however_bad():
    verdict = judged("casual", sure_win(), "red-3")
    assert verdict.chances["red-3"] < 0.8
    assert verdict.mark is verdict.note is None


@pytest.mark.slow
def test_accepting_a_draw_four_is_no_mistake_where_only_the_coach_gains_by_a_challenge(monkeypatch):
    monkeypatch.setattr(review, "_CLEAR_LEAD", 1)  # the gain is small, and deals are slow
    monkeypatch.setattr(review, "_FIRST_LEAD", 0)
    hands = [
        "red-5 green-2 green-7 yellow-3 blue-4",
        "wild-draw-four " + "blue-1 blue-2 blue-3 " * 2,
    ]
    game = position(hands, "red-6", "wild-draw-four", "color:blue", to_move=1)
    verdict = judged("champion-2", game, "accept", 200)
    assert verdict.chances["challenge"] > verdict.chances["accept"]
    assert verdict.mark is None
    assert "rests on remembering the hand" in verdict.note


@pytest.mark.slow
def test_the_coachs_own_match_with_house_rules_has_no_marks():
    rules = Rules.resolve(suite.HOUSE_RULES, target_score=30, hand_size=2)
    (record,) = suite.played(rules, ["champion-2"] * 3, [1])
    found = [verdict for _, verdict in verdicts(record, Player(load("champion-2")), 16)]
    assert len(found) > 10
    assert not any(verdict.mark for verdict in found)


def test_a_gain_that_plain_play_does_not_share_gets_a_note_and_no_mark(monkeypatch):
    class Drawer:
        def act(self, observations, masks, rng):
            return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)

    monkeypatch.setattr("uno_agents.analysis.appraisal.PLAIN_PLAYER", Player(Drawer()))
    verdict = judged(
        "greedy", position(["red-skip red-3", "blue-1"], "red-5", max_turns=30), "red-3"
    )
    assert verdict.mark is None
    assert "by playing the red Skip, but that rests on playing the next turns" in verdict.note


def test_a_review_and_a_grade_agree_on_each_loss():
    record, coach = played(Rules(max_turns=20), 4), Player(load("champion-2"))
    (losses,), found = decision_losses(coach, [record], 4), dict(verdicts(record, coach, 4, [1]))
    assert list(found) == [step for step, _ in choices(record, [1])]
    assert losses[list(found)].any()
    assert [each.loss for each in found.values()] == pytest.approx(losses[list(found)], abs=1e-5)


@pytest.mark.slow
def test_a_state_late_in_a_match_holds_no_more_than_an_early_one_but_counts_all_challenges():
    record = played(Rules(target_score=1500, hand_size=5), 0, slips=0.5)
    steps = [step for step, move in enumerate(record.moves) if move.phase == "challenge"]
    (states,) = states_of_records(Player(load("greedy")), [record], [steps[-1:]])
    (state,), game = states.values(), [*record.positions()][steps[-1]]
    history = game.history(game.to_move)
    assert [event.kind for event in state.history()].count("round") == 3 < game.rounds
    kinds = [event.kind for event in history if event.seat == 1 - game.to_move]
    assert state.challenges == (kinds.count("bluff"), kinds.count("honest"))
    assert sum(state.challenges) > 1


@pytest.mark.parametrize(
    ("phase", "better", "taken", "kind"),
    [
        ("play", "draw", "wild", "draw or keep"),
        ("drawn", "red-1", "pass", "draw or keep"),
        ("uno", "uno", "pass", "call"),
        ("challenge", "red-draw-two", "accept", "challenge"),
    ],
)
def test_the_kind_of_a_mark(phase, better, taken, kind):
    assert kind_of(phase, better, taken) == kind


@pytest.mark.slow
def test_a_coach_with_a_memory_judges_every_phase_and_is_left_with_none(monkeypatch):
    monkeypatch.setattr("uno_agents.analysis.prospects.DEALS", 2)
    coach, record = Remembers(), played(Rules.resolve(EVERYTHING, hand_size=3), 2)
    games = {game.phase: game.copy() for _, game in choices(record)}
    games["facing"] = facing(["blue-1", "blue-2"], max_turns=5)
    assert len(games) >= 7
    for game in games.values():
        verdict = judge(Player(coach), state_of(game, Player(coach)), game.legal_actions()[0], 2)
        assert list(verdict.chances) == game.legal_actions()
    assert advise(Player(coach), games["facing"], np.random.default_rng(0), 2).bluff is not None
    assert coach.forgotten
    assert not coach.seen
