"""PPO in JAX, by self-play on a `GameBatch`. The games step on the CPU, and the rest is compiled.

Usage: python examples/isolated.py jax [STEPS]
"""

import itertools
import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax

import uno_agents
from uno_env import CANONICAL_FIELDS, CanonicalPlayer, GameBatch, to_canonical
from uno_env.actions import ACTION_COUNT

GAMES, HORIZON, MINIBATCHES = 512, 16, 8
SIZES = (CANONICAL_FIELDS.size, 128, 64, ACTION_COUNT + 1)  # the last output is the value
LEARNING_RATE, CLIP, ENTROPY = 2e-3, 0.2, 0.01
LAMBDA = 0.8  # most of a game's result is luck, so lean on the critic


def new_layers(key):
    shapes, keys = itertools.pairwise(SIZES), jax.random.split(key, len(SIZES) - 1)
    initial = jax.nn.initializers.orthogonal(0.5)
    return [(initial(k, shape), jnp.zeros(shape[1])) for k, shape in zip(keys, shapes, strict=True)]


@jax.jit
def forward(layers, observations, masks):
    """Return the log-probability of each action, and the value for the seat to move."""
    hidden = observations
    for weights, bias in layers[:-1]:
        hidden = jax.nn.relu(hidden @ weights + bias)
    outputs = hidden @ layers[-1][0] + layers[-1][1]
    return jax.nn.log_softmax(jnp.where(masks, outputs[:, :-1], -1e9)), outputs[:, -1]


class Agent:
    def __init__(self, layers):
        self.layers = layers

    def act(self, observations, masks, rng):
        """Take the likeliest actions. JAX compiles for each shape, so the rows are padded."""
        padding = ((0, -len(masks) % GAMES), (0, 0))
        log_policy, _ = forward(self.layers, np.pad(observations, padding), np.pad(masks, padding))
        return np.asarray(log_policy)[: len(masks)].argmax(1)


def collect(layers, games, rng):
    """Play a rollout in which the policy has both seats, and return it as a flat batch."""
    rows, steps = np.arange(GAMES), []
    for step in range(HORIZON + 1):
        observations, masks, action_ids = to_canonical(*games.observe(compact=True))
        log_policy, values = map(np.asarray, forward(layers, observations, masks))
        if step == HORIZON:
            break
        actions, movers = (log_policy + rng.gumbel(size=masks.shape)).argmax(1), games.to_move
        rewards, ended = games.step(action_ids[rows, actions])
        # The next value is the next mover's, and one seat's gain is the other's loss.
        signs = np.where(games.to_move == movers, 1, -1) * ~ended
        taken = log_policy[rows, actions]
        steps.append((observations, masks, actions, taken, values, rewards[rows, movers], signs))

    next_values, advantage = values, 0
    *decisions, values, rewards, signs = map(np.stack, zip(*steps, strict=True))
    advantages = np.zeros_like(values)
    for step in reversed(range(HORIZON)):
        ahead = signs[step] * (next_values + LAMBDA * advantage)
        advantages[step] = advantage = rewards[step] + ahead - values[step]
        next_values = values[step]
    return [np.concatenate(each) for each in (*decisions, advantages, advantages + values)]


def loss(layers, observations, masks, actions, taken, advantages, returns):
    log_policy, values = forward(layers, observations, masks)
    ratio = jnp.exp(log_policy[jnp.arange(len(actions)), actions] - taken)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(log_policy) * log_policy).sum(1)
    return (2 * (values - returns) ** 2 - gain - ENTROPY * entropy).mean()


def main(steps):
    rollouts = range(0, steps, GAMES * HORIZON)
    optimizer = optax.adam(optax.linear_schedule(LEARNING_RATE, 0, len(rollouts) * MINIBATCHES))

    @jax.jit
    def update(layers, state, minibatch):
        changes, state = optimizer.update(jax.grad(loss)(layers, *minibatch), state)
        return optax.apply_updates(layers, changes), state

    # Paid only for wins, a seat that is losing would learn to put the end off by drawing.
    games = GameBatch(games=GAMES, seed=0, reward="shaped", skip_forced=True)
    layers, rng = new_layers(jax.random.key(0)), np.random.default_rng(0)
    state = optimizer.init(layers)
    for done in rollouts:
        batch = collect(layers, games, rng)
        for rows in rng.permutation(GAMES * HORIZON).reshape(MINIBATCHES, -1):
            layers, state = update(layers, state, [each[rows] for each in batch])
        print(f"\r{done:,} of {steps:,} steps", end="", file=sys.stderr)
    print(file=sys.stderr)
    player, casual = CanonicalPlayer(Agent(layers)), uno_agents.load("casual")
    print("against casual:", uno_agents.win_rate(player, casual))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
