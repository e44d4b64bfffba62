import numpy as np
import pytest

from tests.players.play import TABLES, games_in_play
from uno_env import Game, ScriptedPlayer, UnoError, layout
from uno_env.determinize import determinize


def many(game, count=2000):
    return (np.tile(part, (count, 1)) for part in game.observe(game.to_move))


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_a_guessed_game_looks_the_same_to_the_observer(rules):
    observations, masks = games_in_play(rules, games=1000).observe()
    again, masks_again = determinize(rules, observations, masks, seed=0).observe()
    # Which cards of a far seat are known is not observed, so the guess does not mark any.
    far = layout.FIELDS["known_far"]
    again[:, far.start : far.stop] = observations[:, far.start : far.stop]
    assert (again == observations).all()
    assert (masks_again == masks).all()


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_guessed_hands_hold_the_known_cards_and_play_to_the_end(rules):
    seen, masks = games_in_play(rules).observe(compact=True)
    games = determinize(rules, seen, masks, seed=0)
    assert (games.hands[:, 1] >= seen[:, layout.KNOWN : layout.KNOWN + 60]).all()
    for seat in range(2, rules.players - 1):
        start = layout.KNOWN_FAR + (seat - 2) * layout.SUMMARY_SIZE
        colors = games.hands[:, seat, :52].reshape(-1, 4, 13).sum(axis=2)
        assert (colors >= seen[:, start : start + 4]).all()
    rng, player = np.random.default_rng(0), ScriptedPlayer("greedy")
    while len(rows := np.flatnonzero(~games.over)):
        games.step(player.act(*games.observe(rows), rng), rows)
    assert (games.outcomes().winner >= 0).all()


def test_a_seat_that_drew_on_a_color_is_seldom_dealt_it():
    hands = [["red-1", "red-2"], ["blue-1", "blue-2", "blue-3"]]
    game = Game.from_position("classic", hands, "red-5", draw_pile=["blue-9"], to_move=1)
    game.step("draw")
    theirs = determinize("classic", *many(game), seed=0).hands[:, 1]
    assert theirs[:, :13].sum() < 0.25 * theirs[:, 13:26].sum()


def test_hunches_steer_the_next_players_hand():
    game = Game.from_position("classic", [["red-1"], ["blue-1"]], "red-5")
    beliefs = np.ones((2000, 60))
    beliefs[:, 52] = 102 / 4  # as likely as the 102 other unseen cards together
    theirs = determinize("classic", *many(game), seed=0, beliefs=beliefs).hands[:, 1]
    assert theirs[:, 52].mean() == pytest.approx(0.5, abs=0.04)


def test_the_verdict_follows_the_guessed_hand():
    hands = [["wild-draw-four", "blue-1", "blue-2"], ["red-3"]]
    game = Game.from_position("classic", hands, "red-5")
    game.step("wild-draw-four")
    game.step("color:blue")
    games = determinize("classic", *many(game, 200), seed=0)
    bluffed = games.hands[:, 1, :13].any(axis=1)
    games.step(np.full(200, game.rules.action_id("challenge")))
    assert 0 < bluffed.mean() < 1
    seen, _ = games.observe(seats=np.zeros(200, int), compact=True)
    assert (seen[:, layout.REPUTATION + layout.BLUFFS_EXPOSED] == bluffed).all()


def test_observations_of_other_rules_or_of_no_game_are_refused():
    observations, masks = games_in_play(TABLES[0], games=4).observe()
    with pytest.raises(UnoError, match="under the rules barbie"):
        determinize("barbie", observations, masks)
    observations[0, layout.HAND_SIZES + 1] += 5
    with pytest.raises(UnoError, match="not observations"):
        determinize("classic", observations, masks)


def test_beliefs_that_are_not_numbers_are_refused():
    observation, mask = Game(seed=0).observe(0)
    with pytest.raises(UnoError, match="beliefs must be an array of numbers"):
        determinize("classic", observation[None], mask[None], beliefs={"red-5": 1})
