"""Collect rollouts: the network samples moves in batches of games, and the critic values them."""

import functools
from typing import TypeAlias

import numpy as np
import torch

from uno_env import layout
from uno_env.cards import CARD_COUNT
from uno_env.support.arrays import Array

from ..models import calls
from ..models.kernels.habits import TRAINED_HABITS
from ..models.kernels.softmax import sample_actions
from ..models.model import Model, hands_in_turn
from .actor_critic import ActorCritic, CriticInputs
from .advantages import Episodes
from .afterstates import AfterstateBuffer
from .decisions import Decisions
from .devices import HostCopy
from .games import SELF_PLAY, TrainingGames
from .rows import join_rows
from .sequences import SequenceBuffer

# Without a discount, nothing penalizes a game that never ends. In self-play the other seat learns
# to end such a game, but a fixed opponent may not be able to.
DISCOUNT_AGAINST_OPPONENT = 0.999

# An index into the first two axes of a rollout's arrays: one step, or arrays of steps and games.
Rows: TypeAlias = int | tuple[Array, ...]


class Rollout:
    """`horizon` decisions in each game of one batch, in arrays of `[steps, games, ...]`.

    `movers` and `values` have one more step, to bootstrap from. `ended` and `results` have an axis
    of value heads first.
    """

    def __init__(self, games: TrainingGames, horizon: int, heads: int, afterstates: int = 0):
        self.games, self.horizon = games, horizon
        shape, seats = (horizon, len(games.batch)), games.batch.players
        self.decisions: list[Decisions] = []
        self.policy_inputs: list[calls.PolicyInputs] = []
        self.logits: list[Array] = []
        self.critic_inputs: list[CriticInputs] = []
        self.movers = np.empty((horizon + 1, len(games.batch)), np.int64)
        self.values = np.empty((*self.movers.shape, heads, seats), np.float32)
        self.actions = np.empty(shape, np.int64)  # as the model's view numbers them
        self.raw_actions = np.empty(shape, np.int64)  # as the engine numbers them
        self.log_probs = np.empty(shape, np.float32)
        self.ended = np.empty((heads, *shape), np.bool_)
        self.results = np.empty((heads, *shape, seats), np.float32)
        self.discounts = np.empty((*shape, 1), np.float32)
        self.hand_sizes = np.empty(shape, np.float32)
        # The targets of a model's auxiliary losses: see `Targets`.
        self.hands = np.empty((*shape, seats, CARD_COUNT), np.int8)
        self.habits = np.empty((*shape, TRAINED_HABITS), np.float32)
        self.is_reference = np.empty(shape, np.float32)
        self.afterstates = AfterstateBuffer(*shape, afterstates) if afterstates else None
        self._sequences = SequenceBuffer()  # stays empty unless the model is recurrent

    def observe(self, agent: ActorCritic, step: int) -> HostCopy:
        """Observe every game, and start to compute its values and logits without waiting for them.

        After the last step only the values are needed.
        """
        games, batch, rows = self.games, self.games.batch, np.arange(len(self.games.batch))
        is_last, watch = step == self.horizon, agent.trainer.watch
        with watch("environment"):
            seen = None if is_last else games.decisions(agent.network)
            observations = batch.observe(compact=True)[0] if seen is None else seen.compact
            self.movers[step] = batch.to_move
        with watch("inference"), torch.no_grad(), agent.precision():
            critic_inputs = agent.critic_inputs(games, rows, batch, rows, observations)
            values = agent.value_logits(critic_inputs).softmax(2)
            if seen is None:
                return HostCopy(values)
            is_recurrent = hasattr(agent.network, "remember")
            states = self._remember(agent.network, seen) if is_recurrent else seen.states
            inputs = calls.decisions_for(
                agent.network, observations, seen.raw_masks, agent.device, states
            )
            outputs = HostCopy(values, calls.logits(agent.network, inputs))
            self.decisions.append(seen)
            self.policy_inputs.append(inputs)
            self.critic_inputs.append(critic_inputs)
            is_self_play = games.opponent_ids == SELF_PLAY
            self.discounts[step, :, 0] = np.where(is_self_play, 1, DISCOUNT_AGAINST_OPPONENT)
            self.hand_sizes[step] = observations[:, layout.HAND_SIZES]
            self.hands[step] = hands_in_turn(batch, observations)
            self.habits[step], self.is_reference[step] = games.habits(rows), games.is_reference
            return outputs

    def act(self, agent: ActorCritic, step: int, logits: Array) -> None:
        """Sample an action in each game from `logits`, play it, and record what ended."""
        inputs, actions = self.policy_inputs[step], self.actions[step]
        rng, watch = agent.trainer.rng, agent.trainer.watch
        self.logits.append(logits)
        with watch("inference"):
            uniform = rng.random(len(actions))
            if not sample_actions(logits, inputs.legal, uniform, actions, self.log_probs[step]):
                raise calls.non_finite_error(agent.network, "its logits")
            self.raw_actions[step] = inputs.raw(actions[:, None])[:, 0]
        if self.afterstates is not None:
            with watch("afterstates"):
                self.afterstates.start(agent, self.games, step, inputs, logits, actions, rng)
        with watch("environment"):
            games_and_rounds = self.games.step(self.raw_actions[step], rng)
        for head, endings in enumerate(games_and_rounds[: len(self.ended)]):
            self.ended[head, step], self.results[head, step] = endings.ended, endings.shares

    def episodes(self, head: int) -> Episodes:
        """Return the values and outcomes of games or of rounds, by their value head."""
        return Episodes(self.values[:, :, head], self.results[head], self.ended[head])

    def policy_minibatch(self, step: int, agent: ActorCritic) -> tuple[calls.PolicyInputs, Rows]:
        """Return the policy's input for one of `horizon` minibatches, and its rows in the arrays.

        That is one step of all games, but for a recurrent model all steps of some games. With
        fewer games than steps, those are used more than once.
        """
        if not hasattr(agent.network, "remember"):
            return self.policy_inputs[step], step
        shape = self.actions.shape
        parts = np.array_split(np.arange(self.actions.size).reshape(shape), min(shape), axis=1)
        rows = parts[step % len(parts)].ravel()
        return self._sequences.decisions(rows, agent.network), np.unravel_index(rows, shape)

    def decisions_at(self, rows: Rows) -> Decisions:
        """Return the decisions at the rows that `policy_minibatch` gave."""
        if isinstance(rows, tuple):
            return self._all_decisions[np.ravel_multi_index(rows, self.actions.shape)]
        return self.decisions[rows]

    def logits_at(self, rows: Rows) -> Array:
        """Return the logits that the policy played by, at the rows that `policy_minibatch` gave."""
        return self._all_logits[rows] if isinstance(rows, tuple) else self.logits[rows]

    @functools.cached_property
    def _all_decisions(self) -> Decisions:
        return join_rows(self.decisions)

    @functools.cached_property
    def _all_logits(self) -> Array:
        return np.stack(self.logits)

    def _remember(self, network: Model, seen: Decisions) -> Array:
        """Advance a learned memory by the new events, keep those, and return its states."""
        context, memory = self.games.learner_context(), self.games.memory
        assert context is not None
        before = memory.recall(context.keys)
        self._sequences.add(seen.compact, seen.raw_masks, context, before)
        return memory.advance(network, context, before)


def collect_rollouts(agent: ActorCritic, horizon: int, afterstates: int) -> list[Rollout]:
    """Play `horizon` decisions in every game, and return a rollout for each batch of games.

    At each decision, up to `afterstates` likely moves are valued on copies of the game. The batches
    take turns, so on a GPU the engine steps one while the network reads another.
    """
    trainer = agent.trainer
    trainer.set_training(False)
    rollouts = [Rollout(games, horizon, len(agent.heads), afterstates) for games in trainer.games]
    pending = [rollout.observe(agent, 0) for rollout in rollouts]
    for step in range(horizon + 1):
        for number, rollout in enumerate(rollouts):
            with trainer.watch("inference"):
                rollout.values[step], *logits = pending[number].wait()
            if step < horizon:
                rollout.act(agent, step, logits[0])
                pending[number] = rollout.observe(agent, step + 1)
    for rollout in rollouts:
        calls.check_finite(agent.network, "its critic", rollout.values)
    return rollouts
