import gymnasium
import numpy as np
import pytest

from tests.players.play import TABLES, games_in_play
from uno_env import UnoError, to_canonical


def test_it_gives_what_the_canonical_environment_shows():
    raw, canonical = (gymnasium.make("uno_env/Uno-v0", view=each) for each in ("raw", "canonical"))
    (observation, info), (expected, expected_info) = raw.reset(seed=3), canonical.reset(seed=3)
    for _ in range(5):
        view = to_canonical(observation, info["action_mask"])
        assert np.array_equal(view.observations, expected)
        assert np.array_equal(view.masks, expected_info["action_mask"])
        action = view.masks.argmax()
        observation, *_, info = raw.step(view.action_ids[action])
        expected, *_, expected_info = canonical.step(action)


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_every_form_of_a_batch_gives_the_same_view(rules):
    games = games_in_play(rules, 24)
    (floats, masks), (compact, _) = games.observe(), games.observe(compact=True)
    expected = to_canonical(floats, masks)
    assert np.array_equal(np.take_along_axis(masks, expected.action_ids, 1), expected.masks)
    for form in (compact, compact.astype(int), floats.astype(np.float16), floats.tolist()):
        assert all(map(np.array_equal, to_canonical(form, masks != 0), expected))
    stacked = to_canonical(floats.reshape(2, 12, -1), masks.reshape(2, 12, -1))
    assert np.array_equal(stacked.observations, expected.observations.reshape(2, 12, -1))
    assert to_canonical(floats[:0], masks[:0]).observations.shape == (0, 188)


def test_what_is_no_raw_observation_with_its_mask_is_refused():
    games = games_in_play(TABLES[0], 4)
    (floats, masks), (compact, _) = games.observe(), games.observe(compact=True)
    for wrong in (floats - 0.4, floats * np.nan, compact.astype(int) + 256, floats * 0):
        with pytest.raises(UnoError, match="not observations"):
            to_canonical(wrong, masks)
    with pytest.raises(UnoError, match="494 numbers"):
        to_canonical(*to_canonical(floats, masks)[:2])
    with pytest.raises(UnoError, match=r"masks of shape \(4, 79\)"):
        to_canonical(floats, masks[0])
    with pytest.raises(UnoError, match="A mask holds 1"):
        to_canonical(floats, masks / 2)
