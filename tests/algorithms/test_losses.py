"""The kernels' gradients are those that torch finds for the losses as they are written down."""

import numpy as np
import pytest
import torch

from uno_agents.models.kernels.losses import write_policy_gradients, write_value_gradients
from uno_agents.models.kernels.softmax import draw_actions, write_shares
from uno_env.actions import ACTION_COUNT

ROWS, SLOTS = 300, 3


def drawn(logits, masks, uniform, least=0.05):
    count = len(logits)
    actions, logs = np.empty(count, np.int64), np.empty(count, np.float32)
    likely, weights = np.empty((count, SLOTS), np.int64), np.empty((count, SLOTS), np.float32)
    is_sound = draw_actions(
        logits, masks, uniform, actions, logs, np.full(count, least), likely, weights
    )
    return is_sound, actions, logs, likely, weights


def test_the_policys_gradients():
    rng = np.random.default_rng(0)
    masks = (rng.random((ROWS, ACTION_COUNT)) < 0.05).astype(np.int8)
    masks[:, -1] = 1
    before, change = rng.standard_normal((2, ROWS, ACTION_COUNT), np.float32)
    _, actions, old, tried, _ = drawn(before, masks, rng.random(ROWS))
    advantages = rng.standard_normal(ROWS, np.float32)
    gains = rng.standard_normal((ROWS, SLOTS), np.float32) * (tried >= 0)
    after, found = before + change / 2, np.empty_like(before)
    numbers = write_policy_gradients(
        after, masks, actions, old, advantages, tried, gains, 0.2, 0.07, 0.1, found
    )

    logits, is_legal = torch.tensor(after, requires_grad=True), torch.tensor(masks != 0)
    logs = logits.masked_fill(~is_legal, -1e4).log_softmax(1)
    log_ratio = logs[np.arange(ROWS), actions] - torch.tensor(old)
    ratio, advantage = log_ratio.exp(), torch.tensor(advantages)
    loss = -torch.min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage).mean()
    gain = (logs.exp()[np.arange(ROWS)[:, None], tried] * torch.tensor(gains)).sum(1).mean()
    entropy = -(logs.exp() * logs).sum(1).mean()
    (loss - gain - 0.07 * (entropy + 0.1 * (logs * is_legal).sum(1).mean())).backward()
    assert found == pytest.approx(logits.grad.numpy(), abs=1e-7)
    clipped = ((ratio - 1).abs() > 0.2).float().mean()
    expected = [loss, entropy, (ratio - 1 - log_ratio).mean(), clipped]
    assert numbers == pytest.approx([each.item() for each in expected], abs=1e-5)
    assert 0.2 < clipped < 0.8


def test_the_critics_shares_and_gradients():
    rng, players = np.random.default_rng(0), np.array([2, 5, 3])
    given = rng.standard_normal((10, 2), np.float32)
    returns, shares = np.empty((2, 3, 2, 5), np.float32)
    write_shares(rng.standard_normal((10, 2), np.float32), players, returns)
    write_shares(given, players, shares)
    loss = write_value_gradients(given, players, returns, found := np.empty_like(given))

    scores, expected = torch.tensor(given, requires_grad=True), 0
    for game, part in enumerate(scores.split(players.tolist())):
        logs = part.T.log_softmax(1)
        assert shares[game, :, : len(part)] == pytest.approx(logs.exp().detach().numpy())
        assert not shares[game, :, len(part) :].any()
        expected -= (torch.tensor(returns[game, :, : len(part)]) * logs).sum() / 3
    expected.backward()
    assert loss == pytest.approx(expected.item())
    assert found == pytest.approx(scores.grad.numpy(), abs=1e-6)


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
