"""The move scorer's forward pass, from features to logits, in one call."""

import numpy as np

from uno_env.actions import ACTION_COUNT
from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point, kernel

from .dense import MISFIT, dense, dot


@entry_point
def score_moves(
    situations: Array,
    moves: Array,
    rows: Array,
    actions: Array,
    leaning: Array,
    weights: tuple[Array, ...],
    biases: tuple[Array, ...],
) -> Array:
    """Return the logits of `MoveScorer.forward`, `[n, actions]`, with zeros for illegal actions.

    `weights` and `biases` are those of the trunk's layers, `context`, `move` and the head's two.
    """
    count = len(moves)
    if not (_are_below(rows, count, len(situations)) and _are_below(actions, count, ACTION_COUNT)):
        raise IndexError("Each move needs the row of a situation, and an action id")
    last = len(weights) - 1
    context, move, middle = last - 3, last - 2, last - 1
    embedding = situations
    for layer in range(context):
        embedding = dense(embedding, weights[layer], biases[layer], True)
    projected = dense(embedding, weights[context], biases[context], False)
    joined = dense(moves, weights[move], biases[move], False)
    if projected.shape[1] != joined.shape[1] or len(leaning) != moves.shape[1]:
        raise ValueError(MISFIT)
    _join(joined, projected, rows)
    hidden = dense(joined, weights[middle], biases[middle], True)
    if weights[last].shape != (1, hidden.shape[1]):
        raise ValueError(MISFIT)

    logits = np.zeros((len(situations), ACTION_COUNT), np.float32)
    for place, row in enumerate(rows):
        score = dot(hidden[place], weights[last][0]) + biases[last][0]
        logits[row, actions[place]] = score + dot(moves[place], leaning)
    return logits


@kernel
def _are_below(indices: Array, count: int, stop: int) -> bool:
    """Whether there are `count` indices, each from 0 up to `stop`."""
    is_valid = len(indices) == count
    for index in indices:
        is_valid &= (index >= 0) & (index < stop)
    return is_valid


@kernel
def _join(moves: Array, situations: Array, rows: Array) -> None:
    """Add to each row of `moves` that of its situation, and apply a ReLU."""
    for place, row in enumerate(rows):
        move, situation = moves[place], situations[row]
        for unit in range(len(move)):
            total = move[unit] + situation[unit]
            move[unit] = 0 if total < 0 else total
