import numpy as np
import pytest

from uno_agents.models.kernels.softmax import (
    list_likeliest,
    sample_actions,
    write_shares,
)
from uno_env.actions import ACTION_COUNT


def drawn(logits, masks, uniform, least=0.05):
    count = len(logits)
    actions, logs = np.empty(count, np.int64), np.empty(count, np.float32)
    likely, weights = np.empty((count, 3), np.int64), np.empty((count, 3), np.float32)
    is_sound = sample_actions(logits, masks, uniform, actions, logs)
    list_likeliest(logits, masks, np.full(count, least), likely, weights)
    return is_sound, actions, logs, likely, weights


def test_actions_are_drawn_by_their_probabilities_and_the_likeliest_are_listed():
    chances, legal = np.array([0.1, 0.04, 0.5, 0.06, 0.3]), [3, 20, 21, 60, 78]
    logits = np.full((100, ACTION_COUNT), np.nan, np.float32)
    logits[:, legal] = np.log(chances) + 7
    masks, uniform = np.isfinite(logits).astype(np.int8), (np.arange(100) + 0.5) / 100
    is_sound, actions, logs, likely, weights = drawn(logits, masks, uniform)
    assert is_sound
    assert np.bincount(actions)[legal].tolist() == [10, 4, 50, 6, 30]
    assert logs == pytest.approx(logits[np.arange(100), actions] - 7, abs=1e-5)
    assert (likely[0].tolist(), weights[0]) == ([21, 78, 3], pytest.approx([0.5, 0.3, 0.1]))
    assert drawn(logits, masks, uniform, least=0.2)[3][0].tolist() == [21, 78, -1]
    logits[50, 20] = np.inf
    assert not drawn(logits, masks, uniform)[0]


def test_each_game_shares_one_win_among_its_own_seats():
    scores = np.log(np.array([[1, 1], [3, 1], [1, 2], [1, 3], [2, 5]], np.float32))
    shares = np.empty((2, 2, 3), np.float32)
    write_shares(scores, np.array([2, 3]), shares)
    expected = [[[0.25, 0.75, 0], [0.5, 0.5, 0]], [[0.25, 0.25, 0.5], [0.2, 0.3, 0.5]]]
    assert shares == pytest.approx(np.array(expected))
