"""`decode_observation`."""

import numpy as np
import pytest

from tests.engine.positions import sampled_positions, view
from uno_env import Game, GameBatch, UnoError, decode_observation, layout


def test_a_view_says_what_the_game_says_with_the_own_seat_first():
    tops = set()
    for game, _ in sampled_positions(games=60, every=15):
        seat = game.to_move
        seen, players = view(game, seat), game.rules.players
        for name in ("top", "color", "phase", "direction", "draw_pile_size", "pending_draw"):
            assert getattr(seen, name) == getattr(game, name)
        assert seen.hand == game.hand(seat)
        assert seen.hand_sizes == game.hand_sizes[seat:] + game.hand_sizes[:seat]
        for distance, cards in seen.known.items():
            assert cards == game.known_cards(seat, (seat + distance) % players)
        tops.add(game.rules.card_id(seen.top))
    assert len(tops) > 50


def test_no_color_shows_until_an_opening_wild_gets_one():
    assert view(Game.from_deck("classic", ["r1", "r2", "wild"], 0, hand_size=1), 0).color is None


def test_compact_observations_and_plain_lists_decode_alike():
    batch = GameBatch(games=1, seed=0)
    scaled, compact = batch.observe()[0][0], batch.observe(compact=True)[0][0]
    for form in (scaled, scaled.tolist(), compact, compact.tolist()):
        seen = decode_observation(form)
        assert (seen.hand_sizes, seen.hand) == ([7, 7], batch.game(0).hand(batch.to_move[0]))


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        (np.zeros(5), f"An observation is {layout.OBSERVATION_SIZE} numbers"),
        ({"observation": None}, r'pass observation\["observation"\]'),
        (np.zeros((2, layout.OBSERVATION_SIZE)), "one observation at a time"),
        (np.zeros(layout.OBSERVATION_SIZE), "not an observation"),
    ],
)
def test_anything_else_is_refused(observation, message):
    with pytest.raises(UnoError, match=message):
        decode_observation(observation)
