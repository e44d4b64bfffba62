"""A softmax over a decision's legal actions, and one over a game's seats."""

import math

import numpy as np

from uno_env.actions import ACTION_COUNT
from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point, inlined, kernel

from .nonzero import list_nonzero


@inlined
def softmax(logs: Array, count: int, chances: Array) -> None:
    """Write the softmax of `logs[:count]` to `chances`, and its logarithm back to `logs`."""
    highest, total = logs[0], 0.0
    for place in range(count):
        highest = max(highest, logs[place])
    for place in range(count):
        logs[place] -= highest
        chances[place] = math.exp(logs[place])
        total += chances[place]
    log_total = math.log(total)
    for place in range(count):
        logs[place] -= log_total
        chances[place] /= total


@kernel
def legal_softmax(logits: Array, mask: Array, legal: Array, logs: Array, chances: Array) -> int:
    """Take a softmax over the legal actions, and return their number.

    `legal`, `logs` and `chances` get their ids, log-probabilities and probabilities, from index 0.
    """
    count = list_nonzero(mask, legal)
    for place in range(count):
        logs[place] = logits[legal[place]]
    softmax(logs, count, chances)
    return count


@entry_point
def new_scratch() -> tuple[Array, Array, Array]:
    """Return the scratch arrays `legal`, `logs` and `chances` of `legal_softmax`."""
    return np.empty(ACTION_COUNT, np.int64), np.empty(ACTION_COUNT), np.empty(ACTION_COUNT)


@entry_point
def write_policy(logits: Array, masks: Array, rows: Array, out: Array) -> bool:
    """Write each decision's probabilities to its row of `out`. Return False if any is NaN."""
    legal, logs, chances = new_scratch()
    for decision, row in enumerate(rows):
        for place in range(legal_softmax(logits[decision], masks[decision], legal, logs, chances)):
            out[row, legal[place]] = chances[place]
        if math.isnan(chances[0]):
            return False
    return True


@entry_point
def sample_actions(
    logits: Array, masks: Array, uniform: Array, actions: Array, log_probabilities: Array
) -> bool:
    """Sample each row's action by its `uniform` number, and write it and its log-probability.

    Returns False if a legal action's logit is not finite.
    """
    legal, logs, chances = new_scratch()
    total = 0.0
    for row in range(len(logits)):
        count = legal_softmax(logits[row], masks[row], legal, logs, chances)
        drawn, running = 0, 0.0
        for place in range(count):
            running += chances[place]
            drawn += running <= uniform[row]
            total += logs[place]
        drawn = min(drawn, count - 1)
        actions[row], log_probabilities[row] = legal[drawn], logs[drawn]
    return math.isfinite(total)


@entry_point
def list_likeliest(
    logits: Array, masks: Array, least: Array, actions: Array, probabilities: Array
) -> None:
    """Fill each row of `actions` with its likeliest ones, and write their `probabilities`.

    Only actions as likely as the row's `least` count. The slots left over get -1 and 0.
    """
    legal, logs, chances = new_scratch()
    for row in range(len(logits)):
        count = legal_softmax(logits[row], masks[row], legal, logs, chances)
        for slot in range(actions.shape[1]):
            best = 0
            for place in range(count):
                best = place if chances[place] > chances[best] else best
            is_likely = chances[best] >= least[row]
            actions[row, slot] = legal[best] if is_likely else -1
            probabilities[row, slot] = chances[best] if is_likely else 0
            chances[best] = -1


@entry_point
def write_shares(scores: Array, players: Array, out: Array) -> None:
    """Write each seat's share of the win, by a softmax over the scores of its game's seats.

    `scores` is `[seats of all games, heads]`, and `out` is `[games, heads, seats]`.
    """
    _, logs, chances = new_scratch()
    first = 0
    for game, count in enumerate(players):
        for head in range(scores.shape[1]):
            for seat in range(count):
                logs[seat] = scores[first + seat, head]
            softmax(logs, count, chances)
            for seat in range(out.shape[2]):
                out[game, head, seat] = chances[seat] if seat < count else 0
        first += count
