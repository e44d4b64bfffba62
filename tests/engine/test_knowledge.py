"""A seat learns what it may know, and nothing else."""

from collections import Counter

import numpy as np
import pytest

import uno_env
from tests.engine.positions import (
    custom,
    names,
    play,
    position,
    sampled_positions,
    told_to,
    view,
)
from uno_env.actions import PHASES

SHOWN = "+4 color:red challenge"


def redealt(game, viewer, rng):
    """A copy in which everything that `viewer` cannot know is different."""
    twin = game.copy()
    record = twin._records[0]
    hands, pile = record["seats"]["hand"], record["pile"][: game.draw_pile_size]
    cards = np.arange(hands.shape[1])
    others = [seat for seat in range(game.rules.players) if seat != viewer]
    hidden = [np.repeat(cards, hands[seat] - record["known"][seat, viewer]) for seat in others]
    pool = rng.permutation(np.concatenate([*hidden, pile]))
    *dealt, pile[:] = np.split(pool, np.cumsum([len(each) for each in hidden]))
    for seat, new in zip(others, dealt, strict=True):
        hands[seat] = record["known"][seat, viewer] + np.bincount(new, minlength=len(cards))
        record["seats"]["held"][seat] = sum(1 << int(card) for card in np.flatnonzero(hands[seat]))
    record["known"][:, others] = hands[:, np.newaxis]
    record["seed"], record["random_state"] = rng.integers(2**63, size=2)
    record["was_bluff"] = not record["was_bluff"]
    record["seats"]["behavior"] += 1
    if game.to_move != viewer:
        record["legal_cards"] = record["seats"]["held"][game.to_move]
        if game.phase in ("drawn", "jump"):
            record["phase"] = PHASES.index("play")
    return twin


@pytest.mark.slow
def test_redealing_all_that_a_seat_cannot_know_changes_nothing_that_it_sees():
    rng, seen = np.random.default_rng(0), Counter()
    for game, _ in sampled_positions(games=120, every=8):
        viewer = int(rng.choice([game.to_move, rng.integers(game.rules.players)]))
        twin, other = redealt(game, viewer, rng), (viewer + 1) % game.rules.players
        assert told_to(twin, viewer) == told_to(game, viewer)
        seen.update([game.phase, twin.hand(other) != game.hand(other)])
    assert set(seen) >= set(PHASES) - {"over"}
    assert seen[True] > 3 * seen[False]


def test_a_redeal_changes_nothing_that_the_environment_tells_a_seat():
    rng = np.random.default_rng(1)
    for game, _ in sampled_positions(games=30, every=100):
        env, viewer = uno_env.env(game.rules), int(rng.integers(game.rules.players))
        told = []
        for start in (game, redealt(game, viewer, rng)):
            env.reset(options={"game": start})
            arrays = env.observe(f"player_{viewer}").values()
            told.append(([array.tobytes() for array in arrays], env.infos, env.rewards))
        assert told[0] == told[1]


def test_a_kept_playable_card_looks_like_an_unplayable_one():
    kept, unplayable = (position("b1", "y1", "g1", pile=card) for card in ("r9", "b9"))
    play(kept, "draw")
    play(unplayable, "draw")
    assert told_to(kept, 2) == told_to(unplayable, 2)
    play(kept, "pass")
    assert all(told_to(kept, seat) == told_to(unplayable, seat) for seat in (1, 2))


@pytest.mark.parametrize("stacking", ["off", "same"])
@pytest.mark.parametrize("card", ["r1", "rskip", "rrev", "r+2"])
def test_a_declined_jump_looks_like_having_had_no_chance(card, stacking):
    options = {"jump_in": True, "stacking": stacking, "pile": "b8 b9"}
    declined, no_chance = (
        play(position(f"{card} b1 b2", "y1", f"{held} g1", "y2", **options), card)
        for held in (card, "g9")
    )
    play(declined, "pass")
    assert all(told_to(declined, seat) == told_to(no_chance, seat) for seat in (0, 1, 3))


@pytest.mark.parametrize("actions", ["+4", "+4 color:blue", "+4 color:blue accept"])
def test_an_unchallenged_bluff_looks_like_an_honest_play(actions):
    bluff, honest = (position(f"+4 b1 {card}", "y1", pile="g1 g2 g3 g4") for card in ("r1", "b2"))
    assert told_to(play(bluff, actions), 1) == told_to(play(honest, actions), 1)


def test_shown_cards_are_followed_as_they_are_played():
    game = play(
        position("+4 b1 b1 b2 b3", "y1", pile="g1 g2 g3 g4 g5 g6"), "+4 color:blue challenge"
    )
    assert view(game, 1).known[1] == names(game, "b1 b1 b2 b3")
    assert view(play(game, "b1"), 1).known[1] == names(game, "b1 b2 b3")


def test_a_viewer_cannot_tell_a_known_card_from_its_hidden_twin():
    game = position("+4 r1 b1", "r2 y1 y2", pile="r1 g2 g3 g4")
    play(game, f"{SHOWN} r2 r1")
    assert "red-1" in game.hand(0)
    assert view(game, 1).known[1] == ["blue-1"]


def test_shown_cards_are_followed_when_others_swap_hands():
    game = position("+4 r1 b1", "r2 y1 y2", "r7 g1 g2", seven_zero=True)
    play(game, f"{SHOWN} r2 r7 target:1")
    assert view(game, 1).known == {1: names(game, "r1 b1"), 2: []}


def test_shown_cards_are_followed_when_hands_rotate():
    game = position("+4 r1 b1", "r2 y1 y2", "r0 g1 g2", seven_zero=True, pile="g5 g6 g7 g8")
    play(game, f"{SHOWN} r2 r0")
    assert view(game, 1).known == {1: names(game, "y1 y2"), 2: []}
    assert view(game, 0).known == {1: names(game, "r1 b1 g5 g6 g7 g8"), 2: []}


def test_shown_cards_are_followed_when_a_color_is_replaced():
    game = position("+4 r1 b1", "pwtm y1 y2", played_with_too_much=1, pile="g1 g2 g3 g4")
    assert view(play(game, f"{SHOWN} pwtm color:blue"), 1).known[1] == ["red-1"]


def test_both_sides_of_a_swap_know_the_hand_they_gave_away_and_nobody_else_does():
    game = position("swap b1 b2", "y1 y2", "g1 g2", rules="classic-swap")
    play(game, "swap color:red target:1")
    assert view(game, 0).known == {1: names(game, "b1 b2"), 2: []}
    assert view(game, 1).known == {1: [], 2: names(game, "y1 y2")}
    assert view(game, 2).known == {1: [], 2: []}


def test_known_cards_of_far_seats_are_summed_by_color_and_kind():
    hands = ("custom1 b1 b2", "y1", "y2", "r1 r+2 bskip wild +4 +4", "y3")
    game = play(custom([{"effect": "reveal", "who": "most"}], *hands), "custom1 color:red")
    far = view(game, 0).fields["known_far"]
    assert far[1].tolist() == [2, 0, 0, 1, 2, 3]
    assert far.sum() == far[1].sum()
    assert [game.known_cards(0, seat) for seat in (0, 2, 3)] == [game.hand(0), [], game.hand(3)]


def test_shuffle_hands_wipes_out_all_knowledge():
    game = play(position("+4 r1 b1", "shuffle y1 y2", rules="classic-shuffle"), SHOWN)
    assert view(game, 1).known[1]
    assert not view(play(game, "shuffle"), 1).known[1]


def test_a_new_round_wipes_out_all_knowledge_but_reputations():
    game = play(position("+4 r1 b1", "r2", target_score=1000), f"{SHOWN} r2")
    fields = view(game, 1).fields
    assert game.rounds == 1
    assert not fields["known"].any()
    assert not fields["played_colors"].any()
    assert fields["reputation"].tolist() == [[1, 0, 0]] * 2
