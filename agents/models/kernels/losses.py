"""The gradients of PPO's policy loss and value loss with respect to the network's outputs."""

import math

import numpy as np

from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point

from .softmax import legal_softmax, new_scratch, softmax


@entry_point
def write_policy_gradients(
    logits: Array,
    masks: Array,
    actions: Array,
    old_logs: Array,
    advantages: Array,
    tried: Array,
    gains: Array,
    clip: float,
    entropy_bonus: float,
    barrier: float,
    out: Array,
) -> tuple[float, float, float, float]:
    """Write to `out` the gradient of the policy loss with respect to `logits`.

    The loss is the mean over the rows of:

        PPO's clipped loss
        - the sum of probability * gain, over the moves that were `tried`
        - entropy_bonus * (entropy + barrier * sum of log p)

    Entropy lets a rare move die out, and then nothing can show that it has become good; the
    barrier does not. Returns the clipped loss, entropy, approximate KL and clip fraction.
    """
    legal, logs, chances = new_scratch()
    worths = np.empty(len(legal))
    rows, loss, entropies, divergence, clips = len(logits), 0.0, 0.0, 0.0, 0
    for row in range(rows):
        count = legal_softmax(logits[row], masks[row], legal, logs, chances)
        entropy, mean_worth, log_ratio, advantage = 0.0, 0.0, -1.0 * old_logs[row], advantages[row]
        for place in range(count):
            entropy -= chances[place] * logs[place]
            log_ratio += logs[place] * (legal[place] == actions[row])
            worths[place] = entropy_bonus * -logs[place]
            for slot in range(tried.shape[1]):
                worths[place] += gains[row, slot] * (legal[place] == tried[row, slot])
            mean_worth += chances[place] * worths[place]
        ratio = math.exp(log_ratio)
        clipped = min(max(ratio, 1 - clip), 1 + clip)
        pull = ratio * advantage if ratio * advantage <= clipped * advantage else 0.0
        for action in range(out.shape[1]):
            out[row, action] = 0
        for place in range(count):
            chance, is_taken = chances[place], legal[place] == actions[row]
            gradient = pull * (chance - is_taken) + chance * (mean_worth - worths[place])
            gradient += entropy_bonus * barrier * (count * chance - 1)
            out[row, legal[place]] = gradient / rows
        loss -= min(ratio * advantage, clipped * advantage)
        entropies += entropy
        divergence += ratio - 1 - log_ratio
        clips += ratio != clipped
    return loss / rows, entropies / rows, divergence / rows, clips / rows


@entry_point
def write_value_gradients(scores: Array, players: Array, returns: Array, out: Array) -> float:
    """Write to `out` the gradient of the value loss with respect to `scores`, and return the loss.

    The loss is the cross-entropy between `returns` and the shares that `write_shares` gives.
    """
    _, logs, chances = new_scratch()
    first, loss = 0, 0.0
    for game, count in enumerate(players):
        for head in range(scores.shape[1]):
            for seat in range(count):
                logs[seat] = scores[first + seat, head]
            softmax(logs, count, chances)
            for seat in range(count):
                loss -= returns[game, head, seat] * logs[seat]
                out[first + seat, head] = (chances[seat] - returns[game, head, seat]) / len(players)
        first += count
    return loss / len(players)
