"""The move scorer's forward pass, from features to logits, in one call."""

import numpy as np

from uno_env.actions import ACTION_COUNT
from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point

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
    last = len(weights) - 1
    context, move, middle = last - 3, last - 2, last - 1
    embedding = situations
    for layer in range(context):
        embedding = dense(embedding, weights[layer], biases[layer], True)
    projected = dense(embedding, weights[context], biases[context], False)
    joined = dense(moves, weights[move], biases[move], False)
    if projected.shape[1] != joined.shape[1] or len(leaning) != moves.shape[1]:
        raise ValueError(MISFIT)
    for place, row in enumerate(rows):
        for unit in range(joined.shape[1]):
            total = joined[place, unit] + projected[row, unit]
            joined[place, unit] = 0 if total < 0 else total
    hidden = dense(joined, weights[middle], biases[middle], True)
    if weights[last].shape != (1, hidden.shape[1]):
        raise ValueError(MISFIT)

    logits = np.zeros((len(situations), ACTION_COUNT), np.float32)
    for place, row in enumerate(rows):
        score = dot(hidden[place], weights[last][0]) + biases[last][0]
        logits[row, actions[place]] = score + dot(moves[place], leaning)
    return logits
