import re

import numpy as np
import pytest

from tests.analysis.positions import facing, position, state_of
from tests.records.games import EVERYTHING, played
from uno_agents import load
from uno_agents.analysis.advice import advise
from uno_agents.analysis.appraisal import appraise_states
from uno_agents.analysis.next_hand import Belief
from uno_agents.analysis.prospects import prospects
from uno_agents.analysis.reasons import NO_SIMPLE_REASON, Comparison
from uno_agents.analysis.wording import MoveWords
from uno_agents.players.player import Player
from uno_env import Rules

GREEDY = Player(load("greedy"))
MANY = "yellow-1 yellow-2 yellow-3 yellow-4 yellow-6 yellow-7"


def reason(game, better, worse):
    state = state_of(game)
    (values,) = appraise_states(GREEDY, [state], 200, 0)
    ahead = prospects(GREEDY, state.only([better, worse]), np.random.default_rng(0))
    words, belief = (
        MoveWords(state, ["Ann", "Bo", "Cy"][: game.rules.players]),
        Belief.of(state, values.deals),
    )
    return Comparison(state, words, belief, values.bluff, ahead[better], ahead[worse]).reason()


def having_drawn_twice():
    hands = ["green-1 green-2 wild red-1 green-3 blue-4", "yellow-8 yellow-9"]
    moves = "green-1", "draw", "green-2", "draw", "wild"
    return position(hands, "green-5", *moves, draw_pile=["yellow-7", "yellow-6"])


def having_seen_the_hand():
    hands = ["wild green-1 red-1", "wild-draw-four red-2 red-3 yellow-1"]
    moves = "wild-draw-four", "color:blue", "challenge", "wild"
    return position(hands, "red-5", *moves, to_move=1, draw_pile=MANY.split()[1:])


@pytest.mark.parametrize(
    ("game", "better", "worse", "said"),
    [
        (having_drawn_twice(), "color:green", "color:red",
         r"The next player drew on green twice, and so probably holds none \(\d\d%\)\."),
        (position(["red-1 blue-5 blue-6 blue-7", MANY], "red-5"), "blue-5", "red-1",
         "Playing the blue 5 leaves you 2 blue cards to follow with, and playing the red 1 no red"),
        (position(["red-1 blue-6 blue-7", MANY], "red-5"), "draw", "red-1",
         "Playing the red 1 leaves you no red card."),
        (position(["wild red-1 red-2 blue-3", MANY], "red-5", "wild"), "color:red", "color:blue",
         "You hold 2 red cards, and only 1 blue."),
        (position(["wild red-1 green-2 blue-3", MANY], "red-5"), "red-1", "wild",
         "Playing the red 1 saves your Wild for a later turn."),
        (position(["wild-draw-four red-1 green-2 blue-3", MANY], "red-5"),
         "red-1", "wild-draw-four",
         "You hold red, so the Wild Draw Four is a bluff"),
        (position(["red-draw-two red-1 green-2 blue-3", MANY], "red-5"), "red-draw-two", "red-1",
         "aims 2 cards at the next player, who holds 6 cards."),
        (position(["red-skip red-1 green-2 blue-3", MANY], "red-5"), "red-skip", "red-1",
         "Playing the red Skip gives you another turn"),
        (position(["red-skip red-1 green-2 blue-3", "blue-1", MANY], "red-5"), "red-skip", "red-1",
         r"an opponent goes out before your next turn in \d+% of the playouts, against \d\d%"),
        (position(["red-9 red-1 red-2 red-3", MANY], "red-5", target_score=50), "red-9", "red-1",
         "sheds a card that scores 9 against you"),
        (position(["red-7 " + MANY, "blue-1 blue-2 blue-3 blue-4", "green-1 green-2 green-3"],
                  "red-5", "red-7", seven_zero=True), "target:2", "target:1",
         "The hand of Cy is smaller: 3 against 4 for Bo."),
        (position(["red-1 red-2", MANY], "red-5", "red-1"), "uno", "pass",
         "a missed one costs 2 cards"),
        (facing(["blue-1", "blue-2"]), "accept", "challenge",
         "A bluff is under 1% likely, and a failed challenge costs 6 cards."),
        (position(["red-1 red-2 red-3 red-4", MANY], "red-5"), "red-1", "red-2", NO_SIMPLE_REASON),
    ],
)  # fmt: skip
def test_a_reason_states_the_fact_that_sets_two_moves_apart(game, better, worse, said):
    assert re.search(said, reason(game, better, worse))
    assert said == NO_SIMPLE_REASON or not re.search(said, reason(game, worse, better))


def test_a_color_that_runs_out_either_way_is_no_reason():
    game = position(["red-5 blue-5 yellow-1", MANY], "green-5")
    assert "leaves you no" not in reason(game, "red-5", "blue-5")


def test_a_partner_going_out_counts_for_the_team_and_not_as_an_empty_hand():
    hands = ["red-skip red-1 green-2 blue-3", "blue-1 blue-2", "blue-4", "green-7 green-8"]
    state = state_of(position(hands, "red-5", scoring="partners"))
    skip = prospects(GREEDY, state, np.random.default_rng(0))["red-skip"]
    assert 0.2 < skip.goes_out_at_once < 0.6
    assert 2.7 < skip.cards <= 3  # fewer where the partner hands the turn back


def test_a_belief_keeps_to_the_cards_that_were_shown_and_its_truth_to_the_hand():
    game = having_seen_the_hand()
    belief = advise(GREEDY, game, np.random.default_rng(0), 400).belief
    assert (belief.seat, belief.groups) == (1, ["red", "yellow", "green", "blue", "wild"])
    assert belief.chances[:2] == [1, 1]
    assert 0.4 < belief.chances[2] < 0.8  # it has drawn four cards since
    assert sum(belief.cards) == pytest.approx(7)
    assert belief.truth(game) == [2, 5, 0, 0, 0]


def test_the_belief_is_about_the_next_seat_in_the_direction_of_play():
    game = position(
        ["red-1", "red-2 red-3", "blue-1 blue-2 blue-3"], "red-5", to_move=1, direction=-1
    )
    belief = advise(GREEDY, game, np.random.default_rng(0), 4).belief
    assert (belief.seat, sum(belief.cards)) == (0, pytest.approx(1))


@pytest.mark.slow
@pytest.mark.parametrize("rules", [EVERYTHING, Rules(players=4, scoring="partners")], ids=str)
def test_every_decision_gets_a_legal_move_in_whole_sentences(rules):
    coach, record = Player(load("champion")), played(Rules.resolve(rules, hand_size=3), 2)
    for game in [*record.positions()][:-1][:40]:
        advice = advise(coach, game, np.random.default_rng(0), 8)
        assert re.fullmatch(r"([A-Z][^_{}]+\. ?)+", f"{advice.words} {advice.reason}")
        (move,) = (each for each in advice.ranking if each.action == advice.advised)
        for action in (move.action, *move.follow_ups):
            game.step(action)
