"""The public history in the observation, by hand-worked examples."""

from tests.engine.positions import play, position, view
from uno_env import Rules

RED, YELLOW, GREEN, BLUE = range(4)


def seen(game, seat, field):
    return view(game, seat).fields[field].tolist()


def test_a_draw_marks_the_color_and_rank_as_lacking_until_those_cards_are_gone():
    game = play(position("b1 b2 g3", "b5 y1 y2 b9", pile="g4"), "draw")
    assert seen(game, 1, "lacks_color")[1] == [4, 0, 0, 0]
    assert seen(game, 1, "lacks_rank")[0][5] == 4
    assert seen(game, 1, "draw_streaks")[:2] == [0, 1]
    play(game, "b5 b1")
    assert seen(game, 1, "lacks_color")[1] == [3, 0, 0, 0]
    assert seen(game, 1, "lacks_rank")[0][5] == 3
    assert seen(game, 1, "draw_streaks")[:2] == [0, 0]


def test_a_card_of_the_lacking_color_was_not_one_of_those_counted():
    game = position("b1 b2", "r+2 r1 y1 y2", pile="g4 r8 r9")
    play(game, "draw r+2 r1 r8")
    assert (game.hand_sizes[0], seen(game, 0, "lacks_color")[0][RED]) == (4, 3)


def test_a_penalty_is_not_a_draw_on_the_color():
    game = play(position("r+2 b1 b2", "y1"), "r+2")
    assert seen(game, 0, "lacks_color")[1] == [0] * 4
    assert seen(game, 0, "draw_streaks")[1] == 0


def test_discarding_a_color_marks_the_kept_cards_as_lacking_it():
    game = play(position("pwtm b1 b2", "g1 y1 y2", played_with_too_much=1), "pwtm color:green")
    assert seen(game, 0, "lacks_color")[1] == [0, 0, 2, 0]


def test_colors_played_named_and_left_are_noted():
    game = play(position("b5 y1 y2", "wild g1 g2", "y3"), "b5 wild color:green")
    assert seen(game, 2, "played_colors")[:3] == [0, 1 + BLUE, 0]
    assert seen(game, 2, "named_colors")[:3] == [0, 0, 1 + GREEN]
    assert seen(game, 2, "left_colors")[:3] == [0, 1 + RED, 1 + BLUE]
    assert seen(game, 2, "plays_by_color") == [[0, 0, 0, 1], [0, 0, 0, 0]]
    assert (seen(game, 2, "previous_color"), seen(game, 2, "last_player")) == (1 + BLUE, 3)


def test_history_moves_with_the_hand():
    game = position("b1 b2", "r7 y1 y2", "g1 g2", pile="g4", seven_zero=True)
    play(game, "draw r7 target:2")
    assert [row[RED] for row in seen(game, 0, "lacks_color")[:3]] == [0, 3, 0]
    assert seen(game, 0, "played_colors")[:3] == [1 + RED, 0, 0]


def test_reputation_counts_exposed_bluffs_challenges_and_chances_let_go():
    game = position("+4 +4 r1 b1", "r2 y1 y2", "r3 g1 g2")
    play(game, "+4 color:red challenge r2 r3 +4 color:red accept")
    assert seen(game, 2, "reputation") == [[1, 0, 0], [0, 1, 1]]


def test_unseen_cards_are_those_neither_held_nor_discarded():
    game = position("b1 b1 wild", "y1 y2", under="y1 wild")
    unseen, card = seen(game, 0, "unseen"), Rules().card_id
    assert [unseen[card(name)] for name in ("b1", "wild", "y1", "y2", "r5")] == [0, 2, 1, 2, 1]
    assert sum(unseen) == game.draw_pile_size + 2


def test_the_silent_seat_and_the_scores_are_relative_to_the_observer():
    game = position("r1 b1", "y1", "y2", scores=[100, 499, 0], target_score=500)
    play(game, "r1 pass")
    assert seen(game, 1, "silent_seat") == 3
    assert seen(game, 1, "scores")[:3] == [99, 0, 20]
