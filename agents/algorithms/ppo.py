"""One iteration of PPO, top to bottom: collect a rollout, estimate advantages, update.

Three things differ from the textbook. A game has many seats and one prize, so a value is each
seat's expected share of the win, and a seat's advantages run along its own decisions. Moves that
were not made are valued too: see `afterstates.py`. And a minibatch is one step of every game in a
batch, whose decisions are independent, so rows are never shuffled. A recurrent policy takes the
rollout the other way, by games: see `sequences.py`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from uno_env import layout
from uno_env.actions import DRAW, PASS
from uno_env.history import Context
from uno_env.support.arrays import Array

from ..models import calls
from ..models.kernels.habits import TRAINED_HABITS
from ..models.kernels.losses import write_policy_gradients, write_value_gradients
from ..models.kernels.softmax import draw_actions, write_shares
from ..models.layers import sent, staging
from ..models.model import Company, FixedMemory, Model, Targets, hands_in_turn
from ..models.weights import are_finite
from ..runs.ranks import Ranks
from .actor_critic import GAME, ROUND, ActorCritic
from .afterstates import LEAST_PROBABILITY, Tries
from .devices import HostCopy, Stopwatch
from .games import TrainingGames
from .sequences import Recollection, Sequences
from .settings import PPOSettings

# Past this many cards, the cost of a draw grows with the square of the hand. Where hands can be
# swapped, both seats would otherwise hoard the whole deck and wait each other out.
USUAL_HAND = 10
# Without a discount, drawing for ever keeps whatever value the critic hoped for. In self-play the
# other seat gains by ending such a game; a fixed opponent may not be able to.
DISCOUNT_AGAINST_OPPONENT = 0.999
# A `FixedMemory` is wiped once in so many decisions of a game: see `_remember`.
DECISIONS_TO_A_LAPSE = 200


class Iteration(NamedTuple):
    metrics: dict[str, float]
    games: int  # the number that ended
    cut_off: int  # how many of those ended without a winner


def iterate(
    agent: ActorCritic,
    batches: Sequence[TrainingGames],
    settings: PPOSettings,
    progress: float,
    rng: np.random.Generator,
    ranks: Ranks,
) -> Iteration:
    """Run one iteration of PPO: collect a rollout from each batch, and update on it once.

    `progress` runs from 0 to 1 over the run, and drives the schedules.
    """
    watch = Stopwatch()
    agent.modules.eval()
    buffers = collect(agent, batches, settings, rng, watch)

    with watch("update"):
        estimates = [estimate(buffer, settings) for buffer in buffers]
        minibatches = [
            minibatch
            for buffer, each in zip(buffers, estimates, strict=True)
            for minibatch in buffer.minibatches(each, agent)
        ]
        agent.modules.train()
        rate = settings.learning_rate * agent.network.learning_rate_scale * (1 - progress)
        entropy_bonus = settings.entropy + progress * (settings.final_entropy - settings.entropy)
        updates = []
        for place in rng.permutation(len(minibatches)):
            updates.append(update(agent, minibatches[place], settings, rate, entropy_bonus))
            if len(updates) % settings.sync_every == 0 or len(updates) == len(minibatches):
                agent.average_weights(ranks)

    names = dict.fromkeys(name for each in updates for name in each)
    metrics = {n: float(np.mean([each[n] for each in updates if n in each])) for n in names}
    if not are_finite(agent.optimizer.parameters):
        raise calls.not_numbers(agent.network, "its losses or their gradients")
    metrics["explained_variance"] = float(np.mean([each.explained_variance for each in estimates]))
    metrics |= {f"{part}_seconds": seconds for part, seconds in watch.seconds.items()}
    games = sum(int(each.ended[GAME].sum()) for each in buffers)
    return Iteration(metrics, games, sum(each.cut_off for each in buffers))


# 1. Collect


class Inputs(NamedTuple):
    """One step of a batch, as the model and its critic read it."""

    decisions: calls.Decisions
    seats: calls.Seats
    roles: Tensor | None
    hands: Array


class RolloutBuffer:
    """One batch's rollout, in arrays of `[steps, games, ...]`.

    `movers` and `values` have one more step, to bootstrap from. `ended` and `results` have an axis
    of value heads first.
    """

    def __init__(self, games: TrainingGames, horizon: int, heads: int, tries: int):
        self.games, self.horizon, shape = games, horizon, (horizon, len(games.batch))
        self.inputs: list[Inputs] = []
        self.recollections: list[Recollection] = []  # of a recurrent model
        self.movers = np.empty((horizon + 1, len(games.batch)), np.int64)
        self.values = np.empty((*self.movers.shape, heads, games.batch.players), np.float32)
        self.hand_sizes = np.empty(shape, np.float32)
        self.discounts = np.empty((*shape, 1), np.float32)
        self.habits = np.empty((*shape, TRAINED_HABITS), np.float32)
        self.are_usual = np.empty(shape, np.float32)
        self.actions = np.empty(shape, np.int64)
        self.choices = np.empty(shape, np.int64)  # the same, as the model's view numbers them
        self.log_probabilities = np.empty(shape, np.float32)
        self.tries = Tries(*shape, tries)
        self.ended = np.empty((heads, *shape), np.bool_)
        self.results = np.empty((heads, *shape, games.batch.players), np.float32)
        self.cut_off = 0  # games that ended without a winner

    def minibatches(self, estimates: "Estimates", agent: ActorCritic) -> list["Minibatch"]:
        """Return a minibatch for each step of the rollout."""
        wins = _own(estimates.returns[:, :, GAME], self.movers[:-1])
        wins *= self.games.team_sizes  # a partner's share is a part of its chance of winning
        columns = [wins, self.choices, self.log_probabilities, estimates.advantages]
        columns += [self.tries.choices, estimates.gains, self.habits, self.are_usual]
        steps = zip(self.inputs, estimates.returns, *columns, strict=True)
        minibatches = [Minibatch(*parts) for parts in steps]
        return self._by_games(minibatches, columns, agent) if self.recollections else minibatches

    def _by_games(
        self, minibatches: list["Minibatch"], columns: list[Array], agent: ActorCritic
    ) -> list["Minibatch"]:
        """Regroup the policy's part of each minibatch by games, for a recurrent model.

        The critic has no memory, so its part stays one step of every game.
        """
        seen = Recollection(*map(np.concatenate, zip(*self.recollections, strict=True)))
        hands = np.concatenate([each.hands for each in self.inputs])
        every = np.arange(self.choices.size).reshape(self.choices.shape)
        parts = np.array_split(every, min(every.shape), axis=1)
        for place, (inputs, returns, *_) in enumerate(minibatches):
            rows = parts[place % len(parts)].ravel()
            observed = seen.observations[rows], seen.masks[rows]
            decisions = calls.decisions_for(agent.network, *observed, agent.device)
            inputs = inputs._replace(decisions=decisions, hands=hands[rows])
            own: list[Any] = [each.reshape(every.size, *each.shape[2:])[rows] for each in columns]
            sequences = seen.sequences(rows, agent.device)
            minibatches[place] = Minibatch(inputs, returns, *own)._replace(sequences=sequences)
        return minibatches


def collect(
    agent: ActorCritic,
    batches: Sequence[TrainingGames],
    settings: PPOSettings,
    rng: np.random.Generator,
    watch: Stopwatch,
) -> list[RolloutBuffer]:
    """Play `settings.horizon` decisions in every game, and return a buffer for each batch.

    The batches take turns, so on a GPU the engine steps one while the network reads another.
    """
    horizon, heads = settings.horizon, len(agent.heads)
    buffers = [RolloutBuffer(games, horizon, heads, settings.afterstates) for games in batches]
    outputs = [_start_inference(agent, buffer, 0, watch) for buffer in buffers]
    for step in range(horizon + 1):
        for number, buffer in enumerate(buffers):
            with watch("inference"):
                scores, *logits = outputs[number].wait()
                write_shares(scores, buffer.games.players, buffer.values[step])
                if logits:
                    _choose(agent, buffer, step, logits[0], rng)
                calls.check_numbers(agent.network, "its critic", scores)
            if logits:
                with watch("afterstates"):
                    buffer.tries.start(agent, buffer.games, step, buffer.actions[step], rng)
                with watch("environment"):
                    _act(buffer, step, rng)
                outputs[number] = _start_inference(agent, buffer, step + 1, watch)
    return buffers


def _start_inference(
    agent: ActorCritic, buffer: RolloutBuffer, step: int, watch: Stopwatch
) -> HostCopy:
    """Start computing the critic's scores and the logits, without waiting for them.

    The step after the last needs only the scores, to bootstrap from.
    """
    network, device, games = agent.network, agent.device, buffer.games
    batch, rows = games.batch, np.arange(len(games.batch))
    with watch("environment"):
        observations, masks = batch.observe(compact=True)
        buffer.movers[step] = batch.to_move
    with watch("inference"), torch.no_grad(), agent.precision():
        seats, roles = agent.seats(games, rows, batch, rows, observations)
        scores = agent.scores(seats, roles)
        if step == buffer.horizon:
            return HostCopy(scores)
        states = None
        if context := games.learner_context():
            states = _remember(network, buffer, context, observations, masks)
        decisions = calls.decisions_for(network, observations, masks, device, states)
        outputs = HostCopy(scores, calls.logits(network, decisions))
        buffer.inputs.append(Inputs(decisions, seats, roles, hands_in_turn(batch, observations)))
        buffer.hand_sizes[step] = observations[:, layout.HAND_SIZES]
        buffer.discounts[step, :, 0] = np.where(games.kinds, DISCOUNT_AGAINST_OPPONENT, 1)
        buffer.habits[step], buffer.are_usual[step] = games.habits(rows), games.are_usual
        return outputs


def _remember(
    network: Model, buffer: RolloutBuffer, context: Context, observations: Array, masks: Array
) -> Array:
    """Advance the learner's memory by the new events, and return the states."""
    memory = buffer.games.memory
    if not isinstance(network, FixedMemory):
        before = memory.recall(context.keys)
        buffer.recollections.append(Recollection.of(observations, masks, context, before))
        return memory.advance(network, context, before)
    # Advice and search begin in mid-game, so now and then the model trains with its memory wiped.
    states, rows = memory.advance(network, context), buffer.games.one_in(DECISIONS_TO_A_LAPSE)
    states[rows] = network.without_past(states[rows])
    memory.keep(context.keys[rows], states[rows])
    return states


def _choose(
    agent: ActorCritic, buffer: RolloutBuffer, step: int, logits: Array, rng: np.random.Generator
) -> None:
    """Sample this step's actions into the buffer, and list the likely moves for afterstates."""
    decisions, choices, tries = buffer.inputs[step].decisions, buffer.choices[step], buffer.tries
    least = np.where(buffer.games.can_be_copied, LEAST_PROBABILITY, np.inf)
    drawn = choices, buffer.log_probabilities[step]
    likely = least, tries.choices[step], tries.probabilities[step]
    if not draw_actions(logits, decisions.legal, rng.random(len(choices)), *drawn, *likely):
        raise calls.not_numbers(agent.network, "its logits")
    buffer.actions[step] = decisions.raw(choices[:, None])[:, 0]
    tries.actions[step] = decisions.raw(tries.choices[step])


def _act(buffer: RolloutBuffer, step: int, rng: np.random.Generator) -> None:
    """Play this step's actions, and record the episodes that ended."""
    games_and_rounds = buffer.games.step(buffer.actions[step], rng)
    buffer.cut_off += int(games_and_rounds[GAME].cut_off.sum())
    for head, endings in enumerate(games_and_rounds[: len(buffer.ended)]):
        buffer.ended[head, step], buffer.results[head, step] = endings.ended, endings.shares


# 2. Estimate advantages


class Estimates(NamedTuple):
    advantages: Array  # [steps, games]: beyond the gain of the move, if it was tried
    gains: Array  # [steps, games, slots]: of the moves that were tried, over their mean
    returns: Array  # [steps, games, heads, seats]: the critic's targets
    explained_variance: float  # of the movers' returns, by the values that gave the advantages


def estimate(buffer: RolloutBuffer, settings: PPOSettings) -> Estimates:
    """Compute a rollout's normalized advantages and afterstate gains, and the critic's targets."""
    by_head = list(zip(np.moveaxis(buffer.values, 2, 0), buffer.results, buffer.ended, strict=True))
    (values, results, ended), tries, discount = by_head[ROUND], buffer.tries, buffer.discounts
    movers, seats = buffer.movers[:-1], np.arange(values.shape[-1])
    own_values = _own(values[:-1], movers)

    advantages = mover_advantages(
        *by_head[ROUND], buffer.movers, settings.advantage_lambda, discount
    )
    costs = settings.draw_cost * np.maximum(1, buffer.hand_sizes / USUAL_HAND) ** 2
    advantages -= costs * _is_passive(buffer.actions)
    scales = spreads(advantages, buffer.games.table_ids)

    after = _own(np.where(ended[..., None], results, values[1:]), movers)
    gains = tries.values(after, movers) - own_values[..., None]
    gains -= costs[..., None] * _is_passive(tries.actions)
    advantages, gains = tries.apart(advantages, gains, buffer.choices)

    returns = lambda_returns(*by_head[ROUND], settings.value_lambda, discount)
    is_opponent = ((movers + 1) % buffer.games.players)[..., None] == seats
    returns += is_opponent * (1 - returns.sum(axis=2, keepdims=True))  # what the discount took
    # A match's result is so far off that each return must reach as far as it can.
    match_returns = [lambda_returns(*each, 1.0) for each in by_head[:ROUND]]

    own_returns = _own(returns, movers)
    unexplained = (own_returns - own_values).var() / max(own_returns.var(), 1e-12)
    return Estimates(
        advantages=(advantages / scales).astype(np.float32),
        gains=(gains / scales[:, None]).astype(np.float32),
        returns=np.stack([*match_returns, returns], axis=2),
        explained_variance=float(1 - unexplained),
    )


def _own(shares: Array, movers: Array) -> Array:
    """Pick the mover's entry from `[steps, games, seats]`, giving `[steps, games]`."""
    return np.take_along_axis(shares, movers[..., None], 2)[..., 0]


def _is_passive(actions: Array) -> Array:
    passive: Array = (actions == DRAW) | (actions == PASS)
    return passive


def lambda_returns(
    values: Array,
    results: Array,
    ended: Array,
    lambdas: Array | float,
    discount: Array | float = 1.0,
) -> Array:
    """Return each seat's lambda-return after each decision, `[steps, games, seats]`.

    `values` holds the critic's before each decision, and one more row for after the last. Where a
    decision `ended` its episode, `results` holds the outcome. A return trusts the value at a later
    decision by one minus its entry of `lambdas`, and looks further for the rest.
    """
    weights = np.broadcast_to(np.asarray(lambdas, values.dtype), values.shape)
    discounts = np.broadcast_to(np.asarray(discount, values.dtype), results.shape)
    returns = np.empty_like(results)
    ahead = values[-1]
    for step in reversed(range(len(results))):
        returns[step] = np.where(ended[step, :, None], results[step], discounts[step] * ahead)
        ahead = values[step] + weights[step] * (returns[step] - values[step])
    return returns


def mover_advantages(
    values: Array,
    results: Array,
    ended: Array,
    movers: Array,
    decay: float,
    discount: Array | float = 1.0,
) -> Array:
    """Return the movers' GAE, `[steps, games]`. A seat's estimate decays only at its own moves."""
    is_mover = movers[..., None] == np.arange(values.shape[-1])
    returns = lambda_returns(values, results, ended, np.where(is_mover, decay, 1.0), discount)
    return _own(returns - values[:-1], movers[:-1])


def spreads(advantages: Array, table_ids: Array) -> Array:
    """Return each game's advantage scale: the root mean square of the advantages at its table.

    Each table of a mix has its own, since a move decides far less at some than at others.
    """
    squares = np.bincount(table_ids, (advantages**2).mean(axis=0)) / np.bincount(table_ids)
    of_games: Array = np.sqrt(squares)[table_ids] + 1e-6
    return of_games


# 3. Update


class Minibatch(NamedTuple):
    inputs: Inputs
    returns: Array
    wins: Array  # the mover's return
    choices: Array
    log_probabilities: Array
    advantages: Array
    tried: Array
    gains: Array
    habits: Array
    are_usual: Array
    sequences: Sequences | None = None


def update(
    agent: ActorCritic, batch: Minibatch, settings: PPOSettings, rate: float, entropy_bonus: float
) -> dict[str, float]:
    """Take one gradient step on a minibatch, and return its metrics by their names in the log."""
    (decisions, seats, roles, hands), device = batch.inputs, agent.device
    wins, choices = sent(batch.wins, device), sent(batch.choices, device)
    targets = Targets(wins, choices, hands, decisions.action_ids)
    targets.company = Company(sent(batch.habits, device), sent(batch.are_usual, device))
    with agent.precision():
        if batch.sequences is not None:
            decisions = decisions._replace(state=(batch.sequences.states(agent.network),))
        logits, own_losses = calls.logits_and_losses(agent.network, decisions, targets)
        scores = agent.scores(seats, roles)

    seen_logits, seen_scores, *own = HostCopy(logits, scores, *own_losses.values()).wait()
    of_logits, of_scores = staging(device, *logits.shape), staging(device, *scores.shape)
    policy_loss, entropy, divergence, clip_fraction = write_policy_gradients(
        seen_logits, decisions.legal, batch.choices, batch.log_probabilities, batch.advantages,
        batch.tried, batch.gains, settings.clip, entropy_bonus, settings.barrier, of_logits.numpy(),
    )  # fmt: skip
    value_loss = write_value_gradients(seen_scores, seats.players, batch.returns, of_scores.numpy())
    agent.minimize([(logits, of_logits), (scores, of_scores)], own_losses.values(), rate)

    losses = {"policy": policy_loss, "value": value_loss} | dict(zip(own_losses, own, strict=True))
    return {f"{name}_loss": float(loss) for name, loss in losses.items()} | {
        "entropy": entropy,
        "approximate_kl": divergence,
        "clip_fraction": clip_fraction,
    }
